"""The nearest-neighbour graph, and the one filter that runs on it."""
