"""Names for array types. Shapes are given in docstrings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Float32 = NDArray[np.float32]
UInt8 = NDArray[np.uint8]
Int64 = NDArray[np.int64]
Bool = NDArray[np.bool_]


def normalize(vectors: Array) -> Float32:
    """Scale the last axis to unit length. Zero stays zero."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    unit: Float32 = vectors / np.maximum(lengths, np.float32(1e-12))
    return unit


def top(scores: Array, count: int) -> Int64:
    """Positions of the `count` highest scores, best first."""
    if len(scores) > 32 * count > 0:  # The best of a sample bound the rest, and comparing is cheaper than selecting.
        sample, depth = scores[::16], count // 8 + 8
        bound = -np.partition(-sample, min(depth, len(sample) - 1))[min(depth, len(sample) - 1)]
        if len(above := np.flatnonzero(scores > bound)) >= count:
            return above[top(scores[above], count)]
    chosen = np.sort(np.argpartition(-scores, count)[:count]) if count < len(scores) else np.arange(len(scores))
    return chosen[np.argsort(-scores[chosen], kind="stable")]


def pack_bits(bits: Array) -> Array:
    """(n, 64 k) booleans to (n, k) uint64."""
    return np.ascontiguousarray(np.packbits(bits, axis=1)).view(np.uint64)


def unpack_bits(codes: Array) -> UInt8:
    return np.unpackbits(np.ascontiguousarray(codes).view(np.uint8), axis=1)
