"""Deep spatial matching (Siméoni et al. 2019; thesis chapter 11): channels are words, and blobs are features."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viewfold.features.frames import Features
from viewfold.matching.correspondences import by_word
from viewfold.matching.fsm import Alignment, fast_spatial_matching
from viewfold.matching.pair import Found, Outcome
from viewfold.matching.verification import too_few

_TOLERANCE = 1.0  # in cells
_TIMES_CHANCE, _MORE_THAN_CHANCE = 1.25, 8


def best_scales(query: Sequence[Features], other: Sequence[Features]) -> tuple[Found, Alignment]:
    """Of every pair of the two pictures' scales, the one with the most inliers. Scale may change by up to three."""
    found = [Found((a, b), by_word(a, b)) for a, b in itertools.product(query, other)]
    aligned = [
        fast_spatial_matching(each.pairs, _TOLERANCE, hypotheses=100, scale_change=3, shape_error=1, perspective=False)
        for each in found
    ]
    return max(zip(found, aligned, strict=True), key=lambda each: each[1].count)


def by_channels(query: Sequence[Features], other: Sequence[Features]) -> Outcome:
    """How many agree by chance depends on the two pictures, so it is measured, with one picture's layout upside down.

    The homography is an affinity between cells, and so is only a guess to refine.
    """
    started = time.perf_counter()
    (found, alignment), seconds = best_scales(query, other), time.perf_counter() - started
    chance = best_scales(query, list(map(_upside_down, other)))[1].count
    needed = math.ceil(_TIMES_CHANCE * chance) + _MORE_THAN_CHANCE
    reason = too_few(alignment.count, needed) if alignment.count < needed else None
    return Outcome(found, alignment.inliers, reason, alignment.homography, _TOLERANCE, seconds)


def _upside_down(features: Features) -> Features:
    frames = features.frames.copy()
    frames[:, :, 2] = np.subtract(features.size, features.points)
    return replace(features, frames=frames)
