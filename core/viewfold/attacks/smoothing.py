"""Guided smoothing (thesis 17.4): the graph filter on each colour channel's graph of pixels."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from viewfold.arrays import Array
from viewfold.graph.filter import Graph, factorised, normalized

Spread = Callable[..., Iterable[Any]]
_WEAKEST = 1e-3  # No pixel is cut loose, or it alone would be free to carry noise.


def pixel_graph(plane: Array, sharpness: float) -> Graph:
    """Four neighbours, weighted by exp(-λ Δ²)."""
    numbers, flat = np.arange(plane.size, dtype=np.int32).reshape(plane.shape), plane.ravel()
    rows, columns = np.append(numbers[:, :-1], numbers[:-1]), np.append(numbers[:, 1:], numbers[1:])
    weights = np.maximum(np.exp(-sharpness * (flat[rows] - flat[columns]) ** 2), _WEAKEST)
    half = sparse.csr_array((weights, (rows, columns)), (plane.size,) * 2)
    return normalized(Graph(half + half.T, dtype=plane.dtype))


class Smoother:
    """s_α of (17.12) guided by `images` (n, 3, height, width). Each plane is factorised once, through `spread`."""

    def __init__(self, images: Tensor, *, alpha: float = 0.997, sharpness: float = 300, spread: Spread = map) -> None:
        planes, self._spread = images.flatten(0, 1).cpu().numpy(), spread
        self._filters = list(spread(lambda plane: factorised(pixel_graph(plane, sharpness), alpha), planes))
        self._ones = self._filter(torch.ones_like(images))

    def __call__(self, signal: Tensor) -> Tensor:
        smoothed: Tensor = _Symmetric.apply(signal, self._filter)  # type: ignore[no-untyped-call]
        return smoothed / self._ones

    def _filter(self, signal: Tensor) -> Tensor:
        rows = signal.detach().flatten(0, 1).flatten(1).cpu().numpy()
        solved = np.stack(list(self._spread(lambda solve, row: solve(row), self._filters, rows)))
        return torch.from_numpy(solved).to(signal.device).reshape(signal.shape)


class _Symmetric(torch.autograd.Function):
    """A symmetric linear map is its own adjoint."""

    @staticmethod
    def forward(context: Any, signal: Tensor, apply: Callable[[Tensor], Tensor]) -> Tensor:
        context.operator = apply
        return apply(signal)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.operator(gradients[0]), None
