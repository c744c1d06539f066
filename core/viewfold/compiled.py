"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Cached on disk and free of the GIL. Never `parallel`, whose thread layer aborts when two threads enter."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function))


def _popcount(_: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


popcount: Callable[[Any], int] = intrinsic(_popcount)


@kernel
def find_root(parents: Any, node: int) -> int:
    """Union-find, halving the path as it goes."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
