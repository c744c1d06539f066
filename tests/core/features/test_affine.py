import cv2
import numpy as np
import pytest

from samples import sample
from viewfold.features.frames import project, slopes_at
from viewfold.features.hessian_affine import hessian_affine
from viewfold.features.views import corners, tilts, warp
from viewfold.matching.distinctive import by_distinctive


def blob(across, down, degrees):
    y, x = np.mgrid[:160, :200] + 0.5 - np.array([70.3, 90.6])[:, None, None]
    turned = (x + 1j * y) * np.exp(-1j * np.radians(degrees))
    return (
        (40 + 180 * np.exp(-0.5 * ((turned.real / across) ** 2 + (turned.imag / down) ** 2))).round().astype(np.uint8)
    )


@pytest.mark.parametrize("deviation", [2, 5, 11])
def test_a_round_blob_is_found_at_its_centre_and_scale(deviation):
    frame = hessian_affine(blob(deviation, deviation, 0), 1).frames[0]
    np.testing.assert_allclose(frame[:, 2], [90.6, 70.3], atol=0.05 * deviation + 0.05)
    np.testing.assert_allclose(np.linalg.svd(frame[:, :2], compute_uv=False), deviation, rtol=0.12)


def test_an_oval_blob_gives_its_ellipse():
    axes, (long, short), _ = np.linalg.svd(hessian_affine(blob(12, 5, 30), 1).frames[0, :, :2])
    assert 1.7 < long / short < 12 / 5  # The picture that it is measured on is blurred evenly, which rounds it.
    assert np.degrees(np.arctan(axes[1, 0] / axes[0, 0])) == pytest.approx(30, abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_regions_follow_a_random_affinity(seed):
    random, grey = np.random.default_rng(seed), np.asarray(sample("astronaut").convert("L"))
    affinity, size = list(tilts(grey.shape[::-1], random.uniform(1.5, 2.2), 9))[random.integers(9)]
    image, mask = warp(grey, affinity, size)
    a, b = hessian_affine(grey, 800), hessian_affine(image, 800, mask)
    pairs = by_distinctive(a, b, ratio=0.7)
    np.testing.assert_allclose(np.linalg.norm(a.descriptors, axis=1), 1, atol=1e-4)
    assert len(pairs) > 100
    assert np.median(np.linalg.norm(project(affinity, pairs.a[:, :, 2]) - pairs.b[:, :, 2], axis=1)) < 1
    residuals = np.linalg.inv(pairs.b[:, :, :2]) @ affinity[:2, :2] @ pairs.a[:, :, :2] - np.eye(2)
    assert np.median(np.linalg.norm(residuals, axis=(1, 2))) < 0.4


@pytest.mark.parametrize("shape", [(200, 300), (3, 900), (1, 1)])
def test_a_blank_or_thin_picture_has_none(shape):
    found = hessian_affine(np.full(shape, 90, np.uint8), 100)
    assert (found.frames.shape, found.descriptors.shape) == ((0, 2, 3), (0, 128))


def test_a_tilt_holds_the_whole_picture_and_averages_what_it_squeezes():
    for affinity, size in tilts((300, 200), 4, 5):
        reached = project(affinity, corners((300, 200)))
        np.testing.assert_allclose([reached.min(0), reached.max(0)], [(0, 0), size], atol=0.51)
        np.testing.assert_allclose(np.linalg.svd(slopes_at(affinity, reached)[0], compute_uv=False), [1, 0.25])
    stripes = np.tile(np.uint8([0, 255]), (40, 40))
    squeezed, _ = warp(stripes, np.diag([0.25, 1, 1]), (20, 40))
    assert np.abs(squeezed.astype(int) - cv2.resize(stripes, (20, 40), interpolation=cv2.INTER_AREA)).max() <= 1
