import itertools

import numpy as np
import pytest

from viewfold.encoding.indexes import build_index
from viewfold.encoding.lopq import LopqIndex, Quantizer, allocate_eigenvalues, train_quantizer
from viewfold.encoding.neighbours import nearest
from viewfold.settings import INDEXES
from viewfold.store import snapshots


def clusters(count, width=8, seed=0):
    """Six flat clusters, each turned its own way."""
    random = np.random.default_rng(seed)
    turns = np.linalg.qr(random.normal(size=(6, width, width)))[0] * 0.55 ** np.arange(width)
    owners = random.integers(0, 6, count)
    points = np.einsum("nij,nj->ni", turns[owners], random.normal(size=(count, width)))
    return (points + 4 * random.normal(size=(6, width))[owners]).astype(np.float32)


def test_eigenvalues_are_dealt_so_that_the_products_balance():
    assert allocate_eigenvalues(np.array([1.0, 8, 2, 4]), 2).tolist() == [1, 0, 3, 2]  # 8 × 1 and 4 × 2


def test_a_code_worked_by_hand():
    """The second cell swaps its axes, so the residual (0.9, -2.2) is quantized as (-2.2, 0.9)."""
    rotations, books = [[np.eye(2), np.eye(2)[::-1]]], [[[[-1, 1], [-1, 1]], [[-2, 2], [-1, 1]]]]
    quantizer = Quantizer(*map(np.float32, ([[[0, 0], [10, 10]]], rotations, books)), np.array([2]))
    cells, codes = quantizer.encode(point := np.float32([[10.9, 7.8]]))
    assert (cells.tolist(), codes.tolist(), quantizer.decode(cells, codes).tolist()) == ([1], [[0, 1]], [[11, 8]])
    (index := LopqIndex(quantizer)).add(np.array([7]), point)
    found, distances = index.search(np.float32([[8, 12]]), 2, 1)
    assert (found.tolist(), distances.tolist()) == ([[7, -1]], [[25, np.inf]])


@pytest.mark.parametrize(("multi", "subspaces", "probes"), [(False, 2, 2), (False, 8, 6), (True, 4, 5), (True, 8, 36)])
def test_the_scan_is_the_distance_to_the_decoded_vectors_in_the_nearest_cells(multi, subspaces, probes):
    queries, base = np.split(clusters(620), [20])
    index = LopqIndex(quantizer := train_quantizer(base, 6, subspaces, multi=multi, centroids=8))
    index.add(np.arange(len(base)), base)
    cells, codes = quantizer.encode(base)
    centres = np.array([np.concatenate(parts) for parts in itertools.product(*quantizer.centroids)])
    for query, found, distances in zip(queries, *index.search(queries, 5, probes), strict=True):
        visited = np.isin(cells, np.square(centres - query).sum(1).argsort()[:probes])
        slow = np.where(visited, np.square(quantizer.decode(cells, codes) - query).sum(1), np.inf)
        assert distances == pytest.approx(np.sort(slow)[:5], abs=1e-3)
        assert distances == pytest.approx(slow[found], abs=1e-3)


def test_turning_each_cell_distorts_least():
    base = clusters(3000)
    quantizers = (train_quantizer(base, n, 2, centroids=16, rotate=r) for n, r in ((6, True), (6, False), (1, True)))
    local, unturned, single = (np.square(q.decode(*q.encode(base)) - base).mean() for q in quantizers)
    assert local < 0.8 * unturned < single


@pytest.mark.parametrize("multi", [False, True])
def test_any_additions_and_removals_equal_a_fresh_index_and_survive_saving(tmp_path, multi):
    base, random, present = clusters(400), np.random.default_rng(1), np.zeros(400, bool)
    index = LopqIndex(quantizer := train_quantizer(base, 4, 4, multi=multi, centroids=8))
    for _ in range(12):
        chosen = random.random(400) < 0.3
        index.add(np.flatnonzero(chosen & ~present), base[chosen & ~present])
        index.remove(np.flatnonzero(chosen & present))
        present ^= chosen
    (fresh := LopqIndex(quantizer)).add(np.flatnonzero(present), base[present])
    loaded = LopqIndex.from_arrays(snapshots.load(snapshots.save(tmp_path, "lopq", index.to_arrays())))
    found, distances = loaded.search(base[:30], 4, 2)
    assert len(loaded) == present.sum()
    assert present[found].all()
    assert distances == pytest.approx(fresh.search(base[:30], 4, 2)[1])


def test_a_width_that_does_not_divide_is_refused():
    with pytest.raises(ValueError, match="codes of 3 bytes"):
        train_quantizer(clusters(50), 2, 3)


@pytest.mark.parametrize("name", INDEXES[1:])
def test_every_index_finds_nearly_the_true_neighbours_at_their_true_distances(name):
    base = clusters(700)
    found, distances = build_index(name, base)(base[:100], 10)
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, nearest(base[:100], base, 10)[0], strict=True)]) > 9.5
    assert distances == pytest.approx(np.square(base[found] - base[:100, None]).sum(2), abs=1e-3)
