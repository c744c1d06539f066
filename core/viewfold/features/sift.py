"""RootSIFT (Lowe 2004; Arandjelović and Zisserman 2012), on a picture and on affine views of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from viewfold.arrays import Array, UInt8
from viewfold.features.frames import Features, project, similarity_frames, transform_frames

_CONTRAST = 0.015  # OpenCV's 0.04 leaves dim and smooth photos with nothing.
_TILTS = (2.0, 4.0)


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


def affine_views(grey: UInt8, most: int) -> Iterator[Features]:
    """Features of the picture as seen from the side, as in ASIFT (Morel and Yu 2009), in its own coordinates."""
    height, width = grey.shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    for tilt in _TILTS:
        for turn in np.arange(0, math.pi - 1e-6, math.radians(72) / tilt):
            rotation = np.array([[math.cos(turn), -math.sin(turn), 0], [math.sin(turn), math.cos(turn), 0], [0, 0, 1]])
            reached = project(rotation, corners)
            rotation[:2, 2] = -reached.min(0)
            wide, high = np.ceil(np.ptp(reached, axis=0)).astype(int).tolist()
            narrow = max(1, round(wide / tilt))
            turned, mask = (
                cv2.resize(image, (narrow, high), interpolation=cv2.INTER_AREA)
                for image in warp(grey, rotation, (wide, high))
            )
            found = root_sift(np.asarray(turned, np.uint8), most, np.asarray(mask == 255, np.uint8))
            back = np.linalg.inv(np.diag([narrow / wide, 1, 1]) @ rotation)
            yield replace(found, frames=transform_frames(back, found.frames), size=(width, height))


def warp(grey: UInt8, homography: Array, size: tuple[int, int]) -> tuple[UInt8, UInt8]:
    """The picture in another frame, and a mask that is 255 where it lands."""
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # OpenCV puts whole numbers at pixel centres.
    matrix = np.linalg.inv(half) @ homography @ half
    image = cv2.warpPerspective(grey, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(image, np.uint8), np.asarray(cv2.warpPerspective(np.full_like(grey, 255), matrix, size), np.uint8)
