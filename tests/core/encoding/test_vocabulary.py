import itertools

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from viewfold.encoding.mixture import Mixture, expanding_mixture, purge, start_on
from viewfold.encoding.neighbours import nearest
from viewfold.encoding.vocabulary import learn_vocabulary, lloyd_step


def after(steps, count):
    return next(itertools.islice(steps, count - 1, None))


def modes(random):
    centres = 10.0 * np.array([(x, y) for x in range(4) for y in range(2)])
    return centres, (np.repeat(centres, 100, 0) + random.normal(size=(800, 2))).astype(np.float32)


@pytest.mark.parametrize("neighbours", [None, 6])
@pytest.mark.parametrize("seed", range(4))
def test_the_mixture_finds_its_own_size(seed, neighbours):
    random = np.random.default_rng(seed)
    centres, points = modes(random)
    found = after(expanding_mixture(points, start_on(random.permutation(points)[:50]), neighbours=neighbours), 12)
    assert 8 <= len(found) <= 11
    assert nearest(centres, found.means, 1)[1].max() < 1.5


def test_one_iteration_against_the_formulas():
    points = modes(np.random.default_rng(0))[1][::8]
    start = Mixture(np.array([0.5, 0.3, 0.2]), np.float32([[0, 5], [15, 5], [30, 5]]), np.array([[20.0], [30], [25]]))
    shares = np.stack(
        [w * multivariate_normal(m, v[0]).pdf(points) for w, m, v in zip(*vars(start).values(), strict=True)], 1
    )
    shares /= shares.sum(1, keepdims=True)
    for neighbours in (None, 3):
        found = next(expanding_mixture(points, start, overlap=0, neighbours=neighbours))
        for j, share in enumerate(shares.T):
            mean, inner = share @ points / share.sum(), shares.argmax(1) == j
            squares, trust = np.square(points - mean).sum(1), 0.8 * share[inner].sum() / share.sum()
            spreads = [np.average(squares[part], weights=share[part]) for part in (inner, ~inner)]
            expected = (share.mean(), *mean, (trust * spreads[0] + (1 - trust) * spreads[1]) / 2)
            assert (found.weights[j], *found.means[j], *found.variances[j]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("distance", "kept"), [(0, False), (0.89, False), (0.9, True)])
def test_the_purge_by_hand(distance, kept):
    """Two equal unit Gaussians have ρ = 1 / (1 + exp(-d²/4)), which is 0.55 at d = 0.896."""
    means, both = np.float32([[0, 0], [distance, 0]]), np.arange(2)
    assert purge(np.full(2, 0.5), means, np.ones((2, 1)), both, np.tile(both, (2, 1)), 0.55).tolist() == [True, kept]


def test_k_means_by_hand():
    assert lloyd_step(np.float32([[0], [2], [10]]), np.float32([[0], [9], [99]])).tolist() == [[1], [10], [99]]


@pytest.mark.parametrize("learner", ["kmeans", "egm", "agm"])
@pytest.mark.parametrize(
    "descriptors", [np.ones((1, 128)), np.ones((9, 128)), np.random.default_rng(0).normal(size=(300, 128))], ids=len
)
def test_tiny_and_repeated_input_gives_a_vocabulary(learner, descriptors):
    vocabulary = learn_vocabulary(descriptors.astype(np.float32), 16, np.random.default_rng(0), learner=learner)
    words, residuals = vocabulary.assign(descriptors, 3)
    assert 1 <= len(vocabulary) <= 16
    assert residuals.shape == (*words.shape, 64)
    assert np.isfinite(residuals).all()


def test_exact_and_approximate_neighbours():
    random = np.random.default_rng(0)
    base = np.repeat(random.normal(size=(100, 16)), 20, 0) + random.normal(0, 0.2, (2000, 16))
    queries = base[::5] + 0.05
    squares = np.square(queries[:, None] - base).sum(2)
    found, distances = nearest(queries, base, 4)
    np.testing.assert_allclose(distances, np.sort(squares)[:, :4], atol=1e-4)
    np.testing.assert_allclose(distances, np.take_along_axis(squares, found, 1), atol=1e-4)
