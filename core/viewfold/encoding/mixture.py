"""The expanding Gaussian mixture and its approximate form (Avrithis and Kalantidis 2012; thesis chapters 3 and 12)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from viewfold.arrays import Array, Bool, Float32, Int64
from viewfold.compiled import summing_kernel
from viewfold.encoding.neighbours import nearest

_APPROXIMATE_FROM = 4000


@dataclass(frozen=True)
class Mixture:
    """Gaussians: `weights` (k,), `means` (k, d), and `variances` (k, 1) if spherical or (k, d) if diagonal."""

    weights: Array
    means: Float32
    variances: Array

    def __len__(self) -> int:
        return len(self.weights)


def start_on(points: Array) -> Mixture:
    """A component on every point, whose variance is the square of the distance to the next, over d to the 3/4.

    In 64 dimensions most components fall into a few with the root of d, and none is purged with d itself.
    """
    _, distances = nearest(points, points, 2, exact_below=_APPROXIMATE_FROM)
    variances = distances[:, -1:] / points.shape[1] ** 0.75
    return Mixture(np.full(len(points), 1 / len(points)), points.astype(np.float32), variances)


def expanding_mixture(
    points: Array,
    start: Mixture,
    *,
    expansion: float = 0.2,
    overlap: float = 0.55,
    neighbours: int | None = None,
    masses: Array | None = None,
    spread: float = 0,
) -> Iterator[Mixture]:
    """The mixture after each iteration, for ever: expectation, maximisation with expansion, then the purge.

    With `neighbours` this is AGM: a point meets only that many components, the best found so far.
    `expansion` is the paper's λ and `overlap` its τ. The points may be Gaussian functions, (12.3),
    with `masses` (n,) and the variance `spread`.
    """
    points = np.ascontiguousarray(points, np.float32)
    floor = 1e-4 * float(points.var(0).mean()) + 1e-12  # Duplicate points would give zero.
    mixture = Mixture(start.weights, start.means, np.maximum(start.variances, floor))
    known = np.zeros((len(points), 0), np.int64)
    masses = np.full(len(points), 1 / len(points)) if masses is None else masses / masses.sum()
    while True:
        known, shares = _expect(points, mixture, _candidates(points, mixture, neighbours, known), neighbours, spread)
        mixture = _maximise(points, known, shares * masses[:, None], mixture, expansion)
        mixture = Mixture(mixture.weights, mixture.means, np.maximum(mixture.variances + spread, floor))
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
        return np.arange(len(mixture))[None].repeat(len(points), 0)
    found = np.sort(np.hstack([known, nearest(points, mixture.means, neighbours, exact_below=_APPROXIMATE_FROM)[0]]))
    found[:, 1:][found[:, 1:] == found[:, :-1]] = -1
    return found


def _expect(
    points: Float32, mixture: Mixture, met: Int64, neighbours: int | None, spread: float
) -> tuple[Int64, Array]:
    variances = mixture.variances + spread
    half = points.shape[1] / variances.shape[1] / 2
    peaks = np.log(mixture.weights) - half * np.log(variances).sum(1)
    logs = _log_densities(_squares(points, mixture.means, met, variances.shape[1]), met, peaks, half / variances)
    if neighbours is not None and neighbours < met.shape[1]:
        best = np.argpartition(-logs, neighbours, axis=1)[:, :neighbours]
        met, logs = np.take_along_axis(met, best, 1), np.take_along_axis(logs, best, 1)
    shares = np.exp(logs - logs.max(1, keepdims=True))
    return met, shares / shares.sum(1, keepdims=True)


@summing_kernel
def _log_densities(squares: Float32, met: Int64, peaks: Array, slopes: Array) -> Array:
    logs = np.empty(met.shape)
    for i in range(len(met)):
        for place, component in enumerate(met[i]):
            logs[i, place] = peaks[component] if component >= 0 else -np.inf
            for group in range(slopes.shape[1]):
                logs[i, place] -= squares[i, place, group] * slopes[component, group]
    return logs


def _maximise(points: Float32, met: Int64, shares: Array, old: Mixture, expansion: float) -> Mixture:
    count, tiny = len(old), 1e-30
    inside, outside = _totals(np.ones((*met.shape, 1), np.float32), met, shares, count)
    sums = _totals(np.broadcast_to(points[:, None], (*met.shape, points.shape[1])), met, shares, count).sum(0)
    means = (sums / (inside + outside + tiny)).astype(np.float32)
    inner, outer = _totals(_squares(points, means, met, old.variances.shape[1]), met, shares, count)
    trust = np.where(outside > tiny, (1 - expansion) * inside / (inside + outside + tiny), 1)
    variances = trust * inner / (inside + tiny) + (1 - trust) * outer / (outside + tiny)
    return Mixture((inside + outside)[:, 0], means, variances)


@summing_kernel
def _totals(values: Float32, met: Int64, shares: Array, count: int) -> Array:
    """From (n, m, g) to (2, k, g): weighted sums over the points that a component explains best, and over the rest."""
    totals = np.zeros((2, count, values.shape[2]))
    for i in range(len(met)):
        best = shares[i].argmax()
        for place, component in enumerate(met[i]):
            for axis in range(values.shape[2]):
                totals[int(place != best), max(component, 0), axis] += shares[i, place] * values[i, place, axis]
    return totals


@summing_kernel
def purge(weights: Array, means: Float32, variances: Array, order: Int64, rivals: Int64, overlap: float) -> Bool:
    """In `order`, keep each component that explains itself, (3.12), at least `overlap` against those kept."""
    kept, groups = np.zeros(len(weights), np.bool_), variances.shape[1]
    squares = _squares(means, means, rivals, groups)
    for j in order:
        others = 0.0
        for place, rival in enumerate(rivals[j]):
            if rival >= 0 and kept[rival]:
                exponent = 0.0
                for group in range(groups):
                    both = variances[j, group] + variances[rival, group]
                    exponent += math.log(2 * variances[j, group] / both) - squares[j, place, group] / both
                others += weights[rival] / weights[j] * math.exp(min(means.shape[1] / groups / 2 * exponent, 200))
        kept[j] = weights[j] > 1e-12 and 1 / (1 + others) >= overlap
    return kept


@summing_kernel
def _squares(points: Float32, means: Float32, met: Int64, groups: int) -> Float32:
    """(n, m, groups): the mean square difference along the axes that share a variance."""
    squares, width = np.zeros((met.shape[0], met.shape[1], groups), np.float32), points.shape[1] // groups
    for i in range(len(points)):
        for place in range(met.shape[1]):
            for group in range(groups):
                point, mean, square = (
                    points[i, group * width :],
                    means[max(met[i, place], 0), group * width :],
                    np.float32(0),
                )
                for axis in range(width):
                    square += (point[axis] - mean[axis]) ** 2
                squares[i, place, group] = square / width
    return squares
