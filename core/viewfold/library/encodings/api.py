"""Encodings, as the caller sees them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from viewfold.errors import ViewfoldError
from viewfold.library import saving
from viewfold.library.brought import OWN, own_name
from viewfold.library.classifiers import Lab
from viewfold.library.context import Group
from viewfold.library.encodings.results import EXACT_KERNELS, HOG_CELL, TOYS, Anatomy, Toy
from viewfold.library.paths import ImageLike, Photos, each, real_scope
from viewfold.library.search.encoding_names import HISTOGRAMS, check_encoding
from viewfold.library.search.queries import MOST_EXAMPLES, Example
from viewfold.library.search.supplies import list_encoding, own_records, supply
from viewfold.library.sightings import Sighting, sightings
from viewfold.progress import QUIET, Job, Meter
from viewfold.store.browse import ON_SHOW, Photo, Scope
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.arrays import Array
    from viewfold.library import given
    from viewfold.library.encodings import worker
else:
    given, worker = Remote("viewfold.library.given"), Remote("viewfold.library.encodings.worker")

_FEWEST_POINTS, _MOST_POINTS, _MOST_STEPS = 16, 5000, 50


class Encodings(Group):
    def add_encoder(self, name: str, encode: Callable[["Array"], Any]) -> str:
        """Make a function from a thumbnail (height, width, 3) to a vector into an encoding, and return its name.

        It runs in the caller's process. Vectors are kept by that name, so choose a new one when the function changes.
        """
        if self._context.brought.file("vectors", name := check_encoding(OWN + name.removeprefix(OWN))).exists():
            raise ViewfoldError(f"{name} is the name of vectors that were added; choose another")
        self._context.encoders[name] = encode
        return name

    def add_vectors(self, name: str, vectors: Any, job: Job | None = None) -> str:
        """Make vectors computed elsewhere into an encoding, in place of any of that name, and return its name.

        `vectors` is a mapping or an .npz file of `paths` (n,) and `vectors` (n, d). Its photos can then be queries.
        """
        import numpy as np

        from viewfold.arrays import normalize

        (paths, rows), name = given.vectors(vectors), own_name(name)
        meter, contents = Meter(job or Job(), "Finding the photos", len(paths), lane=QUIET), []
        for path in paths:
            contents.append(self._context.content_hash(path))
            meter.advance()
        unit = normalize(rows / np.maximum(np.abs(rows.astype(np.float32)).max(1, keepdims=True), 1e-30)).astype("<f2")
        saving.bring(self._context, "vectors", name, arrays={"contents": np.array(contents), "vectors": unit})
        self._context.encoders.pop(name, None)
        self._storage.encoded(name).keep_only([])
        return name

    def vectors(self, encoding: str, scope: Scope = ON_SHOW, job: Job | None = None) -> tuple[list[Photo], "Array"]:
        """The photos in `scope`, and their unit vectors (n, d) under any encoding."""
        supply(self._context, check_encoding(encoding), job)
        contents, vectors = self._context.explore(job, worker.vectors, encoding, real_scope(scope))
        if encoding.startswith("hf:"):
            list_encoding(self._context, encoding)
        paths = self._lookup.by_content(contents.tolist(), scope)
        rows = [row for row, content in enumerate(contents.tolist()) if content in paths]
        return [paths[content][0] for content in contents[rows].tolist()], vectors[rows]

    def encoding_size(self, encoding: str, job: Job | None = None) -> int:
        """The bytes kept for each photo. The library is encoded first, if it has not been."""
        supply(self._context, check_encoding(encoding), job)
        return self._context.explore(job, worker.size, encoding)

    def similarities(self, images: Photos, encoding: str, kernel: str | None = None, job: Job | None = None) -> "Array":
        """Between any photos, (n, n): cosines, or for a histogram any exact `kernel`."""
        examples = list(map(Example, each(images)))
        if kernel and (encoding not in HISTOGRAMS or kernel not in EXACT_KERNELS):
            raise ViewfoldError(f"The kernels {', '.join(EXACT_KERNELS)} go with {', '.join(HISTOGRAMS)}")
        if not 0 < len(examples) <= MOST_EXAMPLES:
            raise ViewfoldError(f"Compare 1 to {MOST_EXAMPLES} photos")
        if check_encoding(encoding).startswith(OWN):
            from viewfold.library.extractors import records

            return (vectors := records.unpack_vectors(own_records(self._context, encoding, examples))) @ vectors.T
        supply(self._context, encoding, job)
        return self._context.explore(job, worker.similarities, examples, encoding, kernel)

    def dissect(self, image: ImageLike, job: Job | None = None) -> Anatomy:
        return self._context.explore(job, worker.dissect, Example(image))

    def recover(self, anatomy: Anatomy, job: Job | None = None) -> "Array":
        """The grey picture, in bytes, that can be had back from its HOG alone."""
        return self._context.in_lab(Lab.invert_hog, anatomy.hog, HOG_CELL, job=job or Job())

    def word_patches(
        self, word: int, scope: Scope = ON_SHOW, count: int = 16, job: Job | None = None
    ) -> list[Sighting]:
        """Patches that a dense visual word stands for, in up to 300 photos of `scope`."""
        return sightings(
            self._lookup, self._context.explore(job, worker.patches, word, real_scope(scope), count), scope
        )

    def toy(self, name: str, points: Sequence[Sequence[float]], step: int = 10, job: Job | None = None) -> Toy:
        """One of the thesis's figures, by the real code on `points` in the unit square."""
        import numpy as np

        given = np.array(points, np.float32)
        if name not in TOYS or not 0 <= step <= _MOST_STEPS:
            raise ViewfoldError(f"The toys are {', '.join(TOYS)}, with 0 to {_MOST_STEPS} steps")
        if given.shape[1:] != (2,) or not _FEWEST_POINTS <= len(given) <= _MOST_POINTS or not np.isfinite(given).all():
            raise ViewfoldError(f"A toy takes {_FEWEST_POINTS} to {_MOST_POINTS} points of two numbers")
        return self._context.explore(job, worker.toy, name, given, step)
