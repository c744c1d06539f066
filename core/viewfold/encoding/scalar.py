"""Unit vectors in 8 bits a number, with their signs as a sketch that scans eight times less."""

import math
from typing import NamedTuple

import numpy as np

from viewfold.arrays import Array, Float32, Int64, pack_bits
from viewfold.compiled import kernel, popcount, summing_kernel


class Sketch(NamedTuple):
    """A query rounded to ±1 and ±3 `step`s, `total` in all, so that a word of 64 axes costs two counts of bits."""

    sign: Array
    large: Array
    total: int
    step: float


class Packed(NamedTuple):
    """n groups of m vectors: `levels` (n, m, d) times `scales` (n, m), and their `signs` (n, m, d / 64)."""

    levels: Array
    scales: Float32
    signs: Array

    def vectors(self, rows: Array | slice) -> Float32:
        return np.asarray(self.levels[rows] * self.scales[rows][..., None], np.float32)

    def products(self, vector: Float32, rows: Int64 | None = None) -> Float32:
        """For each group, or those at `rows`, its members' largest inner product with `vector`."""
        return _products(self.levels, self.scales, np.arange(len(self.levels)) if rows is None else rows, vector)

    def estimates(self, query: Sketch, rows: slice = slice(None)) -> Float32:
        """The same from the signs alone."""
        return _agreements(self.signs[rows], *query)


def sketch(weights: Float32) -> Sketch:
    """`weights` are a vector times each axis's usual magnitude."""
    threshold = math.sqrt(weights @ weights / len(weights))  # the least squared error for a Gaussian
    flags = np.array([weights > 0, np.abs(weights) > threshold])
    sign, large = _bits(flags)
    return Sketch(sign, large, len(weights) + 2 * int(np.count_nonzero(flags[1])), threshold / 2)


def pack(vectors: Float32) -> Packed:
    """From (n, m, d)."""
    levels = np.round(vectors * (127 / np.maximum(np.abs(vectors).max(2, keepdims=True), 1e-12)))
    scales = 1 / np.maximum(np.sqrt(np.einsum("nmd,nmd->nm", levels, levels)), 1)
    signs = _bits(vectors.reshape(-1, vectors.shape[2]) > 0).reshape(*vectors.shape[:2], -1)
    return Packed(levels.astype(np.int8), scales.astype(np.float32), signs)


def _bits(flags: Array) -> Array:
    return pack_bits(np.hstack([flags, np.zeros((len(flags), -flags.shape[1] % 64), bool)]))


@summing_kernel
def _products(levels: Array, scales: Float32, rows: Int64, vector: Float32) -> Float32:
    best = np.full(len(rows), -np.inf, np.float32)
    for i, row in enumerate(rows):
        for member in range(levels.shape[1]):
            product = np.float32(0)
            for axis in range(len(vector)):
                product += np.float32(levels[row, member, axis]) * vector[axis]
            best[i] = max(best[i], product * scales[row, member])
    return best


@kernel
def _cost(differing: Array, large: Array) -> int:
    return popcount(differing) + 2 * popcount(differing & large)


@kernel
def _agreements(signs: Array, sign: Array, large: Array, total: int, step: float) -> Float32:
    found, members, words = np.empty(len(signs), np.float32), signs.shape[1], signs.shape[2]
    flat = signs.reshape(len(signs), members * words)
    for i in range(len(signs)):
        least, row = total, flat[i]
        if words == 2:  # Unrolled for the regions, which are most of the work.
            for member in range(members):
                cost = _cost(row[2 * member] ^ sign[0], large[0]) + _cost(row[2 * member + 1] ^ sign[1], large[1])
                least = min(least, cost)
        else:
            for member in range(members):
                cost = 0
                for word in range(words):
                    cost += _cost(row[member * words + word] ^ sign[word], large[word])
                least = min(least, cost)
        found[i] = (total - 2 * least) * step
    return found
