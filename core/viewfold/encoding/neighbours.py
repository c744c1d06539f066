"""Nearest neighbours by Euclidean distance: exact while that is cheap, and through inverted lists beyond."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.compiled import kernel

EXACT_BELOW = 20_000
_PROBES = 16
_BLOCK = 1 << 22  # distances held at once
_Block = tuple[Int64, Float32, Int64, Float32]  # some queries, and some vectors with their ids and halved squares


def nearest(queries: Array, base: Array, count: int, *, exact_below: int = EXACT_BELOW) -> tuple[Int64, Float32]:
    """The `count` rows of `base` (m, d) nearest each of `queries` (n, d), nearest first, and their squared distances.

    An approximate search may find fewer, and then pads with -1.
    """
    queries, base = np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(base, np.float32)
    count = min(count, len(base))
    if len(base) >= exact_below and len(queries) >= 256:
        return inverted_lists(base)(queries, count)
    (ids, halves), step = _columns(base), max(1, _BLOCK // max(len(base), 1))
    blocks = (np.arange(start, min(start + step, len(queries))) for start in range(0, len(queries), step))
    return _best_of(queries, count, ((rows, base, ids, halves) for rows in blocks))


def kmeans(points: Array, count: int, iterations: int = 10, *, points_each: int = 256) -> Float32:
    import faiss

    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": points_each}
    model = faiss.Kmeans(points.shape[1], count, niter=iterations, seed=1, **limits)
    enough = points if len(points) >= count else np.resize(points, (count, points.shape[1]))
    model.train(np.ascontiguousarray(enough, np.float32))
    return np.asarray(model.centroids, np.float32)


def grouped(owners: Int64) -> list[tuple[int, Int64]]:
    """Each value of `owners`, with the places that have it."""
    order = np.argsort(owners, kind="stable")
    cells, starts = np.unique(owners[order], return_index=True)
    return list(zip(cells.tolist(), np.split(order, starts[1:]), strict=False))


def inverted_lists(base: Float32) -> Callable[[Float32, int], tuple[Int64, Float32]]:
    """Each list meets all the queries that visit it in one matrix product, several times faster than one by one."""
    centres = kmeans(base, round(math.sqrt(len(base))), 5, points_each=40)
    members, (_, halves) = dict(grouped(nearest(base, centres, 1)[0][:, 0])), _columns(base)

    def search(queries: Float32, count: int) -> tuple[Int64, Float32]:
        probes = nearest(queries, centres, _PROBES)[0]

        def blocks() -> Iterator[_Block]:
            for cell, visits in grouped(probes.ravel()):
                if (ids := members.get(cell)) is not None:
                    vectors, pieces = base[ids], 1 + len(visits) * max(len(ids), 2000) // _BLOCK
                    yield from ((r, vectors, ids, halves[ids]) for r in np.array_split(visits // len(probes.T), pieces))

        return _best_of(queries, count, blocks())

    return search


def _columns(base: Float32) -> tuple[Int64, Float32]:
    return np.arange(len(base)), np.einsum("ij,ij->i", base, base) / 2


def _best_of(queries: Float32, count: int, blocks: Iterable[_Block]) -> tuple[Int64, Float32]:
    found, values = np.full((len(queries), count), -1), np.full((len(queries), count), np.inf, np.float32)
    for rows, vectors, ids, halves in blocks if count else ():
        _keep_smallest(queries[rows] @ vectors.T, halves, rows, ids, found, values)
    return found, np.maximum(2 * values + np.einsum("ij,ij->i", queries, queries)[:, None], 0)


@kernel
def _keep_smallest(products: Float32, halves: Float32, rows: Int64, ids: Int64, found: Int64, values: Float32) -> None:
    """Insert halves - products into each row's sorted list."""
    last = found.shape[1] - 1
    for i, row in enumerate(rows):
        worst = values[row, last]
        for j in range(len(halves)):
            value = halves[j] - products[i, j]
            if value < worst:
                place = last
                while place and values[row, place - 1] > value:
                    values[row, place], found[row, place] = values[row, place - 1], found[row, place - 1]
                    place -= 1
                values[row, place], found[row, place] = value, ids[j]
                worst = values[row, last]
