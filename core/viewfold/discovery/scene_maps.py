"""Scene maps (Avrithis et al. 2010; thesis 7.4): the features of several views in one frame, with repeats merged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from viewfold.arrays import Array, Int64
from viewfold.discovery.kvq import gram, quantize
from viewfold.features.frames import Features, transform_frames

RADIUS = 5.0  # pixels: r_s, the tolerance of spatial matching
_SAME_WORD = 40  # bits of 256
_REACH = 1.0  # of the reference's size, beyond each of its edges


@dataclass(frozen=True)
class SceneMap:
    """`aligned` are all features in the reference's frame. `kept` are the centres, and `owners` each one's centre."""

    aligned: Features
    kept: Int64
    owners: Int64

    def merged(self) -> Features:
        """As one picture, large enough to hold them all."""
        found, size = self.aligned.take(self.kept), np.array(self.aligned.size)
        found.points[:] += _REACH * size
        return Features(found.frames, found.descriptors, tuple((size * (1 + 2 * _REACH)).tolist()))


def scene_map(views: Sequence[Features], homographies: Sequence[Array]) -> SceneMap:
    """From `views` with descriptors in bits, the reference first, and the `homographies` that take each to it.

    Features merge when they are close both on the map and in their descriptors, which plays the
    part of sharing a visual word and does not change when the vocabulary does.
    """
    frames = np.concatenate([transform_frames(h, view.frames) for view, h in zip(views, homographies, strict=True)])
    everything = Features(frames, np.concatenate([view.descriptors for view in views]), views[0].size)
    inside = (np.abs(everything.points / everything.size - 0.5) < 0.5 + _REACH).all(1)
    aligned = everything.take(inside & (np.linalg.det(frames[:, :, :2]) > 0))
    pairs = KDTree(aligned.points).query_pairs(RADIUS, output_type="ndarray")
    distances = np.bitwise_count(aligned.descriptors[pairs[:, 0]] ^ aligned.descriptors[pairs[:, 1]]).sum(1)
    balls = gram(len(aligned), pairs[distances <= _SAME_WORD])
    kept = quantize(balls)
    owners, covered = np.empty(len(aligned), np.int64), balls[kept[::-1]].tocoo()
    owners[covered.col] = kept[::-1][covered.row]
    owners[kept] = kept
    return SceneMap(aligned, kept, owners)
