"""Measuring ranking methods on a benchmark."""

import io
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_bytes
from viewfold.library.browsing import Browsing
from viewfold.library.queries import Options, PathLike, Query, absolute
from viewfold.library.searching import Searching
from viewfold.photos import names
from viewfold.progress import Job, Meter
from viewfold.store.browse import Scope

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


class Evaluating(Searching, Browsing):
    def evaluate(
        self,
        folder: PathLike,
        methods: Sequence[str] = ("auto",),
        *,
        layout: str | None = None,
        depths: Sequence[int] = DEPTHS,
        job: Job | None = None,
    ) -> list[Evaluation]:
        """Score `methods` on the benchmark in `folder`, by its own protocol.

        It is indexed into a library of its own inside this one, so neither disturbs the other.
        """
        from viewfold.library.benchmarks import LAYOUTS

        if layout not in (None, *LAYOUTS):
            raise ViewfoldError(f"The layout must be one of {', '.join(LAYOUTS)}, not {layout!r}")
        if min(depths, default=1) < 1:
            raise ViewfoldError("Precision is measured at a depth of 1 or more")
        every, path = [Options(method=method) for method in methods], Path(os.path.realpath(absolute(folder)))
        if not path.is_dir():
            raise ViewfoldError(f"{names.display(path)} is not a folder")
        with type(self)(
            self.folder / "evaluations" / f"{abs(hash_bytes(os.fsencode(path))):x}", self.settings
        ) as inner:
            inner._encoders.update(self._encoders)
            return inner._evaluate(path, [options.method for options in every], layout, depths, job or Job())

    def _evaluate(
        self, folder: Path, methods: list[str], layout: str | None, depths: Sequence[int], job: Job
    ) -> list[Evaluation]:
        import numpy as np

        from viewfold.library.benchmarks import read_benchmark
        from viewfold.ranking import metrics

        self.index(folder, until="browse", job=job)
        photos = {photo.path: photo for photo in self.photos() if photo.state == "ok" and photo.content is not None}
        benchmark = read_benchmark(folder, list(photos), layout)
        if not any(set(right) - set(ignored) for q in benchmark.questions for right, ignored in q.answers.values()):
            raise ViewfoldError(f"{names.display(folder)} has no query with an answer in the {benchmark.layout} layout")
        self.index(job=job)
        # A ranking lists a content once, and the protocols count every file.
        left_out, numbers, files = (
            set(benchmark.left_out),
            {path: n for n, path in enumerate(photos)},
            defaultdict(list),
        )
        for path in photos.keys() - left_out:
            files[photos[path].content].append(numbers[path])
        scope = Scope(without=frozenset(photos[path].id for path in left_out if photos[path].content not in files))
        found = []
        for method in methods:
            self._supply(method, job)
            meter, times, outcomes = Meter(job, f"Evaluating {method}", len(benchmark.questions)), [], defaultdict(list)
            for question in benchmark.questions:
                started = time.perf_counter()
                options = Options(method, scope, encoded=self._own_records(method, [question.example]))
                order = self._searcher.call("order", Query((question.example,)), options, job=job)
                times.append(time.perf_counter() - started)
                ranking = np.array([number for content in order.tolist() for number in sorted(files[content])])
                for setup, (right, ignored) in question.answers.items():
                    if positives := [numbers[path] for path in set(right) - set(ignored)]:
                        ranks = metrics.ranks_of(
                            ranking, np.array(positives), np.array([numbers[path] for path in ignored])
                        )
                        outcomes[setup].append((ranks, len(positives)))
                meter.advance()
            for setup, pairs in outcomes.items():
                curve = np.mean([metrics.precision_by_recall(*pair, np.array(RECALLS)) for pair in pairs], 0)
                found.append(
                    Evaluation(
                        *(benchmark.layout, method, setup, len(pairs)),
                        mean_average_precision=100 * fmean(metrics.average_precision(*pair) for pair in pairs),
                        precision_at={
                            k: 100 * fmean(metrics.precision_at(ranks, k) for ranks, _ in pairs) for k in depths
                        },
                        in_top_four=fmean(np.count_nonzero(ranks < 4) for ranks, _ in pairs),
                        curve=tuple((100 * curve).tolist()),
                        seconds_a_query=median(times),
                    )
                )
        return found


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
