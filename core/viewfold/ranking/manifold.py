"""Searching through neighbours (thesis chapter 10): seeds, query expansion, truncation and pooling."""

import numpy as np
from scipy.sparse import csgraph

from viewfold.arrays import Array, Float32, Int64, normalize, top
from viewfold.graph.filter import Graph, diffuse, normalized


def observation(similarities: Array, count: int) -> Float32:
    """y of (10.6), from each query vector's `similarities` (q, n): its `count` nearest, cubed, summed and cut again."""
    seeds = np.zeros(similarities.shape[1], np.float32)
    for row in similarities:
        nearest = top(row, count)
        seeds[nearest] += row[nearest].clip(0) ** 3
    kept, best = np.zeros_like(seeds), top(seeds, count)
    kept[best] = seeds[best]
    return kept


def verified_seeds(inliers: Float32, products: Float32, verified: int = 10, count: int = 5) -> Float32:
    """Among the `verified` with the most `inliers`, the `count` highest `products` of inliers and cosine (11.4)."""
    best, seeds = top(inliers, verified), np.zeros_like(products)
    best = best[top(products[best], count)]
    seeds[best] = products[best]
    return seeds


def expand_query(query: Float32, vectors: Float32, similarities: Array, count: int) -> Float32:
    """Average query expansion: the mean of `query` and its `count` nearest `vectors`."""
    return normalize(query + vectors[top(similarities, count)].sum(0))


def pooling_weights(regions: Float32) -> Float32:
    """Generalized max pooling for each image's `regions` (n, m, d): (ΦΦᵀ + I)⁻¹ 1, so repeats count about once."""
    grams = regions @ regions.transpose(0, 2, 1) + np.eye(regions.shape[1], dtype=np.float32)
    weights: Float32 = np.linalg.solve(grams, np.ones((*regions.shape[:2], 1), np.float32))[..., 0]
    return weights


def diffuse_truncated(adjacency: Graph, kept: Int64, similarities: Array, count: int, alpha: float) -> Float32:
    """Diffusion on the nodes `kept` alone, normalised afresh. The others score 0."""
    scores = np.zeros(adjacency.shape[0], np.float32)
    scores[kept] = diffuse(normalized(adjacency[kept][:, kept]), observation(similarities[:, kept], count), alpha=alpha)
    return scores


def strongest_chain(graph: Graph, seeds: Array, target: int, alpha: float) -> list[int]:
    """The walk from a seed to `target` that carries the most, or [] if none reaches it."""
    costs = graph.astype(np.float64)
    costs.data = 1e-9 - np.log(np.maximum(alpha * costs.data, 1e-30))
    distances, towards_target = csgraph.dijkstra(costs, indices=target, return_predecessors=True)
    carried = seeds * np.exp(-distances)
    chain = [int(carried.argmax())] if carried.max() > 0 else []
    while chain and chain[-1] != target:
        chain.append(int(towards_target[chain[-1]]))
    return chain
