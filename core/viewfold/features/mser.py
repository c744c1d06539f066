"""The features of deep spatial matching (Siméoni et al. 2019; thesis chapter 11): MSER on each channel."""

import math
from collections.abc import Sequence

import numpy as np

from viewfold.arrays import Array, Bool, Float32, UInt8
from viewfold.compiled import find_root, kernel
from viewfold.features.frames import Features

_MOST_VARIATION, _LEAST_DIVERSITY, _LEAST_AREA = 0.5, 0.7, 0.001
_MOST_A_CHANNEL, _LARGEST_DELTA, _MOST_OVERLAP = 36, 12, 0.5


def channel_features(tensors: Sequence[Array], *, query: bool, most: int) -> list[Features]:
    """For a picture's activations (rows, columns, channels) at each scale, upright ellipses in cells, strongest first.

    Their descriptor is their channel, and the scales have `most` together. Only a database image has
    its regions suppressed across channels, so that a query can match any of them.
    """
    found = []
    for tensor in tensors:
        peak = max(float(tensor.max()), 1e-6)
        levels = np.ascontiguousarray((tensor.astype(np.float32) * (255 / peak)).transpose(2, 0, 1), np.uint8)
        delta = min(max(round(np.percentile(levels[levels > 0], 60)), 1), _LARGEST_DELTA) if levels.any() else 1
        regions = stable_regions(levels, delta)
        regions = regions[np.argsort(-regions[:, 1], kind="stable")]
        regions[:, 1] *= peak
        found.append(regions[_thin_out(regions, len(levels), 20 if query else 10, 1.0 if query else _MOST_OVERLAP)])
    weakest = np.sort(np.concatenate([regions[:, 1] for regions in found]))[-most:].min(initial=np.inf)
    return [_ellipses(r[r[:, 1] >= weakest], t.shape[1::-1]) for r, t in zip(found, tensors, strict=True)]


def _ellipses(regions: Array, size: tuple[float, float]) -> Features:
    channels, _, x, y, xx, xy, yy = regions.T
    # Twice the lower Cholesky factor: the ellipse with these moments, with its vertical kept vertical.
    frames = np.stack([2 * xx**0.5, 0 * x, x, 2 * xy / xx**0.5, 2 * (yy - xy**2 / xx) ** 0.5, y], -1)
    return Features(frames.reshape(-1, 2, 3).astype(np.float32), channels.astype(np.uint16), size)


@kernel
def stable_regions(levels: UInt8, delta: int) -> Array:
    """Bright maximally stable regions of each of `levels` (channels, rows, columns).

    A row each: channel, peak, and in cells the mean x and y and the covariances xx, xy and yy.
    """
    channels, rows, columns = levels.shape
    found, count = np.empty((channels * _MOST_A_CHANNEL + rows * columns, 7)), 0
    for channel in range(channels):
        values, first = levels[channel].ravel(), count
        order, parents, sums = _max_tree(values, columns)
        variation, chosen = np.full(len(values), np.inf), np.full(len(values), -1)
        for cell in order:
            if values[cell] > delta and (parents[cell] == cell or values[parents[cell]] != values[cell]):
                grown = cell
                while parents[grown] != grown and values[parents[grown]] + delta >= values[cell]:
                    grown = parents[grown]
                variation[cell] = sums[grown, 0] / sums[cell, 0] - 1
        for cell in order[::-1]:  # Outer regions first; `chosen` is the nearest one kept around each.
            area, outer = sums[cell, 0], chosen[parents[cell]]
            chosen[cell] = outer
            if variation[cell] > _MOST_VARIATION or area < _LEAST_AREA * len(values):
                continue
            if outer >= 0 and 1 - area / sums[outer, 0] < _LEAST_DIVERSITY:
                continue
            chosen[cell] = cell
            x, y = sums[cell, 1] / area, sums[cell, 2] / area
            xx, xy, yy = sums[cell, 3] / area - x * x, sums[cell, 4] / area - x * y, sums[cell, 5] / area - y * y
            if xx * yy - xy * xy > 1e-6:
                for column, value in enumerate((float(channel), sums[cell, 6], x, y, xx, xy, yy)):
                    found[count, column] = value
                count += 1
        if count - first > _MOST_A_CHANNEL:
            count = first
    return found[:count]


@kernel
def _max_tree(values: UInt8, columns: int) -> tuple[Array, Array, Array]:
    """Flood from the top. Returns the cells in that order, the cell that each joined, and the sums below each."""
    order = np.argsort(255 - values.astype(np.int64))[: np.count_nonzero(values)]
    parents, sets, sums = np.arange(len(values)), np.full(len(values), -1), np.zeros((len(values), 7))
    for cell in order:
        sets[cell], x, y = cell, cell % columns + 0.5, cell // columns + 0.5
        for column, value in enumerate((1.0, x, y, x * x, x * y, y * y, float(values[cell]))):
            sums[cell, column] = value
        for down in range(-1, 2):
            for across in range(-1, 2):
                other = cell + down * columns + across
                if 0 < x + across < columns and 0 <= other < len(values) and sets[other] >= 0:
                    root = find_root(sets, other)
                    if root != cell:
                        parents[root] = sets[root] = cell
                        for column in range(6):
                            sums[cell, column] += sums[root, column]
                        sums[cell, 6] = max(sums[cell, 6], sums[root, 6])
    return order, parents, sums


@kernel
def _thin_out(regions: Float32, channels: int, most_a_channel: int, most_overlap: float) -> Bool:
    """Going down `regions`, keep those whose channel has room and whose box overlaps no kept one too much."""
    kept, taken = np.zeros(len(regions), np.bool_), np.zeros(channels, np.int64)
    boxes, count = np.empty((len(regions), 4)), 0
    for i, region in enumerate(regions):
        x, y, wide, high = region[2], region[3], 2 * math.sqrt(region[4]), 2 * math.sqrt(region[6])
        kept[i] = taken[int(region[0])] < most_a_channel
        for box in boxes[: count if most_overlap < 1 else 0]:
            shared = max(min(x + wide, box[0] + box[2]) - max(x - wide, box[0] - box[2]), 0)
            shared *= max(min(y + high, box[1] + box[3]) - max(y - high, box[1] - box[3]), 0)
            kept[i] &= shared <= most_overlap * (4 * wide * high + 4 * box[2] * box[3] - shared)
        if kept[i]:
            boxes[count, 0], boxes[count, 1], boxes[count, 2], boxes[count, 3] = x, y, wide, high
            taken[int(region[0])] += 1
            count += 1
    return kept
