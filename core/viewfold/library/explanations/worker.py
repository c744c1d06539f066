"""What the Ranking view asks: why a photo ranks where it does, and what diffusion did."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np

from viewfold.arrays import Array, Float32, Int64, top
from viewfold.errors import ViewfoldError
from viewfold.graph import filter as filters
from viewfold.graph.knn import find_neighbours
from viewfold.graph.layout import EPOCHS, lay_out
from viewfold.library.explanations.results import Diffusion, Signal, Why
from viewfold.library.extractors import roles
from viewfold.library.search import default, methods
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.queries import Example, Options, Query
from viewfold.library.search.request import Request
from viewfold.library.search.worker import ranked
from viewfold.logs import passing_over
from viewfold.matching.verification import FEWEST_INLIERS
from viewfold.photos import names
from viewfold.progress import QUIET, Meter
from viewfold.ranking.blend import LOCAL_SIGNALS
from viewfold.ranking.manifold import strongest_chain
from viewfold.store.browse import Scope

_NODES, _STEPS = 36, 40
_NETWORKS = {"semantic": roles.SEMANTIC.name, "appearance": roles.APPEARANCE.name}
_NOWHERE = np.zeros((0, 2), np.float32)


def why(corpus: Corpus, query: Query, options: Options, path: Path) -> tuple[Why, list[int]]:
    """Why the photo at `path` ranks where it does, and the content hashes of the chain that led to it."""
    request = Request(corpus, query, options)
    places = request.rows_of(request.describe((), [Example(path)]))
    if not len(places):
        raise ViewfoldError(f"{names.display(path)} is not in the library")
    photo, method = int(places[0]), options.method
    if method == methods.DEFAULT:
        return _by_default(request, photo, path)
    scores = ranked(request, 1)[0].scores
    own = Signal(
        method,
        _rank_in(request, scores, photo) if request.allowed[photo] else None,
        value := float(np.nan_to_num(scores[photo])),
        value,
    )
    verdict = (
        _dropped(request, photo, path, scores)
        or f"{method} scores it {value:.3g}, and the best {_best(request, scores):.3g}."
    )
    with passing_over("Comparing with the default ranking", ViewfoldError):
        usual, _ = _by_default(Request(corpus, query, replace(options, method=methods.DEFAULT)), photo, path)
        verdict += f" The default ranking has it at #{usual.rank:,}." if usual.rank else ""
        return Why(own.rank, verdict, (own, *(replace(signal, added=0) for signal in usual.signals))), []
    return Why(own.rank, verdict, (own,)), []


def _best(request: Request, scores: Float32) -> float:
    return float(scores[request.best(scores, 1)[0]])


def _rank_in(request: Request, scores: Array, photo: int) -> int | None:
    return None if np.isnan(scores[photo]) else 1 + int(np.count_nonzero(scores[request.allowed] > scores[photo]))


def _dropped(request: Request, photo: int, path: Path, scores: Float32) -> str | None:
    if path in request.query.wrong:
        return "Dropped by you: it is marked wrong."
    if not request.allowed[photo]:
        return "Dropped by the filters: it is outside the folders, dates, album or tag in play."
    return "Dropped at the start: it is not indexed for this search yet." if np.isnan(scores[photo]) else None


def _by_default(request: Request, photo: int, path: Path) -> tuple[Why, list[int]]:
    corpus, ranking = request.corpus, default.rank(request)
    listed, signals = photo in ranking.shortlist, []
    for name in dict.fromkeys([*ranking.signals, *ranking.shares]):
        scores = ranking.signals.get(name, np.full(len(request.allowed), np.nan))
        unseen = (name in LOCAL_SIGNALS and not listed) or (name == "diffusion" and not scores[photo])
        share = float(np.nan_to_num(ranking.shares[name][photo])) if name in ranking.shares else 0.0
        signals.append(
            Signal(
                _NETWORKS.get(name, name),
                None if unseen else _rank_in(request, scores, photo),
                float(np.nan_to_num(scores[photo])),
                share,
            )
        )
    if dropped := _dropped(request, photo, path, ranking.scores):
        verdict = dropped
    elif request.query.text:
        verdict = "Ranked by its vector alone, since words have no geometry."
    elif not listed:
        verdict = (
            "Dropped at the shortlist: no signal has it among its best, and it is next to no verified photo, "
            "so its patches and geometry were never checked."
        )
    elif photo in ranking.outlines:
        verdict = f"Verified, with {ranking.signals['geometry'][photo]:.0f} features in agreement."
    else:
        sure = f"{ranking.certainties.get(photo, 0):.0%} sure"
        verdict = f"Shortlisted and {sure}, but not verified: that takes {FEWEST_INLIERS} features in agreement."
    chain: list[int] = []
    if (spread := ranking.spread) and len(node := np.flatnonzero(ranking.nodes == photo)):
        walk = strongest_chain(spread.graph, spread.seeds, int(node[0]), request.options.tuning.alpha)
        chain = corpus.photos.contents[ranking.nodes[walk]].tolist()
    return Why(
        _rank_in(request, ranking.scores, photo) if request.allowed[photo] else None, verdict, tuple(signals)
    ), chain


def diffusion(corpus: Corpus, query: Query, options: Options) -> tuple[Diffusion, list[int]]:
    """The diffusion around `query`, and the content hashes of its nodes."""
    request = Request(corpus, query, options)
    ranking, alpha = default.rank(request), request.options.tuning.alpha
    if request.query.text:
        raise ViewfoldError("Diffusion starts from a photo, not from words")
    if not ranking.spread or not ranking.candidates:
        raise ViewfoldError("No indexed photo matches the filters")
    graph, given = ranking.spread.graph, ranking.spread.seeds
    seeds = given.astype(np.float64) / max(float(given.max(initial=0)), 1e-9)
    exact = filters.diffuse(graph, seeds, alpha=alpha, iterations=1000, tolerance=1e-13)
    reached = top(exact, _NODES)
    reached = reached[exact[reached] > 0]
    best = top(ranking.scores[ranking.nodes], _NODES)
    shown = np.array(list(dict.fromkeys([*reached.tolist(), *best.tolist()]))[:_NODES], np.int64)
    walk = [
        (step[shown], _error(step, exact))
        for step in itertools.islice(filters.random_walk(graph, seeds, alpha), _STEPS + 1)
    ]
    solver = itertools.islice(filters.conjugate_gradient(graph.__matmul__, seeds, alpha, 1e-12), _STEPS + 1)
    contents, part = corpus.photos.contents[ranking.nodes[shown]], graph[shown][:, shown].tocoo()
    eigenvalues = np.linspace(-1, 1, 201)
    found = Diffusion(
        positions=_lay_out(corpus, ranking.candidates.vectors[shown], 5).tolist(),
        edges=[
            (a, b, w) for a, b, w in zip(part.row.tolist(), part.col.tolist(), part.data.tolist(), strict=True) if a < b
        ],
        steps=[scores.tolist() for scores, _ in walk],
        walk_errors=[error for _, error in walk],
        solver_errors=[_error(step, exact) for step in solver],
        response=list(zip(eigenvalues.tolist(), filters.response(eigenvalues, alpha).tolist(), strict=True)),
    )
    return found, contents.tolist()


def atlas(corpus: Corpus, scope: Scope, encoding: str | None) -> tuple[Int64, Float32]:
    """The content hashes of the indexed photos in `scope`, and their positions."""
    if encoding:
        from viewfold.library.search.encodings import vectors_in

        (contents, full), random = vectors_in(corpus, encoding, scope), np.random.default_rng(0)
        return contents, _lay_out(corpus, full, 10, full @ random.normal(size=(full.shape[1], 128)).astype(np.float32))
    lists = corpus.neighbours
    contents = np.intersect1d(lists.contents, corpus.photos.within(scope))
    inputs = corpus.photos.selection(scope), lists.stamp
    return contents, corpus.memoized(
        "atlas", inputs, lambda: _lay_out(corpus, lists.vectors(contents), 10) if len(contents) else _NOWHERE
    )


def _lay_out(corpus: Corpus, vectors: Float32, neighbours: int, start: Float32 | None = None) -> Float32:
    if not len(vectors):
        return _NOWHERE
    corpus.report("Finding neighbours")
    lists, meter = find_neighbours(vectors, neighbours), Meter(corpus.job, "Laying out", EPOCHS, lane=QUIET)
    return lay_out(vectors if start is None else start, lists, np.random.default_rng(0), after_epoch=meter.advance)


def _error(estimate: Array, exact: Array) -> float:
    return float(np.linalg.norm(estimate - exact) / max(float(np.linalg.norm(exact)), 1e-30))
