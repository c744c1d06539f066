"""Guided smoothing (thesis 17.4): the graph filter on each colour channel's graph of pixels."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from viewfold.arrays import Array
from viewfold.graph.filter import Graph, conjugate_gradient, factorised, last, normalized

Spread = Callable[..., Iterable[Any]]
_MOST_ITERATIONS = 200
_WEAKEST = 1e-3  # No pixel is cut loose, or it alone would be free to carry noise.


def pixel_graph(plane: Array, sharpness: float) -> Graph:
    """Four neighbours, weighted by exp(-λ Δ²)."""
    numbers, flat = np.arange(plane.size, dtype=np.int32).reshape(plane.shape), plane.ravel()
    rows, columns = np.append(numbers[:, :-1], numbers[:-1]), np.append(numbers[:, 1:], numbers[1:])
    weights = np.maximum(np.exp(-sharpness * (flat[rows] - flat[columns]) ** 2), _WEAKEST)
    half = sparse.csr_array((weights, (rows, columns)), (plane.size,) * 2)
    return normalized(Graph(half + half.T, dtype=plane.dtype))


class Smoother:
    """s_α of (17.12) guided by `images` (n, 3, height, width).

    Each plane is factorised once, through `spread`. On CUDA, conjugate gradient on all of them at once is faster.
    """

    def __init__(self, images: Tensor, *, alpha: float = 0.997, sharpness: float = 300, spread: Spread = map) -> None:
        graphs = list(spread(lambda plane: pixel_graph(plane, sharpness), images.flatten(0, 1).cpu().numpy()))
        self._filter = iterated(graphs, alpha, images.device) if images.is_cuda else direct(graphs, alpha, spread)
        self._ones = self._filter(torch.ones_like(images))

    def __call__(self, signal: Tensor) -> Tensor:
        smoothed: Tensor = _Symmetric.apply(signal, self._filter)  # type: ignore[no-untyped-call]
        return smoothed / self._ones


def direct(graphs: Sequence[Graph], alpha: float, spread: Spread = map) -> Callable[[Tensor], Tensor]:
    filters = list(spread(lambda graph: factorised(graph, alpha), graphs))

    def apply(signal: Tensor) -> Tensor:
        rows = signal.detach().reshape(len(graphs), -1).cpu().numpy()
        solved = np.stack(list(spread(lambda solve, row: solve(row), filters, rows)))
        return torch.from_numpy(solved).to(signal.device).reshape(signal.shape)

    return apply


def iterated(graphs: Sequence[Graph], alpha: float, device: torch.device) -> Callable[[Tensor], Tensor]:
    joined = sparse.block_diag(graphs, "csr")
    with warnings.catch_warnings(action="ignore"):  # That sparse tensors are in beta.
        matrix = torch.sparse_csr_tensor(joined.indptr, joined.indices, joined.data, joined.shape, device=device)

    def apply(signal: Tensor) -> Tensor:
        rows = signal.detach().reshape(len(graphs), -1)
        scales = rows.abs().amax(1, keepdim=True).clamp(min=1e-30)  # So that one tolerance suits every plane.
        seeds: Any = (rows / scales).flatten()
        solved: Any = last(conjugate_gradient(matrix.mv, seeds, alpha, 1e-3), _MOST_ITERATIONS)  # type: ignore[arg-type]
        return torch.reshape(solved.reshape(rows.shape) * scales, signal.shape)

    return apply


class _Symmetric(torch.autograd.Function):
    """A symmetric linear map is its own adjoint."""

    @staticmethod
    def forward(context: Any, signal: Tensor, apply: Callable[[Tensor], Tensor]) -> Tensor:
        context.operator = apply
        return apply(signal)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.operator(gradients[0]), None
