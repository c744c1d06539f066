"""Nearest neighbours by Euclidean distance: exact while that is cheap, and through faiss's inverted lists beyond."""

import math
from collections.abc import Callable

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.compiled import kernel, summing_kernel

EXACT_BELOW = 20_000
_BLOCK = 1 << 22  # distances held at once


def nearest(queries: Array, base: Array, count: int, *, exact_below: int = EXACT_BELOW) -> tuple[Int64, Float32]:
    """The `count` rows of `base` (m, d) nearest each of `queries` (n, d), nearest first, and their squared distances.

    An approximate search may find fewer, and then pads with -1.
    """
    queries, base = np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(base, np.float32)
    count = min(count, len(base))
    if len(base) >= exact_below and len(queries) >= 256:
        return inverted_lists(base)(queries, count)
    found, distances = np.empty((len(queries), count), np.int64), np.empty((len(queries), count), np.float32)
    halves, step = np.einsum("ij,ij->i", base, base) / 2, max(1, _BLOCK // max(len(base), 1))
    for start in range(0, len(queries) if count else 0, step):
        block = slice(start, start + step)
        _smallest(queries[block] @ base.T, halves, found[block], distances[block])
    return found, np.maximum(2 * distances + np.einsum("ij,ij->i", queries, queries)[:, None], 0)


@kernel
def _smallest(products: Float32, halves: Float32, found: Int64, values: Float32) -> None:
    """For each row, the smallest of halves - products, by insertion."""
    last = found.shape[1] - 1
    for i in range(len(products)):
        values[i], found[i], worst = np.inf, 0, np.float32(np.inf)
        for j in range(len(halves)):
            value = halves[j] - products[i, j]
            if value < worst:
                place = last
                while place and values[i, place - 1] > value:
                    values[i, place], found[i, place] = values[i, place - 1], found[i, place - 1]
                    place -= 1
                values[i, place], found[i, place] = value, j
                worst = values[i, last]


def inverted_lists(base: Float32) -> Callable[[Float32, int], tuple[Int64, Float32]]:
    import faiss

    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(base.shape[1]), base.shape[1], round(2 * math.sqrt(len(base))))
    index.cp.niter, index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 6, 48, 1
    index.train(base)
    index.add(base)
    index.nprobe = 16
    return lambda queries, count: index.search(queries, count)[::-1]


@summing_kernel
def best_products(groups: Array, vector: Float32) -> Float32:
    """For each of `groups` (n, m, d), its members' largest inner product with `vector`."""
    best = np.full(len(groups), -np.inf, np.float32)
    for i in range(len(groups)):
        for member in range(groups.shape[1]):
            product = np.float32(0)
            for axis in range(len(vector)):
                product += np.float32(groups[i, member, axis]) * vector[axis]
            best[i] = max(best[i], product)
    return best
