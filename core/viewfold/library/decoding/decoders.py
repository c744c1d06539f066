"""Asking decoder workers for things. A file that crashes or hangs one costs only itself."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar, cast

from viewfold.boxes import Box
from viewfold.errors import PhotoError, ViewfoldError, WorkerError
from viewfold.library.extractors import roles
from viewfold.library.extractors.registry import Prepared
from viewfold.library.paths import PathLike, absolute
from viewfold.logs import passing_over
from viewfold.photos import names
from viewfold.photos.statements import Header
from viewfold.progress import Job
from viewfold.settings import Settings
from viewfold.store import files
from viewfold.store.database import Database
from viewfold.workers.client import KEEPING_MEMORY, ONE_THREAD, Pool, Worker
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.arrays import Array
    from viewfold.library.decoding import decoder
else:
    decoder = Remote("viewfold.library.decoding.decoder")

P = ParamSpec("P")
R = TypeVar("R")
MOST_PICTURE_PIXELS = 32_000_000


@dataclass(frozen=True)
class Picture:
    """Upright sRGB pixels, three bytes each, of a photo whose full size is `full_width` by `full_height`."""

    rgb: bytes
    width: int
    height: int
    full_width: int
    full_height: int


@dataclass(frozen=True)
class Detailed:
    """A `picture` as it was decoded, with its file's quantization `step`, `Decoded.pixel_hash` and colour profile."""

    picture: Picture
    step: float
    pixel_hash: int
    profile: bytes | None


@dataclass(frozen=True, eq=False)
class Grey:
    """The `pixels` (height, width) in the `box` of a photo whose full size is `size`."""

    pixels: "Array"
    box: Box
    size: tuple[int, int]


class Decoders:
    """Up to `count` processes, started as they are needed.

    A photo is given the `turn` that its sidecars ask for: as told, or as the `catalogue` has it, or as they now say.
    """

    def __init__(self, count: int, settings: Settings, catalogue: Database | None = None) -> None:
        self._catalogue, seconds = catalogue, settings.seconds_a_photo
        build, environment = functools.partial(decoder.Decoder, seconds), ONE_THREAD | KEEPING_MEMORY
        self._pool = Pool([Worker("decoder", build, environment=environment, timeout=seconds) for _ in range(count)])

    def header(self, path: PathLike, sidecars: Sequence[str] = ()) -> Header:
        return self._call(None, decoder.header, path, 1, sidecars)

    def size(self, path: PathLike) -> tuple[int, int]:
        return self._call(None, decoder.size, path, None)

    def content_hash(self, path: PathLike, turn: int | None = None) -> int:
        return self._call(None, decoder.content_hash, path, turn)

    def prepare(
        self,
        path: PathLike,
        kinds: Collection[str],
        box: Box | None = None,
        *,
        query: bool = False,
        turn: int | None = None,
    ) -> Prepared:
        return self._call(None, decoder.prepare, path, turn, kinds, box, query)

    def thumbnail(self, path: PathLike, box: Box | None = None) -> bytes:
        with naming(path):
            return self.prepare(path, [roles.THUMBNAIL], box).records[roles.THUMBNAIL]

    def network_inputs(self, path: PathLike, kind: str) -> list["Array"]:
        with naming(path):
            return next(iter(self.prepare(path, [kind]).inputs.values()))

    def picture(self, path: PathLike, pixels: int, job: Job | None = None) -> Picture:
        with naming(path):
            return self._call(job, decoder.picture, path, None, min(pixels, MOST_PICTURE_PIXELS))

    def grey(self, path: PathLike, pixels: int, box: Box | None = None) -> Grey:
        with naming(path):
            return self._call(None, decoder.grey, path, None, pixels, box)

    def original(self, path: PathLike, pixels: int, assumed: bytes | None = None) -> Detailed:
        """A file without a colour profile is read as if it had the one `assumed`."""
        return self._call(None, decoder.original, path, None, pixels, assumed)

    def close(self) -> None:
        self._pool.close()

    def _call(
        self,
        job: Job | None,
        function: Callable[Concatenate[Path, int, P], R],
        path: PathLike,
        turn: int | None,
        *arguments: P.args,
        **_: P.kwargs,
    ) -> R:
        location = str(absolute(path))
        if turn is None and self._catalogue:
            turn = files.turn_at(self._catalogue, location)
        with self._pool.borrow() as worker:
            if job:
                job.check()  # It may have been overtaken while it waited its turn.

            def call() -> R:
                return cast(R, worker.call(decoder.Decoder.guarded, function, location, turn, *arguments))

            # The first death may not be the file's doing: the system kills processes too.
            with passing_over(f"Decoding {location}", WorkerError):
                return call()
            try:
                return call()
            except WorkerError as error:
                raise PhotoError(f"t{str(error)[1:]}") from None


@contextlib.contextmanager
def naming(path: PathLike, doing: str = "read") -> Iterator[None]:
    """Turn a failure about one file into a message that names it."""
    try:
        yield
    except (PhotoError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ViewfoldError(f"Cannot {doing} {names.display(path)}: {cause}") from error
