"""Mining on manifolds (Iscen et al. 2018; thesis chapter 14): examples to learn from, without labels."""

import numpy as np

from viewfold.arrays import Float32, Int64, top
from viewfold.graph.filter import Graph, diffuse_locally


def anchors(adjacency: Graph, most: int) -> Int64:
    """The local maxima of the walk's stationary distribution, which is the degree, the highest first."""
    degrees, edges = adjacency.sum(1), adjacency.tocoo()
    beaten = edges.row[
        (degrees[edges.col] > degrees[edges.row])
        | ((degrees[edges.col] == degrees[edges.row]) & (edges.col < edges.row))
    ]
    modes = np.setdiff1d(np.flatnonzero(degrees), beaten)
    return modes[top(degrees[modes], most)]


def pools(
    graph: Graph, cosines: Float32, anchor: int, near: int = 5, far: int = 30, alpha: float = 0.9
) -> tuple[Int64, Int64]:
    """The positives (14.3) among the `near` neighbours and the negatives (14.4) among the `far`, the hardest first.

    `cosines` (n,) are the anchor's to all, and `graph` is normalised.
    """
    seeds, cosines, far = np.zeros(len(cosines), np.float32), cosines.copy(), min(far, len(cosines) // 2)
    seeds[anchor] = 1
    manifold = diffuse_locally(graph, seeds, alpha=alpha, tolerance=1e-4)
    manifold[anchor], cosines[anchor] = 0, -np.inf
    reached, nearest = top(manifold, max(far, near)), top(cosines, max(far, near))
    reached = reached[manifold[reached] > 0]
    return reached[:near][~np.isin(reached[:near], nearest[:near])], nearest[:far][
        ~np.isin(nearest[:far], reached[:far])
    ]
