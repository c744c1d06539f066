"""Finished evaluations, kept query by query: a file for the benchmark, and one for each method."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_bytes
from viewfold.library import saving
from viewfold.library.evaluation.results import Answer, EvaluationRun, JudgedQuery
from viewfold.library.search.queries import Example
from viewfold.logs import passing_over
from viewfold.photos import names
from viewfold.store.browse import Photo

_BENCHMARK = "benchmark.json"
_UNREADABLE = OSError, ValueError, KeyError, TypeError


def begin(
    home: Path, folder: Path, layout: str, photos: Sequence[Photo], examples: Sequence[Example], truth: object
) -> None:
    """What was kept of earlier methods goes if the photos, the questions or their `truth` have changed."""
    asked = [(str(example.image), example.box) for example in examples]
    stamp = hash_bytes(repr(([(p.location, p.content_hash) for p in photos], asked, truth)).encode(errors="replace"))
    before: dict[str, Any] = {}
    with passing_over("Reading the last evaluation", *_UNREADABLE):
        before = json.loads((home / _BENCHMARK).read_bytes()) if (home / _BENCHMARK).exists() else {}
    for file in home.glob("method-*.json") if before.get("stamp") != stamp else ():
        file.unlink()
    described = {"folder": str(folder), "layout": layout, "stamp": stamp, "questions": asked}
    saving.keep(home / _BENCHMARK, json.dumps(described | {"photos": list(map(dataclasses.asdict, photos))}).encode())


def add(home: Path, method: str, scores: Mapping[str, float], answers: Mapping[str, Mapping[int, Any]]) -> None:
    """By set-up, the mAP, and for each question its AP, the ranks of the right photos, and the first photos."""
    head = json.dumps({"method": method, "scores": scores})  # On a line of its own, which is all that a listing reads.
    saving.keep(_file(home, method), f"{head}\n{json.dumps(answers)}".encode())


def listed(home: Path) -> EvaluationRun | None:
    with passing_over(f"Reading the evaluation in {home}", *_UNREADABLE):
        heads = []
        for path in sorted(home.glob("method-*.json"), key=lambda path: path.stat().st_mtime_ns):
            with path.open("rb") as file:
                heads.append(json.loads(file.readline()))
        if heads:
            benchmark = json.loads((home / _BENCHMARK).read_bytes())
            return EvaluationRun(
                Path(benchmark["folder"]), benchmark["layout"], {h["method"]: h["scores"] for h in heads}
            )
    return None


def judged(home: Path, folder: Path, methods: Sequence[str], setup: str | None) -> list[JudgedQuery]:
    scores = run.scores if (run := listed(home)) else {}
    for method in (method for method in methods or ["any method"] if method not in scores):
        raise ViewfoldError(f"{names.display(folder)} has not been evaluated with {method}")
    setups = list(scores[methods[0]])
    if (setup := setups[len(setups) // 2] if setup is None else setup) not in setups:
        raise ViewfoldError(f"The set-up must be one of {', '.join(map(repr, setups))}, not {setup!r}")
    try:
        benchmark = json.loads((home / _BENCHMARK).read_bytes())
        photos = [Photo(**each | {"tags": ()}) for each in benchmark["photos"]]
        answers = {m: json.loads(_file(home, m).read_bytes().partition(b"\n")[2])[setup] for m in methods}
        found = [
            JudgedQuery(
                Example(*benchmark["questions"][int(number)]),
                {method: Answer(photos, *each[number]) for method, each in answers.items()},
            )
            for number in answers[methods[0]]
        ]
    except _UNREADABLE:
        raise ViewfoldError(f"The evaluation of {names.display(folder)} cannot be read; run it again") from None
    return sorted(found, key=lambda query: (-query.difference, min(query.average_precisions.values())))


def _file(home: Path, method: str) -> Path:
    return home / f"method-{abs(hash_bytes(method.encode(errors='replace'))):x}.json"
