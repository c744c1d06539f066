"""Judging two pictures' correspondences, keeping everything that an inspector may want to show."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from viewfold.arrays import Array, Bool
from viewfold.features.frames import Features
from viewfold.matching.correspondences import Correspondences
from viewfold.matching.epipolar import epipolar_geometry
from viewfold.matching.fsm import Alignment, fast_spatial_matching
from viewfold.matching.hpm import Pyramid, chance_strength, hough_pyramid_matching
from viewfold.matching.verification import FEWEST_INLIERS, rejection_reason
from viewfold.tuning import MatchTuning

_ALWAYS_KEPT = 0.75  # of the strongest. Where all features have one shape, even wrong pairs share fine bins.


@dataclass(frozen=True)
class Found:
    """Tentative `pairs` of `features`, in frames that the homographies `back` take to the two pictures.

    `rectified_by` names the features that suggested warping the pictures onto each other, if they were. Then only
    pairs whose two points lie within `reach` of each other count.
    """

    features: tuple[Features, Features]
    pairs: Correspondences
    back: tuple[Array, Array] = field(default_factory=lambda: (np.eye(3), np.eye(3)))
    rectified_by: str | None = None
    reach: float = math.inf

    def swapped(self) -> "Found":
        return replace(self, features=self.features[::-1], pairs=self.pairs.swapped(), back=self.back[::-1])

    def with_pairs(self, pairs: Correspondences) -> "Found":
        return replace(self, pairs=pairs.take(np.linalg.norm(pairs.a[:, :, 2] - pairs.b[:, :, 2], axis=1) < self.reach))


@dataclass(frozen=True)
class Outcome:
    """`kept` are the method's answer among the pairs, and `seconds` is the spatial matching alone.

    The matrices are between the frames of `found`, as is the `tolerance` of an inlier.
    """

    found: Found
    kept: Bool
    rejection_reason: str | None
    homography: Array | None
    tolerance: float
    seconds: float
    fundamental: Array | None = None
    pyramid: Pyramid | None = None

    def swapped(self, tuning: MatchTuning) -> "Outcome":
        """The same verdict from the other side. HPM's votes are cast afresh, since they are of one direction."""
        found, homography, fundamental = self.found.swapped(), self.homography, self.fundamental
        pyramid, kept = _by_strength(found, tuning) if self.pyramid else (None, self.kept)
        return replace(
            self,
            found=found,
            kept=kept,
            pyramid=pyramid,
            homography=None if homography is None else np.linalg.inv(homography),
            fundamental=None if fundamental is None else fundamental.T,
        )


def by_geometry(found: Found, method: str, tuning: MatchTuning) -> Outcome:
    """HPM keeps the pairs that are stronger than chance, and they propose the dominant plane to FSM first."""
    pairs, few = found.pairs, found.pairs.take(slice(1))
    hough_pyramid_matching(few, 1), fast_spatial_matching(few, 1.0)  # Loading the kernels is no part of their time.
    started = time.perf_counter()
    pyramid, kept = _by_strength(found, tuning) if method == "hpm" else (None, np.zeros(0, bool))
    voted, order = time.perf_counter(), np.argsort(~kept, kind="stable") if pyramid else np.arange(len(pairs))
    ordered = fast_spatial_matching(pairs.take(order), tuning.tolerance)
    seconds = (voted if pyramid else time.perf_counter()) - started
    plane = Alignment(ordered.homography, ordered.inliers[np.argsort(order)])
    reason = rejection_reason(*found.features, pairs, plane, rectified=bool(found.rectified_by))
    homography = None if reason else plane.homography
    # Where a plane was found and explained away, as print or an overlay, depth would only excuse it.
    depth = None if reason and plane.count >= FEWEST_INLIERS else epipolar_geometry(pairs, plane, tuning.tolerance)
    if not pyramid:
        kept = depth.inliers if depth and reason else plane.inliers
    fundamental = depth.fundamental if depth else None
    return Outcome(found, kept, None if depth else reason, homography, tuning.tolerance, seconds, fundamental, pyramid)


def _by_strength(found: Found, tuning: MatchTuning) -> tuple[Pyramid, Bool]:
    extent, levels, decay = max(found.features[1].size), tuning.levels, tuning.decay
    pyramid = hough_pyramid_matching(found.pairs, extent, levels=levels, decay=decay)
    chance = chance_strength(found.pairs, extent, levels=levels, decay=decay)
    return pyramid, pyramid.strengths > min(chance, _ALWAYS_KEPT * pyramid.strengths.max(initial=0))
