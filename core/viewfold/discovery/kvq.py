"""Kernel vector quantization (Tipping and Schölkopf 2001; thesis 7.2): few centres, and no point far from one."""

import heapq
import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from viewfold.arrays import Array, Int64
from viewfold.compiled import kernel


@dataclass(frozen=True)
class Cover:
    """`centres` (k,) are points, and `owners` (n,) give each point's nearest among the k."""

    centres: Int64
    owners: Int64


def gram(size: int, pairs: Array) -> sparse.csr_array:
    """K of (7.1) for `size` points, from the `pairs` (m, 2) that lie within the radius."""
    rows, columns = (np.concatenate([pairs[:, side], pairs[:, 1 - side], np.arange(size)]) for side in (0, 1))
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (size, size))


def quantize(balls: sparse.csr_array, merit: Array | None = None, *, apart: bool = False) -> Int64:
    """Centres whose rows of the Gram matrix `balls` cover every point. The clusters overlap.

    The ball that covers most of what is left is taken next, with `merit` (n,) breaking ties, and
    needless ones are then pruned. That stands in for the linear programme (7.2) at linear cost.
    With `apart`, merit alone decides, and no centre lies in another's ball.
    """
    size = balls.shape[0]
    order = np.arange(size) if merit is None else np.argsort(-merit, kind="stable")
    return _cover(balls.indptr, balls.indices, order, apart) if size else order


@kernel
def _cover(starts: Array, members: Array, order: Int64, apart: bool) -> Int64:
    covers, centres = np.zeros(len(order), np.int64), []
    heap = [(np.int64(0 if apart else starts[i] - starts[i + 1]), rank) for rank, i in enumerate(order)]
    heapq.heapify(heap)
    while heap:
        promised, rank = heapq.heappop(heap)
        centre = order[rank]
        ball = members[starts[centre] : starts[centre + 1]]
        gain = 0 if apart and covers[centre] else np.count_nonzero(covers[ball] == 0)
        if gain and gain >= -promised:  # Gains only shrink, so one that has held is the largest.
            covers[ball] += 1
            centres.append(centre)
        elif gain:
            heapq.heappush(heap, (np.int64(-gain), rank))
    needed = []
    for centre in centres[::-1]:
        ball = members[starts[centre] : starts[centre + 1]]
        if covers[ball].min() > 1:
            covers[ball] -= 1
        else:
            needed.append(centre)
    return np.array(needed[::-1], np.int64)


def cover_points(points: Array, radius: float, merit: Array | None = None, *, slack: float = 0.3) -> Cover:
    """Cover Euclidean `points` (n, d) within `radius`. With `merit`, the best points are the centres, kept apart.

    One point stands for each cell of a grid, which spends `slack` of the radius and bounds the
    size of a ball however dense the points are.
    """
    if not len(points):
        return Cover(np.zeros(0, np.int64), np.zeros(0, np.int64))
    cells = np.floor(points / (slack * radius / math.sqrt(points.shape[1])))
    order = np.lexsort([*([] if merit is None else [-merit]), *cells.T])
    samples = order[np.append(True, np.diff(cells[order], axis=0).any(1))]
    pairs = KDTree(points[samples]).query_pairs((1 - slack) * radius, output_type="ndarray")
    chosen = quantize(gram(len(samples), pairs), None if merit is None else merit[samples], apart=merit is not None)
    return Cover(samples[chosen], KDTree(points[samples[chosen]]).query(points)[1])
