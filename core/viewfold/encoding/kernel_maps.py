"""Kernels on histograms that sum to 1: exactly, and as explicit maps whose inner products are nearly the same."""

from collections.abc import Callable

import numpy as np

from viewfold.arrays import Array, Float32, normalize

_GAMMA, _FEATURES = 1.0, 2048
_PERIODS = {"chi2": 0.55, "intersection": 1.0}


def exact_kernel(name: str, a: Array, b: Array) -> Float32:
    """(n, m). The Gaussian is on the histograms' square roots."""
    if name == "linear":
        return normalize(a) @ normalize(b).T
    if name == "chi2":
        return np.array([(2 * row * b / np.maximum(row + b, 1e-30)).sum(1) for row in a], np.float32)
    if name == "intersection":
        return np.array([np.minimum(row, b).sum(1) for row in a], np.float32)
    products = np.sqrt(a) @ np.sqrt(b).T
    return np.asarray(products if name == "hellinger" else np.exp(2 * _GAMMA * (products - 1)), np.float32)


def homogeneous_map(name: str, histograms: Array, order: int = 2, step: float | None = None) -> Float32:
    """2 `order` + 1 numbers for each, by sampling the kernel's spectrum (Vedaldi and Zisserman 2012)."""
    step = step or _PERIODS[name]
    frequencies = step * np.arange(order + 1)
    spectrum = 1 / np.cosh(np.pi * frequencies) if name == "chi2" else 2 / np.pi / (1 + 4 * frequencies**2)
    roots, logs = np.sqrt(step * histograms), np.log(np.maximum(histograms, 1e-30))
    waves = [
        np.sqrt(2 * spectrum[n]) * roots * wave(frequencies[n] * logs)
        for n in range(1, order + 1)
        for wave in (np.cos, np.sin)
    ]
    return np.hstack([np.sqrt(spectrum[0]) * roots, *waves], dtype=np.float32)


def explicit_map(name: str, sample: Array) -> Callable[[Array], Array]:
    """ "nystrom" and "fourier" both approximate the Gaussian kernel, the first from a `sample` of the data."""
    if name in ("linear", "hellinger"):
        return normalize if name == "linear" else np.sqrt
    if name in _PERIODS:
        return lambda histograms: homogeneous_map(name, histograms)
    from sklearn.kernel_approximation import Nystroem, RBFSampler

    kind, size = (Nystroem, min(len(sample), _FEATURES // 4)) if name == "nystrom" else (RBFSampler, _FEATURES)
    model = kind(gamma=_GAMMA, n_components=size, random_state=0).fit(np.sqrt(sample))
    return lambda histograms: model.transform(np.sqrt(histograms))
