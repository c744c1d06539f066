"""The photos whose patches and local features are compared with a query's. Each is read and measured once."""

from collections.abc import Mapping, Sequence

import numpy as np

from viewfold.arrays import Array, Float32, Int64, top
from viewfold.features.frames import Features
from viewfold.library.extractors import records, roles
from viewfold.library.extractors.base import Embedding
from viewfold.library.indexes import registry
from viewfold.library.labels import vocabulary
from viewfold.library.search import geometry
from viewfold.library.search.describer import Described
from viewfold.library.search.request import Request
from viewfold.matching.patches import best_region, match_patches
from viewfold.ranking.blend import Candidates

_NEAREST_EXAMPLES = 4  # to each photo, which it is compared with
_NEXT_TO_EACH, _MOST_NEXT = 5, 100
_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])


class Shortlist:
    """`signals`, `cosines` and `checked` are over all the photos. `looks` are those at hand, the best first."""

    def __init__(
        self, request: Request, examples: list[Described], wrong: Int64, looks: Sequence[Embedding], place: float
    ) -> None:
        self.examples, self.wrong, self.place, self._request, self._looks = examples, wrong, place, request, looks
        self._corpus, size = request.corpus, len(request.allowed)
        self._patches = {e: [e.patches(r) for r in self._having(e.kinds)] for e in looks if self._having(e.kinds)}
        self._vectors = {
            each: each.whole([found[each.kind] for found in having])
            for each in (*self._patches, roles.SEMANTIC)
            if (having := self._having(each.kinds))
        }
        self._kinds = vocabulary.subjects_of(self._vectors[roles.SEMANTIC]) if roles.SEMANTIC in self._vectors else {}
        self._queries = [records.unpack_sift(found[roles.LOCAL]) for found in self._having({roles.LOCAL})]
        names = ("patches", "layout", *["geometry"] * bool(self._queries))
        self.signals = {name: np.zeros(size, np.float32) for name in names}
        names = ("appearance", *["semantic"] * (roles.SEMANTIC in self._vectors))
        self.cosines = {name: np.zeros(size, np.float32) for name in names}
        self.checked, self.outlines = np.zeros(size, bool), dict[int, Array]()
        self._best_pairs: dict[int, tuple[Features, Features]] = {}

    def check(self, photos: Int64) -> bool:
        """False if none of them is new. The kernels free the GIL about half of the time, which two threads can use."""
        self._request.job.check()
        if not len(photos := np.unique(photos[~self.checked[photos] & self._request.allowed[photos]])):
            return False
        kinds = {roles.LOCAL} if self._queries else set()
        kinds = kinds.union(*(each.kinds for each in self._vectors))

        def measure(some: Int64) -> None:
            stored = {kind: self._corpus.records(kind, some) for kind in kinds}
            for photo in some.tolist():
                self._measure(photo, {kind: held[photo] for kind, held in stored.items() if photo in held})

        list(self._corpus.pool.map(measure, (photos[::2], photos[1::2])))
        self.checked[photos] = True
        return True

    def next_to_verified(self) -> Int64:
        """The verified photos' nearest in the library's own graph."""
        lists, contents = self._corpus.index(registry.NEIGHBOURS), self._corpus.photos.contents
        nodes = self._corpus.photos.rows("graph", lists.contents)[list(self.outlines)]
        others = lists.lists.others[nodes[nodes >= 0], :_NEXT_TO_EACH].T.ravel()
        wanted = lists.contents[others[others >= 0]]
        photos = np.searchsorted(contents, wanted).clip(max=len(contents) - 1)
        return np.asarray(photos[(contents[photos] == wanted) & ~self.checked[photos]][:_MOST_NEXT])

    def regions(self, photos: Sequence[int]) -> dict[int, Array]:
        """Corners (4, 2) in fractions, for those of `photos` that geometry has not outlined."""
        wanting = (photo for photo in photos if photo in self._best_pairs and photo not in self.outlines)
        return {photo: best_region(*self._best_pairs[photo])[_CORNERS] for photo in wanting}

    def candidates(self, photos: Int64, signals: Mapping[str, Float32]) -> Candidates:
        regions = np.zeros((len(photos), 0), np.float32)
        if semantic := [found[roles.SEMANTIC.kind] for found in self._having({roles.SEMANTIC.kind})]:
            parts = self._whitened(roles.REGIONS, photos)
            best = (parts @ self._corpus.direction(roles.REGIONS, semantic)).argmax(1)
            regions = parts[np.arange(len(photos)), best]
        return Candidates(
            self.place,
            self._kinds,
            len(self.checked),
            signals,
            {name: cosines[photos] for name, cosines in self.cosines.items()},
            self.checked[photos],
            np.isin(photos, list(self.outlines)),
            np.isin(photos, self._request.rows_of(self.examples)),
            np.isin(photos, self.wrong),
            self._whitened(self._looks[-1], photos),
            regions,
        )

    def _having(self, kinds: set[str]) -> list[dict[str, bytes]]:
        return [each.records for each in self.examples if kinds <= each.records.keys()]

    def _whitened(self, embedding: Embedding, photos: Int64) -> Float32:
        """Zero for a photo that has no such vector yet."""
        rows = self._corpus.rows_in(space := self._corpus.space(embedding))[photos]
        found = space.vectors(rows.clip(0))
        found[rows < 0] = 0
        return found

    def _measure(self, photo: int, stored: Mapping[str, bytes]) -> None:
        nearest, semantic = np.arange(_NEAREST_EXAMPLES), np.zeros(0, np.float32)
        if "semantic" in self.cosines and roles.SEMANTIC.kind in stored:
            semantic = self._vectors[roles.SEMANTIC] @ roles.SEMANTIC.whole([stored[roles.SEMANTIC.kind]])[0]
            self.cosines["semantic"][photo] = semantic.max()
        if look := next((each for each in self._patches if each.kinds <= stored.keys()), None):
            cosines, patches = self._vectors[look] @ look.whole([stored[look.kind]])[0], look.patches(stored)
            self.cosines["appearance"][photo] = cosines.max()
            nearest = top(cosines + 2 * semantic if len(semantic) == len(cosines) else cosines, _NEAREST_EXAMPLES)
            found = [match_patches(self._patches[look][number], patches) for number in nearest]
            self._best_pairs[photo] = self._patches[look][nearest[found.index(best := max(found))]], patches
            self.signals["patches"][photo], self.signals["layout"][photo] = 10 * best.coverage, 30 * best.layout
        if self._queries and roles.LOCAL in stored:
            other, queries = records.unpack_sift(stored[roles.LOCAL]), self._queries
            checks = [geometry.check(queries[number], other) for number in set(nearest % len(queries))]
            self.signals["geometry"][photo], corners = max(checks, key=lambda each: each[0])
            if corners is not None:
                self.outlines[photo] = corners
