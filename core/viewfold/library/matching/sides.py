"""The two photos of a match as working pictures, and the way from those back to their own pixels."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

import numpy as np

from viewfold.arrays import Array
from viewfold.features.frames import slopes_at, transform_frames
from viewfold.hashing import hash_bytes
from viewfold.library.decoding.decoders import Grey, naming
from viewfold.library.matching.results import Match
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.queries import Example
from viewfold.matching.pair import Outcome
from viewfold.matching.refinement import Pictures

_PIXELS = 1_000_000
T = TypeVar("T")


class Side(NamedTuple):
    example: Example
    grey: Grey
    key: int  # of its pixels


Sides = tuple[Side, Side]


def sides_of(corpus: Corpus, *examples: Example) -> Sides:
    def side(example: Example) -> Side:
        grey = corpus.describer.decoders.grey(example.image, _PIXELS, example.box)
        return Side(example, grey, hash_bytes(grey.pixels.tobytes() + repr(grey.pixels.shape).encode()))

    first, second = corpus.pool.map(lambda e: recent(corpus, "pictures", version_of(e), lambda: side(e)), examples)
    return first, second


def in_pixels(method: str, sides: Sides, outcome: Outcome) -> Match:
    found, pyramid, homography, fundamental = outcome.found, outcome.pyramid, outcome.homography, outcome.fundamental
    to_a, to_b = (to_photo(side.grey) @ back for side, back in zip(sides, found.back, strict=True))
    if homography is not None:
        homography = to_b @ homography @ np.linalg.inv(to_a)
        homography /= np.copysign(max(abs(homography[2, 2]), 1e-12), homography[2, 2])
    if fundamental is not None:
        fundamental = np.linalg.inv(to_b).T @ fundamental @ np.linalg.inv(to_a)
        fundamental /= np.linalg.norm(fundamental)
    middle = (
        np.median(found.pairs.b[outcome.kept, :, 2], 0) if outcome.kept.any() else np.divide(found.features[1].size, 2)
    )
    return Match(
        method=method,
        photos=(sides[0].example.image, sides[1].example.image),
        homography=homography,
        fundamental=fundamental,
        rejection_reason=outcome.rejection_reason,
        sizes=(sides[0].grey.size, sides[1].grey.size),
        features=(len(found.features[0]), len(found.features[1])),
        frames=(transform_frames(to_a, found.pairs.a), transform_frames(to_b, found.pairs.b)),
        words=found.pairs.words,
        scores=found.pairs.weights,
        strengths=pyramid.strengths if pyramid else outcome.kept.astype(np.float32),
        kept=outcome.kept,
        votes=pyramid.votes if pyramid else None,
        tolerance=outcome.tolerance * float(np.linalg.norm(slopes_at(to_b, middle[None])[0], 2)),
        seconds=outcome.seconds,
        rectified_by=found.rectified_by,
    )


def to_photo(grey: Grey) -> Array:
    (left, top, right, bottom), (height, width) = grey.box, grey.pixels.shape
    return np.array([[(right - left) / width, 0, left], [0, (bottom - top) / height, top], [0, 0, 1]])


def pictures_of(sides: Sides) -> Pictures:
    return sides[0].grey.pixels, sides[1].grey.pixels


def recent(corpus: Corpus, name: str, key: Hashable, make: Callable[[], T]) -> T:
    """The latest four under each name are kept."""
    kept = corpus.memoized(f"matching {name}", None, dict[Hashable, T])
    found = kept[key] = make() if (known := kept.pop(key, None)) is None else known
    for old in list(kept)[:-4]:
        kept.pop(old, None)
    return found


def version_of(example: Example) -> Hashable:
    with naming(example.image):
        status = example.image.stat()
    return example, status.st_size, status.st_mtime_ns
