"""The resident query worker."""

import threading
from pathlib import Path

import numpy as np

from viewfold.arrays import Bool, Float32, Int64, normalize, top
from viewfold.errors import ModelError, ViewfoldError
from viewfold.library import stages
from viewfold.library.describer import Describer
from viewfold.library.queries import Query
from viewfold.library.records import unpack_vectors
from viewfold.library.spaces import Space
from viewfold.library.storage import Storage
from viewfold.library.universe import Universe
from viewfold.progress import Job
from viewfold.ranking.fusion import fuse, standardize
from viewfold.settings import Settings
from viewfold.store.browse import Scope

_WEIGHTS = {
    "auto": {stages.SIGLIP: 1.0, stages.DINOV2: 0.4},
    "dinov2": {stages.DINOV2: 1.0},
    "siglip": {stages.SIGLIP: 1.0},
}
_USUAL_SPREAD = 0.07  # of whitened cosines between unrelated photos
_FEWEST_TO_RESCORE = 500


class Searcher:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._storage = storage = Storage(folder, durable=False)
        self._describer = Describer(storage, settings)
        self._spaces = {kind: Space(storage.shelves[kind], storage.derived) for kind in _WEIGHTS["auto"]}
        self._universe = Universe(storage.catalogue)
        self._lock = threading.Lock()

    def finds_damage(self) -> bool:
        self._refresh()
        return bool(self._storage.damaged_roots())

    def prepare(self, *, job: Job) -> None:
        self._refresh()
        for kind, space in self._spaces.items():
            if len(space.contents):
                self._describer.runner(stages.NETWORK_OF[kind], job)
        if len(self._spaces[stages.SIGLIP].contents):
            self._describer.words("photo", job)

    def search(
        self, query: Query, scope: Scope, count: int, method: str, *, job: Job
    ) -> tuple[list[tuple[int, float]], list[str]]:
        """(content, score) best first, and notes."""
        self._refresh()
        notes: list[str] = []
        weights = self._usable(_WEIGHTS["siglip" if query.text else method])
        if query.text:
            direction = self._describer.words(query.text, job)
        else:
            described = [self._describer.example(example, weights, job, notes) for example in query.examples]
            weights = {kind: weight for kind, weight in weights.items() if all(kind in found for found in described)}
            if not weights:
                raise ModelError(notes[0])
        job.check()
        with self._lock:
            universe = self._universe
            allowed = universe.allowed(scope)
            if query.text:
                scores = self._by_words(direction, allowed, count)
            else:
                scores = fuse([(weight, self._signal(kind, described)) for kind, weight in weights.items()])
            covered = np.any([universe.rows(kind, self._spaces[kind].contents) >= 0 for kind in weights], axis=0)
            if behind := universe.unhashed + int((allowed & ~covered).sum()):
                notes.append(
                    f"{behind:,} {'photo is' if behind == 1 else 'photos are'} not indexed for this search yet"
                )
            best = _best(scores, allowed, count)
            return list(zip(universe.contents[best].tolist(), scores[best].tolist(), strict=True)), notes

    def _refresh(self) -> None:
        with self._lock:
            if self._universe.version != self._storage.catalogue.version():
                self._universe = Universe(self._storage.catalogue)
            for space in self._spaces.values():
                space.refresh()

    def _usable(self, weights: dict[str, float]) -> dict[str, float]:
        if not len(self._universe.contents) and not self._universe.unhashed:
            raise ViewfoldError("The library is empty: index a folder of photos first")
        if usable := {kind: weight for kind, weight in weights.items() if len(self._spaces[kind].contents)}:
            return usable
        stage = "quick" if stages.DINOV2 in weights else "full"
        raise ViewfoldError(f"This search needs the {stage} stage of indexing, which no photo has reached yet")

    def _signal(self, kind: str, described: list[dict[str, bytes]]) -> Float32:
        space = self._spaces[kind]
        vector = normalize(space.whitening(unpack_vectors(found[kind] for found in described)).sum(0))
        return standardize(
            self._universe.arrange(kind, space.contents, space.similarities(vector)), spread=_USUAL_SPREAD
        )

    def _by_words(self, direction: Float32, allowed: Bool, count: int) -> Float32:
        """Words compare with unwhitened vectors: estimate from the matrix, then score the likely ones exactly."""
        space, universe = self._spaces[stages.SIGLIP], self._universe
        estimates = universe.arrange(stages.SIGLIP, space.contents, space.raw_estimates(direction))
        likely = _best(estimates, allowed, max(4 * count, _FEWEST_TO_RESCORE))
        scores = np.full_like(estimates, np.nan)
        if stored := space.shelf.get(universe.contents[likely].tolist()):
            scores[np.searchsorted(universe.contents, list(stored))] = unpack_vectors(stored.values()) @ direction
        return scores


def _best(scores: Float32, allowed: Bool, count: int) -> Int64:
    candidates = np.flatnonzero(allowed & ~np.isnan(scores))
    return candidates[top(scores[candidates], count)]
