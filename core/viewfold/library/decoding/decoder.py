"""The decoder worker: the only place where a photo file's bytes are interpreted."""

import faulthandler
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viewfold.boxes import Box
from viewfold.hashing import hash_file, turned
from viewfold.library.decoding.decoders import Detailed, Grey, Picture
from viewfold.library.extractors import registry
from viewfold.library.storage import load_extensions
from viewfold.photos import colour, decode, limits, placeholders
from viewfold.photos.compression import quantization_step
from viewfold.photos.header import read_header, read_turn
from viewfold.photos.statements import Header


class Decoder:
    def __init__(self, seconds: float) -> None:
        load_extensions()
        self._seconds = seconds
        if sys.platform == "linux":
            import resource

            allowed = resource.getrlimit(resource.RLIMIT_DATA)
            if not 0 <= allowed[0] <= limits.DECODER_BYTES:
                resource.setrlimit(resource.RLIMIT_DATA, (limits.DECODER_BYTES, allowed[1]))

    def guarded(self, function: Callable[..., Any], path: str, turn: int | None, *arguments: object) -> Any:
        """The parent kills a decoder that hangs. This watchdog does it when the parent has died too."""
        faulthandler.dump_traceback_later(2 * self._seconds, exit=True, file=2)
        try:
            placeholders.refuse(path)
            return function(Path(path), turn or read_turn(Path(path)), *arguments)
        finally:
            faulthandler.cancel_dump_traceback_later()


def header(path: Path, _: int, sidecars: Sequence[str]) -> Header:
    return read_header(path, list(map(Path, sidecars)))


def size(path: Path, turn: int) -> tuple[int, int]:
    with decode.opened(path) as source:
        return (source.height, source.width) if turn > 4 else (source.width, source.height)


def content_hash(path: Path, turn: int) -> int:
    return turned(hash_file(path), turn)


def prepare(path: Path, turn: int, kinds: Collection[str], box: Box | None, query: bool) -> registry.Prepared:
    """One decode for every kind asked for."""
    return registry.prepare(decode.decode(path, registry.pixels_for(kinds), box, turn), kinds, query=query)


def picture(path: Path, turn: int, pixels: int) -> Picture:
    decoded = decode.decode(path, pixels, None, turn)
    image = decode.resize(decoded.image, 2 * pixels)
    return Picture(image.tobytes(), image.width, image.height, decoded.width, decoded.height)


def grey(path: Path, turn: int, pixels: int, box: Box | None) -> Grey:
    decoded = decode.decode(path, pixels, box, turn)
    image = decode.resize(decoded.image.convert("L"), pixels, enlarge=2 if box else 1)
    return Grey(np.asarray(image), decoded.box, (decoded.width, decoded.height))


def original(path: Path, turn: int, pixels: int, assumed: bytes | None) -> Detailed:
    with decode.opened(path) as source:
        profile = source.profile
    decoded = decode.decode(path, pixels, None, turn)
    image = colour.to_srgb(decoded.image, assumed) if assumed and not profile else decoded.image
    picture = Picture(image.tobytes(), image.width, image.height, decoded.width, decoded.height)
    return Detailed(picture, quantization_step(path), decoded.pixel_hash, profile)
