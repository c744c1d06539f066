"""Naming what semantic vectors show, without the text network.

A word is of a kind: a `place`, a `landmark`, a `person`, a `creature`, a `mark` such as a logo, another `thing`,
formless `stuff` such as sky or foliage, or `paper`.
"""

import functools
import json
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from scipy import special

from viewfold import fitted
from viewfold.arrays import Bool, Float32, Int64, normalize

VECTORS = Path(__file__).with_name("vectors.npy")
SURROUNDINGS, THINGS = ("place", "landmark", "stuff"), ("landmark", "person", "creature", "mark", "thing")
SUBJECTS = "mark", "creature", "landmark", "person"  # the kinds that certainty depends on
_SHARPNESS = 117.3  # SigLIP's own scale from cosines to logits


@functools.cache
def words() -> list[tuple[str, str]]:
    """Each word with its kind."""
    listed = json.loads(VECTORS.with_name("words.json").read_text("utf-8"))
    return [(word, kind) for kind, each in listed.items() for word in each]


def caption(word: str, kind: str) -> str:
    """The sentence that is embedded for a word."""
    return f"a photo of {'' if kind == 'stuff' else 'an ' if word[0] in 'aeiou' else 'a '}{word}."


def share_of(kinds: Collection[str], vectors: Float32) -> Float32:
    """For unwhitened semantic `vectors` (n, d), the probability that the right word is of one of `kinds`."""
    return shares_of([kinds], vectors)[:, 0]


def shares_of(groups: Sequence[Collection[str]], vectors: Float32) -> Float32:
    """(n, groups): the same for several groups of kinds."""
    odds = special.softmax(_SHARPNESS * normalize(vectors) @ _vectors().T, 1)
    return np.asarray(odds @ np.transpose([_among(tuple(kinds)) for kinds in groups]), np.float32)


def subjects_of(vectors: Float32) -> dict[str, float]:
    """The mean share of each of `SUBJECTS`."""
    return dict(zip(SUBJECTS, shares_of([[kind] for kind in SUBJECTS], vectors).mean(0).tolist(), strict=True))


def parted(kinds: Collection[str]) -> tuple[Float32, Float32]:
    """The vectors of the words of these `kinds`, and of all others, scaled to give logits."""
    return _SHARPNESS * _vectors()[_among(tuple(kinds))], _SHARPNESS * _vectors()[~_among(tuple(kinds))]


def rivalry(direction: Float32, vectors: Float32) -> Float32:
    """(n, 3) in logits: how well embedded words fit each of `vectors`, how well the vocabulary does, and a one."""
    logits = _SHARPNESS * vectors @ _vectors().T
    return np.column_stack([_SHARPNESS * vectors @ direction, special.logsumexp(logits, 1), np.ones(len(vectors))])


def certainty_of(direction: Float32, vectors: Float32) -> Float32:
    """The probability that each of `vectors` shows what the embedded words say."""
    return np.asarray(special.expit(rivalry(direction, vectors) @ fitted.WORDS), np.float32)


def nearest(kinds: Collection[str], vectors: Float32) -> Int64:
    """For each of `vectors`, the number of the nearest word of these `kinds`."""
    return np.asarray(np.where(_among(tuple(kinds)), vectors @ _vectors().T, -np.inf).argmax(1), np.int64)


def title(number: int) -> str:
    """Nothing is guessed about a person."""
    word, kind = words()[number]
    return "Person" if kind == "person" else word[0].upper() + word[1:]


@functools.cache
def _among(kinds: tuple[str, ...]) -> Bool:
    return np.array([kind in kinds for _, kind in words()])


@functools.cache
def _vectors() -> Float32:
    return normalize(np.load(VECTORS))
