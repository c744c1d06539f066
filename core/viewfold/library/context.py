"""What every group of `Library`'s methods is given: storage, workers, lookup and editing."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_file, turned
from viewfold.library.brought import Brought
from viewfold.library.decoding.decoders import Decoders, naming
from viewfold.library.extractors import roles
from viewfold.library.lookup import Lookup
from viewfold.library.paths import PathLike, Photos, each
from viewfold.library.storage import Storage
from viewfold.logs import LibraryLog, passing_over
from viewfold.photos import names, placeholders
from viewfold.progress import Job
from viewfold.settings import Settings
from viewfold.store import backups, files, history, identity
from viewfold.store.browse import Photo
from viewfold.workers.client import KEEPING_MEMORY, Worker
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.arrays import Array
    from viewfold.library.search import service
    from viewfold.library.search.corpus import Corpus
    from viewfold.networks.lab import Lab, OwnLab
else:
    service = Remote("viewfold.library.search.service")

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")


class Context:
    """The searcher answers the default search. All that is slow goes to the explorer, which gives way to it."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.log = folder, LibraryLog(folder)
        try:
            self.storage = Storage(folder, durable=True)
        except BaseException:
            self.log.close()
            raise
        self.catalogue, self.lookup = self.storage.catalogue, Lookup(self.storage.catalogue)
        self.brought = Brought(folder / "own")
        self.encoders: dict[str, Callable[[Array], Any]] = {}  # the caller's own
        self.classifiers: dict[str, Callable[[], OwnLab]] = {}  # the caller's own, each in a lab in this process
        self._resident: list[Worker[Any] | Decoders] = []
        self._passing: set[Worker[Any]] = set()
        self._closed = False
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """No worker starts before its first call."""
        self.settings, old = settings, self._resident
        self.decoders = Decoders(max(2, settings.cores // 2), settings, self.catalogue)
        self._searcher, self._explorer = (
            Worker(name, functools.partial(service.Service, self.folder, settings, name), threads=8, abandons=True)
            for name in ("search worker", "explorer")
        )
        self._resident = [self.decoders, self._searcher, self._explorer]
        for worker in old:
            worker.close()

    def close(self) -> None:
        self._closed = True
        with contextlib.ExitStack() as stack:
            for resource in (self.log, self.storage, *self._resident, *self._passing):
                stack.callback(resource.close)

    def ask(self, job: Job | None, function: Callable[Concatenate["Corpus", P], R], *a: P.args, **k: P.kwargs) -> R:
        """Have the searcher answer with `function`."""
        return cast(R, self._searcher.call(service.Service.answer, function, a, k, job=job or Job()))

    def ask_soon(
        self, job: Job | None, function: Callable[Concatenate["Corpus", P], R], *a: P.args, **k: P.kwargs
    ) -> R:
        """As `ask`, for an answer that may lag behind indexing, though never behind this process's edits."""
        edits = self.catalogue.version()[1]
        return cast(R, self._searcher.call(service.Service.answer, function, a, k, job=job or Job(), edits=edits))

    def explore(self, job: Job | None, function: Callable[Concatenate["Corpus", P], R], *a: P.args, **k: P.kwargs) -> R:
        """Have the explorer answer with `function`."""
        return cast(R, self._explorer.call(service.Service.answer, function, a, k, job=job or Job()))

    def in_lab(self, function: Callable[Concatenate["Lab", P], R], *a: P.args, **k: P.kwargs) -> R:
        """Through the explorer, whose lab is the only one."""
        job = cast(Job, k.pop("job"))
        return cast(R, self._explorer.call(service.Service.in_lab, function, a, k, job=job))

    @contextlib.contextmanager
    def worker(self, name: str, build: Callable[[Path, Settings], S]) -> Iterator[Worker[S]]:
        """A worker that lives for one call."""
        with Worker(name, functools.partial(build, self.folder, self.settings), environment=KEEPING_MEMORY) as worker:
            self._passing.add(worker)
            try:
                if self._closed:
                    raise ViewfoldError("The library has been closed")
                yield worker
            finally:
                self._passing.discard(worker)

    def content_hash(self, path: Path) -> int:
        """Of any photo. One of the library is not read again, and may be offline."""
        file = self.lookup.held(path)
        if file and file.content_hash is not None and (not path.exists() or files.is_unchanged(file)):
            return file.content_hash
        with naming(path):
            return self.decoders.content_hash(path)

    def stored_thumbnail(self, content: int | None) -> bytes | None:
        return None if content is None else self.storage.records(roles.THUMBNAIL).get([content]).get(content)

    def thumbnail(self, photo: PathLike) -> bytes:
        return (isinstance(photo, Photo) and self.stored_thumbnail(photo.content_hash)) or self.decoders.thumbnail(
            photo
        )

    @contextlib.contextmanager
    def editing(self, action: str, photos: Photos = ()) -> Iterator[set[int]]:
        """One step of the history, and the ids of `photos`. Any not hashed yet are, so the edit follows a move."""
        found, contents = list(map(self.lookup.file, each(photos))), {}
        for file in (file for file in found if file.content_hash is None):
            with passing_over(f"Hashing {file.path}", OSError):
                if files.is_unchanged(file):
                    placeholders.refuse(file.path)
                    contents[file.id] = turned(hash_file(Path(file.path)), file.turn)
        with self.catalogue.transaction():
            for number, content in contents.items():
                identity.record_content(self.catalogue, number, content)
            with history.recording(self.catalogue, " ".join(names.display(action).split())) as changed:
                yield {files.photo_of(self.catalogue, file.id) for file in found}
        backups.note(self.catalogue, changed)


class Group:
    """Some of `Library`'s methods. Groups share nothing but the context."""

    def __init__(self, context: Context) -> None:
        self._context, self._catalogue, self._storage = context, context.catalogue, context.storage
        self._lookup, self._editing = context.lookup, context.editing
