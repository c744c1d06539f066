"""Pooling activations over a picture and over its regions: MAC, GeM and R-MAC (Tolias et al. 2016)."""

import math
from collections.abc import Sequence

import numpy as np

from viewfold.arrays import Array, Float32, normalize

_OVERLAP = 0.4


def region_grid(rows: int, columns: int, levels: Sequence[int] = (1, 2, 3)) -> list[tuple[int, int, int, int]]:
    """R-MAC's squares as (left, top, right, bottom) in cells.

    At level l, l squares of side 2 / (l + 1) span the shorter side. The longer side gets as
    many more as bring the overlap of the largest nearest to 40%.
    """
    short, spare = min(rows, columns), abs(rows - columns)
    extra = min(range(1, 7), key=lambda more: abs(1 - spare / more / short - _OVERLAP)) if spare else 0
    boxes = []
    for level in levels:
        side = max(1, 2 * short // (level + 1))
        tops, lefts = (
            np.linspace(0, size - side, level + extra * (size > short)).round().astype(int).tolist()
            for size in (rows, columns)
        )
        boxes += [(left, top, left + side, top + side) for top in tops for left in lefts]
    return boxes


def mac(activations: Array) -> Float32:
    """The maximum of each channel of `activations` (rows, columns, d), as a unit vector."""
    return normalize(activations.max((0, 1)))


def gem(activations: Array, power: float = 3) -> Float32:
    """The generalised mean: the average at power 1, and MAC in the limit."""
    return normalize(np.mean(activations.astype(np.float32) ** power, (0, 1)) ** (1 / power))


def regional_macs(activations: Array) -> Float32:
    """(regions, d). Whitened and summed, these are R-MAC."""
    return np.stack(
        [mac(activations[top:bottom, left:right]) for left, top, right, bottom in region_grid(*activations.shape[:2])]
    )


def reduce_regions(vectors: Float32, count: int, iterations: int = 5) -> Float32:
    """For each image's unit `vectors` (n, m, d), the normalised means (n, count, d) of a Gaussian mixture on them.

    The components are spherical, share a variance, and start far apart, the first on the first vector.
    """
    images, means = np.arange(len(vectors)), vectors[:, :1]
    while means.shape[1] < count:
        farthest = (vectors @ means.transpose(0, 2, 1)).max(2).argmin(1)
        means = np.concatenate([means, vectors[images, farthest][:, None]], 1)
    sizes = np.ones((len(vectors), 1, count), np.float32)
    for _ in range(iterations):
        squares = (1 - 2 * vectors @ means.transpose(0, 2, 1) + np.square(means).sum(2)[:, None]).clip(0)
        variance = squares.min(2, keepdims=True).mean(1, keepdims=True) / vectors.shape[2] + 1e-8
        logs = np.log(sizes) - squares / (2 * variance)
        shares = np.exp((logs - logs.max(2, keepdims=True)).clip(math.log(1e-20)))
        shares /= shares.sum(2, keepdims=True)
        sizes = shares.sum(1, keepdims=True)
        means = (shares / sizes).transpose(0, 2, 1) @ vectors
    return normalize(means)
