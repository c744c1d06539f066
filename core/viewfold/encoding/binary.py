"""Binary codes whose Hamming distance follows the cosine."""

import functools

import numpy as np

from viewfold.arrays import Array, Float32, pack_bits


@functools.lru_cache(2)
def _frame(width: int, bits: int) -> Float32:
    """A random tight frame (Jégou et al. 2012), as the tutorial's face descriptors use."""
    return np.linalg.qr(np.random.default_rng(0).normal(size=(max(bits, width),) * 2))[0][:width, :bits].astype(
        np.float32
    )


def binarise(vectors: Float32, bits: int = 1024) -> Array:
    """(n, bits / 64) in uint64."""
    return pack_bits(vectors @ _frame(vectors.shape[1], bits) > 0)


def agreement(codes: Array, query: Array) -> Float32:
    """From -1 to 1."""
    return np.asarray(1 - np.bitwise_count(codes ^ query).sum(1) / (32 * codes.shape[1]), np.float32)
