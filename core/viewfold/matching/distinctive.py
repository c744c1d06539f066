"""Lowe's ratio test, made to survive the same feature found in several views, and rows of like windows."""

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.compiled import find_root, kernel
from viewfold.features.frames import Features
from viewfold.matching.correspondences import Correspondences, paired

_PLACES = 4  # A feature's nearest are kept at so many places, and all but the last may be repeats of one thing.
_REPEATS_STAND_OUT = 0.9  # times the ratio
_ROWS = 256  # of cosines at a time, which then stay in the processor's cache


def by_distinctive(a: Features, b: Features, *, ratio: float = 0.9, apart: float = 10) -> Correspondences:
    """Each side's nearest unit vectors that beat the runner-up by `ratio`, the most distinctive first.

    The runner-up is the nearest that lies `apart` pixels away (Mishkin et al. 2015). Where two or three places tie but
    stand out together, all are kept and geometry chooses. A connected component plays the part of a word, the weight
    is how far a pair is from a tie, and pairs that join the same two places count once.
    """
    cosines, others = np.full((len(a) + len(b), _PLACES), -1, np.float32), np.full((len(a) + len(b), _PLACES), -1)
    points, floors = np.concatenate([a.points, b.points]), np.full(len(a) + len(b), -1, np.float32)
    for start in range(0, len(a) if len(b) else 0, _ROWS):
        _keep_nearest(
            a.descriptors[start : start + _ROWS] @ b.descriptors.T, start, points, apart, cosines, others, floors
        )
    distances = np.sqrt((2 - 2 * cosines).clip(1e-6))
    ratios = distances[:, :-1] / distances[:, 1:]
    passed = (ratios < ratio * _REPEATS_STAND_OUT ** np.sign(np.arange(_PLACES - 1))) & (others[:, 1:] >= 0)
    gap = passed.argmax(1)
    mine, place = np.nonzero(passed.any(1)[:, None] & (np.arange(_PLACES) <= gap[:, None]))
    weights = (1 - ratios[mine, gap[mine]]) / (1 + gap[mine])
    order = np.argsort(-weights, kind="stable")
    ends, weights = np.sort([mine, others[mine, place]], 0).T[order], weights[order]
    first = _first_of_each(points[ends].reshape(-1, 4), np.argsort(points[ends[:, 0], 0]), apart / 4)
    return paired(a, b, ends[first, 0], ends[first, 1] - len(a), components(ends[first], len(points)), weights[first])


@kernel
def _keep_nearest(
    block: Float32, start: int, points: Float32, apart: float, cosines: Float32, others: Int64, floors: Float32
) -> None:
    """Features of both pictures are numbered together. Hardly any cosine beats a floor, so runs are tested at once."""
    offset = len(points) - block.shape[1]
    for i in range(len(block)):
        for first in range(0, block.shape[1], 64):
            run, theirs, mine, beaten = block[i, first : first + 64], floors[offset + first :], floors[start + i], False
            for j in range(len(run)):
                beaten |= run[j] > min(mine, theirs[j])
            for j in range(len(run) if beaten else 0):
                if run[j] > floors[start + i]:
                    floors[start + i] = _offer(cosines, others, start + i, offset + first + j, run[j], points, apart)
                if run[j] > theirs[j]:
                    theirs[j] = _offer(cosines, others, offset + first + j, start + i, run[j], points, apart)


@kernel
def _offer(
    cosines: Float32, others: Int64, own: int, other: int, cosine: float, points: Float32, apart: float
) -> float:
    """Put `other` in the list of `own`, instead of a worse one at its place or else the last. Returns the new last."""
    slot = _PLACES - 1
    for n in range(_PLACES):
        held = others[own, n]
        if held < 0 or (points[held, 0] - points[other, 0]) ** 2 + (points[held, 1] - points[other, 1]) ** 2 < apart**2:
            slot = n
            break
    if cosine > cosines[own, slot]:
        while slot and cosines[own, slot - 1] < cosine:
            cosines[own, slot], others[own, slot] = cosines[own, slot - 1], others[own, slot - 1]
            slot -= 1
        cosines[own, slot], others[own, slot] = cosine, other
    return float(cosines[own, -1])


@kernel
def _first_of_each(ends: Float32, order: Int64, reach: float) -> Array:
    """Whether each of `ends` (n, 4) has no earlier one within `reach`. `order` sorts their first column."""
    first = np.ones(len(ends), np.bool_)
    for n, i in enumerate(order):
        for j in order[n + 1 :]:
            if ends[j, 0] - ends[i, 0] > reach:
                break
            if max(abs(ends[j, 1] - ends[i, 1]), abs(ends[j, 2] - ends[i, 2]), abs(ends[j, 3] - ends[i, 3])) <= reach:
                first[max(i, j)] = False
    return first


@kernel
def components(ends: Int64, count: int) -> Int64:
    """For each of the edges `ends` (n, 2) among `count` nodes, a number that its connected component shares."""
    parents, roots = np.arange(count), np.empty(len(ends), np.int64)
    for i, j in ends:
        parents[find_root(parents, j)] = find_root(parents, i)
    for n in range(len(ends)):
        roots[n] = find_root(parents, ends[n, 0])
    return roots
