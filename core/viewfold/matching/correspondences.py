"""Tentative correspondences between features with a frame and a word: what HPM, FSM and DSM all start from."""

from dataclasses import dataclass

import numpy as np

from viewfold.arrays import Array, Bool, Float32, Int64
from viewfold.compiled import find_root, kernel, popcount
from viewfold.features.frames import Features


@dataclass(frozen=True)
class Correspondences:
    """Feature `in_a[i]` may be feature `in_b[i]`, likeliest first. Those that share a word conflict.

    `a` and `b` are their frames (n, 2, 3). Words are small non-negative numbers.
    """

    a: Float32
    b: Float32
    in_a: Int64
    in_b: Int64
    words: Int64
    weights: Float32

    def __len__(self) -> int:
        return len(self.a)

    def take(self, chosen: Array | slice) -> "Correspondences":
        return Correspondences(*(values[chosen] for values in vars(self).values()))

    def swapped(self) -> "Correspondences":
        return Correspondences(self.b, self.a, self.in_b, self.in_a, self.words, self.weights)


def paired(a: Features, b: Features, in_a: Int64, in_b: Int64, words: Int64, weights: Array) -> Correspondences:
    return Correspondences(a.frames[in_a], b.frames[in_b], in_a, in_b, words, weights.astype(np.float32))


def by_word(a: Features, b: Features) -> Correspondences:
    """Every pair with the same word, (4.4), where the descriptors are the words. Rare words come first."""
    order = np.argsort(b.descriptors, kind="stable")
    starts, stops = (np.searchsorted(b.descriptors[order], a.descriptors, side) for side in ("left", "right"))
    counts = stops - starts
    in_a = np.repeat(np.arange(len(a)), counts)
    in_b = order[np.arange(len(in_a)) + np.repeat(starts - np.cumsum(counts) + counts, counts)]
    words = a.descriptors[in_a].astype(np.int64)
    rare = np.argsort(np.bincount(words)[words], kind="stable")
    return paired(a, b, in_a[rare], in_b[rare], words[rare], np.ones(len(rare)))


def by_descriptor(a: Features, b: Features, *, ratio: float = 0.9, mutual: bool = True) -> Correspondences:
    """Nearest neighbours that beat the runner-up by `ratio`, for bits packed in uint64.

    Without `mutual`, each side's choices count, and a connected component plays the part of a word.
    The weight is how far the pair is from being a tie.
    """
    if len(a) < 2 or len(b) < 2:
        none = np.zeros(0, np.int64)
        return paired(a, b, none, none, none, none)
    forward, backward = _nearest_bits(a.descriptors, np.ascontiguousarray(b.descriptors.T))
    in_a, in_b, words, ratios = _choose(forward, backward, ratio, mutual)
    order = np.argsort(ratios, kind="stable")
    return paired(a, b, in_a[order], in_b[order], words[order], 1 - ratios[order])


def nearest_bits(a: Array, b: Array) -> tuple[Array, Array, Bool]:
    """For each code of `a`: the nearest in `b`, its Hamming distance, and whether that one chooses it back."""
    forward, backward = _nearest_bits(a, np.ascontiguousarray(b.T))
    there = forward[0] & _NEIGHBOUR
    return there, forward[0] >> _SHIFT, backward[0, there] & _NEIGHBOUR == np.arange(len(a))


def mutual_bits(a: Array, b: Array) -> tuple[Int64, Array, Array]:
    """The rows of `a` and of `b` that are each other's nearest codes, and their Hamming distances."""
    there, distances, mutual = nearest_bits(a, b)
    return np.flatnonzero(mutual), there[mutual], distances[mutual]


# The search gives, for each feature, the two smallest values of distance << _SHIFT | neighbour.
_SHIFT = 16
_NEIGHBOUR = (1 << _SHIFT) - 1
_FAR = (1 << 31) - 1


@kernel
def _nearest_bits(a: Array, b_by_word: Array) -> tuple[Array, Array]:
    words, count = b_by_word.shape
    forward, backward = np.empty((2, len(a)), np.int32), np.full((2, count), _FAR, np.int32)
    first, second, row = backward[0], backward[1], np.empty(count, np.int32)
    for i in range(len(a)):
        row[:] = 0
        for word in range(0, words - 3, 4):  # Stored features have three or four words, and one pass beats four.
            p, q, r, s = a[i, word], a[i, word + 1], a[i, word + 2], a[i, word + 3]
            ps, qs, rs, ss = b_by_word[word], b_by_word[word + 1], b_by_word[word + 2], b_by_word[word + 3]
            for j in range(count):
                bits = popcount(p ^ ps[j]) + popcount(q ^ qs[j]) + popcount(r ^ rs[j]) + popcount(s ^ ss[j])
                row[j] += bits << _SHIFT
        if words == 3:
            p, q, r, ps, qs, rs = a[i, 0], a[i, 1], a[i, 2], b_by_word[0], b_by_word[1], b_by_word[2]
            for j in range(count):
                row[j] = (popcount(p ^ ps[j]) + popcount(q ^ qs[j]) + popcount(r ^ rs[j])) << _SHIFT
        for word in range(words - words % 4, words * (words != 3)):
            mine, theirs = a[i, word], b_by_word[word]
            for j in range(count):
                row[j] += popcount(mine ^ theirs[j]) << _SHIFT
        best = runner_up = np.int32(_FAR)
        for j in range(count):
            key = np.int32(row[j] + i)
            second[j] = min(second[j], max(first[j], key))
            first[j] = min(first[j], key)
        for j in range(count):
            row[j] += j
            best = min(best, row[j])
        row[best & _NEIGHBOUR] = _FAR
        for j in range(count):
            runner_up = min(runner_up, row[j])
        forward[0, i], forward[1, i] = best, runner_up
    return forward, backward


@kernel
def _choose(forward: Array, backward: Array, ratio: float, mutual: bool) -> tuple[Int64, Int64, Int64, Array]:
    size_a, size_b = forward.shape[1], backward.shape[1]
    found, ratios = np.empty((3, size_a + size_b), np.int64), np.empty(size_a + size_b)
    parents, count = np.arange(size_a + size_b), 0
    for node in range(size_a if mutual else size_a + size_b):
        i = node if node < size_a else backward[0, node - size_a] & _NEIGHBOUR
        j = forward[0, i] & _NEIGHBOUR if node < size_a else node - size_a
        agreed = forward[0, i] & _NEIGHBOUR == j and backward[0, j] & _NEIGHBOUR == i
        keys = forward[:, i] if node < size_a else backward[:, j]
        runner_up = keys[1] >> _SHIFT
        if agreed:  # The same whichever photo comes first.
            runner_up = ((forward[1, i] >> _SHIFT) + (backward[1, j] >> _SHIFT)) / 2
        closeness = ((keys[0] >> _SHIFT) + 1) / (runner_up + 1)
        if closeness < ratio and (agreed if mutual else node < size_a or not agreed):
            found[0, count], found[1, count], ratios[count] = i, j, closeness
            parents[find_root(parents, size_a + j)] = find_root(parents, i)
            count += 1
    for number in range(count):
        found[2, number] = find_root(parents, found[0, number])
    return found[0, :count], found[1, :count], found[2, :count], ratios[:count]
