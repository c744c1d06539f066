"""Matching two files, remembering their features so that a turned parameter costs only the geometry."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from viewfold import fitted
from viewfold.arrays import Array
from viewfold.errors import ModelError, ViewfoldError
from viewfold.features.frames import project, transform_frames
from viewfold.features.hessian_affine import hessian_affine
from viewfold.library.decoding.decoders import naming
from viewfold.library.extractors import channels, registry, roles
from viewfold.library.labels import vocabulary
from viewfold.library.matching.results import Match
from viewfold.library.matching.sides import Sides, in_pixels, pictures_of, recent, sides_of, to_photo, version_of
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.queries import Example
from viewfold.logs import passing_over
from viewfold.matching import dense, dsm, foreign
from viewfold.matching.distinctive import by_distinctive
from viewfold.matching.escalation import find_features
from viewfold.matching.pair import Found, Outcome, by_geometry
from viewfold.matching.refinement import refine
from viewfold.matching.verification import FEWEST_INLIERS, is_overlay
from viewfold.progress import QUIET, Progress
from viewfold.tuning import MatchTuning

_KINDS = vocabulary.SURROUNDINGS, ("person", "creature"), ("paper",)
_FOR_OVERLAYS = 500  # features, which say where each photo has detail
_REACH = 0.12  # of the frame: how near a rough alignment must come for refinement to confirm it


def match(corpus: Corpus, a: Example, b: Example, method: str, tuning: MatchTuning) -> Match:
    """The photos are put in an order of their own, so that the verdict cannot depend on the caller's."""
    corpus.report("Matching")
    first, second = sides = sides_of(corpus, a, b)
    ordered = (second, first) if (swapped := second.key < first.key) else sides
    if method in roles.CHANNELS:
        outcome = _sharpened(corpus, ordered, _by_channels(corpus, ordered, roles.CHANNELS[method]), trusted=False)
    elif method == "patches":
        outcome = _by_patches(corpus, ordered)
    else:
        outcome = by_geometry(_local_features(corpus, ordered, tuning.ratio), method.replace("auto", "hpm"), tuning)
    if method == "auto":
        method = "hpm"
        with passing_over("Matching by patches", ModelError):
            if outcome.rejection_reason and (found := _by_patches(corpus, ordered)).kept.sum() >= FEWEST_INLIERS:
                fuller = not found.rejection_reason or found.kept.sum() > outcome.kept.sum()
                method, outcome = ("patches", found) if fuller else (method, outcome)
    return in_pixels(method, sides, outcome.swapped(tuning) if swapped else outcome)


def match_given(
    corpus: Corpus, photos: tuple[Path, Path], arrays: Mapping[str, Array], name: str, sieve: str, tuning: MatchTuning
) -> Match:
    """Another matcher's `arrays`, filtered by the method `sieve`. Without one all are kept, and FSM only judges."""
    first, second = sides = sides_of(corpus, *map(Example, photos))
    order = (1, 0) if (swapped := second.key < first.key) else (0, 1)
    features = []
    for number in order:
        found = foreign.features_of(arrays[f"keypoints{number}"], arrays.get(f"descriptors{number}"), (0, 0))
        frames = transform_frames(np.linalg.inv(to_photo(grey := sides[number].grey)), found.frames)
        features.append(replace(found, frames=frames, size=grey.pixels.shape[::-1]))
    (a, b), shaped = features, all(arrays[f"keypoints{number}"].shape[1:] != (2,) for number in order)
    if "matches" in arrays:
        pairs = foreign.as_given(a, b, arrays["matches"][:, order], arrays["scores"], shaped=shaped)
    else:
        pairs = by_distinctive(a, b, ratio=tuning.ratio)
        if not shaped:
            pairs = foreign.as_given(a, b, np.column_stack([pairs.in_a, pairs.in_b]), pairs.weights, shaped=False)
    outcome = by_geometry(Found((a, b), pairs), sieve or "fsm", tuning)
    outcome = outcome if sieve else replace(outcome, kept=np.ones(len(pairs), bool))
    return in_pixels("+".join(filter(None, [name, sieve])), sides, outcome.swapped(tuning) if swapped else outcome)


def activation(corpus: Corpus, example: Example, method: str, channel: int) -> Array:
    tensor = _tensors(corpus, example, roles.CHANNELS[method])[0]
    if not 0 <= channel < tensor.shape[2]:
        raise ViewfoldError(f"{method} has channels 0 to {tensor.shape[2] - 1}")
    return tensor[:, :, channel].astype(np.float32)


def _local_features(corpus: Corpus, sides: Sides, ratio: float) -> Found:
    def announce(what: str, done: int, most: int) -> None:
        corpus.job.check()
        corpus.job.report(
            Progress(f"Trying {what}", done, most, lane="match") if done else Progress("Matching", lane=QUIET)
        )

    key = sides[0].key, sides[1].key
    found = recent(corpus, "features", key, lambda: find_features(pictures_of(sides), announce, corpus.pool.map))
    if ratio == MatchTuning.ratio:
        return found
    pairs = recent(corpus, "pairs", (key, ratio), functools.partial(by_distinctive, *found.features, ratio=ratio))
    return found.with_pairs(pairs)


def patch_evidence(corpus: Corpus, sides: Sides) -> tuple[Outcome, Array | None]:
    """From the very records that a search ranks by. The circumstances are left out where too few patches agree."""

    def described(kind: str) -> list[bytes]:
        return [corpus.describer.required(side.example, kind, corpus.job) for side in sides]

    corpus.report("Comparing patches")
    first, second = (roles.DEEP.patches({roles.DEEP.kind: record}) for record in described(roles.DEEP.kind))
    outcome, coverage = dense.by_patches(first, second, pictures_of(sides))
    if outcome.rejection_reason:
        return outcome, None
    looks, meanings = (each.whole(described(each.kind)) for each in (roles.DEEP, roles.SEMANTIC))
    cosine, kinds = float(looks[0] @ looks[1]), vocabulary.shares_of(_KINDS, meanings)
    return outcome, dense.circumstances(len(outcome.kept), coverage, cosine, kinds)


def _by_patches(corpus: Corpus, sides: Sides) -> Outcome:
    def find() -> Outcome:
        outcome, circumstances = patch_evidence(corpus, sides)
        if circumstances is not None:
            outcome = dense.judged(outcome, dense.fewest_patches(circumstances, fitted.PAIRS))
        outcome = _from_cells(sides, outcome)
        return outcome if outcome.rejection_reason else _sharpened(corpus, sides, outcome, trusted=True)

    return recent(corpus, "patches", (sides[0].key, sides[1].key), find)


def _by_channels(corpus: Corpus, sides: Sides, kind: str) -> Outcome:
    first, second = (
        channels.features(_tensors(corpus, side.example, kind), kind, query=side is sides[0]) for side in sides
    )
    return _from_cells(sides, dsm.by_channels(first, second))


def _from_cells(sides: Sides, outcome: Outcome) -> Outcome:
    """A network's grid covers the whole of its picture."""
    first, second = (
        np.diag([*np.divide(side.grey.pixels.shape[::-1], features.size), 1])
        for side, features in zip(sides, outcome.found.features, strict=True)
    )
    return replace(outcome, found=replace(outcome.found, back=(first, second)))


def _sharpened(corpus: Corpus, sides: Sides, outcome: Outcome, *, trusted: bool) -> Outcome:
    """Local features that confirm a rough alignment prove the match. Without them, only a `trusted` one is given."""
    if outcome.homography is not None and outcome.kept.sum() >= 4:
        corpus.report("Refining")
        (to_a, to_b), points = outcome.found.back, outcome.found.pairs.a[outcome.kept, :, 2]
        rough = to_b @ outcome.homography @ np.linalg.inv(to_a)
        found = refine(pictures_of(sides), rough, project(to_a, points), reach=_REACH, spread=corpus.pool.map)
        detail = (hessian_affine(grey, _FOR_OVERLAYS) for grey in pictures_of(sides))
        if not found.rejection_reason and not is_overlay(next(detail), next(detail), found.points, found.homography):
            return replace(outcome, rejection_reason=None, homography=np.linalg.inv(to_b) @ found.homography @ to_a)
    return outcome if trusted else replace(outcome, homography=None)


def _tensors(corpus: Corpus, example: Example, kind: str) -> list[Array]:
    def run() -> list[Array]:
        with naming(example.image):
            fed = corpus.describer.decoders.prepare(example.image, [kind], example.box).inputs[kind]
        return list(map(corpus.describer.runner(registry.networks_of([kind])[0], corpus.job), fed))

    return recent(corpus, "tensors", (version_of(example), kind), run)
