"""The vector indexes that can find a large library's neighbours."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from viewfold.arrays import Float32, Int64
from viewfold.encoding.lopq import LopqIndex, train_quantizer
from viewfold.encoding.neighbours import inverted_lists, nearest

Finder = Callable[[Float32, int], tuple[Int64, Float32]]
_BYTES, _SURPLUS = 32, 3  # of a code, and how many times more candidates are measured exactly


def build_index(name: str, base: Float32) -> Finder:
    """One of `settings.INDEXES`. Compressed ones re-rank on `base`, so all give exact distances."""
    import faiss

    cells, width = max(1, round(math.sqrt(len(base)) / 4)), base.shape[1]
    size = math.gcd(width, _BYTES)
    if name == "exact" or len(base) < 256:
        return lambda queries, count: nearest(queries, base, count, exact_below=len(base) + 1)
    if name == "ivf":
        return inverted_lists(base)
    if name == "hnsw":
        graph = faiss.IndexHNSWFlat(width, 16)
        graph.add(base)
        graph.hnsw.efSearch = 64
        return lambda queries, count: graph.search(queries, count)[::-1]
    if name == "ivfpq":
        lists: Any = faiss.index_factory(width, f"IVF{cells},PQ{size}np")
        lists.cp.min_points_per_centroid = lists.pq.cp.min_points_per_centroid = 1
        lists.pq.cp.niter, lists.nprobe = 6, 4
        lists.train(base)
        lists.add(base)
        return lambda queries, count: _reranked(queries, base, lists.search(queries, _SURPLUS * count)[1], count)
    codes = LopqIndex(train_quantizer(base, cells, size))
    codes.add(np.arange(len(base)), base)
    return lambda queries, count: _reranked(queries, base, codes.search(queries, _SURPLUS * count, 4)[0], count)


def _reranked(queries: Float32, base: Float32, candidates: Int64, count: int) -> tuple[Int64, Float32]:
    distances = np.array([np.square(base[row] - query).sum(1) for query, row in zip(queries, candidates, strict=True)])
    distances = np.where(candidates < 0, np.inf, distances.reshape(candidates.shape)).astype(np.float32)
    order = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(candidates, order, 1), np.take_along_axis(distances, order, 1)
