"""Adversarial magnification (Zhang et al. 2020): local contrast raised until faint noise shows, with no original."""

import math

import numpy as np
from scipy import ndimage

from viewfold.arrays import Array, Float32
from viewfold.compiled import summing_kernel


def magnify(image: Array, *, reach: float = 5, tolerance: float = 0.02, local: float = 0.8) -> Float32:
    """(x - μ) / (β s + (1 - β) s_all) for `image` (height, width, 3) in [0, 1].

    The local mean μ and deviation s come from a bilateral filter guided by the image, with σ_s
    `reach` and σ_r `tolerance`. `local` is β.
    """
    planes = np.ascontiguousarray(image.transpose(2, 0, 1), np.float32)
    detail = planes - bilateral(planes, planes, reach, tolerance)
    deviation = np.sqrt(bilateral(planes, detail**2, reach, tolerance))
    overall = planes.std((1, 2), keepdims=True)
    return np.asarray(detail / (local * deviation + (1 - local) * overall + 1e-4), np.float32).transpose(1, 2, 0)


def suspicion(image: Array) -> Float32:
    """A weight for the magnified picture, from 0.1 where the photo's own texture explains it to nearly 2."""
    return np.asarray(0.1 + ((noise_floor(image) - 0.4) / 0.35).clip(0, 1.3) ** 2, np.float32)


def noise_floor(image: Array, reach: float = 2.5) -> Float32:
    """(height, width): the finest detail, in levels, along the colour direction that has the least of it nearby.

    A photo's own texture changes its channels together, which leaves about the 0.3 of rounding to 8 bits.
    An attack changes them apart.
    """
    second = np.array([1, -2, 1]) / math.sqrt(6)
    detail = ndimage.correlate1d(ndimage.correlate1d(255 * np.asarray(image, np.float32), second, 0), second, 1)
    moments = ndimage.gaussian_filter(detail[..., :, None] * detail[..., None, :], reach, axes=(0, 1))
    least = np.linalg.eigvalsh(moments[::2, ::2])[..., 0].clip(0)
    return np.asarray(np.sqrt(least).repeat(2, 0).repeat(2, 1)[: len(image), : image.shape[1]], np.float32)


@summing_kernel
def bilateral(guide: Float32, values: Float32, reach: float, tolerance: float) -> Float32:
    """Of three planes (3, height, width), which share their weights."""
    _, height, width = guide.shape
    half, scale = math.ceil(2.33 * reach), np.float32(1 / (2 * tolerance**2) / 256)
    sums, totals = np.zeros_like(values), np.zeros((height, width), np.float32)
    weights = np.empty(width, np.float32)
    for y in range(height):
        for v in range(max(y - half, 0), min(y + half + 1, height)):
            for shift in range(max(-half, 1 - width), min(half, width - 1) + 1):
                near = np.float32(math.exp(-((v - y) ** 2 + shift**2) / (2 * reach**2)))
                here, there, count = max(-shift, 0), max(shift, 0), width - abs(shift)
                weights[:count] = 0
                for channel in range(3):
                    own, other = guide[channel, y, here:], guide[channel, v, there:]
                    for x in range(count):
                        weights[x] += (own[x] - other[x]) ** 2
                total = totals[y, here:]
                for x in range(count):  # exp(-t) as (1 - t / 256)^256, which vectorises
                    weight = np.float32(1) - weights[x] * scale
                    weight = weight if weight > np.float32(0.9) else np.float32(0)
                    for _ in range(8):
                        weight *= weight
                    weights[x] = near * weight
                    total[x] += near * weight
                for channel in range(3):
                    summed, given = sums[channel, y, here:], values[channel, v, there:]
                    for x in range(count):
                        summed[x] += weights[x] * given[x]
    return sums / totals
