"""The named ranking methods, each a function from a request to scores. `methods` registers them."""

from dataclasses import dataclass

import numpy as np

from viewfold.arrays import Float32, Int64, normalize, top
from viewfold.encoding.binary import agreement, binarise
from viewfold.features.regions import reduce_regions
from viewfold.graph import spectral
from viewfold.graph.filter import Graph, diffuse, normalized
from viewfold.graph.knn import find_neighbours, mutual_graph
from viewfold.library.extractors import roles
from viewfold.library.indexes import registry
from viewfold.library.indexes.photo_index import on_photos, on_rows
from viewfold.library.search import geometry
from viewfold.library.search.request import Ranking, Request
from viewfold.ranking import manifold

_SHORTLIST, _TRUNCATION = 100, 1000
_SEEDS, _EXPANSION, _REDUCED_REGIONS = 3, 2, 5
_TIE_BREAK = 1e-3  # Photos that diffusion never reaches keep the order of their similarity.


def by_vectors(request: Request) -> Ranking:
    embedding = roles.WHOLE[request.options.method]
    return Ranking(request.corpus.similarities(embedding, request.records(embedding.kind)))


def by_words(request: Request, name: str | None = None) -> Ranking:
    words = registry.WORDS[name or request.options.method]
    return Ranking(request.corpus.word_scores(words, request.records(str(words.inputs[0])), building=True))


def by_geometry(request: Request, *, pyramid: bool = False) -> Ranking:
    """ASMK*'s shortlist, re-ranked. Its scores are below 1, so they only break ties."""
    first, examples = by_words(request, "asmk").scores, request.records(roles.LOCAL)
    shortlist = request.best(first, _SHORTLIST)
    checked = geometry.verify(request, examples, shortlist)
    if pyramid:
        return Ranking(first * _TIE_BREAK + geometry.pyramid_scores(request, examples, shortlist), checked.outlines)
    return Ranking(first + np.where(checked.scores > 5, checked.scores, 0), checked.outlines)


def by_channels(request: Request) -> Ranking:
    """DSM re-ranks a shortlist, and its best seed a diffusion (thesis 11.4)."""
    first, (graph, nodes) = _global(request)[2], _graph(request)
    inliers = geometry.deep_inliers(request, roles.CHANNELS[request.options.method], request.best(first, _SHORTLIST))
    products = (inliers / max(inliers.max(), 1) * np.nan_to_num(first)).clip(0)
    seeds = manifold.verified_seeds(inliers, products)
    smoothed = diffuse(graph, on_rows(seeds, nodes, graph.shape[0], 0), alpha=request.options.tuning.alpha)
    return Ranking(on_photos(smoothed, nodes) + _TIE_BREAK * (first + products))


def _global(request: Request) -> tuple[Float32, Float32, Float32]:
    """The query's vector and the graph's own (nodes, d), and their similarities over the photos."""
    request.require(roles.APPEARANCE.kind)
    corpus, lists = request.corpus, request.corpus.neighbours
    _, nodes = _graph(request)
    vectors = corpus.graph_vectors()
    query = lists.joined(
        [normalize(space.embed(request.records(space.embedding.kind)).sum(0)) for space in lists.spaces]
    )
    return query, vectors, on_photos(vectors @ query, nodes)


def _graph(request: Request) -> tuple[Graph, Int64]:
    return request.corpus.graph(request.options.scope, request.options.tuning.neighbours)


def by_both(request: Request) -> Ranking:
    return Ranking(_global(request)[2])


def by_bits(request: Request) -> Ranking:
    query, vectors, _ = _global(request)
    codes = request.corpus.memoized("codes", request.corpus.neighbours.stamp, lambda: binarise(vectors))
    return Ranking(on_photos(agreement(codes, binarise(query[None])), _graph(request)[1]))


def by_expansion(request: Request) -> Ranking:
    query, vectors, first = _global(request)
    nodes = _graph(request)[1]
    count = min(_EXPANSION, int(np.count_nonzero(nodes >= 0)))
    expanded = manifold.expand_query(query, vectors, on_rows(first, nodes, len(vectors), -1), count)
    return Ranking(on_photos(vectors @ expanded, nodes))


def by_filter(solver: str, request: Request) -> Ranking:
    first, (graph, nodes), tuning = _global(request)[2], _graph(request), request.options.tuning
    similarities = on_rows(first, nodes, graph.shape[0], -1)
    seeds = manifold.observation(similarities[None], _SEEDS)
    if solver == "diffusion":
        smoothed = diffuse(graph, seeds, alpha=tuning.alpha)
    else:
        corpus = request.corpus
        inputs = corpus.photos.selection(request.options.scope), corpus.neighbours.stamp, tuning.neighbours, tuning.rank
        basis = corpus.memoized("basis", inputs, lambda: spectral.fourier_basis(graph, tuning.rank))
        if solver == "fsr":
            return Ranking(on_photos(spectral.fast_spectral_ranking(basis, seeds, similarities, tuning.alpha), nodes))
        smoothed = spectral.hybrid_diffusion(graph, basis, seeds, tuning.alpha)
    return Ranking(on_photos(smoothed, nodes) + _TIE_BREAK * first)


@dataclass(frozen=True)
class _Regional:
    photos: Int64
    vectors: Float32  # (photos, regions, d)
    weights: Float32
    adjacency: Graph
    graph: Graph


def _regional(request: Request) -> _Regional:
    corpus, neighbours, space = request.corpus, request.options.tuning.neighbours, request.corpus.space(roles.REGIONS)

    def build() -> _Regional:
        corpus.report("Linking regions")
        rows = corpus.rows_in(space)
        photos = np.flatnonzero(request.allowed & (rows >= 0))
        blocks = np.array_split(rows[photos], 1 + len(photos) // 2000)
        vectors = np.concatenate([reduce_regions(space.vectors(block), _REDUCED_REGIONS) for block in blocks])
        count = neighbours * _REDUCED_REGIONS
        adjacency = mutual_graph(find_neighbours(vectors.reshape(-1, vectors.shape[-1]), count), count)
        return _Regional(photos, vectors, manifold.pooling_weights(vectors), adjacency, normalized(adjacency))

    return corpus.memoized("regional", (corpus.photos.selection(request.options.scope), space.stamp, neighbours), build)


def by_regions(solver: str, request: Request) -> Ranking:
    examples, regional = request.records(roles.SEMANTIC.kind), _regional(request)
    queries = reduce_regions(request.corpus.space(roles.REGIONS).embed(examples), _REDUCED_REGIONS)
    similarities = regional.vectors @ queries.reshape(-1, queries.shape[-1]).T  # photo, its region, the query's
    matched, flat = similarities.max(1).mean(1), similarities.reshape(-1, similarities.shape[-1]).T
    count, alpha = _SEEDS * _REDUCED_REGIONS, request.options.tuning.alpha
    if solver == "truncated":
        first = request.corpus.similarities(roles.SEMANTIC, examples)[regional.photos]
        kept = (top(first, _TRUNCATION)[:, None] * _REDUCED_REGIONS + np.arange(_REDUCED_REGIONS)).ravel()
        smoothed = manifold.diffuse_truncated(regional.adjacency, kept, flat, count, alpha)
    elif solver == "diffusion":
        smoothed = diffuse(regional.graph, manifold.observation(flat, count), alpha=alpha)
    scores = np.full(len(request.allowed), np.nan, np.float32)
    scores[regional.photos] = (
        matched
        if solver == "matching"
        else (smoothed.reshape(regional.weights.shape) * regional.weights).sum(1) + _TIE_BREAK * matched
    )
    return Ranking(scores)
