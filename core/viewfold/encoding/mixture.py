"""The expanding Gaussian mixture and its approximate form (Avrithis and Kalantidis 2012; thesis chapter 3)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from viewfold.arrays import Array, Bool, Float32, Int64
from viewfold.compiled import summing_kernel
from viewfold.encoding.neighbours import nearest

_APPROXIMATE_FROM = 4000


@dataclass(frozen=True)
class Mixture:
    """Spherical Gaussians: `weights` (k,), `means` (k, d) and `variances` (k,)."""

    weights: Array
    means: Float32
    variances: Array

    def __len__(self) -> int:
        return len(self.weights)


def start_on(points: Array) -> Mixture:
    """A component on every point, whose samples lie as far from it as the next point does.

    With that distance along every axis instead, all components fall into one in 64 dimensions.
    """
    _, distances = nearest(points, points, 2, exact_below=_APPROXIMATE_FROM)
    return Mixture(
        np.full(len(points), 1 / len(points)), points.astype(np.float32), distances[:, -1] / float(points.shape[1])
    )


def expanding_mixture(
    points: Array, start: Mixture, *, expansion: float = 0.2, overlap: float = 0.55, neighbours: int | None = None
) -> Iterator[Mixture]:
    """The mixture after each iteration, for ever: expectation, maximisation with expansion, then the purge.

    With `neighbours` this is AGM: a point meets only that many components, the best found so far.
    `expansion` is the paper's λ and `overlap` its τ.
    """
    points = np.ascontiguousarray(points, np.float32)
    floor = 1e-4 * float(points.var(0).mean()) + 1e-12  # Duplicate points would give zero.
    mixture = Mixture(start.weights, start.means, np.maximum(start.variances, floor))
    known = np.zeros((len(points), 0), np.int64)
    while True:
        known, responsibilities = _expect(points, mixture, _candidates(points, mixture, neighbours, known), neighbours)
        mixture = _maximise(points, known, responsibilities, len(mixture), expansion, floor)
        order = np.argsort(-mixture.weights, kind="stable")
        rivals = _candidates(mixture.means, mixture, neighbours, np.zeros((len(mixture), 0), np.int64))
        kept = purge(mixture.weights, mixture.means, mixture.variances, order, rivals, overlap)
        known = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[known]
        mixture = Mixture(
            mixture.weights[kept] / mixture.weights[kept].sum(), mixture.means[kept], mixture.variances[kept]
        )
        yield mixture


def _candidates(points: Float32, mixture: Mixture, neighbours: int | None, known: Int64) -> Int64:
    """The components that each point meets, with -1 for none."""
    if neighbours is None:
        return np.tile(np.arange(len(mixture)), (len(points), 1))
    found = np.sort(np.hstack([known, nearest(points, mixture.means, neighbours, exact_below=_APPROXIMATE_FROM)[0]]))
    found[:, 1:][found[:, 1:] == found[:, :-1]] = -1
    return found


def _expect(points: Float32, mixture: Mixture, met: Int64, neighbours: int | None) -> tuple[Int64, Array]:
    priors = np.log(mixture.weights) - points.shape[1] / 2 * np.log(mixture.variances)
    logs = np.where(
        met < 0, -np.inf, priors[met] - _distances(points, mixture.means, met) / (2 * mixture.variances[met])
    )
    if neighbours is not None and neighbours < met.shape[1]:
        best = np.argpartition(-logs, neighbours, axis=1)[:, :neighbours]
        met, logs = np.take_along_axis(met, best, 1), np.take_along_axis(logs, best, 1)
    shares = np.exp(logs - logs.max(1, keepdims=True))
    return met, shares / shares.sum(1, keepdims=True)


def _maximise(points: Float32, met: Int64, shares: Array, count: int, expansion: float, floor: float) -> Mixture:
    owners = met.clip(0).ravel()

    def total(values: Array) -> Array:
        return np.bincount(owners, values.ravel(), count)

    tiny, sizes = 1e-30, total(shares)
    matrix = sparse.csr_array((shares.ravel(), owners, np.arange(len(met) + 1) * met.shape[1]), (len(met), count))
    means = (matrix.T @ points / (sizes[:, None] + tiny)).astype(np.float32)
    spread = shares * _distances(points, means, met)
    inner = np.arange(met.shape[1]) == shares.argmax(1)[:, None]
    inside, outside = total(shares * inner), total(shares * ~inner)
    trust = np.where(outside > tiny, (1 - expansion) * inside / (sizes + tiny), 1)
    variances = trust * total(spread * inner) / (inside + tiny) + (1 - trust) * total(spread * ~inner) / (
        outside + tiny
    )
    return Mixture(sizes / len(points), means, np.maximum(variances / points.shape[1], floor))


@summing_kernel
def purge(weights: Array, means: Float32, variances: Array, order: Int64, rivals: Int64, overlap: float) -> Bool:
    """In `order`, keep each component that explains itself, (3.12), at least `overlap` against those kept."""
    kept = np.zeros(len(weights), np.bool_)
    distances = _distances(means, means, rivals)
    for j in order:
        others = 0.0
        for place, rival in enumerate(rivals[j]):
            if rival >= 0 and kept[rival]:
                both = variances[j] + variances[rival]
                exponent = means.shape[1] / 2 * math.log(2 * variances[j] / both) - distances[j, place] / (2 * both)
                others += weights[rival] / weights[j] * math.exp(min(exponent, 200))
        kept[j] = weights[j] > 1e-12 and 1 / (1 + others) >= overlap
    return kept


@summing_kernel
def _distances(points: Float32, means: Float32, met: Int64) -> Float32:
    squares = np.zeros(met.shape, np.float32)
    for i in range(len(points)):
        for place in range(met.shape[1]):
            mean, square = means[max(met[i, place], 0)], np.float32(0)
            for axis in range(points.shape[1]):
                square += (points[i, axis] - mean[axis]) ** 2
            squares[i, place] = square
    return squares
