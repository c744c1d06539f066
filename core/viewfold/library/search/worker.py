"""Answering a query, in a worker."""

import numpy as np

from viewfold.arrays import Int64
from viewfold.errors import ViewfoldError
from viewfold.library.extractors import registry, roles
from viewfold.library.indexing.rebuilding import damaged_roots
from viewfold.library.search import methods
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.queries import Example, Options, Query, Ranked, RankedPhoto
from viewfold.library.search.request import Ranking, Request
from viewfold.locks import is_held
from viewfold.logs import passing_over
from viewfold.store import browse


def prepare(corpus: Corpus) -> None:
    """Load the networks, and the kernels by searching for some photo that is there."""
    kinds = corpus.kinds if len(corpus.photos.contents) else set()
    for network in registry.networks_of(kinds & {roles.SEMANTIC.kind, *(look.kind for look in corpus.looks)}):
        corpus.describer.runner(network, corpus.job)
    for photo in browse.photos(corpus.catalogue, {}, order="date", limit=1):
        with passing_over("A trial search", ViewfoldError):
            search(corpus, Query((Example(photo, (0, 0, photo.width or 1, photo.height or 1)),)), Options(), 1)
    if roles.SEMANTIC.kind in kinds:
        corpus.text_estimates(corpus.describer.embed_text("photo", corpus.job))


def wake(_: Corpus) -> None:
    """A worker that has answered this has started, has listed the photos, and has the kernels that match two."""
    from viewfold.matching.escalation import find_features

    noise = np.random.default_rng(0).integers(0, 256, (48, 48), np.uint8).repeat(3, 0).repeat(3, 1)
    find_features((noise, noise))


def search(corpus: Corpus, query: Query, options: Options, count: int) -> Ranked | None:
    """None means that there is damage to repair first, which no indexing is seeing to."""
    if options.repair and damaged_roots(corpus.storage) and not is_held(corpus.storage.lock):
        return None
    ranking, best = ranked(request := Request(corpus, query, options), count)
    if behind := corpus.photos.unhashed + int((request.allowed & np.isnan(ranking.scores)).sum()):
        request.notes.append(
            f"{behind:,} {'photo is' if behind == 1 else 'photos are'} not indexed for this search yet"
        )
    return Ranked([_scored(request, ranking, row) for row in best.tolist()], tuple(dict.fromkeys(request.notes)))


def _scored(request: Request, ranking: Ranking, row: int) -> RankedPhoto:
    outline = ranking.outlines.get(row, ranking.regions.get(row))
    return RankedPhoto(
        int(request.corpus.photos.contents[row]),
        float(ranking.scores[row]),
        [] if outline is None else outline.tolist(),
        row in ranking.outlines,
        ranking.is_sure(row),
        ranking.certainties.get(row),
    )


def order(corpus: Corpus, query: Query, options: Options) -> Int64:
    """Every content hash, the best first."""
    return corpus.photos.contents[ranked(Request(corpus, query, options), len(corpus.photos.contents))[1]]


def ranked(request: Request, count: int) -> tuple[Ranking, Int64]:
    """Photos marked right come first, and those marked wrong are left out, whatever the method."""
    query, method, photos = request.query, request.options.method, request.corpus.photos
    if not len(photos.contents) and not photos.unhashed:
        raise ViewfoldError("The library is empty: index a folder of photos first")
    if query.text and method not in (methods.DEFAULT, roles.SEMANTIC.name):
        raise ViewfoldError(f"The method {method} searches by photos, not by words")
    ranking = methods.called(methods.DEFAULT if query.text else method).rank(request)
    if query.right or query.wrong:
        right, wrong = (
            request.rows_of(request.describe((), list(map(Example, p)))) for p in (query.right, query.wrong)
        )
        ranking.scores[right] = np.nanmax(ranking.scores, initial=0) + 1
        ranking.certainties |= dict.fromkeys(right.tolist(), 1.0)
        request.allowed = request.allowed.copy()
        request.allowed[wrong] = False
    return ranking, request.best(ranking.scores, count)
