"""Whitening that is learned on the collection and is sound from one photo upwards: by PCA, or from neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from viewfold.arrays import Array, Float32, normalize

_PAIRS_EACH, _LEAST_OF_BEST = 3, 0.8  # A pair is nearly as alike as the best of either photo.
_PARTS_SAY = 1.5  # differences for each photo
_UNRELATED, _SAME = 0.2, 0.6  # cosines between which a photo starts to share its vote on the mean


@dataclass(frozen=True)
class Whitening:
    mean: Float32  # (d,)
    projection: Float32  # (d, k)

    def project(self, vectors: Array) -> Float32:
        """Normalise, centre and project `vectors` (..., d)."""
        flat = normalize(vectors).reshape(-1, len(self.mean)) - self.mean  # One product is far faster than a stack.
        return (flat @ self.projection).reshape(*np.shape(vectors)[:-1], self.projection.shape[1])

    def __call__(self, vectors: Array) -> Float32:
        """Unit vectors (..., k) whose inner product is the similarity."""
        return normalize(self.project(vectors))

    def reconstruction(self, sample: Array, prior: float = 50) -> Float32:
        """The R (k, d) for which `project(x) @ R` is the best linear estimate of `x - mean`, for x like `sample`."""
        centred, spread = normalize(sample) - self.mean, np.float32(prior / len(self.mean))
        crossed = (centred @ self.projection).T @ centred + spread * self.projection.T
        return np.asarray(np.linalg.solve(crossed @ self.projection, crossed), np.float32)


def smallness(photos: int) -> float:
    """From 1 down to 0. Whitening takes less of what all photos share from the vectors of a small library."""
    return 100 / (100 + photos)


def learn_whitening(vectors: Array, *, dimensions: int, power: float = 0.25, prior: float = 500) -> Whitening:
    """Keep the `dimensions` main axes of `vectors` (n, d) and divide each by its variance to the `power`.

    A power of 0.5 is full whitening. The estimates are those of the data together with `prior`
    imaginary vectors spread evenly over the sphere, so a handful of photos changes little.
    """
    unit = normalize(vectors)
    count, width = unit.shape
    mean = unit.sum(0) / np.float32(count + prior)
    centred = unit - mean
    covariance = ((centred.T @ centred).astype(np.float64) + np.eye(width) * prior / width) / (count + prior)
    variances, axes = np.linalg.eigh(covariance)
    kept = slice(None, -min(dimensions, width) - 1, -1)
    return Whitening(mean, (axes[:, kept] / np.maximum(variances[kept], 1e-12) ** power).astype(np.float32))


def whiten_by_neighbours(vectors: Array, guides: Array, *, dimensions: int, prior: float = 1500) -> Whitening:
    """Shrink the directions in which views of one subject differ, and keep the `dimensions` main axes of the result.

    This is discriminative whitening (Mikolajczyk and Matas 2007) with mutual nearest neighbours among the unit
    `guides` (n, g) for matching pairs. PCA whitening shrinks the direction of whatever subject is commonest; that
    direction cancels in a pair's difference, and a subject has about one vote on the mean however often it is seen.
    `vectors` are (n, parts, d), the whole photo first. `prior` imaginary differences are spread evenly over the sphere.
    """
    unit, cosines = normalize(vectors), guides @ guides.T
    count, parts, width = unit.shape
    votes = 1 / ((cosines - _UNRELATED) / (_SAME - _UNRELATED)).clip(0, 1).sum(1).clip(1)
    mean = (votes @ unit.mean(1) / (votes.sum() + 3) * count / (count + 10)).astype(np.float32)
    np.fill_diagonal(cosines, -2)
    nearest = np.argpartition(-cosines, each := min(_PAIRS_EACH, count - 1))[:, :each]
    first, second = np.repeat(np.arange(count), each), nearest.ravel()
    mutual = (nearest[second] == first[:, None]).any(1)
    best = cosines.max(1)
    mutual &= cosines[first, second] >= _LEAST_OF_BEST * np.maximum(best[first], best[second])
    differences = normalize(unit[first[mutual], 0] - unit[second[mutual], 0])
    if parts > 1:  # A photo and its own parts are matching pairs too.
        inner = normalize(unit[:, parts // 4 :: max(parts // 7, 1)] - unit[:, :1]).reshape(-1, width)
        differences = np.vstack([differences, inner * np.float32((_PARTS_SAY * count / len(inner)) ** 0.5)])
    trust = count / (count + 50)  # Among a handful of photos, the nearest are seldom views of one subject.
    root = linalg.cholesky(differences.T @ differences * (trust * width / prior) + np.eye(width), lower=True)
    shrinking = linalg.solve_triangular(root, np.eye(width), lower=True).T.astype(np.float32)
    shrunk = normalize((unit[:, :: max(parts // 7, 1)].reshape(-1, width) - mean) @ shrinking)
    # Few photos leave most axes free. A seeded scatter then picks them, and not the rounding of the solver.
    scatter = np.random.default_rng(0).normal(0, 1e-3, (dimensions, width)).astype(np.float32)
    axes = np.linalg.eigh((rows := np.vstack([shrunk, scatter])).T @ rows)[1]
    return Whitening(mean, np.ascontiguousarray(shrinking @ axes[:, : -min(dimensions, width) - 1 : -1]))
