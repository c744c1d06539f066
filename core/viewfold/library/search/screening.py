"""The default ranking's vector signals. A large library is screened by sketches, and only its likely photos scored."""

from collections.abc import Callable, Mapping

import numpy as np

from viewfold.arrays import Float32, Int64
from viewfold.compiled import kernel
from viewfold.encoding.neighbours import EXACT_BELOW
from viewfold.library.search.request import Request
from viewfold.ranking.fusion import representatives

_SHARE, _FEWEST = 0.01, 1000  # of the photos, to score exactly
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
    guesses = {name: np.empty(len(space.contents), np.float32) for name, space in spaces.items()}
    sketches = {name: space.sketch(vectors[name]) for name, space in spaces.items()}
    threads = min(corpus.settings.cores, _MOST_THREADS)

    def on_threads(work: Callable[[int], None]) -> None:
        others = request.describer.pool.map(work, range(1, threads))
        work(0)
        list(others)

    def estimate(thread: int) -> None:
        for name, space in spaces.items():
            share = slice(*(len(space.contents) * end // threads for end in (thread, thread + 1)))
            space.estimates(sketches[name], guesses[name], share)

    def correct(thread: int) -> None:
        for name, space in spaces.items():
            photos = wanted[name][thread::threads]
            scores[name][photos] = space.similarities(vectors[name], rows[name][photos])

    on_threads(estimate)
    scores, wanted, rough = {}, {}, np.zeros(len(request.allowed), np.float32)
    for name in spaces:
        wanted[name] = representatives(rows[name] >= 0)
        sample = np.append(guesses[name][rows[name][wanted[name]]], 0)
        scores[name] = _arranged(guesses[name], rows[name], rough, sample.mean(), weights[name] / (sample.std() + 1e-6))
    likely = request.best(rough, max(round(_SHARE * len(rough)), _FEWEST))
    wanted = {name: np.append(some, likely[rows[name][likely] >= 0]) for name, some in wanted.items()}
    on_threads(correct)
    return scores


@kernel
def _arranged(guesses: Float32, rows: Int64, totals: Float32, mean: float, scale: float) -> Float32:
    """`guesses` in the order of the universe, each also added to `totals` once standardised."""
    scores = np.full(len(rows), np.nan, np.float32)
    for photo, row in enumerate(rows):
        if row >= 0:
            scores[photo] = guesses[row]
            totals[photo] += (guesses[row] - mean) * scale
    return scores
