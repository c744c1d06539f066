"""The common model of match kernels (thesis chapter 5): what an image contributes to each word."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from viewfold.arrays import Array, Float32, Int64, normalize, pack_bits
from viewfold.compiled import kernel


@dataclass(frozen=True)
class MatchKernel:
    """A row of Table 5.1. `phi` represents a descriptor, and `exponent` and `threshold` make σ of (5.9).

    Hamming embedding has instead a Gaussian of the Hamming distance, `gaussian` bits wide.
    """

    phi: Literal["one", "residual", "bits"]
    aggregated: bool
    exponent: float = 3.0
    threshold: float = 0.0
    gaussian: float | None = None

    def table(self, bits: int) -> Float32:
        """σ for each Hamming distance."""
        distances = np.arange(bits + 1)
        similarity = 1 - 2 * distances / bits
        weights = np.exp(-((distances / self.gaussian) ** 2)) if self.gaussian else similarity**self.exponent
        return np.where(similarity > self.threshold, weights, 0).astype(np.float32)


BOW = MatchKernel("one", aggregated=True, exponent=1)
HAMMING_EMBEDDING = MatchKernel("bits", aggregated=False, threshold=0.25, gaussian=26)
ASMK = MatchKernel("residual", aggregated=True)
ASMK_BINARY = MatchKernel("bits", aggregated=True)


@dataclass(frozen=True)
class Entries:
    """One image's `words` (n,) in increasing order, each with a payload: (n, d) float32, or bits in uint64."""

    words: Int64
    payloads: Array


def encode(model: MatchKernel, words: Int64, residuals: Float32) -> Entries:
    """From each descriptor's `words` (n, m), m > 1 being multiple assignment, and `residuals` (n, m, d)."""
    words, residuals = words.ravel(), residuals.reshape(words.size, residuals.shape[-1])
    vectors = (
        np.ones((len(words), 1), np.float32) if model.phi == "one" else np.ascontiguousarray(residuals, np.float32)
    )
    words, vectors = _gather(words, vectors, np.argsort(words, kind="stable"), model.aggregated)
    return Entries(
        words,
        pack_bits(vectors > 0) if model.phi == "bits" else normalize(vectors) if model.phi == "residual" else vectors,
    )


@kernel
def _gather(words: Int64, vectors: Float32, order: Int64, summing: bool) -> tuple[Int64, Float32]:
    kept, sums, count = np.empty_like(words), np.empty_like(vectors), 0
    for i in order:
        if not (summing and count and kept[count - 1] == words[i]):
            kept[count], sums[count] = words[i], 0
            count += 1
        for axis in range(vectors.shape[1]):
            sums[count - 1, axis] += vectors[i, axis]
    return kept[:count], sums[:count]
