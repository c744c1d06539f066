"""Hough pyramid matching (Tolias and Avrithis 2011; thesis chapter 4)."""

import math
from dataclasses import dataclass

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.compiled import kernel
from viewfold.matching.correspondences import Correspondences

MOST_LEVELS = 8
_LARGEST_SCALE = 10.0
_REACH = 3.0  # of a translation, in longer sides of the second picture


@dataclass(frozen=True)
class Pyramid:
    """`votes` (n, 4) are x, y, scale and angle in [0, 1), or NaN when out of range.

    `strengths` (n,) are (4.9), or -1 for a correspondence that was erased or out of range.
    """

    votes: Float32
    strengths: Float32
    score: float


def hough_pyramid_matching(pairs: Correspondences, extent: float, *, levels: int = 5, decay: float = 1.0) -> Pyramid:
    """Group `pairs` by their similarity transformations. `extent` is the longer side of the second picture.

    `decay` is the paper's λ: a group formed k levels up counts 2 ** (-λk). Linear in the correspondences.
    """
    if not 2 <= levels <= MOST_LEVELS:
        raise ValueError(f"A pyramid has 2 to {MOST_LEVELS} levels")
    return Pyramid(*_match(pairs.a, pairs.b, pairs.words, pairs.weights, float(extent), levels, float(decay)))


@kernel
def _match(
    a: Float32, b: Float32, words: Int64, weights: Float32, extent: float, levels: int, decay: float
) -> tuple[Float32, Float32, float]:
    votes = np.empty((len(a), 4), np.float32)
    # Half a finest bin, so that the identity lies in the middle of one instead of on the edges of eight.
    nudge = 0.5 + 0.5 / (1 << (levels - 1))
    for i in range(len(a)):
        # Each shape's nearest similarity, as a complex number; their quotient turns and scales.
        turn = complex(b[i, 0, 0] + b[i, 1, 1], b[i, 1, 0] - b[i, 0, 1]) / complex(
            a[i, 0, 0] + a[i, 1, 1] + 1e-12, a[i, 1, 0] - a[i, 0, 1]
        )
        shift = complex(b[i, 0, 2], b[i, 1, 2]) - turn * complex(a[i, 0, 2], a[i, 1, 2])
        x, y = shift.real / (2 * _REACH * extent) + nudge, shift.imag / (2 * _REACH * extent) + nudge
        scale = math.log(turn.real**2 + turn.imag**2 + 1e-30) / (4 * math.log(_LARGEST_SCALE)) + nudge
        angle = math.atan2(turn.imag, turn.real) / (2 * math.pi) + 5 / 32  # Right angles land mid-bin.
        inside = 0 <= x < 1 and 0 <= y < 1 and 0 <= scale < 1
        votes[i, 0], votes[i, 1], votes[i, 2] = x if inside else np.nan, y, scale
        votes[i, 3] = angle + 1 if angle < 0 else angle
    strengths, score = pyramid_strengths(votes, words, levels, decay), 0.0
    for i in range(len(a)):
        score += weights[i] * max(strengths[i], 0)
    return votes, strengths, score


@kernel
def pyramid_strengths(votes: Float32, words: Int64, levels: int, decay: float) -> Float32:
    """The strength of each of `votes` (n, d) in the unit cube, with -1 for those erased."""
    order, codes = _sort_by_bin(votes, levels)
    dimensions = votes.shape[1]
    strengths = np.full(len(votes), -1, np.float32)
    holder = np.full(words.max() + 1 if len(words) else 0, -1, np.int32)
    so_far, group = np.empty(len(order), np.float32), np.empty(len(order), np.int32)
    alive = np.ones(len(order), np.bool_)
    # The first sweep erases; the second counts again, without the erased at any level.
    for erasing in (True, False):
        so_far[:], group[:] = 0, 0
        for level in range(levels):
            affinity, shift, start = np.float32(2.0 ** (-decay * level)), dimensions * level, 0
            while start < len(order):
                stop, members = start, 0
                while stop < len(order) and codes[stop] >> shift == codes[start] >> shift:
                    members += alive[stop]
                    stop += 1
                if members > 1:
                    if erasing:
                        members -= _erase_conflicts(order, words, so_far, alive, holder, start, stop)
                    for k in range(start, stop):
                        so_far[k] += affinity * (members - 1 - group[k])
                        group[k] = members - 1
                start = stop
    for k in range(len(order)):
        if alive[k]:
            strengths[order[k]] = so_far[k]
    return strengths


@kernel
def _erase_conflicts(
    order: Array, words: Int64, so_far: Float32, alive: Array, holder: Array, start: int, stop: int
) -> int:
    """In one bin keep the strongest of each word, or the earliest of equals. `holder` is left all -1."""
    erased = 0
    for k in range(start, stop):
        if alive[k]:
            word = words[order[k]]
            rival = holder[word]
            if rival < 0:
                holder[word] = k
                continue
            erased += 1
            if so_far[k] > so_far[rival] or (so_far[k] == so_far[rival] and order[k] < order[rival]):
                alive[rival], holder[word] = False, k
            else:
                alive[k] = False
    for k in range(start, stop):
        holder[words[order[k]]] = -1
    return erased


@kernel
def _sort_by_bin(votes: Float32, levels: int) -> tuple[Array, Array]:
    """A radix sort on interleaved bits, after which every bin of every level is one run."""
    count, dimensions = votes.shape
    side = 1 << (levels - 1)
    spread = np.zeros(side, np.int32)
    for cell in range(side):
        for bit in range(levels - 1):
            spread[cell] |= (cell >> bit & 1) << (bit * dimensions)
    order, codes, kept = np.empty(count, np.int32), np.zeros(count, np.int32), 0
    for i in range(count):
        if not math.isnan(votes[i, 0]):
            order[kept] = i
            for axis in range(dimensions):
                codes[kept] |= spread[min(int(votes[i, axis] * side), side - 1)] << axis
            kept += 1
    order, codes = order[:kept], codes[:kept]
    for shift in range(0, dimensions * (levels - 1), 8):
        starts = np.zeros(257, np.int32)
        for code in codes:
            starts[(code >> shift & 255) + 1] += 1
        for digit in range(256):
            starts[digit + 1] += starts[digit]
        new_order, new_codes = np.empty_like(order), np.empty_like(codes)
        for k in range(kept):
            digit = codes[k] >> shift & 255
            new_order[starts[digit]], new_codes[starts[digit]] = order[k], codes[k]
            starts[digit] += 1
        order, codes = new_order, new_codes
    return order, codes
