"""Another matcher's keypoints and matches, as the correspondences that HPM and FSM take."""

import numpy as np

from viewfold.arrays import Array, Float32, Int64, normalize
from viewfold.features.frames import Features, similarity_frames
from viewfold.matching.correspondences import Correspondences, paired
from viewfold.matching.distinctive import components

_NEIGHBOURS, _RADIUS = 16, 3.0


def features_of(keypoints: Array, descriptors: Array | None, size: tuple[float, float]) -> Features:
    """`keypoints` are frames (n, 2, 3), points (n, 2), or (n, 4) with a diameter and an angle in degrees, as OpenCV's.

    Boolean `descriptors` are bits. Without any, each feature gets one that is like no other.
    """
    if keypoints.ndim == 2:
        x, y, *shape = keypoints.T
        diameter, angle = shape or (np.full(len(x), 2 * _RADIUS), np.zeros(len(x)))
        keypoints = similarity_frames(x, y, diameter / 2, np.radians(angle))
    if descriptors is None:
        return Features(keypoints.astype(np.float32), np.arange(len(keypoints), dtype=np.float32)[:, None], size)
    return Features(keypoints.astype(np.float32), normalize(descriptors - 0.5 * (descriptors.dtype == bool)), size)


def as_given(a: Features, b: Features, matches: Int64, scores: Array, *, shaped: bool) -> Correspondences:
    """`matches` (n, 2) are rows of the two, and are sorted by `scores`. Unless `shaped`, shapes are inferred."""
    order = np.argsort(-scores, kind="stable")
    in_a, in_b = np.ascontiguousarray(matches[order].T)
    words = components(matches[order] + np.array([0, len(a)]), len(a) + len(b))
    pairs = paired(a, b, in_a, in_b, words, scores[order])
    if not shaped and len(pairs) > 2:
        change = _local_similarities(pairs.a[:, :, 2], pairs.b[:, :, 2])
        pairs.b[:] = similarity_frames(pairs.b[:, 0, 2], pairs.b[:, 1, 2], _RADIUS * np.abs(change), np.angle(change))
    return pairs


def _local_similarities(here: Float32, there: Float32) -> Array:
    """For each pair, as a complex number, the scale and turn that most of its neighbours' steps from it agree on."""
    from scipy.spatial import KDTree

    both = np.hstack([here, there])  # Neighbours in both pictures at once are seldom wrong pairs.
    others = KDTree(both).query(both, min(_NEIGHBOURS + 1, len(both)))[1][:, 1:]
    before, after = (points[others] - points[:, None] for points in (here @ [1, 1j], there @ [1, 1j]))
    usable = (np.abs(before) > 1) & (np.abs(after) > 1)
    changes = np.where(usable, after, 1) / np.where(usable, before, 1)
    support = sum(
        use[:, None] & (np.abs(changes / each[:, None] - 1) < 0.25)
        for each, use in zip(changes.T, usable.T, strict=True)
    )
    return np.asarray(changes[np.arange(len(both)), (support * usable).argmax(1)])
