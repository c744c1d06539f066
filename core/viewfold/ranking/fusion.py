"""Putting different signals on one scale."""

from collections.abc import Sequence

import numpy as np

from viewfold.arrays import Float32


def standardize(scores: Float32, *, spread: float, prior: float = 8) -> Float32:
    """How many standard deviations each of `scores` (n,) lies above the rest. NaN means unknown, and stays.

    `prior` imaginary scores with mean 0 and the usual `spread` keep a tiny collection from
    making much of small differences.
    """
    known = scores[~np.isnan(scores)]
    mean = known.sum() / np.float32(len(known) + prior)
    variance = (np.square(known - mean).sum() + prior * spread**2) / np.float32(len(known) + prior)
    standard: Float32 = (scores - mean) / np.sqrt(variance)
    return standard


def fuse(signals: Sequence[tuple[float, Float32]]) -> Float32:
    """The weighted mean of the (weight, scores) that know each photo, or NaN where none does."""
    total, weights = np.zeros((2, len(signals[0][1])), np.float32)
    for weight, scores in signals:
        known = ~np.isnan(scores)
        total += weight * np.where(known, scores, 0)
        weights += np.float32(weight) * known
    fused: Float32 = np.divide(total, weights, out=np.full_like(total, np.nan), where=weights > 0)
    return fused
