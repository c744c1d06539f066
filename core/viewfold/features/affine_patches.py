"""Orienting and describing a patch of any affine shape, as SIFT does a round one."""

import math
from typing import Any, NamedTuple

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.compiled import summing_kernel, turns

LEVELS, FIRST_SCALE = 2, 1.2  # an octave; the standard deviation of the finest blob, in pixels
TINY: Any = np.float32(1e-6)  # Sums that start from it stay in single precision.
_ANGLES, _SECOND_PEAK = 24, 0.8


class Pyramid(NamedTuple):
    """Every blurred picture, end to end. `places` have a row for each: its start, width, height and octave."""

    pixels: Float32
    places: Int64


@summing_kernel
def vertex(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / (2 * peak - before - after + 1e-12)


@summing_kernel
def gaussian_window(side: int, deviation: float) -> Float32:
    """A Gaussian over the samples that have a gradient, whose `deviation` is in halves of the side."""
    bell = np.exp(-0.5 * (np.linspace(-1, 1, side - 2) / deviation) ** 2).astype(np.float32)
    return bell[:, None] * bell


@summing_kernel
def sample(pyramid: Pyramid, frame: Float32, reach: float, patch: Float32) -> None:
    """Bilinearly, from the picture whose blur suits the spacing of the samples. The border is repeated."""
    step = 2 * reach / (len(patch) - 1)
    spacing = step * math.sqrt(frame[0, 0] * frame[1, 1] - frame[0, 1] * frame[1, 0])
    number = min(max(round(LEVELS * math.log2(0.8 * spacing / FIRST_SCALE) + 2), 0), len(pyramid.places) - 1)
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
                patch[y + 1, x + 2] - patch[y + 1, x] + TINY,
                patch[y + 2, x + 1] - patch[y, x + 1],
            )
            lengths[y, x] = window[y, x] * np.sqrt(across * across + down * down)
            turn = turns(down, across)
            directions[y, x] = (turn + np.float32(turn < 0)) * np.float32(bins - 1e-3)
    return lengths, directions


@summing_kernel
def orientations(patch: Float32, window: Float32) -> Array:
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
            angles[count] = (n + vertex(before, votes[n], after)) * 2 * math.pi / _ANGLES
            count += 1
    return angles[:count]


@summing_kernel
def histograms(patch: Float32, window: Float32, counts: Float32) -> None:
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
