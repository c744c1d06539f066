"""Scoring a ranking as the Oxford, Paris and Holidays protocols do."""

import numpy as np

from viewfold.arrays import Array, Int64


def ranks_of(ranking: Array, positives: Array, ignored: Array) -> Int64:
    """The places, from zero, of the `positives` once the `ignored` are taken out."""
    return np.flatnonzero(np.isin(ranking[~np.isin(ranking, ignored)], positives))


def average_precision(ranks: Int64, positives: int) -> float:
    """The area under the precision-recall curve, by trapezoids."""
    found = np.arange(len(ranks))
    before = np.where(ranks > 0, found / np.maximum(ranks, 1), 1)
    return float(np.sum(before + (found + 1) / (ranks + 1)) / (2 * positives))


def precision_at(ranks: Int64, depth: int) -> float:
    """As in revisited Oxford, the depth stops at the last positive."""
    depth = min(depth, ranks[-1] + 1) if len(ranks) else depth
    return float(np.count_nonzero(ranks < depth) / depth)


def precision_by_recall(ranks: Int64, positives: int, recalls: Array) -> Array:
    """The best precision reached at each of `recalls` or beyond."""
    precisions = np.append(np.arange(1, len(ranks) + 1) / (ranks + 1), 0)
    needed = np.ceil(recalls * positives - 1e-9).astype(int).clip(1, len(precisions))
    return np.asarray(np.maximum.accumulate(precisions[::-1])[::-1][needed - 1])
