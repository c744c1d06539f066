"""Hessian-affine regions (Mikolajczyk and Schmid 2004), each described by RootSIFT in its own frame."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from viewfold.arrays import Array, Float32, Int64, UInt8, top
from viewfold.compiled import summing_kernel, turns
from viewfold.features.frames import Features

_LEVELS, _FIRST_SCALE = 2, 1.2  # an octave; the standard deviation of the finest, in pixels
_LEAST_RESPONSE = 4.0  # the scale-normalised determinant of the Hessian, in squared grey levels
_MOST_ELONGATION, _ROUND_ENOUGH, _ADAPTATIONS = 6.0, 0.85, 8
_SHAPE_SIDE, _SHAPE_REACH = 15, 5.0  # A window has so many samples a side, and reaches so many scales each way.
_SIDE, _REACH = 22, 7.0
_ANGLES, _SECOND_PEAK = 24, 0.8
_TINY: Any = np.float32(1e-6)  # Sums that start from it stay in single precision.


class _Pyramid(NamedTuple):
    """Every blurred picture, end to end. `places` have a row for each: its start, width, height and octave."""

    pixels: Float32
    places: Int64


def hessian_affine(grey: UInt8, most: int, mask: UInt8 | None = None) -> Features:
    """The `most` strongest blobs inside `mask`, less those that are edges. One with two orientations comes twice.

    A frame takes the unit circle onto the blob's ellipse at one standard deviation.
    """
    images: list[Array] = [grey.astype(np.float32)]
    octaves, peaks = [0], [np.zeros((0, 4), np.float32)]
    scales = _FIRST_SCALE * 2 ** (np.arange(-1, _LEVELS + 1) / _LEVELS)
    level, octave = cv2.GaussianBlur(images[0], (0, 0), math.sqrt(scales[0] ** 2 - 0.25)), 0
    while min(level.shape) >= 12:
        levels: list[Array] = [level]
        for step in np.sqrt(np.diff(scales**2)):
            levels.append(cv2.GaussianBlur(levels[-1], (2 * math.ceil(2.8 * step) + 1,) * 2, step))
        found = _peaks(np.stack([_response(each, scale) for each, scale in zip(levels, scales, strict=True)]))
        found[:, :2] = found[:, :2] * 2**octave + 0.5
        found[:, 2] = scales[0] * 2 ** (octave + found[:, 2] / _LEVELS)
        images, octaves, peaks = images + levels[:_LEVELS], octaves + [octave] * _LEVELS, [*peaks, found]
        level, octave = np.ascontiguousarray(levels[_LEVELS][::2, ::2]), octave + 1
    blobs = np.concatenate(peaks)
    if mask is not None:
        blobs = blobs[mask[blobs[:, 1].astype(int), blobs[:, 0].astype(int)] > 0]
    starts = np.cumsum([0, *(image.size for image in images)])
    places = np.array(
        [(start, *image.shape[::-1], n) for start, image, n in zip(starts, images, octaves, strict=False)]
    )
    pyramid = _Pyramid(np.concatenate([image.ravel() for image in images]), places)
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
                    found[count, 0] = x + _vertex(here[x - 1], here[x], here[x + 1])
                    found[count, 1] = y + _vertex(above[x], here[x], below[x])
                    found[count, 2] = level + _vertex(responses[level - 1, y, x], here[x], responses[level + 1, y, x])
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
def _vertex(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / (2 * peak - before - after + 1e-12)


@summing_kernel
def _describe(pyramid: _Pyramid, blobs: Float32) -> tuple[Float32, Float32]:
    frames, counts = np.empty((2 * len(blobs), 2, 3), np.float32), np.zeros((2 * len(blobs), 128), np.float32)
    small, large = np.empty((_SHAPE_SIDE, _SHAPE_SIDE), np.float32), np.empty((_SIDE, _SIDE), np.float32)
    frame, narrow, wide, count = np.empty((2, 3), np.float32), _window(_SHAPE_SIDE, 0.5), _window(_SIDE, 1.0), 0
    for x, y, scale, _ in blobs:
        frame[0, 0], frame[0, 1], frame[0, 2], frame[1, 0], frame[1, 1], frame[1, 2] = scale, 0, x, 0, scale, y
        if _adapt(pyramid, frame, small, narrow):
            for angle in _orientations(small, narrow):
                frames[count] = frame
                _compose(frames[count], math.cos(angle), -math.sin(angle), math.sin(angle), math.cos(angle))
                _sample(pyramid, frames[count], _REACH, large)
                _histograms(large, wide, counts[count])
                count += 1
    return frames[:count], counts[:count]


@summing_kernel
def _window(side: int, deviation: float) -> Float32:
    """A Gaussian over the samples that have a gradient, whose `deviation` is in halves of the side."""
    bell = np.exp(-0.5 * (np.linspace(-1, 1, side - 2) / deviation) ** 2).astype(np.float32)
    return bell[:, None] * bell


@summing_kernel
def _compose(frame: Float32, xx: float, xy: float, yx: float, yy: float) -> None:
    for row in frame:
        row[0], row[1] = row[0] * xx + row[1] * yx, row[0] * xy + row[1] * yy


@summing_kernel
def _adapt(pyramid: _Pyramid, frame: Float32, patch: Float32, window: Float32) -> bool:
    """Baumberg's iteration: stretch `frame`, at its area, until the gradients in its `patch` are alike every way."""
    for _ in range(_ADAPTATIONS):
        _sample(pyramid, frame, _SHAPE_REACH, patch)
        xx = xy = yy = _TINY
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


@summing_kernel
def _sample(pyramid: _Pyramid, frame: Float32, reach: float, patch: Float32) -> None:
    """Bilinearly, from the picture whose blur suits the spacing of the samples. The border is repeated."""
    step = 2 * reach / (len(patch) - 1)
    spacing = step * math.sqrt(frame[0, 0] * frame[1, 1] - frame[0, 1] * frame[1, 0])
    number = min(max(round(_LEVELS * math.log2(0.8 * spacing / _FIRST_SCALE) + 2), 0), len(pyramid.places) - 1)
    start, width, height, octave = pyramid.places[number]
    pixels, shrink = pyramid.pixels[start:], 0.5**octave
    right, bottom, stride = np.float32(width - 1.001), np.float32(height - 1.001), np.uint32(width)
    step_x, step_y = np.float32(frame[0, 0] * step * shrink), np.float32(frame[1, 0] * step * shrink)
    for row in range(len(patch)):
        first_x = np.float32((frame[0, 2] - 0.5 - reach * frame[0, 0] + (row * step - reach) * frame[0, 1]) * shrink)
        first_y = np.float32((frame[1, 2] - 0.5 - reach * frame[1, 0] + (row * step - reach) * frame[1, 1]) * shrink)
        for column in range(len(patch)):
            x = min(max(first_x + np.float32(column) * step_x, np.float32(0)), right)
            y = min(max(first_y + np.float32(column) * step_y, np.float32(0)), bottom)
            left, upper = np.uint32(x), np.uint32(y)
            at, x, y = upper * stride + left, x - np.float32(left), y - np.float32(upper)
            over = pixels[at] + x * (pixels[at + np.uint32(1)] - pixels[at])
            under = pixels[at + stride] + x * (pixels[at + stride + np.uint32(1)] - pixels[at + stride])
            patch[row, column] = over + y * (under - over)


@summing_kernel
def _gradients(patch: Float32, window: Float32, bins: int) -> tuple[Float32, Float32]:
    """Their weighted lengths, and their directions from 0 to `bins`."""
    lengths, directions = np.empty_like(window), np.empty_like(window)
    for y in range(len(window)):
        for x in range(len(window)):
            across, down = (
                patch[y + 1, x + 2] - patch[y + 1, x] + _TINY,
                patch[y + 2, x + 1] - patch[y, x + 1],
            )
            lengths[y, x] = window[y, x] * np.sqrt(across * across + down * down)
            turn = turns(down, across)
            directions[y, x] = (turn + np.float32(turn < 0)) * np.float32(bins - 1e-3)
    return lengths, directions


@summing_kernel
def _orientations(patch: Float32, window: Float32) -> Array:
    """The commonest direction of the gradient, and the next if it comes close, in radians."""
    (lengths, directions), votes = _gradients(patch, window, _ANGLES), np.zeros(_ANGLES, np.float32)
    for length, direction in zip(lengths.ravel(), directions.ravel()):  # noqa: B905 (numba has no strict)
        low = int(direction)
        votes[low] += length * (low + 1 - direction)
        votes[(low + 1) % _ANGLES] += length * (direction - low)
    for _ in range(2):
        first, before = votes[0], votes[-1]
        for n in range(_ANGLES):
            before, votes[n] = votes[n], before + 2 * votes[n] + (votes[n + 1] if n + 1 < _ANGLES else first)
    angles, count, least = np.empty(2), 0, _SECOND_PEAK * votes.max()
    for n in range(_ANGLES):
        before, after = votes[n - 1], votes[(n + 1) % _ANGLES]
        if count < 2 and votes[n] >= least and before < votes[n] >= after:
            angles[count] = (n + _vertex(before, votes[n], after)) * 2 * math.pi / _ANGLES
            count += 1
    return angles[:count]


@summing_kernel
def _histograms(patch: Float32, window: Float32, counts: Float32) -> None:
    """SIFT's 4 by 4 cells of 8 directions, each gradient shared among its nearest, with the largest counts clipped."""
    (lengths, directions), padded = _gradients(patch, window, 8), np.zeros((6, 6, 9), np.float32)
    strip, cell = np.empty((6, 9), np.float32), np.float32(4.4 / len(window))
    for y in range(len(window)):
        strip[:] = 0
        for x in range(len(window)):
            place, direction = (np.float32(x) + np.float32(0.5)) * cell + np.float32(0.3), directions[y, x]
            column, low = np.uint32(place), np.uint32(direction)
            far = lengths[y, x] * (place - np.float32(column))
            near, share = lengths[y, x] - far, direction - np.float32(low)
            strip[column, low] += near - near * share
            strip[column, low + 1] += near * share
            strip[column + 1, low] += far - far * share
            strip[column + 1, low + 1] += far * share
        place = (np.float32(y) + np.float32(0.5)) * cell + np.float32(0.3)
        row, share = int(place), place - np.float32(int(place))
        over, under, flat = padded[row].ravel(), padded[row + 1].ravel(), strip.ravel()
        for n in range(len(flat)):
            over[n] += flat[n] - flat[n] * share
            under[n] += flat[n] * share
    for n in range(128):
        bins = padded[1 + n // 32, 1 + n // 8 % 4]
        counts[n] = bins[n % 8] + (bins[8] if n % 8 == 0 else 0)
    np.minimum(counts, np.float32(0.2) * np.sqrt((counts * counts).sum()), counts)
