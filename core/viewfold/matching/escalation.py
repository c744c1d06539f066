"""Matching on demand with view synthesis (Mishkin, Matas and Perdoch 2015): dearer steps only until one is certain."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from viewfold.arrays import Array
from viewfold.features.frames import Features, joined
from viewfold.features.hessian_affine import hessian_affine
from viewfold.features.sift import root_sift
from viewfold.features.views import Detector, moved, seen_through, tilts
from viewfold.matching.correspondences import Correspondences
from viewfold.matching.distinctive import by_distinctive
from viewfold.matching.epipolar import epipolar_geometry
from viewfold.matching.fsm import fast_spatial_matching
from viewfold.matching.pair import Found
from viewfold.matching.refinement import Pictures, Rectified, Spread, refine
from viewfold.matching.verification import is_overlay, rejection_reason

_CONVINCING, _SOUND = 80, 30  # inliers: past which nothing is refined, and no other step is tried
_TOLERANCE = 4.0


class _Step(NamedTuple):
    """The `most` strongest features of each view. Up to `tries` planes with the `fewest` inliers are refined."""

    title: str
    detect: Detector
    most: int
    tries: int
    fewest: int
    tilt: float = 1
    directions: int = 1


_STEPS = (
    _Step("affine regions", hessian_affine, 3000, 1, 8),
    _Step("RootSIFT", root_sift, 4000, 1, 7),
    _Step("affine regions at a tilt of 3", hessian_affine, 1200, 2, 7, 3, 5),
    _Step("affine regions at a tilt of 6", hessian_affine, 1000, 3, 5, 6, 10),
)
Announce = Callable[[str, int, int], None]  # what is being tried, the steps done, and the most there can be


def find_features(pictures: Pictures, announce: Announce = lambda *_: None, spread: Spread = map) -> Found:
    """The features of two grey pictures that align them best: as they stand, or else those of a rectified plane.

    `announce` is called before each piece of work, and may raise to stop it.
    """
    plain, most, pooled = list[tuple[int, int, Found]](), 0, defaultdict[object, list[Features]](list)
    for number, step in enumerate(_STEPS):
        (report := partial(announce, step.title, number, len(_STEPS)))()
        for side, features in _features(pictures, step, spread):
            pooled[step.detect, side].append(features)
        report()
        a, b = (joined(pooled[step.detect, side]) for side in (0, 1))
        found = Found((a, b), pairs := by_distinctive(a, b))
        if step.tilt == 1:
            plane = fast_spatial_matching(pairs, _TOLERANCE)
            plain.append((sound := 0 if rejection_reason(a, b, pairs, plane) else plane.count, plane.count, found))
            if sound >= _CONVINCING or (sound >= _SOUND and epipolar_geometry(pairs, plane, _TOLERANCE)):
                return found
            most = max(most, sound)
        for refined in _refined(pictures, pairs, step, plain[0][2], report, spread):
            if len(refined.points) > most:
                return replace(refined.found, rectified_by=step.title)
        if most >= _SOUND:
            break
    return max(plain, key=lambda each: each[:2])[2]


def _features(pictures: Pictures, step: _Step, spread: Spread) -> Iterable[tuple[int, Features]]:
    def find(side: int, homography: Array, size: tuple[int, int]) -> tuple[int, Features]:
        grey = pictures[side]
        if step.tilt == 1:
            return side, step.detect(grey, step.most, None)
        seen = seen_through(grey, homography, size, step.detect, step.most)
        return side, moved(seen, np.linalg.inv(homography), grey.shape[::-1])

    views = [
        (n, *view) for n, grey in enumerate(pictures) for view in tilts(grey.shape[::-1], step.tilt, step.directions)
    ]
    return spread(find, *zip(*views, strict=True))


def _refined(
    pictures: Pictures, pairs: Correspondences, step: _Step, plain: Found, report: Callable[[], None], spread: Spread
) -> Iterator[Rectified]:
    """The likeliest planes among `pairs` that rectifying confirms, and that are no overlay on the `plain` features."""
    for _ in range(step.tries):
        report()
        plane = fast_spatial_matching(pairs, _TOLERANCE, hypotheses=600, stretched=True)
        if plane.count < step.fewest:
            return
        if not is_overlay(*plain.features, agreeing := pairs.a[plane.inliers, :, 2], plane.homography):
            found = refine(pictures, plane.homography, agreeing, spread=spread)
            if not found.rejection_reason and not is_overlay(*plain.features, found.points, found.homography):
                yield found
        pairs = pairs.take(~plane.inliers)
