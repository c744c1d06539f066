"""Visual vocabularies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from viewfold.arrays import Array, Float32, Int64, normalize
from viewfold.encoding.mixture import expanding_mixture, start_on
from viewfold.encoding.neighbours import nearest

Learner = Literal["kmeans", "agm", "egm"]


@dataclass(frozen=True)
class Vocabulary:
    """Descriptors are centred, projected by `basis` and normalised before they meet the `centres` (k, m)."""

    mean: Float32
    basis: Float32
    centres: Float32

    def __len__(self) -> int:
        return len(self.centres)

    def prepare(self, descriptors: Array) -> Float32:
        return normalize((descriptors - self.mean) @ self.basis)

    def assign(self, descriptors: Array, assignments: int = 1) -> tuple[Int64, Float32]:
        """The nearest words (n, assignments) of `descriptors` (n, d), and the residuals (n, assignments, m)."""
        prepared = self.prepare(descriptors)
        words, _ = nearest(prepared, self.centres, assignments, exact_below=len(self) + 1)
        return words, prepared[:, None] - self.centres[words]


def learn_vocabulary(
    descriptors: Array,
    size: int,
    random: np.random.Generator,
    *,
    dimensions: int = 64,
    learner: Learner = "kmeans",
    iterations: int = 6,
    between_iterations: Callable[[], None] = lambda: None,
) -> Vocabulary:
    """k-means makes `size` words. The mixtures start from that many and purge their way to a size of their own."""
    mean = descriptors.mean(0, dtype=np.float32)
    variances, axes = np.linalg.eigh((descriptors - mean).T @ (descriptors - mean))
    main = axes[:, -dimensions:] / (variances[-dimensions:] + 0.1 * variances.mean() + 1e-9) ** 0.25
    # A random rotation spreads the variance, so that every bit of a binary code is worth the same.
    basis = (main @ np.linalg.qr(random.normal(size=(dimensions, main.shape[1])))[0].T).astype(np.float32)
    points = normalize((descriptors - mean) @ basis)
    centres = points[random.choice(len(points), min(size, len(points)), replace=False)]
    mixtures = (
        expanding_mixture(points, start_on(centres), neighbours=20 if learner == "agm" else None)
        if learner != "kmeans"
        else None
    )
    for _ in range(iterations):
        between_iterations()
        centres = next(mixtures).means if mixtures else lloyd_step(points, centres)
    return Vocabulary(mean, basis, centres)


def lloyd_step(points: Float32, centres: Float32) -> Float32:
    """One iteration of k-means. A centre without points stays where it is."""
    owners = nearest(points, centres, 1)[0][:, 0].clip(0)
    members = sparse.csr_array(
        (np.ones(len(points), np.float32), (owners, np.arange(len(points)))), (len(centres), len(points))
    )
    counts = np.bincount(owners, minlength=len(centres))[:, None]
    return np.where(counts > 0, members @ points / np.maximum(counts, 1), centres).astype(np.float32)
