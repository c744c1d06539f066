"""A picture as it would look from elsewhere, and its features brought back from there."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from viewfold.arrays import Array, UInt8
from viewfold.features.frames import Features, project, slopes_at, transform_frames

Detector = Callable[[UInt8, int, UInt8 | None], Features]  # of a picture, the most to keep, and a mask
_MOST_SAMPLES = 8  # a side, for one pixel of a view
_HALF = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # OpenCV puts whole numbers at pixel centres.


def tilts(size: tuple[float, float], tilt: float, count: int) -> Iterator[tuple[Array, tuple[int, int]]]:
    """Affinities that squeeze a picture of `size` by `tilt` in `count` directions, as ASIFT's do (Morel and Yu 2009).

    Each comes with the size of what it makes.
    """
    for turn in np.arange(count) * math.pi / count:
        cosine, sine = math.cos(turn), math.sin(turn)
        affinity = np.array([[cosine / tilt, -sine / tilt, 0], [sine, cosine, 0], [0, 0, 1]])
        reached = project(affinity, corners(size))
        affinity[:2, 2] = -reached.min(0)
        width, height = np.ptp(reached, axis=0).round().clip(1).astype(int).tolist()
        yield affinity, (width, height)


def corners(size: tuple[float, float]) -> Array:
    return np.asarray(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size)


def warp(grey: UInt8, homography: Array, size: tuple[int, int]) -> tuple[UInt8, UInt8]:
    """The picture in another frame, and a mask that is 255 where it lands.

    A pixel is the mean of as many samples as it covers pixels at the frame's middle, or fine detail would alias.
    """
    covered = np.linalg.norm(slopes_at(np.linalg.inv(homography), np.array([size]) / 2)[0], axis=0)
    samples = covered.round().clip(1, _MOST_SAMPLES).astype(int)
    matrix = np.linalg.inv(_HALF) @ np.diag([*samples, 1]) @ homography @ _HALF
    fine = cv2.warpPerspective(grey, matrix, (samples * size).tolist(), borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.warpPerspective(np.full_like(grey, 255), np.linalg.inv(_HALF) @ homography @ _HALF, size, flags=0)
    return np.asarray(cv2.resize(fine, size, interpolation=cv2.INTER_AREA), np.uint8), np.asarray(mask, np.uint8)


def seen_through(grey: UInt8, homography: Array, size: tuple[int, int], detect: Detector, most: int) -> Features:
    """The features of the warped picture, in its coordinates."""
    image, mask = warp(grey, homography, size)
    return detect(image, most, mask)


def moved(features: Features, homography: Array, size: tuple[float, float]) -> Features:
    return replace(features, frames=transform_frames(homography, features.frames), size=size)
