"""Hough pyramid matching (Tolias and Avrithis 2011; thesis chapter 4)."""

import math
from dataclasses import dataclass

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.compiled import kernel, summing_kernel, turns
from viewfold.matching.correspondences import Correspondences

MOST_LEVELS = 8
_LARGEST_SCALE, _MOST_PROBES, _DEVIATIONS = 10.0, 500, 1.5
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


def chance_strength(pairs: Correspondences, extent: float, *, levels: int = 5, decay: float = 1.0) -> float:
    """A strength that few wrong pairs would reach among `pairs`, from some that are given another's partner.

    Such a pair gains from the coarse bins that it shares with true ones, and the less so the higher the `decay`.
    """
    count, random = min(len(pairs), _MOST_PROBES), np.random.default_rng(0)
    mixed = pairs.take(np.append(np.arange(len(pairs)), random.permutation(len(pairs))[:count]))
    mixed.b[len(pairs) :] = pairs.b[random.permutation(len(pairs))[:count]]
    mixed.words[len(pairs) :] = pairs.words.max(initial=0) + 1 + np.arange(count)
    strengths = hough_pyramid_matching(mixed, extent, levels=levels, decay=decay).strengths[len(pairs) :]
    return float(strengths.clip(0).mean() + _DEVIATIONS * strengths.clip(0).std()) if count else 0.0


@kernel
def _match(
    a: Float32, b: Float32, words: Int64, weights: Float32, extent: float, levels: int, decay: float
) -> tuple[Float32, Float32, float]:
    votes = _votes(a, b, extent, levels)
    strengths, score = pyramid_strengths(votes, words, levels, decay), 0.0
    for i in range(len(a)):
        score += weights[i] * max(strengths[i], 0)
    return votes, strengths, score


@summing_kernel
def _votes(a: Float32, b: Float32, extent: float, levels: int) -> Float32:
    votes = np.empty((len(a), 4), np.float32)
    # Half a finest bin, so that the identity lies in the middle of one instead of on the edges of eight.
    middle = np.float32(0.5 + 0.5 / (1 << (levels - 1)))
    per_pixel, per_log = np.float32(1 / (2 * _REACH * extent)), np.float32(1 / (4 * math.log(_LARGEST_SCALE)))
    for i in range(len(a)):
        # Each shape's nearest similarity is a complex number; their quotient, p + iq, turns and scales.
        ar, ai = a[i, 0, 0] + a[i, 1, 1], a[i, 1, 0] - a[i, 0, 1]
        br, bi = b[i, 0, 0] + b[i, 1, 1], b[i, 1, 0] - b[i, 0, 1]
        inverse = np.float32(1) / (ar * ar + ai * ai)
        p, q = (br * ar + bi * ai) * inverse, (bi * ar - br * ai) * inverse
        x = (b[i, 0, 2] - p * a[i, 0, 2] + q * a[i, 1, 2]) * per_pixel + middle
        y = (b[i, 1, 2] - q * a[i, 0, 2] - p * a[i, 1, 2]) * per_pixel + middle
        scale = math.log(p * p + q * q) * per_log + middle
        angle = turns(q, p) + np.float32(5 / 32)  # Right angles land mid-bin.
        inside = (x >= 0) & (x < 1) & (y >= 0) & (y < 1) & (scale >= 0) & (scale < 1)
        votes[i, 0], votes[i, 1], votes[i, 2] = x if inside else np.float32(np.nan), y, scale
        votes[i, 3] = angle + np.float32(angle < 0)
    return votes


@kernel
def pyramid_strengths(votes: Float32, words: Int64, levels: int, decay: float) -> Float32:
    """The strength of each of `votes` (n, d) in the unit cube, with -1 for those erased."""
    leaves, parents, counts, firsts = _occupied_bins(votes, levels)
    _erase_conflicts(leaves, parents, counts, words, levels, decay)
    # (4.9) with the erased gone from every level, summed from the top down, once a bin.
    sums = np.zeros(firsts[-1] + 1, np.float32)
    for level in range(levels - 1, -1, -1):
        gain = np.float32(2.0 ** (-decay * level) * (1 if level == levels - 1 else 1 - 2.0**-decay))
        for node in range(firsts[level], firsts[level + 1]):
            sums[node] = sums[parents[node]] + gain * max(counts[node] - 1, 0)
    sums[-1] = -1
    strengths = np.empty(len(votes), np.float32)
    for i in range(len(votes)):
        strengths[i] = sums[leaves[i]]
    return strengths


@kernel
def _occupied_bins(votes: Float32, levels: int) -> tuple[Array, Array, Array, Array]:
    """A tree of the bins that hold votes, found by hashing: each vote's leaf or -1, each node's parent or -1
    and number of votes, and each level's first node."""
    side, bits = 1 << (levels - 1), 4
    while 1 << bits < 4 * len(votes):
        bits += 1
    leaves, table = np.empty(len(votes), np.int32), np.empty(1 << bits, np.int32)
    parents, counts, codes = np.empty((3, levels * len(votes) + 1), np.int32)
    firsts, nodes = np.zeros(levels + 1, np.int64), 0
    table[:] = -1
    for level in range(levels):
        for child in range(firsts[level - 1] if level else 0, nodes if level else len(votes)):
            code = codes[child] >> 1 & 0x7F7F7F7F if level else 0  # a byte an axis
            if not level:
                if math.isnan(votes[child, 0]):
                    leaves[child] = -1
                    continue
                for axis in range(votes.shape[1]):
                    code = code << 8 | min(int(votes[child, axis] * np.float32(side)), side - 1)
            slot = (code * 0x9E3779B1 & 0xFFFFFFFF) >> (32 - bits)
            while table[slot] >= firsts[level] and codes[table[slot]] != code:  # Lower levels' entries count as free.
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] < firsts[level]:
                table[slot], codes[nodes], counts[nodes], parents[nodes] = nodes, code, 0, -1
                nodes += 1
            if level:
                parents[child] = table[slot]
            else:
                leaves[child] = table[slot]
            counts[table[slot]] += counts[child] if level else 1
        firsts[level + 1] = nodes
    return leaves, parents, counts, firsts


@kernel
def _erase_conflicts(leaves: Array, parents: Array, counts: Array, words: Int64, levels: int, decay: float) -> None:
    """From the finest level up, keep in each bin the strongest of each word, or the earliest of equals.

    Only correspondences whose word has others take part. The erased lose their leaf and leave the counts.
    """
    if len(words) == 0:
        return
    first, following = np.full(words.max() + 1, -1, np.int32), np.empty(len(words), np.int32)
    for i in range(len(words) - 1, -1, -1):
        if leaves[i] >= 0:
            following[i], first[words[i]] = first[words[i]], i
    rivals, size = np.empty(len(words), np.int32), 0  # word by word, earliest first
    for i in range(len(words)):
        if first[words[i]] == i and following[i] >= 0:
            member = i
            while member >= 0:
                rivals[size], member, size = member, following[member], size + 1
    at, group, so_far = leaves[rivals[:size]], np.zeros(size, np.int32), np.zeros(size, np.float32)
    holder = np.full(len(counts), -1, np.int32)
    for level in range(levels):
        for k in range(size):
            if at[k] < 0:
                continue
            other = holder[at[k]]
            if other < 0 or words[rivals[other]] != words[rivals[k]]:
                holder[at[k]] = k
                continue
            loser = other if so_far[k] > so_far[other] else k
            holder[at[k]] = k + other - loser
            node, leaves[rivals[loser]], at[loser] = leaves[rivals[loser]], -1, -1
            while node >= 0:
                counts[node] -= 1
                node = parents[node]
        affinity = np.float32(2.0 ** (-decay * level))
        for k in range(size):
            if at[k] >= 0:
                so_far[k] += affinity * (counts[at[k]] - 1 - group[k])
                group[k], at[k] = counts[at[k]] - 1, parents[at[k]]
