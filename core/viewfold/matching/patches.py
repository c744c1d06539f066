"""Comparing two pictures patch by patch, where corners fail: by night, on fur, from far apart."""

import math

import numpy as np

from viewfold.arrays import Float32
from viewfold.compiled import summing_kernel
from viewfold.features.frames import Features
from viewfold.matching.correspondences import mutual_bits


def patch_agreement(query: Features, other: Features) -> float:
    """From 0 to 1: the similarity of mutually nearest patches that also keep their arrangement, a query patch.

    Two pairs agree when their displacements differ by less than 1.5 patches plus a quarter of the
    distance between them, which allows for some zoom, turn and parallax.
    """
    here, there, distances = mutual_bits(query.descriptors, other.descriptors)
    similarities = (1 - distances / (32 * query.descriptors.shape[1])).clip(0).astype(np.float32)
    points = query.points[here]
    x, y, shift_x, shift_y = np.ascontiguousarray(np.hstack([points, other.points[there] - points]).T)
    return _agreement(x, y, shift_x, shift_y, similarities) / len(query)


@summing_kernel
def _agreement(x: Float32, y: Float32, shift_x: Float32, shift_y: Float32, similarities: Float32) -> float:
    total = np.float32(0)
    for i in range(len(x)):
        for j in range(len(x)):
            slack = np.float32(1.5) + np.float32(0.25) * max(abs(x[i] - x[j]), abs(y[i] - y[j]))
            agree = max(abs(shift_x[i] - shift_x[j]), abs(shift_y[i] - shift_y[j])) <= slack
            total += similarities[i] * similarities[j] * np.float32(agree)
    return math.sqrt(total)
