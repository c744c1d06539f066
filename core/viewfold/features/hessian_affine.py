"""Hessian-affine regions (Mikolajczyk and Schmid 2004), each described by RootSIFT in its own frame."""

import math

import cv2
import numpy as np

from viewfold.arrays import Array, Float32, UInt8, top
from viewfold.compiled import summing_kernel
from viewfold.features.affine_patches import (
    FIRST_SCALE,
    LEVELS,
    TINY,
    Pyramid,
    gaussian_window,
    histograms,
    orientations,
    sample,
    vertex,
)
from viewfold.features.frames import Features

_LEAST_RESPONSE = 4.0  # the scale-normalised determinant of the Hessian, in squared grey levels
_MOST_ELONGATION, _ROUND_ENOUGH, _ADAPTATIONS = 6.0, 0.85, 8
_SHAPE_SIDE, _SHAPE_REACH = 15, 5.0  # A window has so many samples a side, and reaches so many scales each way.
_SIDE, _REACH = 22, 7.0


def hessian_affine(grey: UInt8, most: int, mask: UInt8 | None = None) -> Features:
    """The `most` strongest blobs inside `mask`, less those that are edges. One with two orientations comes twice.

    A frame takes the unit circle onto the blob's ellipse at one standard deviation.
    """
    images: list[Array] = [grey.astype(np.float32)]
    octaves, peaks = [0], [np.zeros((0, 4), np.float32)]
    scales = FIRST_SCALE * 2 ** (np.arange(-1, LEVELS + 1) / LEVELS)
    level, octave = cv2.GaussianBlur(images[0], (0, 0), math.sqrt(scales[0] ** 2 - 0.25)), 0
    while min(level.shape) >= 12:
        levels: list[Array] = [level]
        for step in np.sqrt(np.diff(scales**2)):
            levels.append(cv2.GaussianBlur(levels[-1], (2 * math.ceil(2.8 * step) + 1,) * 2, step))
        found = _peaks(np.stack([_response(each, scale) for each, scale in zip(levels, scales, strict=True)]))
        found[:, :2] = found[:, :2] * 2**octave + 0.5
        found[:, 2] = scales[0] * 2 ** (octave + found[:, 2] / LEVELS)
        images, octaves, peaks = images + levels[:LEVELS], octaves + [octave] * LEVELS, [*peaks, found]
        level, octave = np.ascontiguousarray(levels[LEVELS][::2, ::2]), octave + 1
    blobs = np.concatenate(peaks)
    if mask is not None:
        blobs = blobs[mask[blobs[:, 1].astype(int), blobs[:, 0].astype(int)] > 0]
    starts = np.cumsum([0, *(image.size for image in images)])
    places = np.array(
        [(start, *image.shape[::-1], n) for start, image, n in zip(starts, images, octaves, strict=False)]
    )
    pyramid = Pyramid(np.concatenate([image.ravel() for image in images]), places)
    frames, counts = _describe(pyramid, blobs[top(blobs[:, 3], most)])
    return Features(frames, np.sqrt(counts / np.maximum(counts.sum(1, keepdims=True), 1e-9)), grey.shape[::-1])


@summing_kernel
def _response(image: Float32, scale: float) -> Float32:
    found, gain = np.zeros_like(image), np.float32(scale**4)
    for y in range(1, len(image) - 1):
        above, here, below, row = image[y - 1], image[y], image[y + 1], found[y]
        for x in range(image.shape[1] - 2):
            twice = np.float32(2) * here[x + 1]
            mixed = (above[x] - above[x + 2] - below[x] + below[x + 2]) * np.float32(0.25)
            row[x + 1] = ((here[x] + here[x + 2] - twice) * (above[x + 1] + below[x + 1] - twice) - mixed**2) * gain
    return np.abs(found)


@summing_kernel
def _peaks(responses: Float32) -> Float32:
    """The maxima over place and scale, (n, 4): x, y and level, each by a parabola, and the response."""
    levels, height, width = responses.shape
    found, count, likely = np.empty((levels * height * width // 8, 4), np.float32), 0, np.zeros(width, np.bool_)
    for level in range(1, levels - 1):
        for y in range(3, height - 3):
            above, here, below = responses[level, y - 1], responses[level, y], responses[level, y + 1]
            for x in range(width - 2):  # This much vectorises, and leaves few.
                rival = max(here[x], here[x + 2], above[x + 1], below[x + 1], np.float32(_LEAST_RESPONSE))
                likely[x + 1] = here[x + 1] > rival
            for x in range(3, width - 3):
                if likely[x] and _is_highest(responses, level, y, x):
                    found[count, 0] = x + vertex(here[x - 1], here[x], here[x + 1])
                    found[count, 1] = y + vertex(above[x], here[x], below[x])
                    found[count, 2] = level + vertex(responses[level - 1, y, x], here[x], responses[level + 1, y, x])
                    found[count, 3] = here[x]
                    count += 1
    return found[:count].copy()


@summing_kernel
def _is_highest(responses: Float32, level: int, y: int, x: int) -> bool:
    for other in (level, level - 1, level + 1):
        for row in range(y - 1, y + 2):
            for column in range(x - 1, x + 2):
                if responses[other, row, column] > responses[level, y, x]:
                    return False
    return True


@summing_kernel
def _describe(pyramid: Pyramid, blobs: Float32) -> tuple[Float32, Float32]:
    frames, counts = np.empty((2 * len(blobs), 2, 3), np.float32), np.zeros((2 * len(blobs), 128), np.float32)
    small, large = np.empty((_SHAPE_SIDE, _SHAPE_SIDE), np.float32), np.empty((_SIDE, _SIDE), np.float32)
    frame, narrow, wide, count = (
        np.empty((2, 3), np.float32),
        gaussian_window(_SHAPE_SIDE, 0.5),
        gaussian_window(_SIDE, 1.0),
        0,
    )
    for x, y, scale, _ in blobs:
        frame[0, 0], frame[0, 1], frame[0, 2], frame[1, 0], frame[1, 1], frame[1, 2] = scale, 0, x, 0, scale, y
        if _adapt(pyramid, frame, small, narrow):
            for angle in orientations(small, narrow):
                frames[count] = frame
                _compose(frames[count], math.cos(angle), -math.sin(angle), math.sin(angle), math.cos(angle))
                sample(pyramid, frames[count], _REACH, large)
                histograms(large, wide, counts[count])
                count += 1
    return frames[:count], counts[:count]


@summing_kernel
def _compose(frame: Float32, xx: float, xy: float, yx: float, yy: float) -> None:
    for row in frame:
        row[0], row[1] = row[0] * xx + row[1] * yx, row[0] * xy + row[1] * yy


@summing_kernel
def _adapt(pyramid: Pyramid, frame: Float32, patch: Float32, window: Float32) -> bool:
    """Baumberg's iteration: stretch `frame`, at its area, until the gradients in its `patch` are alike every way."""
    for _ in range(_ADAPTATIONS):
        sample(pyramid, frame, _SHAPE_REACH, patch)
        xx = xy = yy = TINY
        for y in range(len(window)):
            for x in range(len(window)):
                across, down = patch[y + 1, x + 2] - patch[y + 1, x], patch[y + 2, x + 1] - patch[y, x + 1]
                xx, xy, yy = (
                    xx + window[y, x] * across**2,
                    xy + window[y, x] * across * down,
                    yy + window[y, x] * down**2,
                )
        root = math.sqrt(max(xx * yy - xy * xy, 1e-12))
        if _elongation(xx + yy, root) ** -2 > _ROUND_ENOUGH:
            return True
        norm = math.sqrt(root * (xx + yy + 2 * root))  # of the moments' inverse square root, at determinant 1
        _compose(frame, (yy + root) / norm, -xy / norm, -xy / norm, (xx + root) / norm)
        squares = frame[0, 0] ** 2 + frame[0, 1] ** 2 + frame[1, 0] ** 2 + frame[1, 1] ** 2
        if not _elongation(squares, frame[0, 0] * frame[1, 1] - frame[0, 1] * frame[1, 0]) < _MOST_ELONGATION:
            return False
    return False


@summing_kernel
def _elongation(squares: float, determinant: float) -> float:
    """A 2 by 2 matrix's larger singular value over its smaller, from the sum of their squares and their product."""
    half = squares / (2 * determinant)
    return half + math.sqrt(max(half * half - 1, 0))
