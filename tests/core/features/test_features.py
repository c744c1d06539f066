import itertools

import numpy as np
import pytest
from scipy import ndimage

from samples import sample
from viewfold.arrays import normalize
from viewfold.features import regions
from viewfold.features.frames import project, similarity_frames, transform_frames
from viewfold.features.mser import channel_features, stable_regions
from viewfold.features.sift import root_sift
from viewfold.library.extractors import records
from viewfold.matching.distinctive import by_distinctive


@pytest.fixture(scope="module")
def grey():
    return np.asarray(sample("astronaut").convert("L"))[:400]


def test_frames_turn_with_the_picture(grey):
    a, b = root_sift(grey, 300), root_sift(np.ascontiguousarray(np.rot90(grey)), 300)
    np.testing.assert_allclose(np.linalg.norm(a.descriptors, axis=1), 1, atol=1e-5)
    pairs = by_distinctive(a, b, ratio=0.5)
    errors = transform_frames(np.array([[0, 1, 0], [-1, 0, 512], [0, 0, 1.0]]), pairs.a) - pairs.b
    assert len(pairs) > 150
    assert np.median(np.abs(errors), axis=0).max() < 0.2


@pytest.mark.parametrize("name", ["astronaut", "gravel", "moon", "text"])
@pytest.mark.parametrize("most", [20, 450])
def test_leaving_out_weak_points_early_changes_nothing(name, most):
    grey = np.asarray(sample(name).convert("L"))
    quick, plain = root_sift(grey, most), root_sift(grey, most, np.full_like(grey, 255))
    assert len(quick) == len(plain) > 0
    assert set(map(tuple, quick.points.tolist())) == set(map(tuple, plain.points.tolist()))


def test_a_frame_follows_a_homography_to_first_order():
    homography = np.array([[1.2, 0.3, 5], [-0.1, 0.9, 7], [1e-3, 2e-3, 1]])
    frame = similarity_frames(*np.array([[40.0], [70], [0.1], [0.5]]))
    rim = np.array([[1, 0, 1], [0, 1, 1]]).T
    np.testing.assert_allclose(
        (transform_frames(homography, frame)[0] @ rim).T, project(homography, (frame[0] @ rim).T), atol=1e-3
    )


@pytest.mark.parametrize("shape", [(300, 400), (3, 900), (1, 1)])
def test_nothing_in_gives_well_shaped_nothing_out(shape):
    stored = records.unpack_sift(record := records.pack_sift(root_sift(np.full(shape, 90, np.uint8), 100)))
    assert (stored.frames.shape, stored.descriptors.shape, records.sift_descriptors(record).shape) == (
        (0, 2, 3),
        (0, 4),
        (0, 128),
    )


def test_stored_features_are_small_and_close(grey):
    found = root_sift(grey, 450)
    stored = records.unpack_sift(record := records.pack_sift(found))
    assert (len(record), stored.size) == (8 + 38 * 450, (512, 400))
    assert np.abs(stored.points - found.points).max() < 0.01
    assert (
        np.linalg.norm((stored.frames - found.frames)[:, :, 0], axis=1) / np.linalg.norm(found.frames[:, :, 0], axis=1)
    ).max() < 0.025
    assert np.sum(records.sift_descriptors(record) * found.descriptors, axis=1).mean() > 0.95


def test_stored_regions_are_close_even_with_a_few_huge_components():
    random = np.random.default_rng(0)
    vectors = normalize((random.normal(size=768) + random.normal(size=(21, 768))) * np.where(np.arange(768) < 3, 12, 1))
    cosines = np.sum(normalize(records.unpack_regions([records.pack_regions(vectors)], 768)[0]) * vectors, axis=1)
    assert cosines[0] > 0.9999
    assert cosines.min() > 0.9


def test_the_rmac_grid():
    assert regions.region_grid(3, 3, (1, 2)) == [(0, 0, 3, 3), (0, 0, 2, 2), (1, 0, 3, 2), (0, 1, 2, 3), (1, 1, 3, 3)]
    assert len(regions.region_grid(24, 32)) == len(regions.region_grid(32, 24)) == 20  # as in the paper
    for rows, columns in itertools.product((1, 4, 9, 30), repeat=2):
        assert all(
            0 <= x1 < x2 <= columns and 0 <= y1 < y2 <= rows for x1, y1, x2, y2 in regions.region_grid(rows, columns)
        )


def test_pooling_by_hand():
    activations = np.float32([[[3, 4], [0, 4]]])
    np.testing.assert_allclose(regions.mac(activations), [0.6, 0.8])
    np.testing.assert_allclose(regions.gem(activations, 1), normalize([1.5, 4]), rtol=1e-6)
    np.testing.assert_allclose(regions.gem(activations, 3), normalize([13.5 ** (1 / 3), 4]), rtol=1e-6)


def test_regions_reduce_to_their_groups():
    random = np.random.default_rng(0)
    centres = normalize(random.normal(size=(4, 3, 32)))
    vectors = normalize(np.repeat(centres, [12, 6, 3], 1) + random.normal(0, 0.03, (4, 21, 32)))
    assert (regions.reduce_regions(vectors, 3) @ centres.transpose(0, 2, 1)).max(1).min() > 0.98
    assert np.isfinite(regions.reduce_regions(normalize(np.ones((1, 2, 8))), 5)).all()


def test_a_plateau_is_one_ellipse_with_its_moments():
    tensor = np.zeros((10, 12, 3), np.float32)
    tensor[2:5, 3:8, 1] = 7
    tensor[8, 1:6, 2] = 7  # One cell thin, so no ellipse.
    (found,) = channel_features([tensor], query=True, most=9)
    assert found.descriptors.tolist() == [1]
    np.testing.assert_allclose(found.frames[0], [[2 * 2**0.5, 0, 5.5], [0, 2 * (2 / 3) ** 0.5, 3.5]], atol=1e-4)


def test_only_a_database_image_is_thinned_across_channels():
    tensor = np.zeros((10, 12, 2), np.float32)
    tensor[2:6, 3:8] = 5, 7
    assert [channel_features([tensor], query=query, most=9)[0].descriptors.tolist() for query in (True, False)] == [
        [1, 0],
        [1],
    ]
    assert len(channel_features([0 * tensor], query=True, most=9)[0]) == 0
    assert [len(each) for each in channel_features([tensor, 0.8 * tensor], query=True, most=3)] == [2, 1]


@pytest.mark.parametrize("seed", range(4))
def test_every_region_is_stable_by_plain_thresholding(seed):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(20, 26)), 1.5).clip(0)
    levels, delta, stable = (255 * smooth / smooth.max()).astype(np.uint8), 10, set()
    for level in np.unique(levels[levels > delta]):
        (inner, count), (outer, _) = (ndimage.label(levels >= t, np.ones((3, 3))) for t in (level, level - delta))
        for y, x in (np.nonzero(inner == label) for label in range(1, count + 1)):
            if (outer == outer[y[0], x[0]]).sum() <= 1.5 * len(x):
                stable.add((levels[y, x].max(), round(x.mean() + 0.5, 6), round(y.mean() + 0.5, 6), round(x.var(), 6)))
    found = stable_regions(levels[None], delta)
    assert len(found) >= 3
    assert {tuple(row) for row in found[:, 1:5].round(6).tolist()} <= stable
