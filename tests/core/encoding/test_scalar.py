import numpy as np
import pytest

from viewfold.arrays import normalize
from viewfold.encoding.scalar import pack, sketch


def test_packing_worked_by_hand():
    packed = pack(np.float32([[[0.6, -0.8]], [[0, 0]]]))
    assert packed.levels.tolist() == [[[95, -127]], [[0, 0]]]
    assert packed.products(np.float32([1, 1])) == pytest.approx([-0.2, 0], abs=2e-3)


@pytest.mark.parametrize(("members", "width"), [(1, 256), (21, 128), (3, 40)])
def test_products_and_estimates_against_plain_sums(members, width):
    random = np.random.default_rng(width)
    vectors, query = normalize(random.normal(size=(300, members, width))), normalize(random.normal(size=width))
    packed, rows = pack(vectors), random.integers(0, 300, 20)
    assert packed.vectors(rows) == pytest.approx(vectors[rows], abs=4e-3)
    assert packed.products(query, rows) == pytest.approx((vectors[rows] @ query).max(1), abs=4e-3)
    slow = (np.sign(vectors) @ query).max(1)
    assert np.abs(packed.estimates(sketch(query)) - slow).mean() < 0.35 * (np.sign(vectors) @ query).std()
