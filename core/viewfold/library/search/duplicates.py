"""The three kinds of duplicate, as groups of contents."""

import itertools
from datetime import datetime

import numpy as np
from scipy.sparse import csgraph

from viewfold.discovery.copies import sharpness
from viewfold.discovery.kvq import gram
from viewfold.library import records, stages
from viewfold.library.search.corpus import Corpus
from viewfold.library.universe import rows_among
from viewfold.store import browse
from viewfold.store.browse import Scope

_BURST_PAUSE, _BURST_COSINE = 2, 0.7  # seconds; between DINOv2's vectors
_ZONE_STEP = 900  # Every time zone is a multiple of so many seconds.


def files(corpus: Corpus, scope: Scope) -> list[int]:
    contents = [content for content in browse.contents(corpus.storage.catalogue, scope) if content is not None]
    distinct, counts = np.unique(np.array(contents, np.int64), return_counts=True)
    return list(distinct[counts > 1].tolist())


def pictures(corpus: Corpus, scope: Scope) -> list[list[int]]:
    """Two exposures are never one picture, however alike, if the camera has dated them apart."""
    corpus.links.refresh()
    shots, pairs = _shots(corpus, scope), corpus.links.table.pairs[corpus.links.table.copies]
    allowed = set(corpus.universe.contents[corpus.universe.allowed(scope)].tolist())
    kept = [
        (a, b)
        for a, b in pairs.tolist()
        if {a, b} <= allowed and not (a in shots and b in shots and (shots[a][1] - shots[b][1]) % _ZONE_STEP)
    ]
    contents = np.unique(np.array(kept, np.int64))
    ends = rows_among(contents, np.array(kept, np.int64).ravel()).reshape(-1, 2)
    labels = csgraph.connected_components(gram(len(contents), ends))[1]
    groups = np.split(contents[np.argsort(labels, kind="stable")], np.bincount(labels).cumsum())
    return [group.tolist() for group in groups[:-1]]


def bursts(corpus: Corpus, scope: Scope, without: set[int]) -> list[list[int]]:
    """Runs of alike shots by one camera, each with its sharpest first."""
    shelves = corpus.storage.shelves
    shots = sorted((*shot, content) for content, shot in _shots(corpus, scope).items() if content not in without)
    close = [(a[2], b[2]) for a, b in itertools.pairwise(shots) if a[0] == b[0] and b[1] - a[1] <= _BURST_PAUSE]
    stored, runs = shelves[stages.DINOV2].get({content for pair in close for content in pair}), list[list[int]]()
    for a, b in close:
        if a in stored and b in stored and np.dot(*records.unpack_vectors([stored[a], stored[b]])) >= _BURST_COSINE:
            if not runs or runs[-1][-1] != a:
                runs.append([a])
            runs[-1].append(b)
    known: dict[int, float] = corpus.lasting.setdefault("sharpness", {})
    for run in runs:
        for content, record in shelves[stages.THUMBNAIL].get([c for c in run if c not in known]).items():
            known[content] = sharpness(records.unpack_thumbnail(record))
        run.insert(0, run.pop(int(np.argmax([known.get(content, 0) for content in run]))))
    return runs


def _shots(corpus: Corpus, scope: Scope) -> dict[int, tuple[str, float]]:
    """The camera and the second of each content that has both."""
    known = "camera IS NOT NULL AND taken IS NOT NULL AND files.content IS NOT NULL"
    rows = browse.columns(corpus.storage.catalogue, scope, "files.content, camera, taken", known)
    return {c: (camera, (datetime.fromisoformat(taken) - datetime.min).total_seconds()) for c, camera, taken in rows}
