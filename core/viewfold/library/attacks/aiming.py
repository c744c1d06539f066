"""Choosing where an attack on search should move a query, from the library's own vectors. In a worker."""

import numpy as np

from viewfold.arrays import Float32, Int64, normalize, top, unpack_bits
from viewfold.errors import ViewfoldError
from viewfold.library.extractors import roles
from viewfold.library.extractors.base import Embedding
from viewfold.library.extractors.registry import networks_of
from viewfold.library.labels import vocabulary
from viewfold.library.search.corpus import Corpus
from viewfold.networks.aims import Aim, Pull
from viewfold.store.browse import Scope

_DECOYS, _MOST_TO_CHOOSE_FROM = 14, 3000


def aims(corpus: Corpus, subject: int, target: int | None, scope: Scope) -> list[Aim]:
    """Away from the photo with the content hash `subject`, and towards `target` or else a crowd of decoys.

    Local features still verify the subject, since nothing so faint disturbs them, and it must be outweighed. SigLIP's
    regions can do that, for a query that looks like a thing and not a place; so it is made to look like one, and its
    patches are made to stop matching.
    """
    if not corpus.looks:
        raise ViewfoldError("This needs the quick stage of indexing, which no photo has reached yet")
    look = corpus.looks[0]
    embedding = roles.REGIONS if roles.SEMANTIC.kind in corpus.kinds else look
    known = (corpus.rows_in(space := corpus.space(embedding)) >= 0) & corpus.photos.allowed(scope)
    own, chosen = (np.flatnonzero((corpus.photos.contents == content) & known) for content in (subject, target))
    if not len(own) or (target is not None and not len(chosen)):
        raise ViewfoldError("The photo is outside the filters, or its indexing is not finished")
    chosen = _decoys(corpus, embedding, own, np.flatnonzero(known)) if target is None else chosen
    photos = Pull(_parts(corpus, embedding, chosen)[:, 0], _parts(corpus, embedding, own)[0])
    by_look = Aim(networks_of([look.kind])[0], patches=_signs(corpus, look, own))
    if embedding == look:
        return [by_look._replace(whitening=space.whitening, photos=photos)]
    places, things = vocabulary.parted(vocabulary.SURROUNDINGS)
    return [Aim(networks_of([embedding.kind])[0], space.whitening, photos, Pull(things, places)), by_look]


def _decoys(corpus: Corpus, embedding: Embedding, own: Int64, photos: Int64) -> Int64:
    """The photos that are most like one another, and least like `own`."""
    if not len(photos := photos[photos != own[0]][:: 1 + len(photos) // _MOST_TO_CHOOSE_FROM]):
        raise ViewfoldError("The search has no other photo to give instead")
    vectors = _parts(corpus, embedding, photos)[:, 0]
    crowds = np.array([top(cosines, _DECOYS) for cosines in vectors @ vectors.T])
    middles = normalize(vectors[crowds].sum(1))
    least = np.einsum("ncd,nd->nc", vectors[crowds], middles).min(1)
    return np.asarray(photos[crowds[(least - (middles @ _parts(corpus, embedding, own)[0].T).max(1)).argmax()]])


def _parts(corpus: Corpus, embedding: Embedding, photos: Int64) -> Float32:
    """(n, parts, k), the whole photo first."""
    vectors = (space := corpus.space(embedding)).vectors(corpus.rows_in(space)[photos])
    return vectors if embedding.separate else vectors[:, None]


def _signs(corpus: Corpus, look: Embedding, own: Int64) -> Float32 | None:
    """None if the photo's patches are not stored."""
    if not look.tokens or not (stored := corpus.records(look.tokens.kind, own)):
        return None
    return unpack_bits(look.tokens.read(stored[int(own[0])]).descriptors).astype(np.float32) * 2 - 1
