"""The default ranking's vector signals. A large library is screened by sketches, and only its likely photos scored."""

from collections.abc import Callable, Mapping

import numpy as np

from viewfold.arrays import Float32
from viewfold.compiled import kernel
from viewfold.encoding.neighbours import EXACT_BELOW
from viewfold.library.search.request import Request
from viewfold.ranking.fusion import SAMPLE

_SHARE, _FEWEST = 0.015, 1500  # of the photos, to score exactly
_MOST_THREADS = 4


def similarities(request: Request, vectors: Mapping[str, Float32], weights: Mapping[str, float]) -> dict[str, Float32]:
    """For each space's name, every photo's similarity to its vector.

    Where they are estimates they err towards zero, so no such photo overtakes the best.
    """
    corpus, universe = request.corpus, request.corpus.universe
    if len(universe.contents) < EXACT_BELOW or corpus.settings.index == "exact":
        return {name: corpus.products(name, vector) for name, vector in vectors.items()}
    spaces = {name: corpus.spaces[name] for name in vectors}
    rows = {name: universe.rows(name, space.contents) for name, space in spaces.items()}
    guesses = {name: np.full(len(space.contents) + 1, np.nan, np.float32) for name, space in spaces.items()}
    threads = min(corpus.settings.cores, _MOST_THREADS)

    def on_threads(work: Callable[[int], None]) -> None:
        others = request.describer.pool.map(work, range(1, threads))
        work(0)
        list(others)

    def estimate(thread: int) -> None:
        for name, space in spaces.items():
            share = slice(*(len(space.contents) * end // threads for end in (thread, thread + 1)))
            space.estimates(vectors[name], guesses[name], share)

    def correct(thread: int) -> None:
        for name, space in spaces.items():
            known = rows[name]
            photos = np.append(likely[known[likely] >= 0], np.flatnonzero(known[: 4 * SAMPLE] >= 0)[:SAMPLE])
            scores[name][photos[thread::threads]] = space.similarities(vectors[name], known[photos[thread::threads]])

    on_threads(estimate)
    scores = {name: guesses[name].take(rows[name], mode="wrap") for name in spaces}
    rough = np.zeros(len(request.allowed), np.float32)
    for name, each in scores.items():
        sample = np.nan_to_num(each[:SAMPLE])
        _add_standardised(rough, each, sample.mean(), weights[name] / (sample.std() + 1e-6))
    likely = request.best(rough, max(round(_SHARE * len(rough)), _FEWEST))
    on_threads(correct)
    return scores


@kernel
def _add_standardised(totals: Float32, scores: Float32, mean: float, scale: float) -> None:
    for i, score in enumerate(scores):
        totals[i] += 0 if np.isnan(score) else (score - mean) * scale
