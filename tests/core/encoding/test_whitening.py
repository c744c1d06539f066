import numpy as np
import pytest

from viewfold.arrays import normalize
from viewfold.encoding.whitening import learn_whitening


def test_by_hand():
    """Variances 3/4 and 1/4, so full whitening stretches the second axis √3 times more than the first."""
    whitening = learn_whitening(np.array([[1, 0], [-1, 0]] * 3 + [[0, 1], [0, -1]]), dimensions=2, power=0.5, prior=0)
    np.testing.assert_allclose(np.abs(whitening(np.array([1, 1]))), [0.5, 3**0.5 / 2], atol=1e-6)


def test_against_the_singular_value_decomposition():
    data = normalize(np.random.default_rng(0).normal(1, np.arange(1, 13), (300, 12)))
    left, values, _ = np.linalg.svd(data - data.mean(0), full_matrices=False)
    slow = normalize(left[:, :5] * values[:5] ** 0.5)
    fast = learn_whitening(data, dimensions=5, prior=0)(data)
    np.testing.assert_allclose(fast @ fast.T, slow @ slow.T, atol=1e-4)


@pytest.mark.parametrize("count", [1, 2, 5, 40, 3000, 100_000])
def test_at_every_size_a_view_stays_nearest_to_its_photo(count):
    random = np.random.default_rng(count)
    photos = random.normal(1, np.linspace(2, 0.3, 96), (count, 96))
    whitening = learn_whitening(photos, dimensions=64)
    scores = whitening(photos[:20] + random.normal(0, 0.2, photos[:20].shape)) @ whitening(photos).T
    assert scores.argmax(1).tolist() == list(range(len(scores)))
    assert scores.max(1).min() > 0.8


def test_the_dual_recovers_raw_inner_products():
    data = normalize(np.random.default_rng(0).normal(size=(50, 8)))
    whitening = learn_whitening(data, dimensions=8)
    np.testing.assert_allclose(
        whitening.project(data) @ whitening.dual(data[0]), (data - whitening.mean) @ data[0], atol=1e-5
    )
