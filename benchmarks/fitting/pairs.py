"""How many patches must agree before two photos match by them alone."""

import itertools
import random
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import common
from fitting import models
from fitting.sets import Sets
from viewfold import Example
from viewfold.library.matching import worker
from viewfold.library.matching.sides import sides_of
from viewfold.matching import dense

_MOST, _WRONG_COSTS = 500, 4


def listed(sets: Sets) -> dict[str, tuple[list[Any], list[Any]]]:
    """For each kind of photo, the pairs that show one scene, and the likeliest-looking that do not."""
    home, truth, chance, found = sets.homes["photos"], sets.truth["photos"], random.Random(0), {}
    for task in ("night", "holidays", "ukbench", "landmarks"):
        queries = truth["search"][task]
        near = [{q["image"], *q["positive"], *q["ignore"]} for q in queries]
        same = [(q["image"], other) for q in queries for other in q["positive"]]
        apart = [(a, b) for (a, x), (b, y) in itertools.permutations(zip(queries, near, strict=True), 2) if not x & y]
        found[task] = same, [(a["image"], chance.choice(b["positive"])) for a, b in apart]
    found["flowers"] = [], [pair for each in truth["flowers"].values() for pair in itertools.combinations(each[:14], 2)]
    found["things"] = (
        [],
        [
            (a["image"], b["image"])
            for a, b in itertools.combinations(truth["search"]["things"], 2)
            if b["image"] not in a["positive"]
        ],
    )
    portraits = sorted((sets.work / "portraits").iterdir())
    found["people"] = (
        [],
        [(a, b) for a, b in itertools.combinations(portraits, 2) if a.name.split()[0] != b.name.split()[0]],
    )
    found["receipts"] = [], list(itertools.combinations(sorted((sets.homes["everyday"] / "receipts").iterdir()), 2))
    whole = {
        task: tuple(
            [(Example(home / a), Example(home / b)) for a, b in chance.sample(pairs, min(len(pairs), _MOST))]
            for pairs in both
        )
        for task, both in found.items()
    }
    return whole | {"two halves": ([], [_halves(home / q["image"]) for q in truth["search"]["holidays"]])}


def _halves(photo: Path) -> tuple[Example, Example]:
    """The same sand, sea or bricks, and no point in common."""
    width, height = Image.open(photo).size
    return Example(photo, (0, 0, 0.48 * width, height)), Example(photo, (0.52 * width, 0, width, height))


def measure(sets: Sets) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """A row is the inliers and then the circumstances, which are zero where there were too few to ask."""
    tasks = {}
    with sets.opened(sets.work / "all") as at:
        corpus = at("deep")
        for task, (same, different) in listed(sets).items():
            rows = np.zeros((len(same) + len(different), 8))
            for number, pair in sorted(enumerate(same + different), key=lambda each: each[1][0].image):
                outcome, circumstances = worker.patch_evidence(corpus, sides_of(corpus, *pair))
                rows[number] = 0 if circumstances is None else [outcome.kept.sum(), *circumstances]
            tasks[task] = rows, np.arange(len(rows)) < len(same)
    return tasks


def fit(tasks: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    rows, right = map(np.concatenate, zip(*tasks, strict=True))
    rows, right = rows[rows[:, 0] > 0], right[rows[:, 0] > 0]
    features = np.column_stack([np.log(rows[:, 0]), rows[:, 1:]])
    return models.logistic(features, right, np.where(right, 1, _WRONG_COSTS), 1e-4)


def run(sets: Sets, *, validate: bool) -> dict[str, Any]:
    tasks, table = sets.kept("pairs", lambda: measure(sets)), []
    for task, (rows, right) in tasks.items() if validate else ():
        table.append([task])
        for weights in (fit(list(tasks.values())), fit([each for name, each in tasks.items() if name != task])):
            matched = np.array([row[0] >= (dense.fewest_patches(row[1:], weights) or np.inf) for row in rows])
            table[-1] += [f"{100 * matched[side].mean():.1f}" if side.any() else "" for side in (right, ~right)]
    common.table(["Matched by patches, %", "true", "false", "true, left out", "false, left out"], *table)
    return {"PAIRS": tuple(fit(list(tasks.values())).round(3).tolist())}
