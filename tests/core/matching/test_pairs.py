import numpy as np
import pytest

from samples import sample
from viewfold.arrays import normalize, pack_bits
from viewfold.features.frames import Features, project, similarity_frames, transform_frames
from viewfold.matching import dense, dsm, foreign
from viewfold.matching.correspondences import Correspondences
from viewfold.matching.distinctive import by_distinctive
from viewfold.matching.epipolar import epipolar_geometry
from viewfold.matching.fsm import fast_spatial_matching
from viewfold.matching.refinement import refine
from viewfold.ranking.manifold import verified_seeds


def at(points, descriptors, size=(600, 400)):
    x, y = np.transpose(points).astype(float)
    return Features(similarity_frames(x, y, 3 + 0 * x, 0 * x), descriptors, size)


def paired(a, b):
    return Correspondences(a, b, *np.tile(np.arange(len(a)), (3, 1)), np.ones(len(a), np.float32))


def found(*arguments, **options):
    pairs = by_distinctive(*arguments, **options)
    return set(zip(pairs.in_a.tolist(), pairs.in_b.tolist(), strict=True))


def test_a_twin_at_the_same_place_is_no_runner_up_and_like_windows_are_all_kept():
    axes = np.eye(8, dtype=np.float32)
    near = normalize(axes[0] + 0.2 * axes[5:8])
    one, others = at([(0, 0)], axes[:1]), [(300, 0), (400, 0), (500, 0)]
    assert found(one, at([(50, 50), (51, 50), *others], np.vstack([near[:2], axes[1:4]]))) == {(0, 0)}
    windows = at([(50, 50), (90, 50), (130, 50), *others], np.vstack([near, axes[1:4]]))
    assert found(one, windows) == {(0, 0), (0, 1), (0, 2)}
    assert len(set(by_distinctive(one, windows).words)) == 1
    assert found(one, at([(50 * n, 50) for n in range(6)], np.vstack([near, near]))) == set()


@pytest.mark.parametrize("seed", range(4))
def test_the_ratio_test_against_sorting_every_distance(seed):
    random, spots = np.random.default_rng(seed), np.argwhere(np.ones((20, 20))) * 30
    first = normalize(random.normal(size=(300, 6)))
    second = normalize(first[random.integers(0, 300, 333)] + random.normal(0, 0.1, (333, 6)))
    distances, expected = np.linalg.norm(first[:, None] - second, axis=2), set()
    for side, table in enumerate((distances, distances.T)):
        for row, values in enumerate(table):
            order = np.argsort(values)[:4]
            gaps = [n for n in (1, 2, 3) if values[order[n - 1]] < (0.7 if n == 1 else 0.63) * values[order[n]]]
            expected |= {(row, int(other))[:: 1 - 2 * side] for other in order[: gaps[0] if gaps else 0]}
    assert found(at(spots[:300], first), at(spots[:333], second), ratio=0.7) == expected


def test_stretched_matching_forgives_errors_along_the_direction_that_was_magnified():
    random, truth = np.random.default_rng(0), np.diag([8, 1 / 8, 1])
    here = at(random.uniform(0, 300, (60, 2)), None).frames
    there = transform_frames(truth, here)
    here[:, :, 2] += random.normal(0, 0.7, (60, 2)).astype(np.float32)
    assert fast_spatial_matching(paired(here, there), 3, stretched=True).count >= 58
    assert fast_spatial_matching(paired(here, there), 3).count < 40


def test_refinement_sharpens_a_rough_guess_and_confirms_no_wrong_one():
    grey, truth = np.asarray(sample("astronaut").convert("L")), np.array([[1, 0, -40], [0, 1, -25], [0, 0, 1.0]])
    pictures, points = (grey, np.ascontiguousarray(grey[25:, 40:])), np.array([[150.0, 100], [350, 120], [250, 380]])
    sharp = refine(pictures, truth + [[0.03, 0.02, 3], [-0.02, 0, 8], [0, 0, 0]], points)  # noqa: RUF005
    assert sharp.rejection_reason is None
    assert np.abs(project(sharp.homography, points) - project(truth, points)).max() < 0.2
    assert (
        "12 are needed"
        in refine(pictures, np.array([[1, 0, 130], [0, 1, 0], [0, 0, 1.0]]), points, reach=0.1).rejection_reason
    )


@pytest.mark.parametrize("flat", [False, True])
def test_epipolar_geometry_is_given_only_where_there_is_depth(flat):
    random = np.random.default_rng(0)
    here = random.uniform(0, (600, 400), (300, 2))
    there = here + np.column_stack([np.full(300, 20.0) if flat else random.uniform(0, 80, 300), np.zeros(300)])
    there[250:] = random.uniform(0, (600, 400), (50, 2))
    pairs = paired(at(here, None).frames, at(there, None).frames)
    depth = epipolar_geometry(pairs, fast_spatial_matching(pairs, 3), 3)
    assert (depth is None) == flat
    if depth:
        line = depth.fundamental @ [100, 150, 1]
        np.testing.assert_allclose(np.array([[100, 150, 1], [180, 150, 1]]) @ line / line[1], 0, atol=0.1)
        assert depth.inliers[:250].mean() > 0.9


def test_bare_points_get_the_scale_and_turn_of_their_neighbours():
    random = np.random.default_rng(0)
    here = random.uniform(0, 300, (200, 2))
    there = here @ [[0, 2], [-2, 0]] + (600, 0)
    there[150:] = random.uniform(0, 600, (50, 2))
    a, b = (foreign.features_of(points, None, (600, 600)) for points in (here, there))
    pairs = foreign.as_given(a, b, np.tile(np.arange(200)[:, None], 2), np.ones(200), shaped=False)
    changes = pairs.b[:150, :, :2] @ np.linalg.inv(pairs.a[:150, :, :2])
    assert (np.abs(changes - [[0, -2], [2, 0]]).max((1, 2)) < 0.01).mean() > 0.95


def test_patches_align_unless_flat_or_shuffled_and_the_threshold_is_where_the_odds_cross():
    random = np.random.default_rng(0)
    codes, noise = (
        pack_bits(random.uniform(size=(180, 192)) < 0.5).reshape(12, 15, 3),
        random.integers(0, 255, (72, 72), np.uint8),
    )
    grid = np.argwhere(np.ones((12, 12)))[:, ::-1] + 0.5
    a, b = (at(grid, part.reshape(144, 3), (12, 12)) for part in (codes[:, :12], codes[:, 3:]))
    outcome, _ = dense.by_patches(a, b, (noise, noise))
    assert outcome.kept.sum() == 108
    np.testing.assert_allclose(project(outcome.homography, np.array([[6.0, 6]])), [[3, 6]], atol=0.1)
    assert dense.by_patches(a, b, (noise, 0 * noise))[0].kept.sum() == 0
    assert dense.by_patches(a, at(grid, random.permutation(b.descriptors), (12, 12)), (noise, noise))[0].kept.sum() < 16
    circumstances = dense.circumstances(50, 0.6, 0.5, np.array([[1, 0, 0], [0.9, 0.1, 0]]))
    assert dense.fewest_patches(circumstances, [2, 0, 1, 0, 0, 0, 0, -5 - 2 * np.log(29.5)]) == 30
    assert dense.fewest_patches(dense.circumstances(50, 0.6, 0.5, np.array([[0, 0, 1]] * 2)), [1] * 8) is None


def test_dsm_takes_the_best_pair_of_scales_and_measures_chance():
    random = np.random.default_rng(0)

    def scale(points=None):
        return at(random.uniform(0, 30, (60, 2)) if points is None else points, np.arange(60), (30, 30))

    query, other = [scale() for _ in range(3)], [scale() for _ in range(3)]
    assert "are needed" in dsm.by_channels(query, other).rejection_reason
    other[2] = scale(query[1].points + 2)
    outcome = dsm.by_channels(query, other)
    assert (outcome.rejection_reason, outcome.kept.sum(), outcome.found.features[0] is query[1]) == (None, 60, True)


def test_diffusion_is_seeded_by_the_best_products_among_the_best_verified():
    inliers, products = np.float32([9, 8, 7, 1, 0]), np.float32([0.2, 0.5, 0.4, 0.9, 0])
    assert verified_seeds(inliers, products, 3, 2).tolist() == pytest.approx([0, 0.5, 0.4, 0, 0])
