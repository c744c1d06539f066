"""Encodings, as the caller sees them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, cast

from viewfold.errors import ViewfoldError
from viewfold.library.browsing import real_scope
from viewfold.library.encoding_names import EXACT_KERNELS, HISTOGRAMS, HOG_CELL, TOYS, Anatomy, Toy, check_encoding
from viewfold.library.queries import MOST_EXAMPLES, Example, PathLike
from viewfold.library.seeing import Seeing
from viewfold.library.sightings import Sighting
from viewfold.progress import Job
from viewfold.store.browse import ON_SHOW, Photo, Scope

if TYPE_CHECKING:
    from viewfold.arrays import Array

_FEWEST_POINTS, _MOST_POINTS, _MOST_STEPS = 16, 5000, 50


class Studying(Seeing):
    def vectors(self, encoding: str, scope: Scope = ON_SHOW, job: Job | None = None) -> tuple[list[Photo], "Array"]:
        """The photos in `scope`, and their unit vectors (n, d) under any encoding."""
        self._supply(check_encoding(encoding), job or Job())
        contents, vectors = self._learn("anatomy.vectors", encoding, real_scope(scope), job=job)
        paths = self._paths(contents.tolist(), real_scope(scope), self._absent())
        rows = [row for row, content in enumerate(contents.tolist()) if content in paths]
        return [paths[content][0] for content in contents[rows].tolist()], vectors[rows]

    def encoding_size(self, encoding: str, job: Job | None = None) -> int:
        """The bytes kept for each photo. The library is encoded first, if it has not been."""
        self._supply(check_encoding(encoding), job or Job())
        return cast(int, self._learn("anatomy.size", encoding, job=job))

    def similarities(
        self, images: Iterable[PathLike], encoding: str, kernel: str | None = None, job: Job | None = None
    ) -> "Array":
        """Between any photos, (n, n): cosines, or for a histogram any exact `kernel`."""
        examples = list(map(Example, images))
        if kernel and (encoding not in HISTOGRAMS or kernel not in EXACT_KERNELS):
            raise ViewfoldError(f"The kernels {', '.join(EXACT_KERNELS)} go with {', '.join(HISTOGRAMS)}")
        if not 0 < len(examples) <= MOST_EXAMPLES:
            raise ViewfoldError(f"Compare 1 to {MOST_EXAMPLES} photos")
        if check_encoding(encoding).startswith("own:"):
            from viewfold.library import records

            return (vectors := records.unpack_vectors(self._own_records(encoding, examples))) @ vectors.T
        self._supply(encoding, job or Job())
        return cast("Array", self._learn("anatomy.similarities", examples, encoding, kernel, job=job))

    def dissect(self, image: PathLike, job: Job | None = None) -> Anatomy:
        return cast(Anatomy, self._learn("anatomy.dissect", Example(image), job=job))

    def recover(self, anatomy: Anatomy, job: Job | None = None) -> "Array":
        """The grey picture, in bytes, that can be had back from its HOG alone."""
        return cast("Array", self._lab.call("invert_hog", anatomy.hog, HOG_CELL, job=job or Job()))

    def word_patches(
        self, word: int, scope: Scope = ON_SHOW, count: int = 16, job: Job | None = None
    ) -> list[Sighting]:
        """Patches that a dense visual word stands for, in up to 300 photos of `scope`."""
        return self._sightings(self._learn("anatomy.patches", word, real_scope(scope), count, job=job), scope)

    def toy(self, name: str, points: Sequence[Sequence[float]], step: int = 10, job: Job | None = None) -> Toy:
        """One of the thesis's figures, by the real code on `points` in the unit square."""
        import numpy as np

        given = np.array(points, np.float32)
        if name not in TOYS or not 0 <= step <= _MOST_STEPS:
            raise ViewfoldError(f"The toys are {', '.join(TOYS)}, with 0 to {_MOST_STEPS} steps")
        if given.shape[1:] != (2,) or not _FEWEST_POINTS <= len(given) <= _MOST_POINTS or not np.isfinite(given).all():
            raise ViewfoldError(f"A toy takes {_FEWEST_POINTS} to {_MOST_POINTS} points of two numbers")
        return cast(Toy, self._explore("anatomy.toy", name, given, step, job=job))
