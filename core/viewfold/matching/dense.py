"""Matching two pictures by a transformer's patch tokens, which last through night, season and blur."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from viewfold.arrays import Array, Bool, UInt8
from viewfold.features.frames import Features
from viewfold.matching.correspondences import paired
from viewfold.matching.fsm import fast_spatial_matching, fit
from viewfold.matching.pair import Found, Outcome
from viewfold.matching.verification import FEWEST_INLIERS

_TOLERANCE = 1.2  # in patches
_FEWEST_FOR_PERSPECTIVE = 40
_PAPER = 0.3  # Pages of print agree patch for patch, whatever they say.
_FLAT, _SAMPLES = 2.0, 6  # the deviation of a patch's grey levels, at so many samples a side


def by_patches(a: Features, b: Features, pictures: tuple[UInt8, UInt8]) -> tuple[Outcome, float]:
    """Mutually nearest binary tokens of the grey `pictures`, aligned by FSM, and how alike the nearest are on average.

    The verdict is provisional: two faces or two flowers agree as well as two views do, so `fewest_patches` has
    the last word. Flat patches are left out, since their tokens say little but where they are.
    """
    similarities = 1 - np.bitwise_count(a.descriptors[:, None] ^ b.descriptors).sum(2) / (32 * a.descriptors.shape[1])
    there, (lively_a, lively_b) = similarities.argmax(1), map(_lively, pictures, (a, b))
    here = np.flatnonzero((similarities.argmax(0)[there] == np.arange(len(a))) & lively_a & lively_b[there])
    here = here[np.argsort(-similarities[here, there[here]], kind="stable")]
    pairs = paired(a, b, here, there[here], here, similarities[here, there[here]])
    pairs.b[:, :, 2] += _between_patches(similarities[here].reshape(-1, *map(int, b.size[::-1])), there[here])
    started = time.perf_counter()
    plane = fast_spatial_matching(pairs, _TOLERANCE, scale_change=3, shape_error=1.2)
    seconds, homography = time.perf_counter() - started, plane.homography
    if FEWEST_INLIERS <= plane.count < _FEWEST_FOR_PERSPECTIVE:
        homography = fit(pairs.a, pairs.b, plane.inliers, False)
    outcome = Outcome(Found((a, b), pairs), plane.inliers, None, homography, _TOLERANCE, seconds)
    return judged(outcome, FEWEST_INLIERS), float(similarities.max(0).mean() + similarities.max(1).mean()) / 2


def judged(outcome: Outcome, fewest: int | None) -> Outcome:
    count = int(outcome.kept.sum())
    if fewest is not None and count >= fewest:
        return outcome
    agree = "patch agrees" if count == 1 else "patches agree"
    reason = f"only {count} {agree}, and {fewest} are needed for photos of this kind and likeness"
    if fewest is None or fewest > min(map(len, outcome.found.features)):
        reason = f"{count} {agree}, as they do between any two pages, faces or others of a kind"
    return replace(outcome, rejection_reason=reason, homography=None)


def circumstances(tentative: int, coverage: float, cosine: float, kinds: Array) -> Array:
    """All that weighs beside the inliers. `kinds` (2, 3) are each photo's shares of place, living thing and paper."""
    shares = kinds[:, 0].min(), kinds[:, 1].max(), kinds[:, 2].max()
    return np.array([10 * coverage, 10 * cosine, *shares, math.log(tentative), 1])


def fewest_patches(circumstances: Array, weights: Sequence[float]) -> int | None:
    """The inliers at which the log-odds of one scene reach zero. The first of the `weights` is of their logarithm.

    None if no number of them would do.
    """
    if circumstances[4] > _PAPER:
        return None
    return max(FEWEST_INLIERS, math.ceil(math.exp(min(-float(circumstances @ weights[1:]) / weights[0], 7))))


def _lively(grey: UInt8, patches: Features) -> Bool:
    columns, rows = map(int, patches.size)
    cells = cv2.resize(grey, (_SAMPLES * columns, _SAMPLES * rows), interpolation=cv2.INTER_AREA)
    return np.asarray(cells.reshape(rows, _SAMPLES, columns, _SAMPLES).std((1, 3)).ravel() > _FLAT)


def _between_patches(maps: Array, peaks: Array) -> Array:
    """How far (n, 2) a parabola moves each of the `peaks` of similarity `maps` (n, rows, columns)."""
    padded, (y, x), n = (
        np.pad(maps, ((0, 0), (1, 1), (1, 1)), "reflect"),
        divmod(peaks, maps.shape[2]),
        np.arange(len(maps)),
    )
    before, after = (np.stack([padded[n, y + 1, x + 1 + step], padded[n, y + 1 + step, x + 1]], 1) for step in (-1, 1))
    return np.asarray((after - before) / (2 * (2 * maps[n, y, x, None] - before - after) + 1e-9))
