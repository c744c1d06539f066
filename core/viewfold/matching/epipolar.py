"""Epipolar geometry, for scenes that no one plane explains."""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfold.arrays import Array, Bool
from viewfold.features.frames import project
from viewfold.matching.correspondences import Correspondences
from viewfold.matching.fsm import Alignment
from viewfold.matching.hpm import hough_pyramid_matching

FEWEST_EPIPOLAR = 30  # A point need only lie on a line, which chance manages far more often.
_LEAST_OFF_THE_PLANE, _OFF_THE_PLANE = 0.3, 2  # of the inliers; tolerances
_FEWEST_ALONGSIDE = 2.5  # in one of the finest bins of HPM


@dataclass(frozen=True)
class Epipolar:
    """`fundamental` (3, 3) takes a point of the first picture to its line in the second. `inliers` are (n,)."""

    fundamental: Array
    inliers: Bool


def epipolar_geometry(pairs: Correspondences, plane: Alignment, tolerance: float) -> Epipolar | None:
    """By MAGSAC on the pairs that move with others. None where the `plane` explains them, and so leaves it open."""
    if np.count_nonzero(~plane.inliers) < _LEAST_OFF_THE_PLANE * FEWEST_EPIPOLAR:
        return None
    chosen = hough_pyramid_matching(pairs, float(pairs.b[:, :, 2].max()), decay=20).strengths > _FEWEST_ALONGSIDE
    here, there = (np.ascontiguousarray(frames[chosen, :, 2]) for frames in (pairs.a, pairs.b))
    apart = np.linalg.norm(project(plane.homography, here) - there, axis=1) > _OFF_THE_PLANE * tolerance
    if len(here) < FEWEST_EPIPOLAR or apart.mean() < _LEAST_OFF_THE_PLANE:
        return None
    fundamental, agreeing = cv2.findFundamentalMat(here, there, cv2.USAC_MAGSAC, tolerance / 2, 0.999, 2000)
    if fundamental is None:
        return None
    chosen[chosen] = agrees = agreeing[:, 0] > 0
    enough = agrees.sum() >= max(FEWEST_EPIPOLAR, len(here) / 2) and apart[agrees].mean() >= _LEAST_OFF_THE_PLANE
    return Epipolar(fundamental, chosen) if enough else None
