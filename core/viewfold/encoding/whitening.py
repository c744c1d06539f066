"""PCA whitening that is learned on the collection and is sound from one photo upwards."""

from dataclasses import dataclass

import numpy as np

from viewfold.arrays import Array, Float32, normalize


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

    def dual(self, direction: Float32) -> Float32:
        """The w (k,) for which `project(x) @ w` is the best estimate of `(x - mean) @ direction`."""
        return np.asarray(np.linalg.solve(self.projection.T @ self.projection, direction @ self.projection), np.float32)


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
