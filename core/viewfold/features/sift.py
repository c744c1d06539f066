"""RootSIFT (Lowe 2004; Arandjelović and Zisserman 2012)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from viewfold.arrays import Array, UInt8
from viewfold.features.frames import Features, similarity_frames

_CONTRAST = 0.015  # OpenCV's 0.04 leaves dim and smooth photos with nothing.


def root_sift(grey: UInt8, most: int, mask: UInt8 | None = None) -> Features:
    """The `most` strongest features, strongest first, with unit descriptors (n, 128)."""
    points, descriptors = _detect(grey, most, mask) if min(grey.shape) >= 8 else ((), None)
    x, y, diameter, angle, strength = np.array([(*p.pt, p.size, p.angle, p.response) for p in points]).reshape(-1, 5).T
    counts = np.zeros((0, 128), np.float32) if descriptors is None else np.asarray(descriptors, np.float32)
    roots = np.sqrt(counts / np.maximum(counts.sum(1, keepdims=True), 1))
    found = Features(similarity_frames(x + 0.5, y + 0.5, diameter / 2, np.radians(angle)), roots, grey.shape[::-1])
    return found.take(np.argsort(-strength, kind="stable")[:most])


def _detect(grey: UInt8, most: int, mask: UInt8 | None) -> tuple[Sequence[cv2.KeyPoint], Array | None]:
    """OpenCV finds the orientation of every point before it drops the weak ones, so first try to leave those out.

    The contrast of the last point kept is about the root of the Hessian's determinant at its peak of twice that rank.
    """
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.2)
    hessian = np.abs(cv2.Sobel(smooth, -1, 2, 0) * cv2.Sobel(smooth, -1, 0, 2) - cv2.Sobel(smooth, -1, 1, 1) ** 2)
    peaks = np.sort(hessian[hessian == cv2.dilate(hessian, np.ones((3, 3), np.uint8))])
    guess = 0.6 * math.sqrt(peaks[-2 * most :][0]) / 255
    for contrast in (guess, _CONTRAST) if mask is None and guess > 2 * _CONTRAST else (_CONTRAST,):
        detector = cv2.SIFT.create(most, contrastThreshold=contrast, enable_precise_upscale=True)
        points, descriptors = detector.detectAndCompute(grey, mask)
        if len(points) >= most:
            break
    return points, descriptors
