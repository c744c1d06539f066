from collections import defaultdict

import numpy as np
import pytest

from viewfold.arrays import pack_bits
from viewfold.features.frames import Features, project, similarity_frames, transform_frames
from viewfold.matching.correspondences import Correspondences, by_descriptor, by_word
from viewfold.matching.fsm import fast_spatial_matching
from viewfold.matching.hpm import hough_pyramid_matching, pyramid_strengths
from viewfold.matching.patches import best_region, match_patches


def scattered(random, count):
    return similarity_frames(*random.uniform([0, 0, 2, 0], [600, 400, 9, 6.28], (count, 4)).T)


def paired(a, b):
    numbers = np.arange(len(a))
    return Correspondences(a, b, numbers, numbers, numbers, np.ones(len(a), np.float32))


def test_figure_4_3():
    cells = [(0, 0)] * 3 + [(1, 1)] * 2 + [(3, 3), (3, 0), (2, 1), (3, 3)]
    # c5 and c6 conflict, as do c7 and c8. That tie is the figure's to break, so c8 comes first.
    words, order = np.array([0, 1, 2, 3, 4, 4, 5, 5, 6]), [0, 1, 2, 3, 4, 5, 7, 6, 8]
    strengths = pyramid_strengths(((np.float32(cells) + 0.5) / 4)[order], words[order], 3, 1.0)[order]
    assert strengths.tolist() == [3.5, 3.5, 3.5, 3, 3, -1, -1, 1.5, 1.5]
    assert strengths.clip(0).sum() == 19.5


def slow_strengths(votes, words, levels, decay):
    """(4.9) is a sum over pairs: each is worth the affinity of the first level at which the two share a bin."""

    def meeting(i, j):
        return next(
            k
            for k in range(levels)
            if ((votes[i] * 2 ** (levels - 1 - k)).astype(int) == (votes[j] * 2 ** (levels - 1 - k)).astype(int)).all()
        )

    alive, so_far = set(range(len(votes))), defaultdict(float)
    groups = defaultdict(int)
    for level in range(levels):
        alive = {
            i
            for i in alive
            if max((so_far[j], -j) for j in alive if words[j] == words[i] and meeting(i, j) <= level) == (so_far[i], -i)
        }
        for i in alive:
            group = sum(meeting(i, j) <= level for j in alive) - 1
            so_far[i], groups[i] = so_far[i] + 2 ** (-decay * level) * (group - groups[i]), group
    return [sum(2 ** (-decay * meeting(i, j)) for j in alive - {i}) if i in alive else -1 for i in range(len(votes))]


@pytest.mark.parametrize("seed", range(8))
def test_the_pyramid_against_a_sum_over_pairs(seed):
    random, levels, decay = np.random.default_rng(seed), 2 + seed % 5, 1.0 + seed % 2
    votes = (
        (random.uniform(size=(4, 4))[random.integers(0, 4, 45)] + random.normal(0, 0.04, (45, 4)))
        .clip(0, 0.999)
        .astype(np.float32)
    )
    words = random.integers(0, 25, 45)
    np.testing.assert_allclose(
        pyramid_strengths(votes, words, levels, decay), slow_strengths(votes, words, levels, decay), rtol=1e-5
    )


def test_hpm_keeps_two_surfaces_where_fsm_keeps_one():
    random = np.random.default_rng(0)
    a = scattered(random, 300)
    moves = np.array([[0, -1, 420], [1, 0, 30], [0, 0, 1.0]]), np.eye(3)
    pairs = paired(a, np.concatenate([transform_frames(moves[0], a[:60]), a[60:100], scattered(random, 200)]))
    pyramid = hough_pyramid_matching(pairs, 600, decay=1.8)
    assert np.ptp(pyramid.votes[:60], axis=0).max() < 1e-4
    assert pyramid.strengths[:100].min() >= 39 > np.quantile(pyramid.strengths[100:], 0.99)
    assert np.flatnonzero(fast_spatial_matching(pairs, 3.0).inliers).tolist() == list(range(60))


def test_votes_out_of_range_are_dropped():
    a = scattered(np.random.default_rng(0), 5)
    for move in (np.diag([11, 11, 1.0]), np.array([[1, 0, 1900], [0, 1, 0], [0, 0, 1.0]])):
        assert hough_pyramid_matching(paired(a, transform_frames(move, a)), 600).strengths.tolist() == [-1] * 5


def test_one_correspondence_is_a_whole_hypothesis():
    a, b = (
        similarity_frames(*np.array([[10.0], [0], [1], [0]])),
        similarity_frames(*np.array([[5], [25], [2], [np.pi / 2]])),
    )
    np.testing.assert_allclose(
        fast_spatial_matching(paired(a, b), 1.0).homography, [[0, -2, 5], [2, 0, 5], [0, 0, 1]], atol=1e-5
    )


@pytest.mark.parametrize("seed", range(8))
def test_fsm_recovers_a_homography_among_outliers(seed):
    random = np.random.default_rng(seed)
    truth = np.eye(3) + random.normal(size=(3, 3)) * [[0.15, 0.15, 50], [0.15, 0.15, 50], [2e-4, 2e-4, 0]]
    a, true = scattered(random, 400), random.uniform(size=400) < 0.25
    b = np.where(
        true[:, None, None], transform_frames(truth, a) + random.normal(0, 0.3, a.shape), scattered(random, 400)
    )
    found = fast_spatial_matching(paired(a, b.astype(np.float32)), 3.0)
    assert (found.inliers != true).sum() <= 2
    assert np.abs(project(found.homography, a[:, :, 2]) - project(truth, a[:, :, 2])).max() < 1.5


def test_empty_and_collinear_input():
    none = paired(*[np.zeros((0, 2, 3), np.float32)] * 2)
    assert (hough_pyramid_matching(none, 100).score, fast_spatial_matching(none, 3.0).count) == (0, 0)
    line = similarity_frames(np.arange(20.0) * 9, np.zeros(20), np.ones(20), np.zeros(20))
    assert np.isfinite(fast_spatial_matching(paired(line, line), 3.0).homography).all()


def described(descriptors):
    return Features(scattered(np.random.default_rng(0), len(descriptors)), descriptors, (600, 400))


def test_words_pair_everything_with_everything():
    pairs = by_word(described(np.array([7, 3, 7, 9])), described(np.array([7, 5, 3, 7])))
    assert list(zip(pairs.in_a, pairs.in_b, pairs.words, strict=True)) == [
        (1, 2, 3),
        (0, 0, 7),
        (0, 3, 7),
        (2, 0, 7),
        (2, 3, 7),
    ]


@pytest.mark.parametrize("width", [128, 192, 256, 320])
def test_nearest_descriptors_against_the_whole_distance_matrix(width):
    random = np.random.default_rng(0)
    a = random.normal(size=(70, width))
    b = np.vstack([a[random.integers(0, 70, 40)] + random.normal(0, 0.4, (40, width)), random.normal(size=(33, width))])
    a, b = a > 0, b > 0
    distances = (a[:, None] != b).sum(2)
    first, second = (described(pack_bits(x)) for x in (a, b))
    across, down = distances.argmin(1), distances.argmin(0)
    mutual = by_descriptor(first, second, ratio=1.01)
    assert set(zip(mutual.in_a, mutual.in_b, strict=True)) == {(i, j) for i, j in enumerate(across) if down[j] == i}
    either = by_descriptor(first, second, ratio=0.7, mutual=False)
    assert set(either.in_b) == set(range(40))
    assert len(set(either.words)) == len(set(zip(either.in_a, either.words, strict=True))) == len(set(either.in_a)) < 40


def test_patches_agree_when_shifted_but_not_when_shuffled():
    random = np.random.default_rng(0)
    y, x = np.mgrid[:12, :12].reshape(2, -1) + 0.5
    codes = pack_bits(random.uniform(size=(144, 256)) < 0.5)
    query = Features(similarity_frames(x, y, 0 * x + 0.5, 0 * x), codes, (12, 12))
    shifted = Features(similarity_frames(x + 5, y, 0 * x + 0.5, 0 * x), codes, (17, 12))
    assert match_patches(query, shifted) == pytest.approx((1, 1))
    assert match_patches(query, query.take(slice(72))) == pytest.approx((0.5**0.5, 0.5), abs=0.02)
    coverage, layout = match_patches(query, Features(query.frames, random.permutation(codes), (12, 12)))
    assert (coverage, layout < 0.5) == (pytest.approx(1), True)
    other = random.integers(0, 1 << 63, (12, 12, codes.shape[1]), np.uint64)
    other[2:8, 6:] = codes.reshape(12, 12, -1)[3:9, 3:9]
    assert best_region(query, Features(query.frames, other.reshape(144, -1), (12, 12))) * 12 == pytest.approx(
        [6, 2, 12, 8]
    )


def test_votes_are_the_transformations_parameters():
    turns, ones = np.linspace(0, 1, 200, endpoint=False), np.ones(200)
    a, b = (
        similarity_frames(0 * ones, 0 * ones, ones, ones),
        similarity_frames(300 * ones, -600 * ones, 10**0.5 * ones, 1 + 2 * np.pi * turns),
    )
    votes = hough_pyramid_matching(paired(a, b), 600).votes
    np.testing.assert_allclose(votes[:, :3] - 17 / 32, np.tile([1 / 12, -1 / 6, 1 / 4], (200, 1)), atol=1e-6)
    np.testing.assert_allclose((votes[:, 3] - 5 / 32 - turns + 0.5) % 1, 0.5, atol=0.1 / 360)
