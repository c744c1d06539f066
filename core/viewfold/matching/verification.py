"""Whether an alignment is evidence that two pictures show the same thing."""

import math

import numpy as np

from viewfold.arrays import Array
from viewfold.features.frames import Features, project, slopes_at
from viewfold.matching.correspondences import Correspondences
from viewfold.matching.fsm import Alignment, fit

FEWEST_INLIERS = 12
_THINNEST = 0.05  # the inliers' narrowest spread over their widest
_MOST_STRETCH = 7
_LEAST_LOCAL_SHARE = 0.3
_CELLS = 6
_MOST_REPEATED, _MOST_OF_A_PATTERN = 0.6, 0.25  # of the inliers; of the features, past which it is a copy
_TWIN_BITS, _TWIN_DISTANCE = 32, 0.28


def too_few(count: int, fewest: int) -> str:
    agree = {0: "no features agree", 1: "only 1 feature agrees"}.get(count, f"only {count} features agree")
    return f"{agree}, and {fewest} are needed"


def rejection_reason(
    a: Features,
    b: Features,
    pairs: Correspondences,
    alignment: Alignment,
    fewest: int = FEWEST_INLIERS,
    *,
    rectified: bool = False,
) -> str | None:
    """Why the alignment proves nothing, or None when it is sound.

    Pictures that were `rectified` onto each other say nothing of overlays, so the caller looks for one.
    """
    if alignment.count < fewest:
        return too_few(alignment.count, fewest)
    inliers, homography = pairs.take(alignment.inliers), alignment.homography
    here = inliers.a[:, :, 2]
    # SIFT repeats a point for each of its orientations.
    if (places := len(np.unique(np.round(here / 3) @ [1, 1e4]))) < 0.8 * fewest:
        return too_few(places, fewest)
    narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(here.T)).clip(0))
    if narrow < _THINNEST * wide:
        return f"the {len(here)} features that agree lie along one line"
    larger, smaller = np.median(np.linalg.svd(slopes_at(homography, here), compute_uv=False), axis=0)
    if larger > _MOST_STRETCH * smaller:
        return f"{len(here)} features agree, but on a transformation that flattens the picture"
    # In print, tiles and foliage everything resembles something, and a few pairs always line up.
    between = ((pairs.a[:, :, 2] >= here.min(0)) & (pairs.a[:, :, 2] <= here.max(0))).all(1)
    if len(here) < (needed := min(_LEAST_LOCAL_SHARE * np.count_nonzero(pairs.weights[between] >= 0.08), 3 * fewest)):
        return f"{too_few(len(here), math.ceil(needed))} where so many others disagree, as in text or a pattern"
    if not rectified and is_overlay(a, b, here, homography):
        return f"{len(here)} features agree, but only a watermark, caption or border is shared"
    if rectified or len(here) < _MOST_OF_A_PATTERN * min(len(a), len(b)):  # A copy needs no rectifying.
        some = slice(None, None, 1 + len(inliers) // 64)
        # Rectifying looks closely at one spot, where a word that both have is enough to make a few agree.
        most = _MOST_REPEATED / (2 if rectified and len(here) < 5 * fewest else 1)
        if (_repeated(a, inliers.in_a[some]) | _repeated(b, inliers.in_b[some])).mean() >= most:
            return f"{len(here)} features agree, but only a repeated pattern is shared, as of a tiled watermark"
    return None


def is_overlay(a: Features, b: Features, agreeing: Array, homography: Array) -> bool:
    """An overlay is not turned or tilted at all, and neither is a copy. But a copy agrees wherever there is detail."""
    slopes = slopes_at(homography, agreeing)
    scale = np.median(np.linalg.svd(slopes, compute_uv=False)[:, 0])
    level = np.median(np.abs(slopes / scale - np.eye(2)).max((1, 2))) < 0.03
    return bool(level) and not _fills_overlap(a, b, agreeing, homography)


def _repeated(features: Features, chosen: Array) -> Array:
    """Whether each of `chosen` is found again elsewhere in its own picture, at the same size and angle."""
    axes, points, descriptors = features.frames[:, :, 0] @ [1, 1j], features.points @ [1, 1j], features.descriptors
    mine, others = np.nonzero(np.abs(axes[chosen, None] - axes) < 0.2 * np.abs(axes[chosen, None]))
    first, second = descriptors[chosen[mine]], descriptors[others]
    if descriptors.dtype == np.uint64:
        alike = np.bitwise_count(first ^ second).sum(1) <= _TWIN_BITS
    else:
        alike = np.linalg.norm(first - second, axis=1) <= _TWIN_DISTANCE
    far = np.abs(points[chosen[mine]] - points[others]) > 0.05 * max(features.size)
    return np.bincount(mine[alike & far], minlength=len(chosen)) > 0


def _fills_overlap(a: Features, b: Features, agreeing: Array, homography: Array) -> bool:
    mine = a.points[_inside(project(homography, a.points), b.size)]
    theirs = project(np.linalg.inv(homography), b.points)
    corner, size = agreeing.min(0), agreeing.max(0)
    corner, size = np.minimum(corner, mine.min(0, initial=np.inf)), np.maximum(size, mine.max(0, initial=0))
    size = size - corner + 1e-3

    def occupied(points: Array) -> Array:
        cells = ((points[_inside(points - corner, size)] - corner) / size * _CELLS).astype(int)
        return np.bincount(cells @ [1, _CELLS], minlength=_CELLS**2).reshape(_CELLS, _CELLS)

    agrees = occupied(agreeing) > 0
    detailed = agrees | (np.maximum(occupied(mine), occupied(theirs)) >= 2)
    return bool(agrees.sum() >= 0.35 * detailed.sum() and agrees[1:-1, 1:-1].sum() >= 0.3 * detailed[1:-1, 1:-1].sum())


def _inside(points: Array, size: tuple[float, float] | Array) -> Array:
    return np.asarray(((points >= 0) & (points < size)).all(1))


def outline(a: Features, b: Features, pairs: Correspondences, alignment: Alignment) -> Array:
    """The corners (4, 2) of the first picture in the second, as fractions of its size.

    Far from the inliers a homography can pass its horizon; their affinity is then used instead.
    """
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * a.size
    homography = alignment.homography
    depths = corners @ homography[2, :2] + homography[2, 2]
    if not (depths.min() > 0.2 * depths.max() or depths.max() < 0.2 * depths.min()):
        homography = fit(pairs.a, pairs.b, alignment.inliers, False)
    return np.asarray(project(homography, corners) / b.size)
