"""Fast spatial matching (Philbin et al. 2007), with the local optimisation of LO-RANSAC (Chum et al. 2003)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewfold.arrays import Array, Bool, Float32, Int64
from viewfold.compiled import kernel
from viewfold.matching.correspondences import Correspondences

_PROMISING = 5  # hypotheses that are optimised
_FEWEST_FOR_PERSPECTIVE = 12


@dataclass(frozen=True)
class Alignment:
    """`homography` (3, 3) takes the first picture to the second. `inliers` (n,) use each feature at most once."""

    homography: Array
    inliers: Bool

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.inliers))


class _Bounds(NamedTuple):
    tolerance: float
    shape_error: float
    stretched: bool


def fast_spatial_matching(
    pairs: Correspondences,
    tolerance: float,
    *,
    hypotheses: int = 200,
    scale_change: float = 12,
    shape_error: float = 0.75,
    perspective: bool = True,
    stretched: bool = False,
) -> Alignment:
    """Each of the first `hypotheses` pairs proposes the transformation between its two frames.

    An inlier lands within `tolerance` pixels, as the geometric mean of the two pictures' errors,
    and its frame lands within `shape_error` of the other, relative to their size. Between views that are
    `stretched` far more one way than the other, each direction counts as in the picture where it is coarser.
    """
    bounds = _Bounds(float(tolerance), float(shape_error), stretched)
    found = _match(pairs.a, pairs.b, pairs.in_a, pairs.in_b, bounds, hypotheses, float(scale_change), perspective)
    return Alignment(*found)


@kernel
def _match(
    a: Float32,
    b: Float32,
    in_a: Int64,
    in_b: Int64,
    bounds: _Bounds,
    hypotheses: int,
    scale_change: float,
    perspective: bool,
) -> tuple[Array, Bool]:
    best, best_inliers, most = np.eye(3), np.zeros(len(a), np.bool_), 0
    if len(a) == 0:
        return best, best_inliers
    inliers, model = np.zeros(len(a), np.bool_), np.eye(3)
    used = np.zeros((2, max(in_a.max(), in_b.max()) + 1), np.bool_)
    support = np.zeros(min(hypotheses, len(a)), np.int64)
    for i in range(len(support)):
        if _propose(a[i], b[i], scale_change, model):
            # One frame is a rough guide, ever rougher away from it, so the first count is lenient.
            support[i] = _select(model, a, b, in_a, in_b, bounds, 4.0, used, inliers)
            if support[i] >= max(0.9 * len(a), 50):  # as between copies: no other can do much better
                break
    for _ in range(_PROMISING):
        i = int(support.argmax())
        if support[i] == 0:
            break
        _propose(a[i], b[i], scale_change, model)
        count = _select(model, a, b, in_a, in_b, bounds, 4.0, used, inliers)
        for step, slack in enumerate((4.0, 3.0, 2.0, 2.0, 1.5, 1.0, 1.0)):
            if count >= 4:
                model = fit(a, b, inliers, perspective and step > 0 and count >= _FEWEST_FOR_PERSPECTIVE)
            count = _select(model, a, b, in_a, in_b, bounds, slack, used, inliers)
        if count > most:
            best, best_inliers, most = model.copy(), inliers.copy(), count
        support[i] = 0
        for j in range(len(support)):  # These would only find the same model again.
            support[j] *= not inliers[j]
    return best, best_inliers


@kernel
def _propose(a: Float32, b: Float32, scale_change: float, model: Array) -> bool:
    """Write b a⁻¹ into `model`, unless it changes the scale too much."""
    determinant = a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0]
    if not 1 / scale_change**2 <= (b[0, 0] * b[1, 1] - b[0, 1] * b[1, 0]) / determinant <= scale_change**2:
        return False
    for row in range(2):
        model[row, 0] = (b[row, 0] * a[1, 1] - b[row, 1] * a[1, 0]) / determinant
        model[row, 1] = (b[row, 1] * a[0, 0] - b[row, 0] * a[0, 1]) / determinant
        model[row, 2] = b[row, 2] - model[row, 0] * a[0, 2] - model[row, 1] * a[1, 2]
    model[2, 0], model[2, 1], model[2, 2] = 0, 0, 1
    return True


@kernel
def _select(
    h: Array,
    a: Float32,
    b: Float32,
    in_a: Int64,
    in_b: Int64,
    bounds: _Bounds,
    slack: float,
    used: Bool,
    inliers: Bool,
) -> int:
    count, tolerance = 0, slack * bounds.tolerance
    used[:] = False
    for i in range(len(a)):
        inliers[i] = False
        x, y = a[i, 0, 2], a[i, 1, 2]
        inverse = 1 / (h[2, 0] * x + h[2, 1] * y + h[2, 2])
        u, v = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) * inverse, (h[1, 0] * x + h[1, 1] * y + h[1, 2]) * inverse
        across, down = u - b[i, 0, 2], v - b[i, 1, 2]
        error = across**2 + down**2
        if not error < (144 if bounds.stretched else 16) * tolerance**2 or used[0, in_a[i]] or used[1, in_b[i]]:
            continue
        xx, xy = (h[0, 0] - u * h[2, 0]) * inverse, (h[0, 1] - u * h[2, 1]) * inverse
        yx, yy = (h[1, 0] - v * h[2, 0]) * inverse, (h[1, 1] - v * h[2, 1]) * inverse
        area = xx * yy - xy * yx
        if bounds.stretched:  # Sampson's error, as if both points were off by as little as will do.
            p, q, r = 1 + xx * xx + xy * xy, xx * yx + xy * yy, 1 + yx * yx + yy * yy
            near = 2 * (r * across**2 - 2 * q * across * down + p * down**2) < tolerance**2 * (p * r - q * q)
        else:
            near = error < tolerance**2 * math.sqrt(area)
        if not (area > 0 and near):
            continue
        apart = size = 0.0
        for axis in range(2):
            p, q = xx * a[i, 0, axis] + xy * a[i, 1, axis], yx * a[i, 0, axis] + yy * a[i, 1, axis]
            r, s = float(b[i, 0, axis]), float(b[i, 1, axis])
            if bounds.stretched:  # Seen from where the second frame is a circle.
                p, q = b[i, 1, 1] * p - b[i, 0, 1] * q, b[i, 0, 0] * q - b[i, 1, 0] * p
                r, s = b[i, 1, 1] * r - b[i, 0, 1] * s, b[i, 0, 0] * s - b[i, 1, 0] * r
            apart += (p - r) ** 2 + (q - s) ** 2
            size += math.sqrt((p * p + q * q) * (r * r + s * s))
        if apart < bounds.shape_error**2 * size:
            inliers[i] = used[0, in_a[i]] = used[1, in_b[i]] = True
            count += 1
    return count


@kernel
def fit(a: Float32, b: Float32, inliers: Bool, perspective: bool) -> Array:
    """The least-squares affinity or homography on the `inliers`, in centred and scaled coordinates."""
    chosen = np.flatnonzero(inliers)
    ax, ay, a_size = _centre(a, chosen)
    bx, by, b_size = _centre(b, chosen)
    unknowns = 8 if perspective else 6
    system, row = np.zeros((unknowns, 9)), np.zeros(9)
    for i in chosen:
        x, y = (a[i, 0, 2] - ax) / a_size, (a[i, 1, 2] - ay) / a_size
        for axis, target in enumerate(((b[i, 0, 2] - bx) / b_size, (b[i, 1, 2] - by) / b_size)):
            row[:] = 0
            row[3 * axis], row[3 * axis + 1], row[3 * axis + 2] = x, y, 1
            row[6], row[7], row[8] = -x * target, -y * target, target
            for j in range(unknowns):
                for k in range(9):
                    system[j, k] += row[j] * row[k]
    for j in range(unknowns):  # Gauss-Jordan; the ridge keeps collinear points from dividing by zero.
        system[j, j] += 1e-9
        for other in range(unknowns):
            factor = system[other, j] / system[j, j] if other != j else 0.0
            for k in range(9):
                system[other, k] -= factor * system[j, k]
    h = np.eye(3)
    for j in range(unknowns):
        h[j // 3, j % 3] = system[j, 8] / system[j, j]
    for j in range(3):
        h[j, 0], h[j, 1] = h[j, 0] / a_size, h[j, 1] / a_size
        h[j, 2] -= h[j, 0] * ax + h[j, 1] * ay
    for k in range(3):
        h[0, k], h[1, k] = h[0, k] * b_size + bx * h[2, k], h[1, k] * b_size + by * h[2, k]
    return h


@kernel
def _centre(frames: Float32, chosen: Int64) -> tuple[float, float, float]:
    x = y = squares = 0.0
    for i in chosen:
        x, y = x + frames[i, 0, 2] / len(chosen), y + frames[i, 1, 2] / len(chosen)
    for i in chosen:
        squares += (frames[i, 0, 2] - x) ** 2 + (frames[i, 1, 2] - y) ** 2
    return x, y, math.sqrt(squares / len(chosen)) + 1e-6
