"""From local descriptors (n, d) to one vector, in the ways of Vedaldi's tutorial."""

import numpy as np
from scipy import sparse, special

from viewfold.arrays import Array, Float32, Int64, normalize
from viewfold.encoding.mixture import Mixture
from viewfold.encoding.neighbours import nearest

_NEIGHBOURS = 5


def assign(points: Float32, centres: Float32, way: str, *, width: float = 0.1) -> tuple[Int64, Float32]:
    """Words (n, k) and shares that sum to 1: "hard", "soft" (a Gaussian of variance `width`), or "llc".

    Locality-constrained linear coding (Wang et al. 2010) rebuilds each point from its nearest words.
    """
    words, distances = nearest(points, centres, 1 if way == "hard" else _NEIGHBOURS)
    if way != "llc":
        return words, special.softmax(-distances / (2 * width), axis=1)
    offsets = centres[words] - points[:, None]
    grams = offsets @ offsets.transpose(0, 2, 1)
    ridge = (1e-3 * np.trace(grams, axis1=1, axis2=2) + 1e-9)[:, None, None] * np.eye(words.shape[1])
    shares = np.linalg.solve(grams + ridge, np.ones((*words.shape, 1)))[..., 0]
    return words, (shares / shares.sum(1, keepdims=True)).astype(np.float32)


def histogram(words: Int64, shares: Array, size: int, *, largest: bool = False) -> Float32:
    """The sum of each word's shares, or with `largest` their maximum, scaled to sum to 1."""
    pooled = np.zeros(size, np.float32)
    (np.maximum if largest else np.add).at(pooled, words.ravel(), np.abs(shares.ravel()))
    return pooled / np.float32(max(pooled.sum(), 1e-12))


def spatial_pyramid(words: Int64, shares: Array, positions: Array, size: int) -> Float32:
    """Histograms of the whole, its four quarters and three stripes, by `positions` (n, 2) in fractions."""
    parts = []
    for across, down in ((1, 1), (2, 2), (1, 3)):
        cells = (positions.clip(0, 0.999) * (across, down)).astype(int) @ (1, across)
        parts.append(histogram(words + size * cells[:, None], shares, size * across * down))
    return np.concatenate(parts) / np.float32(3)


def signed_root(vectors: Array) -> Float32:
    """The power normalisation that tames bursts, to unit length."""
    return normalize(np.sign(vectors) * np.sqrt(np.abs(vectors)))


def vlad(points: Float32, centres: Float32) -> Float32:
    """Each word's sum of residuals (Jégou et al. 2010), by itself of unit length."""
    words = nearest(points, centres, 1)[0][:, 0]
    members = sparse.csr_array(
        (np.ones(len(words), np.float32), (words, np.arange(len(words)))), (len(centres), len(words))
    )
    return normalize(normalize(members @ (points - centres[words])).ravel())


def fisher_vector(points: Float32, mixture: Mixture) -> Float32:
    """The improved Fisher vector (Perronnin et al. 2010): the gradients by the means, then by the deviations."""
    means, precisions, squares = mixture.means, (1 / mixture.variances).astype(np.float32), points**2
    constants = np.log(mixture.weights) + (np.log(precisions) - means**2 * precisions).sum(1) / 2
    logs = points @ (means * precisions).T - squares @ precisions.T / 2 + constants.astype(np.float32)
    shares = special.softmax(np.maximum(logs - logs.max(1, keepdims=True), -30), axis=1).T
    sizes, firsts, seconds = shares.sum(1)[:, None], shares @ points, shares @ squares
    by_means = (firsts - sizes * means) * np.sqrt(precisions)
    by_deviations = ((seconds - 2 * firsts * means + sizes * means**2) * precisions - sizes) / np.sqrt(2)
    return signed_root((np.stack([by_means, by_deviations]) / np.sqrt(mixture.weights)[:, None]).ravel())
