"""Re-ranking a shortlist by spatial matching: from stored features, except for DSM."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.errors import PhotoError
from viewfold.features.frames import Features
from viewfold.library.extractors import records, registry, roles
from viewfold.library.search.request import Ranking, Request
from viewfold.logs import passing_over
from viewfold.matching.correspondences import by_descriptor
from viewfold.matching.dsm import best_scales
from viewfold.matching.fsm import fast_spatial_matching
from viewfold.matching.hpm import hough_pyramid_matching
from viewfold.matching.links import RATIO, TOLERANCE
from viewfold.matching.verification import FEWEST_INLIERS, outline, rejection_reason
from viewfold.progress import Meter
from viewfold.store import browse

T = TypeVar("T")
_MOST_EXAMPLES = 4  # for DSM, which is slow
_MOST_DEEP_RECORDS = 5000


def _over(request: Request, kind: str, photos: Int64, measure: Callable[[bytes], T]) -> dict[int, T]:
    """The kernels free the GIL for about half of the time, which is what two threads can use."""
    stored = list(request.corpus.records(kind, photos).items())
    shares = [stored[start::2] for start in range(2)]
    parts = request.corpus.pool.map(lambda share: {photo: measure(data) for photo, data in share}, shares)
    return {photo: value for part in parts for photo, value in part.items()}


def _spread(request: Request, values: dict[int, float]) -> Float32:
    scores = np.zeros(len(request.allowed), np.float32)
    scores[list(values)] = list(values.values())
    return scores


def check(query: Features, other: Features) -> tuple[float, Array | None]:
    """The inliers, and the outline if they are sound. Those explained away count as few."""
    pairs = by_descriptor(query, other, ratio=RATIO)
    alignment = fast_spatial_matching(pairs, TOLERANCE)
    if rejection_reason(query, other, pairs, alignment):
        return min(alignment.count, FEWEST_INLIERS - 1), None
    return alignment.count, outline(query, other, pairs, alignment)


def verifier(examples: Sequence[bytes]) -> Callable[[bytes], tuple[float, Array | None]]:
    """A record's `check` with the best-matching example."""
    queries = list(map(records.unpack_sift, examples))

    def best(data: bytes) -> tuple[float, Array | None]:
        other = records.unpack_sift(data)
        return max((check(query, other) for query in queries), key=lambda found: found[0])

    return best


def verify(request: Request, examples: Sequence[bytes], photos: Int64) -> Ranking:
    found = _over(request, roles.LOCAL, photos, verifier(examples))
    outlines = {photo: corners for photo, (_, corners) in found.items() if corners is not None}
    return Ranking(_spread(request, {photo: count for photo, (count, _) in found.items()}), outlines)


def pyramid_scores(request: Request, examples: Sequence[bytes], photos: Int64) -> Float32:
    queries = list(map(records.unpack_sift, examples))

    def measure(data: bytes) -> float:
        other = records.unpack_sift(data)
        pairs = (by_descriptor(query, other, ratio=RATIO, mutual=False) for query in queries)
        return max(hough_pyramid_matching(each, max(other.size), decay=1.8).score for each in pairs) / math.sqrt(
            max(len(other), 1)
        )

    return _spread(request, _over(request, roles.LOCAL, photos, measure))


def deep_inliers(request: Request, kind: str, photos: Int64) -> Float32:
    """DSM. Features are made from the originals on first need, and the latest few thousand are kept."""
    queries = list(map(records.unpack_deep, request.records(kind)[:_MOST_EXAMPLES]))
    storage, describer = request.corpus.storage, request.describer
    wanted = set(request.corpus.photos.contents[photos].tolist()).difference(storage.records(kind).contents())
    paths = {photo.content_hash: photo for photo in browse.photos(storage.catalogue, {}, contents=wanted)}
    meter = Meter(request.job, "Finding deep features", len(paths), lane="search") if paths else None
    for content, photo in paths.items():
        with passing_over(f"Reading {photo.location}", PhotoError, OSError):  # It keeps its place by its vectors.
            if describer.decoders.content_hash(photo.location) == content:
                prepared = describer.decoders.prepare(photo.location, [kind])
                made = registry.finish(prepared, lambda network: describer.runner(network, request.job))
                storage.records(kind).put({content or 0: made[kind]}, keep_latest=_MOST_DEEP_RECORDS)
        if meter:
            meter.advance()

    def measure(data: bytes) -> float:
        request.job.check()
        return max(best_scales(query, records.unpack_deep(data))[1].count for query in queries)

    return _spread(request, _over(request, kind, photos, measure))
