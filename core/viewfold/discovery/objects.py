"""Which regions show one and the same thing: average linkage on fitted log-odds.

A cluster's mean vector gives its average cosine with another exactly, so a chain of look-alikes cannot join two
things, as it can when labels spread along edges.
"""

import heapq

import numpy as np

from viewfold import fitted
from viewfold.arrays import Array, Float32, Int64
from viewfold.compiled import find_root, summing_kernel
from viewfold.encoding.whitening import smallness

FEWEST_SIGHTINGS = 3
_LEAST_MASS = 0.3


def pair_features(vectors: Float32, kinds: Float32, pairs: Int64, photos: int) -> Float32:
    """(m, 12) for `pairs` (m, 2) of regions, whose `vectors` are (n, 3, d) and `kinds` (n, 3) sum to 1.

    The first vector is semantic. The others, of the region's tokens and of its whole photo, count as one appearance.
    A logo is the same on any ground and in any colour, while two dogs of a breed are not, so each kind has its weights.
    """
    cosines = np.einsum("mpd,mpd->mp", *vectors[pairs.T])
    terms, shares = np.column_stack([cosines[:, 0], cosines[:, 1:].mean(1), np.ones(len(pairs))]), kinds[pairs].mean(1)
    gates = np.column_stack([shares, np.full(len(pairs), smallness(photos))])
    return np.asarray((gates[:, :, None] * terms[:, None]).reshape(-1, 12), np.float32)


def same_things(
    vectors: Float32,
    kinds: Float32,
    pairs: Int64,
    photos: int,
    weights: Array | None = None,
    least: float | None = None,
) -> Int64:
    """A label for each region. Clusters that one of `pairs` joins are merged while their log-odds exceed `least`."""
    *by_kind, when_small = np.reshape(fitted.OBJECTS if weights is None else weights, (4, 3))
    table = np.array(by_kind) + smallness(photos) * when_small - [0, 0, fitted.ONE_OBJECT if least is None else least]
    return _merge(vectors.copy(), kinds.copy(), pairs, table)


def is_object(owners: Int64, masses: Array, vagueness: Array) -> bool:
    """Whether a cluster's regions are in enough photos, are much of what stands out there, and look like a thing."""
    photos = len(set(owners.tolist()))
    return photos >= FEWEST_SIGHTINGS and bool(masses.sum() >= _LEAST_MASS * photos and vagueness.mean() < 0.5)


@summing_kernel
def _odds(means: Float32, kinds: Float32, table: Array, a: int, b: int) -> float:
    semantic = appearance = np.float32(0)
    for axis in range(means.shape[2]):
        semantic += means[a, 0, axis] * means[b, 0, axis]
        appearance += means[a, 1, axis] * means[b, 1, axis] + means[a, 2, axis] * means[b, 2, axis]
    total = 0.0
    for kind in range(3):
        odds = table[kind, 0] * semantic + table[kind, 1] * appearance / 2 + table[kind, 2]
        total += (kinds[a, kind] + kinds[b, kind]) / 2 * odds
    return total


@summing_kernel
def _merge(means: Float32, kinds: Float32, pairs: Int64, table: Array) -> Int64:
    """The best pair first. One whose clusters have grown since it was queued is weighed again, and may have to wait."""
    parents, sizes = np.arange(len(means)), np.ones(len(means), np.float32)
    queue = [(0.0, 0, 0)]
    for row in range(len(pairs)):
        alone = _odds(means, kinds, table, pairs[row, 0], pairs[row, 1])
        if alone > 0:
            queue.append((-alone, pairs[row, 0], pairs[row, 1]))
    heapq.heapify(queue)
    while queue:
        promised, a, b = heapq.heappop(queue)
        a, b = find_root(parents, a), find_root(parents, b)
        odds = 0.0 if a == b else _odds(means, kinds, table, a, b)
        if odds <= 0:
            continue
        if odds < -promised - 1e-3:
            heapq.heappush(queue, (-odds, a, b))
            continue
        share = sizes[b] / (sizes[a] + sizes[b])
        means[a] += share * (means[b] - means[a])
        kinds[a] += share * (kinds[b] - kinds[a])
        parents[b], sizes[a] = a, sizes[a] + sizes[b]
    for node in range(len(means)):
        parents[node] = find_root(parents, node)
    return parents
