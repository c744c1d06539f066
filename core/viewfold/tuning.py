"""The parameters that someone studying a method may turn. The defaults need no turning."""

from dataclasses import dataclass

from viewfold.errors import ViewfoldError


def _require(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise ViewfoldError(f"{name} must be from {lowest:g} to {highest:g}, not {value:g}")


@dataclass(frozen=True)
class MatchTuning:
    ratio: float = 0.9  # how close a runner-up may come to the nearest descriptor
    levels: int = 5  # of HPM's pyramid, as in the thesis
    decay: float = 1.8  # HPM's λ
    tolerance: float = 3.0  # of FSM, in pixels of the working pictures

    def __post_init__(self) -> None:
        _require("The ratio", self.ratio, 0.1, 1)
        _require("The number of levels", self.levels, 2, 8)
        _require("λ", self.decay, 0, 8)
        _require("The tolerance", self.tolerance, 0.1, 100)


MOST_NEIGHBOURS = 30


@dataclass(frozen=True)
class GraphTuning:
    """The thesis has α = 0.99 and k = 50, for hundreds of views of a thing. People's own photos have a few."""

    alpha: float = 0.9
    neighbours: int = 10
    rank: int = 200  # eigenvectors, for fast spectral ranking and hybrid diffusion

    def __post_init__(self) -> None:
        _require("α", self.alpha, 0, 0.999)
        _require("k", self.neighbours, 1, MOST_NEIGHBOURS)
        _require("The rank", self.rank, 1, 1000)
