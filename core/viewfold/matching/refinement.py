"""Testing and sharpening a rough homography: warp two pictures onto each other, and match them afresh."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from viewfold.arrays import Array, UInt8
from viewfold.features.frames import project, slopes_at
from viewfold.features.sift import root_sift
from viewfold.features.views import corners, seen_through
from viewfold.matching.distinctive import by_distinctive
from viewfold.matching.fsm import fast_spatial_matching
from viewfold.matching.pair import Found
from viewfold.matching.verification import rejection_reason
from viewfold.tuning import MatchTuning

Spread = Callable[..., Iterable[Any]]  # `map`, or a pool's
Pictures = tuple[UInt8, UInt8]
_PIXELS, _FEATURES = 300_000, 1500
_MARGIN = 120  # around the points that suggested it, in the common frame's pixels
_ROUNDS, _WORTH_ANOTHER = 3, 6  # inliers


@dataclass(frozen=True)
class Rectified:
    """What was `found` of two pictures in one frame.

    `homography` and the `points` (n, 2) that agree with it are in the pictures' own coordinates, the first's.
    """

    found: Found
    homography: Array
    points: Array
    rejection_reason: str | None


def refine(
    pictures: Pictures, homography: Array, points: Array, *, reach: float = 0.25, spread: Spread = map
) -> Rectified:
    """`points` (n, 2) in the first of the grey `pictures` suggested the `homography`.

    The ratio test is not told of it, so the features that then land within `reach` of where it says, as a share of
    the frame, are fresh evidence. The frame widens and the homography improves while each round finds many more.
    """
    best = _once(pictures, homography, points, reach, spread)
    for _ in range(_ROUNDS - 1):
        if not _WORTH_ANOTHER <= len(best.points) < _FEATURES // 8:
            break
        found, before = _once(pictures, best.homography, best.points, reach, spread), len(best.points)
        best = max(best, found, key=lambda each: (not each.rejection_reason, len(each.points)))
        if len(found.points) < 1.5 * before:
            break
    return best


def _once(pictures: Pictures, homography: Array, points: Array, reach: float, spread: Spread) -> Rectified:
    into, size = _common_frame(homography, points, pictures[0].shape[::-1])
    warps = into, into @ np.linalg.inv(homography)
    a, b = spread(lambda grey, warp: seen_through(grey, warp, size, root_sift, _FEATURES), pictures, warps)
    pairs, (to_a, to_b) = by_distinctive(a, b), map(np.linalg.inv, warps)
    found = Found((a, b), pairs, (to_a, to_b), reach=reach * math.sqrt(math.prod(size))).with_pairs(pairs)
    plane = fast_spatial_matching(found.pairs, MatchTuning.tolerance)
    reason = rejection_reason(a, b, found.pairs, plane, rectified=True)
    return Rectified(found, to_b @ plane.homography @ into, project(to_a, found.pairs.a[plane.inliers, :, 2]), reason)


def _common_frame(homography: Array, points: Array, first: tuple[int, int]) -> tuple[Array, tuple[int, int]]:
    """An affinity from the first picture, and the frame's size. Each way it is as coarse as the coarser picture."""
    _, scales, axes = np.linalg.svd(np.median(slopes_at(homography, points), axis=0))
    axes[0] *= np.linalg.det(axes)
    into, squeezed = np.eye(3), scales[1] < 0.5 * min(scales[0], 1)  # Then along an axis, which `warp` can average.
    into[:2, :2] = (np.eye(2) if squeezed else axes.T) @ np.diag(scales.clip(1e-2, 1)) @ axes
    seen, whole = project(into, points), project(into, corners(first))
    margin = _MARGIN + np.ptp(seen, axis=0) / 2
    low, high = np.maximum(seen.min(0) - margin, whole.min(0)), np.minimum(seen.max(0) + margin, whole.max(0))
    zoom = min(math.sqrt(_PIXELS / max((high - low).prod(), 1)), 1.25)
    into[:2, 2] = -low
    width, height = (zoom * (high - low)).round().clip(1).astype(int).tolist()
    return np.diag([zoom, zoom, 1]) @ into, (width, height)
