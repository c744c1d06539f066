"""Indexing a benchmark and putting its questions."""

import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING

import numpy as np

from viewfold.errors import ViewfoldError
from viewfold.library.brought import OWN
from viewfold.library.context import Context
from viewfold.library.evaluation import runs
from viewfold.library.evaluation.benchmarks import read_benchmark
from viewfold.library.evaluation.results import RECALLS, Evaluation
from viewfold.library.extractors.registry import kinds_of
from viewfold.library.indexing.runs import run_indexer
from viewfold.library.search.queries import Options, Query
from viewfold.library.search.supplies import own_records, supply
from viewfold.photos import names
from viewfold.progress import Job, Meter
from viewfold.ranking import metrics
from viewfold.store import browse, roots
from viewfold.store.browse import Scope
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.library.search import worker
else:
    worker = Remote("viewfold.library.search.worker")

_KEPT_DEPTH = 30


def run(
    context: Context, folder: Path, methods: Sequence[str], layout: str | None, depths: Sequence[int], job: Job
) -> list[Evaluation]:
    """In a library that holds nothing else."""
    run_indexer(context, root := [roots.add(context.catalogue, folder)], kinds_of("browse"), job)
    listed = browse.photos(context.catalogue, context.lookup.absent())
    photos = {photo.path: photo for photo in listed if photo.state == "ok" and photo.content_hash is not None}
    benchmark = read_benchmark(folder, list(photos), layout)
    if not any(set(right) - set(ignored) for q in benchmark.questions for right, ignored in q.answers.values()):
        raise ViewfoldError(f"{names.display(folder)} has no query with an answer in the {benchmark.layout} layout")
    run_indexer(context, root, kinds_of(), job)
    # A ranking lists a content once, and the protocols count every file.
    left_out, numbers, files = (
        set(benchmark.left_out),
        {path: n for n, path in enumerate(photos)},
        defaultdict(list),
    )
    for path in photos.keys() - left_out:
        files[photos[path].content_hash].append(numbers[path])
    scope = Scope(without=frozenset(photos[path].id for path in left_out if photos[path].content_hash not in files))
    found, examples = [], [question.example for question in benchmark.questions]
    truth = [{setup: list(map(sorted, both)) for setup, both in q.answers.items()} for q in benchmark.questions]
    runs.begin(context.folder, folder, benchmark.layout, list(photos.values()), examples, truth)
    for method in methods:
        supply(context, method, job)
        if method.startswith(OWN) and (lacking := len(files.keys() - set(context.storage.encoded(method).contents()))):
            raise ViewfoldError(f"{method} has no vector for {lacking:,} of the benchmark's {len(files):,} photos")
        answers = defaultdict[str, dict[int, object]](dict)
        meter, times, outcomes = Meter(job, f"Evaluating {method}", len(benchmark.questions)), [], defaultdict(list)
        for asked, question in enumerate(benchmark.questions):
            started = time.perf_counter()
            options = Options(method, scope, encoded=own_records(context, method, [question.example]))
            order = context.ask(job, worker.order, Query((question.example,)), options)
            times.append(time.perf_counter() - started)
            ranking = np.array([number for content in order.tolist() for number in sorted(files[content])])
            for setup, (right, ignored) in question.answers.items():
                if positives := [numbers[path] for path in set(right) - set(ignored)]:
                    neither = np.array([numbers[path] for path in ignored])
                    ranks = metrics.ranks_of(ranking, np.array(positives), neither)
                    outcomes[setup].append((ranks, len(positives)))
                    first = ranking[~np.isin(ranking, neither)][:_KEPT_DEPTH].tolist()
                    answers[setup][asked] = (
                        100 * metrics.average_precision(ranks, len(positives)),
                        (ranks + 1).tolist(),
                        first,
                    )
            meter.advance()
        for setup, pairs in outcomes.items():
            curve = np.mean([metrics.precision_by_recall(*pair, np.array(RECALLS)) for pair in pairs], 0)
            found.append(
                Evaluation(
                    *(benchmark.layout, method, setup, len(pairs)),
                    mean_average_precision=100 * fmean(metrics.average_precision(*pair) for pair in pairs),
                    precision_at={k: 100 * fmean(metrics.precision_at(ranks, k) for ranks, _ in pairs) for k in depths},
                    in_top_four=fmean(np.count_nonzero(ranks < 4) for ranks, _ in pairs),
                    curve=tuple((100 * curve).tolist()),
                    seconds_a_query=median(times),
                )
            )
        runs.add(
            context.folder, method, {e.setup: e.mean_average_precision for e in found if e.method == method}, answers
        )
    return found
