"""Re-ranking a shortlist by spatial matching: from stored features, except for DSM."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.errors import PhotoError
from viewfold.features.frames import Features
from viewfold.library import extraction, records, stages
from viewfold.library.search.request import Ranking, Request
from viewfold.matching.correspondences import by_descriptor
from viewfold.matching.fsm import fast_spatial_matching
from viewfold.matching.hpm import hough_pyramid_matching
from viewfold.matching.links import RATIO, TOLERANCE
from viewfold.matching.patches import patch_agreement
from viewfold.matching.verification import FEWEST_INLIERS, objection, outline
from viewfold.progress import Meter
from viewfold.store import browse

T = TypeVar("T")
_MOST_EXAMPLES = 4
_MOST_DEEP_RECORDS = 5000


def _over(request: Request, kind: str, photos: Int64, measure: Callable[[bytes], T]) -> dict[int, T]:
    """The kernels free the GIL for about half of the time, which is what two threads can use."""
    stored = list(request.corpus.records(kind, photos).items())
    shares = [stored[start::2] for start in range(2)]
    parts = request.describer.pool.map(lambda share: {photo: measure(data) for photo, data in share}, shares)
    return {photo: value for part in parts for photo, value in part.items()}


def _spread(request: Request, values: dict[int, float]) -> Float32:
    scores = np.zeros(len(request.allowed), np.float32)
    scores[list(values)] = list(values.values())
    return scores


def verifier(examples: Sequence[bytes]) -> Callable[[bytes], tuple[float, Array | None]]:
    """A record's inliers with the best-matching example, and the outline. Those explained away count as few."""
    queries = list(map(records.unpack_sift, examples[:_MOST_EXAMPLES]))

    def measure(query: Features, other: Features) -> tuple[float, Array | None]:
        pairs = by_descriptor(query, other, ratio=RATIO)
        alignment = fast_spatial_matching(pairs, TOLERANCE)
        if objection(query, other, pairs, alignment):
            return min(alignment.count, FEWEST_INLIERS - 1), None
        return alignment.count, outline(query, other, pairs, alignment)

    def best(data: bytes) -> tuple[float, Array | None]:
        other = records.unpack_sift(data)
        return max((measure(query, other) for query in queries), key=lambda found: found[0])

    return best


def verify(request: Request, examples: Sequence[bytes], photos: Int64) -> Ranking:
    found = _over(request, stages.SIFT, photos, verifier(examples))
    outlines = {photo: corners for photo, (_, corners) in found.items() if corners is not None}
    return Ranking(_spread(request, {photo: count for photo, (count, _) in found.items()}), outlines)


def pyramid_scores(request: Request, examples: Sequence[bytes], photos: Int64) -> Float32:
    queries = list(map(records.unpack_sift, examples[:_MOST_EXAMPLES]))

    def measure(data: bytes) -> float:
        other = records.unpack_sift(data)
        pairs = (by_descriptor(query, other, ratio=RATIO, mutual=False) for query in queries)
        return max(hough_pyramid_matching(each, max(other.size), decay=1.8).score for each in pairs) / math.sqrt(
            max(len(other), 1)
        )

    return _spread(request, _over(request, stages.SIFT, photos, measure))


def patch_scores(request: Request, examples: Sequence[bytes], photos: Int64) -> Float32:
    queries = list(map(records.unpack_patches, examples[:_MOST_EXAMPLES]))

    def measure(data: bytes) -> float:
        other = records.unpack_patches(data)
        return sum(patch_agreement(query, other) for query in queries) / len(queries)

    return _spread(request, _over(request, stages.PATCHES, photos, measure))


def deep_inliers(request: Request, kind: str, photos: Int64) -> Float32:
    """DSM. Features are made from the originals on first need, and the latest few thousand are kept."""
    from viewfold.matching.pair import by_channels

    queries = list(map(records.unpack_deep, request.records(kind)[:_MOST_EXAMPLES]))
    storage, network = request.corpus.storage, stages.NETWORK_OF[kind]
    wanted = set(request.corpus.universe.contents[photos].tolist()).difference(storage.shelves[kind].contents())
    paths = {photo.content: photo for photo in browse.photos(storage.catalogue, {}, only=("files.content", wanted))}
    meter = Meter(request.job, "Finding deep features", len(paths), lane="search") if paths else None
    for content, photo in paths.items():
        with contextlib.suppress(PhotoError, OSError):  # An offline photo keeps its place by its vectors.
            if request.describer.decoders.content(photo.location) == content:
                prepared = request.describer.decoders.prepare(photo.location, [kind])
                made = extraction.finish(prepared, [kind], {network: request.describer.runner(network, request.job)})
                storage.shelves[kind].put({content or 0: made[kind]}, keep_latest=_MOST_DEEP_RECORDS)
        if meter:
            meter.advance()

    def measure(data: bytes) -> float:
        return max(
            by_channels(query, records.unpack_deep(data), extraction.DEEP_CELL).alignment.count for query in queries
        )

    return _spread(request, _over(request, kind, photos, measure))
