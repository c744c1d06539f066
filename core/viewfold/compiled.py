"""How hot loops are compiled."""

import logging
import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Cached on disk and free of the GIL. Never `parallel`, whose thread layer aborts when two threads enter."""
    return _compiled(function)


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: F, **options: object) -> F:
    """numba fails the call when it cannot save what it has compiled, and has no setting for a full disk."""
    dispatcher = numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    if cache := getattr(dispatcher, "_cache", None):  # None when compiling is turned off.
        save = cache.save_overload

        def save_if_possible(*arguments: object) -> None:
            try:
                save(*arguments)
            except OSError as error:
                logging.getLogger("viewfold").info("Keeping a compiled kernel failed: %s", error)

        cache.save_overload = save_if_possible
    return cast(F, dispatcher)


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


@summing_kernel
def turns(y: float, x: float) -> float:
    """atan2 in turns, to a tenth of a degree. The exact one costs many times more, and does not vectorise."""
    t = (abs(y) - abs(x)) / (abs(y) + abs(x))
    size = abs(t)
    quadrant = np.float32(0.125) + t * (
        np.float32(0.125) + (np.float32(1) - size) * (np.float32(0.03895) + np.float32(0.01055) * size)
    )
    return math.copysign(np.float32(0.5) - quadrant if x < 0 else quadrant, y)
