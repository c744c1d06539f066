import itertools

import numpy as np
import pytest
from scipy import sparse

from viewfold.arrays import normalize
from viewfold.graph import spectral
from viewfold.graph.filter import diffuse, diffuse_locally, last, normalized, random_walk
from viewfold.graph.knn import find_neighbours, mutual_graph, update_neighbours
from viewfold.graph.layout import lay_out
from viewfold.networks.torch_service import TorchService
from viewfold.ranking import manifold


def points(seed, count=120):
    return normalize(np.random.default_rng(seed).normal(size=(count, 4)))


def problem(seed):
    graph = normalized(mutual_graph(find_neighbours(points(seed), 8), 6).astype(float))
    seeds = np.random.default_rng(seed).uniform(-20, 1, (120, 3)).clip(0) * [1, 1, 0]
    return graph, seeds, 0.1 * np.linalg.solve(np.eye(120) - 0.9 * graph.toarray(), seeds)


def test_two_joined_nodes_and_an_isolated_one_by_hand():
    graph = normalized(sparse.csr_array(np.array([[0, 4, 0], [4, 0, 0], [0, 0, 0.0]])))
    np.testing.assert_allclose(diffuse(graph, np.array([3, 0, 2.0]), alpha=0.5), [2, 1, 1])


@pytest.mark.parametrize("seed", range(4))
def test_every_solver_agrees_with_a_dense_solve(seed):
    graph, seeds, exact = problem(seed)
    np.testing.assert_allclose(diffuse(graph, seeds, iterations=200, tolerance=1e-12), exact, atol=1e-10)
    np.testing.assert_allclose(last(random_walk(graph, seeds, 0.9), 300), exact, atol=1e-10)
    np.testing.assert_allclose(diffuse_locally(graph, seeds[:, 0] - seeds[:, 1]), exact[:, 0] - exact[:, 1], atol=1e-4)
    for rank in (1, 10, 500):
        basis = spectral.fourier_basis(graph, rank)
        np.testing.assert_allclose(
            spectral.hybrid_diffusion(graph, basis, seeds[:, 0], 0.9, 200), exact[:, 0], atol=1e-8
        )
    inside = np.abs(basis.vectors).sum(1) > 0
    np.testing.assert_allclose(
        spectral.fast_spectral_ranking(basis, seeds[:, 0], np.full(120, 7), 0.9),
        np.where(inside, exact[:, 0], seeds[:, 0] + 7),
        atol=1e-8,
    )


def test_a_basis_speeds_conjugate_gradient_which_beats_the_walk():
    graph, seeds, exact = problem(0)
    estimates = [
        spectral.hybrid_diffusion(graph, spectral.fourier_basis(graph, 30), seeds[:, 0], 0.9, 5),
        diffuse(graph, seeds[:, 0], iterations=5),
        last(random_walk(graph, seeds[:, 0], 0.9), 5),
    ]
    errors = [np.linalg.norm(estimate - exact[:, 0]) for estimate in estimates]
    assert errors == sorted(errors)


def test_lanczos_finds_the_same_basis(monkeypatch):
    graph = problem(1)[0]
    dense = spectral.fourier_basis(graph, 8)
    monkeypatch.setattr(spectral, "_DENSE_BELOW", 0)
    np.testing.assert_allclose(spectral.fourier_basis(graph, 8).values, dense.values, atol=1e-6)


@pytest.mark.parametrize("count", [1, 2, 5, 120])
def test_the_mutual_graph_against_its_definition(count):
    vectors = points(count, count)
    cosines = vectors @ vectors.T - 9 * np.eye(count)
    among = (np.argsort(np.argsort(-cosines)) < 6) & ~np.eye(count, dtype=bool)
    allowed = np.arange(count) % 7 != 3
    expected = cosines.clip(0) ** 3 * (among & among.T & allowed & allowed[:, None])
    np.testing.assert_allclose(mutual_graph(find_neighbours(vectors, 10), 6, allowed).toarray(), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_updating_gives_what_starting_again_would(seed):
    random, pool, present = np.random.default_rng(seed), points(seed, 200), np.array([0])
    lists = find_neighbours(pool[present], 5)
    for _ in range(8):
        now = np.union1d(
            present[random.uniform(size=len(present)) < 0.85], random.integers(0, 200, random.integers(1, 30))
        )
        lists = update_neighbours(
            lists, np.array([list(present).index(i) if i in present else -1 for i in now]), pool[now]
        )
        present = now
        np.testing.assert_array_equal(lists.others, find_neighbours(pool[now], 5).others)


def test_torch_finds_the_same_neighbours():
    service = TorchService()
    found = find_neighbours(points(0), 5, lambda *request: service.nearest(*request, service.accelerator() or "cpu"))
    np.testing.assert_array_equal(found.others, find_neighbours(points(0), 5).others)


def test_seeds_expansion_and_pooling_by_hand():
    np.testing.assert_allclose(manifold.observation(np.array([[0.5, 0.4, 0.1], [-1, 0.4, 0.45]]), 2), [0.125, 0.128, 0])
    axes = np.eye(3, dtype=np.float32)
    np.testing.assert_allclose(manifold.expand_query(axes[0], axes, np.array([0, 1, 0.5]), 1), normalize([1, 1, 0]))
    np.testing.assert_allclose(manifold.pooling_weights(axes[None, [0, 0, 1]]), [[1 / 3, 1 / 3, 1 / 2]], rtol=1e-6)


def test_truncation_renormalises_what_is_kept():
    path = sparse.csr_array(np.float32([[0, 1, 0], [1, 0, 5], [0, 5, 0]]))
    scores = manifold.diffuse_truncated(path, np.array([1, 0]), np.array([[1, 0, 2.0]]), 1, 0.5)
    np.testing.assert_allclose(scores, [2 / 3, 1 / 3, 0], atol=1e-6)


def test_the_chain_takes_the_strong_way_round():
    weights = np.zeros((5, 5))
    weights[[0, 0, 1, 2], [3, 1, 2, 3]] = 0.05, 0.9, 0.9, 0.9
    graph, seeds = sparse.csr_array(weights + weights.T), np.eye(5)[0]
    assert [manifold.strongest_chain(graph, seeds, target, 0.9) for target in (3, 0, 4)] == [[0, 1, 2, 3], [0], []]


def test_a_layout_keeps_groups_together():
    random = np.random.default_rng(0)
    vectors = normalize(np.repeat(random.normal(size=(15, 32)), 8, 0) + random.normal(0, 0.3, (120, 32)))
    positions = lay_out(vectors, find_neighbours(vectors, 10), random)
    closest = (np.linalg.norm(positions[:, None] - positions, axis=2) + np.eye(120)).argmin(1)
    assert np.mean(closest // 8 == np.arange(120) // 8) > 0.95
    for count, same in itertools.product((1, 2, 3), (False, True)):
        few = vectors[[0] * count if same else slice(count)]
        assert (np.abs(lay_out(few, find_neighbours(few, 5), random) - 0.5) <= 0.5).all()
