"""Encoders that the caller supplies. They run in the caller's process, and their vectors are stored like any other."""

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from viewfold.errors import ViewfoldError
from viewfold.library import stages
from viewfold.library.base import LibraryBase
from viewfold.library.decoders import naming
from viewfold.library.encoding_names import check_encoding
from viewfold.library.queries import Example
from viewfold.progress import Job, Meter

if TYPE_CHECKING:
    from viewfold.arrays import Array

Encoder = Callable[["Array"], Any]


class OwnEncoders(LibraryBase):
    def add_encoder(self, name: str, encode: Encoder) -> str:
        """Make a function from a thumbnail (height, width, 3) to a vector into an encoding, and return its name.

        Vectors are kept by that name, so choose a new one when the function changes.
        """
        self._encoders[check_encoding(f"own:{name}")] = encode
        return f"own:{name}"

    @functools.cached_property
    def _encoders(self) -> dict[str, Encoder]:
        return {}

    def _encode_library(self, name: str, job: Job) -> None:
        thumbnails, shelf = self._storage.shelves[stages.THUMBNAIL], self._storage.encoding_shelf(name)
        if missing := sorted(set(thumbnails.contents()).difference(shelf.contents())):
            meter = Meter(job, f"Encoding with {name}", len(missing), lane="search")
            for start in range(0, len(missing), 32):
                stored = thumbnails.get(missing[start : start + 32])
                shelf.put(dict(zip(stored, self._encode(name, stored.values()), strict=True)))
                meter.advance(len(missing[start : start + 32]))

    def _own_records(self, name: str, examples: Iterable[Example]) -> tuple[bytes, ...]:
        def thumbnail(example: Example) -> bytes:
            with naming(example.image):
                return self._decoders.prepare(str(example.image), [stages.THUMBNAIL], example.box).records[
                    stages.THUMBNAIL
                ]

        return tuple(self._encode(name, map(thumbnail, examples))) if name.startswith("own:") else ()

    def _encode(self, name: str, thumbnails: Iterable[bytes]) -> list[bytes]:
        import numpy as np

        from viewfold.library import records

        if name not in self._encoders:
            raise ViewfoldError(f"The encoder {name} has not been given to add_encoder")
        vectors = [np.ravel(self._encoders[name](records.unpack_thumbnail(each))) for each in thumbnails]
        lengths = {*map(len, vectors), *(len(each) // 2 for each in self._storage.encoding_shelf(name).sample(1))}
        if len(lengths) > 1 or 0 in lengths or not all(np.isfinite(vector).all() for vector in vectors):
            raise ViewfoldError(f"The encoder {name} must give the same number of finite values for every photo")
        return list(map(records.pack_vector, vectors))
