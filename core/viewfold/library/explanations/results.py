"""The answers that show why: a photo's place in a ranking, a diffusion, the atlas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from viewfold.store.browse import Photo

if TYPE_CHECKING:
    from viewfold.arrays import Array


@dataclass(frozen=True)
class Signal:
    """One opinion of a photo: its `rank` under it (None if it was not asked), its `value`, and what that `added`."""

    name: str
    rank: int | None
    value: float
    added: float


@dataclass(frozen=True)
class Why:
    """`chain` runs from a seed of the diffusion to the photo, along the edges that carried the most."""

    rank: int | None
    verdict: str
    signals: tuple[Signal, ...]
    chain: tuple[Photo, ...] = ()
    method: str = "auto"


@dataclass(frozen=True)
class Diffusion:
    """A query's neighbourhood. `steps` hold each photo's score as the random walk goes on, from the seeds."""

    positions: Sequence[Sequence[float]]
    edges: Sequence[tuple[int, int, float]]
    steps: Sequence[Sequence[float]]
    walk_errors: Sequence[float]
    solver_errors: Sequence[float]
    response: Sequence[tuple[float, float]]
    photos: Sequence[Photo] = ()


@dataclass(frozen=True, eq=False)
class Atlas:
    """`positions` (n, 2) lie in the unit square."""

    photos: Sequence[Photo]
    positions: "Array"
