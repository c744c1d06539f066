"""A method's figures on a benchmark, and their plot."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewfold.library.search.queries import Example, Hit, Query, Results
from viewfold.store.browse import Photo

DEPTHS = (1, 5, 10)
RECALLS = tuple(step / 20 for step in range(21))


@dataclass(frozen=True)
class Evaluation:
    """One method under one set-up of a protocol. Precisions are in percent, and `curve` is at `RECALLS`."""

    layout: str
    method: str
    setup: str
    queries: int
    mean_average_precision: float
    precision_at: dict[int, float]
    in_top_four: float  # UKBench's own score
    curve: tuple[float, ...]
    seconds_a_query: float


@dataclass(frozen=True)
class EvaluationRun:
    """A benchmark that has been evaluated, with the mAP of each method under each set-up."""

    folder: Path
    layout: str
    scores: Mapping[str, Mapping[str, float]]

    @property
    def setups(self) -> list[str]:
        return list(next(iter(self.scores.values())))


@dataclass(frozen=True, repr=False)
class Answer:
    """One method's ranking for one query, less the photos that count neither way.

    `ranks` are those of the right photos, from 1. `first` are the numbers among `photos` of the best few.
    """

    photos: Sequence[Photo]
    average_precision: float
    ranks: Sequence[int]
    first: Sequence[int]

    @property
    def results(self) -> Results:
        return Results(tuple(Hit(self.photos[number], (), -rank) for rank, number in enumerate(self.first, 1)))

    @property
    def marks(self) -> dict[str, bool]:
        """Whether each of the first is right, by its path."""
        return {self.photos[number].location: rank in self.ranks for rank, number in enumerate(self.first, 1)}

    def __repr__(self) -> str:
        return f"<Answer: AP {self.average_precision:.1f}>"


@dataclass(frozen=True)
class JudgedQuery:
    example: Example
    answers: Mapping[str, Answer]

    @property
    def average_precisions(self) -> dict[str, float]:
        return {method: answer.average_precision for method, answer in self.answers.items()}

    @property
    def difference(self) -> float:
        """Between the best method's AP and the worst's."""
        return max(self.average_precisions.values()) - min(self.average_precisions.values())

    def to_json(self) -> dict[str, Any]:
        ranks = {method: answer.ranks for method, answer in self.answers.items()}
        return {"query": Query((self.example,)).to_json(), "average_precision": self.average_precisions, "ranks": ranks}


def plot_curves(evaluations: Sequence[Evaluation], kind: str = "png") -> bytes:
    """Precision against recall, as png, svg or pdf, with a panel for each set-up."""
    from matplotlib.figure import Figure

    setups = list(dict.fromkeys(each.setup for each in evaluations))
    figure = Figure((5 * len(setups), 4), layout="constrained")
    for setup, axes in zip(setups, figure.subplots(1, len(setups), squeeze=False)[0], strict=True):
        for each in evaluations:
            if each.setup == setup:
                axes.plot(
                    [100 * r for r in RECALLS], each.curve, label=f"{each.method} ({each.mean_average_precision:.1f})"
                )
        axes.set(
            xlabel="Recall (%)",
            ylabel="Precision (%)",
            title=f"{evaluations[0].layout} {setup}",
            xlim=(0, 100),
            ylim=(0, 102),
        )
        axes.grid(alpha=0.3)
        axes.legend(title="Method (mAP)", loc="lower left")
    figure.savefig(file := io.BytesIO(), format=kind, dpi=150)
    return file.getvalue()
