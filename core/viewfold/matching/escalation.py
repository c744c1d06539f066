"""Matching on demand with view synthesis (Mishkin, Matas and Perdoch 2015): dearer steps only until one is certain."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from viewfold.arrays import Array, UInt8
from viewfold.features.frames import Features, joined
from viewfold.features.hessian_affine import hessian_affine
from viewfold.features.sift import root_sift
from viewfold.features.views import moved, seen_through, tilts
from viewfold.matching.correspondences import Correspondences
from viewfold.matching.distinctive import by_distinctive
from viewfold.matching.epipolar import epipolar_geometry
from viewfold.matching.fsm import Alignment, fast_spatial_matching
from viewfold.matching.pair import Found
from viewfold.matching.refinement import Pictures, Spread, refine
from viewfold.matching.verification import is_overlay, rejection_reason

FEATURES = 4000
_CONVINCING, _SOUND = 80, 30  # inliers: past which nothing more is tried, and no other view is
_TOLERANCE, _WORTH_REFINING = 4.0, 7


class _Step(NamedTuple):
    """Adds the `most` strongest regions of each view to those before; refines `tries` planes of `fewest` inliers."""

    title: str
    tilt: float
    directions: int
    most: int
    tries: int
    fewest: int


_STEPS = (
    _Step("affine regions", 1, 1, 2000, 1, 9),
    _Step("affine regions at a tilt of 3", 3, 4, 1200, 2, 7),
    _Step("affine regions at a tilt of 6", 6, 8, 800, 3, 5),
)
Announce = Callable[[str, int, int], None]  # what is being tried, the steps done, and the most there can be


def find_features(pictures: Pictures, announce: Announce = lambda *_: None, spread: Spread = map) -> Found:
    """The features of two grey pictures that align them best: plain RootSIFT, or else that of a rectified plane.

    `announce` is called before each piece of work, and may raise to stop it.
    """
    announce("RootSIFT", 0, len(_STEPS) + 1)
    a, b = spread(root_sift, pictures, (FEATURES, FEATURES))
    plain = Found((a, b), pairs := by_distinctive(a, b))
    plane = fast_spatial_matching(pairs, _TOLERANCE)
    most = 0 if rejection_reason(a, b, pairs, plane) else plane.count
    if most >= _CONVINCING or (most >= _SOUND and epipolar_geometry(pairs, plane, _TOLERANCE)):
        return plain
    guesses = [("RootSIFT", pairs, plane)] if plane.count >= _WORTH_REFINING else []
    for title, tentative, guess in chain(guesses, () if most >= _SOUND else _planes(pictures, announce, spread)):
        agreeing = tentative.a[guess.inliers, :, 2]
        if is_overlay(a, b, agreeing, guess.homography):
            continue
        refined = refine(pictures, guess.homography, agreeing, spread=spread)
        better = not refined.rejection_reason and len(refined.points) > most
        if better and not is_overlay(a, b, refined.points, refined.homography):
            return Found(refined.features, by_distinctive(*refined.features), refined.back, title)
    return plain


def _planes(pictures: Pictures, announce: Announce, spread: Spread) -> Iterator[tuple[str, Correspondences, Alignment]]:
    found: list[list[Features]] = [[], []]
    for number, step in enumerate(_STEPS, 1):
        report = partial(announce, step.title, number, len(_STEPS) + 1)
        report()
        views = [(side, view) for side in (0, 1) for view in tilts(pictures[side].shape[::-1], *step[1:3])]
        made = spread(_regions, [pictures[side] for side, _ in views], repeat(step.most), [view for _, view in views])
        for (side, _), features in zip(views, made, strict=True):
            found[side].append(features)
        report()
        pairs = by_distinctive(*map(joined, found))
        for _ in range(step.tries):
            report()
            plane = fast_spatial_matching(pairs, _TOLERANCE, hypotheses=600, stretched=True)
            if plane.count < step.fewest:
                break
            yield step.title, pairs, plane
            pairs = pairs.take(~plane.inliers)


def _regions(grey: UInt8, most: int, view: tuple[Array, tuple[int, int]]) -> Features:
    return moved(seen_through(grey, *view, hessian_affine, most), np.linalg.inv(view[0]), grey.shape[::-1])
