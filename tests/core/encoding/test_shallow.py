import numpy as np
import pytest
import skimage.feature
from sklearn.kernel_approximation import AdditiveChi2Sampler
from sklearn.mixture import GaussianMixture

import samples
from viewfold.arrays import normalize
from viewfold.encoding import kernel_maps, pooling
from viewfold.encoding.mixture import Mixture
from viewfold.features.dense import dense_sift, hog, hog_glyphs

CORNERS = np.float32([[0, 0], [1, 0], [0, 1]])
CAT = np.asarray(samples.sample("chelsea").convert("L").resize((96, 64)))


def test_dense_sift_of_a_ramp_has_one_angle_in_every_bin():
    descriptors, centres = dense_sift(np.tile(np.arange(0, 240, 4, dtype=np.uint8), (60, 1)), 4, 6)
    assert descriptors[3, 3].reshape(16, 8) == pytest.approx(np.tile(np.eye(1, 8) / 4, (16, 1)), abs=1e-3)
    assert centres[1, 3] * 60 == pytest.approx([24.5, 12.5])
    assert not dense_sift(np.full((5, 40), 90, np.uint8), 4, 6)[0].any()


def test_dense_sift_follows_a_shift_and_a_quarter_turn():
    whole, square = dense_sift(CAT, 4, 6)[0], CAT[:61, :61]
    assert dense_sift(CAT[6:, 12:], 4, 6)[0][2:, 2:] == pytest.approx(whole[3:, 4:], abs=2e-3)
    plain, turned = (dense_sift(image, 4, 6)[0].reshape(9, 9, 4, 4, 8) for image in (square, np.rot90(square)))
    assert np.roll(np.rot90(np.rot90(plain), axes=(2, 3)), -2, 4) == pytest.approx(turned, abs=5e-3)


def test_a_glyph_lies_along_its_edge():
    stripes = np.tile(np.repeat(np.uint8([0, 255]), 4), (32, 4))
    rows, columns = np.nonzero(hog_glyphs(hog(stripes, 8))[:16, :16] > 60)
    assert np.ptp(rows) > 2 * np.ptp(columns)


def test_the_picture_recovered_from_hog_has_that_hog():
    import torch

    from viewfold.networks.inversion import invert_hog, soft_hog

    blocks = hog(CAT, 8)
    assert (soft_hog(torch.tensor(CAT / np.float32(255)), 8, 9).numpy() * blocks).sum((2, 3, 4)).mean() > 0.95
    again, unrelated = hog(invert_hog(torch.tensor(blocks), 8).numpy(), 8), blocks[::-1, ::-1]
    assert (again * blocks).sum((2, 3, 4)).mean() > 0.9 > (again * unrelated).sum((2, 3, 4)).mean()


def test_three_assignments_worked_by_hand():
    point = np.float32([[0.3, 0.1]])  # at squared distances 0.1, 0.5 and 0.9
    assert [each.tolist() for each in pooling.assign(point, CORNERS, "hard")] == [[[0]], [[1]]]
    soft = np.exp([0, -2, -4])
    assert pooling.assign(point, CORNERS, "soft")[1][0] == pytest.approx(soft / soft.sum(), abs=1e-5)
    assert pooling.assign(point, CORNERS, "llc")[1][0] == pytest.approx([0.6, 0.3, 0.1], abs=5e-3)


def test_histograms_and_the_pyramid_worked_by_hand():
    words, shares = np.array([[0], [0], [1]]), np.array([[1.0], [2], [1]])
    assert pooling.histogram(words, shares, 3).tolist() == [0.75, 0.25, 0]
    assert pooling.histogram(words, shares, 2, largest=True) == pytest.approx([2 / 3, 1 / 3])
    pyramid = pooling.spatial_pyramid(words, shares, np.array([[0.1, 0.1], [0.9, 0.4], [1, 1]]), 2)
    assert 12 * pyramid == pytest.approx([3, 1, 1, 0, 2, 0, 0, 0, 0, 1, 1, 0, 2, 0, 0, 1])


def test_vlad_is_each_words_sum_of_residuals():
    points, centres = np.split(np.random.default_rng(0).normal(size=(64, 3)).astype(np.float32), [60])
    slow = np.zeros_like(centres)
    for point in points:
        word = np.square(centres - point).sum(1).argmin()
        slow[word] += point - centres[word]
    assert pooling.vlad(points, centres) == pytest.approx(normalize(slow).ravel() / 2, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_fisher_vector_is_scikit_images(seed):
    """Theirs starts with the gradient by the weights, and has the opposite sign for the deviations."""
    random = np.random.default_rng(seed)
    fitted = GaussianMixture(4, covariance_type="diag", random_state=0).fit(random.normal(size=(300, 5)))
    points = random.normal(0.3, 1.2, (80, 5)).astype(np.float32)
    theirs = skimage.feature.fisher_vector(points.astype(float), fitted, improved=True)[4:] * np.repeat([1, -1], 20)
    ours = pooling.fisher_vector(points, Mixture(fitted.weights_, fitted.means_.astype("f"), fitted.covariances_))
    assert ours == pytest.approx(normalize(theirs), abs=1e-3)


def test_exact_kernels_worked_by_hand():
    a, b = np.array([[0.64, 0.36, 0]]), np.array([[0.36, 0.64, 0]])
    expected = {"hellinger": 0.96, "intersection": 0.72, "chi2": 0.9216, "gaussian": np.exp(-0.08), "linear": 0.8546}
    assert {k: kernel_maps.exact_kernel(k, a, b).item() for k in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "exact", "error"),
    [
        ("hellinger", "hellinger", 1e-5),
        ("chi2", "chi2", 0.03),
        ("intersection", "intersection", 0.17),
        ("nystrom", "gaussian", 0.02),
        ("fourier", "gaussian", 0.08),
    ],
)
def test_explicit_maps_give_their_kernel(name, exact, error):
    sample, histograms = np.split(np.random.default_rng(0).dirichlet(np.ones(10), 330), [300])
    mapped = normalize(kernel_maps.explicit_map(name, sample)(histograms))
    assert mapped @ mapped.T == pytest.approx(kernel_maps.exact_kernel(exact, histograms, histograms), abs=error)


def test_the_chi_squared_map_is_scikit_learns():
    histograms = np.random.default_rng(0).dirichlet(np.ones(6), 9) * [1, 1, 1, 1, 1, 0]
    theirs = AdditiveChi2Sampler(sample_steps=3, sample_interval=0.55).fit_transform(histograms)
    assert kernel_maps.homogeneous_map("chi2", histograms) == pytest.approx(theirs, abs=1e-5)


def test_the_intersection_map_converges_although_slowly():
    histograms = np.random.default_rng(0).dirichlet(np.ones(10), 30)
    mapped = kernel_maps.homogeneous_map("intersection", histograms, order=150, step=0.4)
    assert mapped @ mapped.T == pytest.approx(
        kernel_maps.exact_kernel("intersection", histograms, histograms), abs=0.01
    )
