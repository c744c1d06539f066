"""The graph filter h(S) = (1 - α)(I - αS)⁻¹ of the thesis's chapter 9, and the ways to apply it."""

import itertools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from viewfold.arrays import Array, Float32
from viewfold.compiled import kernel

Graph: TypeAlias = sparse.csr_array
Operator = Callable[[Array], Array]


def normalized(adjacency: Graph) -> Graph:
    """S of (9.3), with 0/0 = 0."""
    degrees = adjacency.sum(1)
    scales = np.divide(1, np.sqrt(degrees), out=np.zeros_like(degrees), where=degrees > 0)
    values = adjacency.data * np.repeat(scales, np.diff(adjacency.indptr)) * scales[adjacency.indices]
    return Graph((values, adjacency.indices, adjacency.indptr), adjacency.shape)


def response(eigenvalues: Array, alpha: float) -> Array:
    """The transfer function (9.12)."""
    return (1 - alpha) / (1 - alpha * eigenvalues)


def diffuse(graph: Graph, seeds: Array, *, alpha: float = 0.9, iterations: int = 20, tolerance: float = 1e-6) -> Array:
    """Smooth `seeds` (n,) or (n, c) over the normalised `graph`, by conjugate gradient."""
    return last(conjugate_gradient(graph.__matmul__, seeds, alpha, tolerance), iterations)


def factorised(graph: Graph, alpha: float) -> Operator:
    """The exact filter, for a graph that stays while many seeds come and that factorises well, as a grid does."""
    from scipy.sparse.linalg import splu

    laplacian = sparse.csc_array((sparse.eye_array(graph.shape[0]) - alpha * graph) / (1 - alpha), dtype=graph.dtype)
    solve: Operator = splu(laplacian, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    return solve


def last(steps: Iterator[Array], iterations: int) -> Array:
    """The estimate after `iterations`, or at convergence if that is sooner."""
    estimate = next(steps)
    for estimate in itertools.islice(steps, iterations):  # noqa: B007
        pass
    return estimate


def conjugate_gradient(apply: Operator, seeds: Array, alpha: float, tolerance: float = 1e-6) -> Iterator[Array]:
    """Estimates of the solution of (I - αS) z = (1 - α) y, from zero. `apply` multiplies by S.

    Each column takes its own steps, so several are solved in one pass over the graph. Tensors work too.
    """
    residual = direction = (1 - alpha) * seeds
    estimate, size = 0 * residual, (residual**2).sum(0)
    enough = tolerance**2 * size
    yield estimate
    while (active := size > enough).any():
        pushed = direction - alpha * apply(direction)
        step = active * size / (active * (direction * pushed).sum(0) + ~active)
        estimate, residual = estimate + step * direction, residual - step * pushed
        size, before = (residual**2).sum(0), size
        direction = residual + active * size / (active * before + ~active) * direction
        yield estimate


def random_walk(graph: Graph, seeds: Array, alpha: float) -> Iterator[Array]:
    """The random walk with restart (9.14), for ever: slow, and the reference for the others."""
    estimate = seeds
    while True:
        yield estimate
        estimate = alpha * (graph @ estimate) + (1 - alpha) * seeds


def diffuse_locally(graph: Graph, seeds: Float32, *, alpha: float = 0.9, tolerance: float = 1e-5) -> Float32:
    """The same filter for a few `seeds`, at a cost that follows their neighbourhood and not the graph.

    Residuals above `tolerance` of the largest seed are pushed to their neighbours until none is left.
    """
    return _push(graph.indptr, graph.indices, graph.data, seeds.astype(np.float32), alpha, tolerance)


@kernel
def _push(
    starts: Array, targets: Array, weights: Float32, residual: Float32, alpha: float, tolerance: float
) -> Float32:
    size = len(residual)
    estimate, queue, queued = np.zeros(size, np.float32), np.empty(size + 1, np.int32), np.zeros(size, np.bool_)
    head = tail = 0
    least = 0.0
    for node in range(size):
        if residual[node]:
            queue[tail], queued[node], least = node, True, max(least, tolerance * abs(residual[node]))
            tail += 1
    while head != tail:
        node, head = queue[head], (head + 1) % (size + 1)
        mass, residual[node], queued[node] = residual[node], 0, False
        estimate[node] += mass
        for edge in range(starts[node], starts[node + 1]):
            other = targets[edge]
            residual[other] += alpha * weights[edge] * mass
            if abs(residual[other]) > least and not queued[other]:
                queue[tail], queued[other], tail = other, True, (tail + 1) % (size + 1)
    for node in range(size):
        estimate[node] = (1 - alpha) * (estimate[node] + residual[node])
    return estimate
