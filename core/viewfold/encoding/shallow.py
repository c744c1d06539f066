"""The shallow encodings, each a function from a picture to a vector, on what was learned from a few pictures."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from viewfold.arrays import Array, Float32, UInt8, normalize
from viewfold.encoding import pooling
from viewfold.encoding.mixture import Mixture
from viewfold.encoding.vocabulary import Vocabulary, learn_vocabulary, lloyd_step
from viewfold.features.dense import dense_sift, hog

_WORDS, _COMPONENTS, _WIDTH, _SAMPLES = 1024, 32, 64, 30_000
_BIN_SIDES, _STEP = (4, 8), 6
_HOG_SIDE, _HOG_CELL = 128, 16


def grey_of(picture: UInt8) -> UInt8:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)


def _described(picture: UInt8) -> tuple[Float32, Float32]:
    found = [dense_sift(grey_of(picture), side, _STEP) for side in _BIN_SIDES]
    return np.vstack([d.reshape(-1, 128) for d, _ in found]), np.vstack([p.reshape(-1, 2) for _, p in found])


@dataclass(frozen=True)
class Shallow:
    """A vocabulary for the histograms. VLAD and the Fisher vectors take plain principal `axes`, and the last two
    columns of the Gaussians' `means` and `variances` (2, k, d + 2) are positions, used by the second mixture alone."""

    mean: Float32
    basis: Float32
    words: Float32
    axes: Float32
    centres: Float32
    weights: Array
    means: Float32
    variances: Array

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.mean, self.basis, self.words)

    def encode(self, name: str, picture: UInt8) -> Float32:
        if name == "hog":
            square = cv2.resize(grey_of(picture), (_HOG_SIDE,) * 2, interpolation=cv2.INTER_AREA)
            return normalize(hog(square, _HOG_CELL).ravel())
        descriptors, positions = _described(picture)
        if name in ("vlad", "fisher", "fisher-xy"):
            points = (descriptors - self.mean) @ self.axes
            if name == "vlad":
                return pooling.vlad(points, self.centres)
            which, width = (1, _WIDTH + 2) if name == "fisher-xy" else (0, _WIDTH)
            mixture = Mixture(self.weights[which], self.means[which, :, :width], self.variances[which, :, :width])
            return pooling.fisher_vector(np.hstack([points, positions - 0.5])[:, :width], mixture)
        way = {"dense-soft": "soft", "dense-llc": "llc"}.get(name, "hard")
        words, shares = pooling.assign(self.vocabulary.prepare(descriptors), self.words, way)
        if name == "pyramid":
            return pooling.spatial_pyramid(words, shares, positions, len(self.words))
        return pooling.histogram(words, shares, len(self.words), largest=way == "llc")


def learn_shallow(pictures: Sequence[UInt8], random: np.random.Generator) -> Shallow:
    from sklearn.mixture import GaussianMixture

    each = (random.permutation(np.hstack(_described(picture)))[: 1 + _SAMPLES // len(pictures)] for picture in pictures)
    sample = np.resize(joined := np.vstack(list(each)), (max(len(joined), 2 * _WORDS), 130))
    descriptors = sample[:, :128] + random.normal(0, 1e-4, (len(sample), 128)).astype(
        np.float32
    )  # Blank photos have no spread.
    vocabulary = learn_vocabulary(descriptors, _WORDS, random, dimensions=_WIDTH)
    axes = np.linalg.eigh(np.cov(descriptors.T))[1][:, : -_WIDTH - 1 : -1].astype(np.float32)
    points = (descriptors - vocabulary.mean) @ axes
    centres = random.permutation(points)[: 2 * _COMPONENTS]
    for _ in range(8):
        centres = lloyd_step(points, centres)
    weights, (means, variances) = np.zeros((2, _COMPONENTS)), np.ones((2, 2, _COMPONENTS, _WIDTH + 2), np.float32)
    for which, data in enumerate((points, np.hstack([points, sample[:, 128:] - 0.5]))):
        with warnings.catch_warnings(action="ignore"):  # It need not converge.
            fitted = GaussianMixture(
                _COMPONENTS,
                covariance_type="diag",
                reg_covar=1e-4,
                max_iter=20,
                init_params="random_from_data",
                random_state=0,
            )
            fitted.fit(data.astype(float))
        weights[which], width = fitted.weights_ + 1e-6, data.shape[1]
        means[which, :, :width], variances[which, :, :width] = fitted.means_, fitted.covariances_
    return Shallow(vocabulary.mean, vocabulary.basis, vocabulary.centres, axes, centres, weights, means, variances)
