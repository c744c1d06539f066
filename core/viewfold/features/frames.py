"""Local features of any kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from viewfold.arrays import Array, Float32


@dataclass(frozen=True)
class Features:
    """`frames` (n, 2, 3) map the unit circle onto each feature, [shape | position] as in the thesis's (4.1).

    Coordinates put the picture's top left corner at (0, 0), with y pointing down, in a picture of
    `size`. `descriptors` (n, ...) are vectors, packed bits, or channel numbers.
    """

    frames: Float32
    descriptors: Array
    size: tuple[float, float]

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def points(self) -> Float32:
        return self.frames[:, :, 2]

    def take(self, chosen: Array | slice) -> "Features":
        return replace(self, frames=self.frames[chosen], descriptors=self.descriptors[chosen])


def joined(parts: Sequence[Features]) -> Features:
    """Of one picture."""
    frames, descriptors = (np.concatenate([getattr(p, name) for p in parts]) for name in ("frames", "descriptors"))
    return Features(frames, descriptors, parts[0].size)


def similarity_frames(x: Array, y: Array, radius: Array, angle: Array) -> Float32:
    """`angle` is in radians, from the x axis towards the y axis."""
    cosine, sine = radius * np.cos(angle), radius * np.sin(angle)
    return np.stack([cosine, -sine, x, sine, cosine, y], -1).reshape(-1, 2, 3).astype(np.float32)


def transform_frames(homography: Array, frames: Float32) -> Float32:
    """Positions are mapped exactly, and shapes by the affinity that touches the `homography` there."""
    points = frames[:, :, 2]
    shapes = slopes_at(homography, points) @ frames[:, :, :2]
    return np.concatenate([shapes, project(homography, points)[:, :, None]], 2).astype(np.float32)


def slopes_at(homography: Array, points: Array) -> Array:
    """The Jacobian (n, 2, 2) at each of `points`."""
    mapped, depths = project(homography, points), points @ homography[2, :2] + homography[2, 2]
    return np.asarray((homography[:2, :2] - mapped[:, :, None] * homography[2, :2]) / depths[:, None, None])


def project(homography: Array, points: Array) -> Array:
    """Map `points` (n, 2)."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(mapped[:, :2] / np.where(np.abs(mapped[:, 2:]) < 1e-12, 1e-12, mapped[:, 2:]))
