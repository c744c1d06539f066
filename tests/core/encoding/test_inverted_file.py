import math

import numpy as np
import pytest

from viewfold.arrays import normalize, pack_bits
from viewfold.encoding import kernels
from viewfold.encoding.inverted_file import InvertedFile
from viewfold.encoding.kernels import Entries, encode

WORDS = 12
MODELS = {"bow": kernels.BOW, "he": kernels.HAMMING_EMBEDDING, "asmk": kernels.ASMK, "asmk*": kernels.ASMK_BINARY}


def cell(name, x, y):
    """Table 5.1, on the residuals of one word."""
    if name == "bow":
        return len(x) * len(y)
    if name == "he":
        distances = [((p > 0) != (q > 0)).sum() for p in x for q in y]
        return sum(math.exp(-((d / 26) ** 2)) for d in distances if d < 24)
    x, y = x.sum(0), y.sum(0)
    return (
        max(normalize(x) @ normalize(y) if name == "asmk" else np.where(x > 0, 1, -1) @ np.where(y > 0, 1, -1) / 64, 0)
        ** 3
    )


def slow(name, query, images):
    def kernel(a, b):
        shared = set(a[0].ravel()) & set(b[0].ravel())
        rarity = {c: math.log((len(images) + 1) / max(sum(c in words for words, _ in images), 1)) for c in shared}
        return sum(rarity[c] ** 2 * cell(name, a[1][a[0] == c], b[1][b[0] == c]) for c in shared)

    return [kernel(query, image) / (math.sqrt(kernel(query, query) * kernel(image, image)) or 1) for image in images]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_any_additions_and_removals_give_the_kernel_of_what_is_left(name, seed):
    random, model = np.random.default_rng(seed), MODELS[name]
    trend = random.normal(size=64)

    def image(count, assignments=1):
        words = np.array([random.permutation(WORDS)[:assignments] for _ in range(count)], int).reshape(
            count, assignments
        )
        return words, (trend + random.normal(size=(count, assignments, 64))).astype(np.float32)

    index, images, query = InvertedFile(model, WORDS), [], image(6, 3)
    for step in range(9):
        added = [image(random.integers(0, 9)) for _ in range(random.integers(1, 5))]
        index.add([encode(model, *each) for each in added])
        images += added
        index.remove([random.integers(len(images))])
        if step == 4:
            arrays, index = index.to_arrays(), InvertedFile(model, WORDS)
            index.restore(arrays)
        scores, left = index.search(encode(model, *query)), np.flatnonzero(index.present)
        np.testing.assert_allclose(scores[left], slow(name, query, [images[i] for i in left]), atol=1e-5)
        assert not scores[~index.present].any()
    assert scores.max() > 0.01


def flipped(*counts):
    return pack_bits(np.arange(64) < np.array(counts)[:, None])


def test_asmk_star_by_hand():
    """Of two words each, one is shared and a quarter of its bits differ: (1/2)³ / (√2 √2)."""
    index = InvertedFile(kernels.ASMK_BINARY, 3, idf=False)
    index.add([Entries(np.array([0, 1]), flipped(16, 0))])
    assert index.search(Entries(np.array([0, 2]), flipped(0, 0))).tolist() == pytest.approx([1 / 16])


def test_aggregation_across_images_joins_chains_within_a_word():
    index = InvertedFile(kernels.ASMK_BINARY, 2, idf=False)
    index.add([Entries(np.array([word]), flipped(bits)) for word, bits in [(0, 0), (0, 14), (0, 28), (0, 64), (1, 0)]])
    assert index.aggregate_across_images() == 3
    assert index.search(Entries(np.array([0]), flipped(14))).tolist() == [1, 1, 1, 0, 0]
