"""Suggesting photos for a tag, in a worker."""

import itertools
from dataclasses import dataclass

import numpy as np

from viewfold import fitted
from viewfold.arrays import Array, Float32, Int64, normalize, top
from viewfold.discovery import saliency
from viewfold.discovery.salient_regions import cell_weights
from viewfold.errors import ViewfoldError
from viewfold.graph import filter as filters
from viewfold.graph.knn import symmetric_graph
from viewfold.hashing import hash_bytes
from viewfold.learning import mining, propagation
from viewfold.learning.svm import against_the_rest, background
from viewfold.library.classifiers import Lab
from viewfold.library.extractors import roles
from viewfold.library.indexes.photo_index import on_photos, on_rows, rows_among
from viewfold.library.indexes.regions import GRID, tokens_in
from viewfold.library.indexes.vectors import Space
from viewfold.library.labels import vocabulary
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.queries import Example
from viewfold.library.tags.results import Scored, TagRequest
from viewfold.ranking.certainty import tag_certainty, tag_grounds
from viewfold.store import user_data
from viewfold.store.browse import ON_SHOW, Scope

_NEGATIVES, _MOST_EXAMPLES, _NONE_OF_THESE = 1000, 500, 200
_MOST_RIVALS, _MOST_NODES, _SHORTLIST = 30, 10_000, 3000
_FROM_WORDS = 8
_BY_WORDS_ALONE = 0.7  # Any words have their best matches, even when no photo shows what they name.
_SVMS = "auto", "svm"  # in the order of an embedding's `in_tags`
_JUDGED, _BIAS = 1000, 0.5
_SMALL = slice(5, None)  # the four by four regions


@dataclass
class TrainingSet:
    """Photos are rows of the photo index. `outside` are the records of examples that are not."""

    corpus: Corpus
    tag: str
    yes: Int64
    no: Int64
    outside: list[dict[str, bytes]]

    def vectors(self, space: Space, photos: Int64) -> Float32:
        rows = self.corpus.rows_in(space)[photos]
        return space.vectors(rows[rows >= 0])

    def examples(self, space: Space) -> Float32:
        given = [each[space.embedding.kind] for each in self.outside if space.embedding.kind in each]
        return np.concatenate([self.vectors(space, self.yes), *([space.embed(given)] if given else [])])

    def untagged(self, most: int) -> Int64:
        """Contents are hashes, so the first are a random sample."""
        first = np.arange(min(len(self.corpus.photos.contents), most + len(self.yes) + len(self.no)))
        return np.setdiff1d(first, np.append(self.yes, self.no))[:most]


def suggest(corpus: Corpus, request: TagRequest, scope: Scope, count: int, least: float | None) -> list[list[Scored]]:
    """The best `count` with all that are at `least` so sure, and then those to ask about."""
    corpus.report(f"Learning {request.tag}")
    if request.encoding:
        scores, sure = _by_encoding(corpus, request)
    elif request.method in _SVMS:
        scores, left_out = by_svms(taught := _training_set(corpus, request), request.method)
        sure = _certainty(taught, scores, left_out)
    else:
        by = _by_prototype if request.method == "prototypes" else _by_classes
        scores, sure = by(_training_set(corpus, request), request.method)
    answers = _answers(corpus, request.tag)
    if not (request.examples or len(answers[0])):
        sure = sure * np.float32(_BY_WORDS_ALONE)
    open_ = corpus.photos.allowed(scope) & ~np.isnan(scores)
    open_[np.concatenate(answers)] = False
    photos = np.flatnonzero(open_)
    if least is not None and (certain := photos[sure[photos].astype(float) >= least]).size:
        count = max(count, int((scores[photos] >= scores[certain].min()).sum()))
    best = photos[top(scores[photos], max(count, 200))]
    doubtful = best[top(-np.abs(sure[best] - 0.6), 20)]  # A little above a toss-up: a yes teaches more than a no.
    return [
        list(map(Scored, corpus.photos.contents[each].tolist(), scores[each].tolist(), sure[each].tolist()))
        for each in (best[:count], doubtful)
    ]


def _answers(corpus: Corpus, tag: str) -> list[Int64]:
    places = (
        rows_among(corpus.photos.contents, np.array(each, np.int64))
        for each in user_data.answers(corpus.catalogue, tag)
    )
    return [np.unique(each[each >= 0]) for each in places]


def _training_set(corpus: Corpus, request: TagRequest) -> TrainingSet:
    """With no photo to go by, the best matches for the words, or for the tag's own name, stand in."""
    yes, no = (each[:_MOST_EXAMPLES] for each in _answers(corpus, request.tag))
    if not (kinds := corpus.kinds & {each.kind for each in (roles.SEMANTIC, *corpus.looks)}):
        raise ViewfoldError("Suggestions need the quick stage of indexing, which no photo has reached yet")
    outside = [corpus.describer.example(example, kinds, corpus.job, []).records for example in request.examples]
    if request.words or not (len(yes) or outside):
        if roles.SEMANTIC.kind not in kinds:
            raise ViewfoldError(
                f"No photo has the tag {request.tag}, and going by words needs the full stage of indexing"
            )
        direction = corpus.describer.embed_text(request.words or request.tag, corpus.job)
        fits = np.nan_to_num(corpus.text_estimates(direction), nan=-9)
        fits[no] = -9
        best = top(fits, min(_FROM_WORDS, 1 + len(fits) // 20))
        outside += [{roles.SEMANTIC.kind: record} for record in corpus.records(roles.SEMANTIC.kind, best).values()]
    return TrainingSet(corpus, request.tag, yes, no, outside)


def grounds(taught: TrainingSet, scores: Float32, left_out: Array) -> dict[str, Array]:
    """What the certainty of the best unanswered photos goes by. With none, the answered stand in."""
    rest = np.delete(scores, np.append(taught.yes, taught.no))
    rest = rest[known] if (known := ~np.isnan(rest)).any() else np.nan_to_num(scores)
    kind, shares = roles.SEMANTIC.kind, dict.fromkeys(vocabulary.SUBJECTS, 0.0)
    given = [each[kind] for each in taught.outside if kind in each]
    if stored := [*taught.corpus.records(kind, taught.yes[:20]).values(), *given]:
        shares = vocabulary.subjects_of(roles.SEMANTIC.whole(stored))
    return tag_grounds(rest[top(rest, _JUDGED)], left_out, shares, len(scores))


def _certainty(taught: TrainingSet, scores: Float32, left_out: Array) -> Float32:
    return tag_certainty(grounds(taught, scores, left_out), fitted.TAGS, scores, np.nan_to_num(scores[taught.no]))


def by_svms(taught: TrainingSet, method: str) -> tuple[Float32, Array]:
    """The mean of one standardised SVM a space, over the photos and for the examples left out.

    In the space of regions an example is its whole picture, and a photo scores as its best region.
    """
    corpus, totals, shares, left_out = taught.corpus, np.zeros(1), np.zeros(1), []
    for embedding in (roles.REGIONS, roles.SEMANTIC, *corpus.looks[-1:]):
        space, weight = corpus.space(embedding), embedding.in_tags[_SVMS.index(method)]
        if not weight or not len(space.contents) or not len(yes := taught.examples(space)):
            continue
        no, rest = taught.vectors(space, taught.no), taught.vectors(space, taught.untagged(_NEGATIVES))
        if space.embedding.separate:
            guess = yes[:, 0].mean(0)
            yes, no, rest = yes[:, 0], no[np.arange(len(no)), (no @ guess).argmax(1)], rest[:, 0]
        model = against_the_rest(yes, no, rest)
        scores = corpus.products(embedding, model.weights)
        middle, spread = background(scores[:20_000][~np.isnan(scores[:20_000])], float(np.linalg.norm(model.weights)))
        totals, shares = totals + weight * np.nan_to_num(scores - middle) / spread, shares + weight * ~np.isnan(scores)
        left_out.append((weight, (model.left_out[: len(yes)] - model.bias - middle) / spread))
    if not left_out:
        raise ViewfoldError(f"The photos with the tag {taught.tag} are not indexed yet")
    whole = [(weight, values) for weight, values in left_out if len(values) == len(left_out[0][1])]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(totals, shares), np.float32), np.average(
            [v for _, v in whole], 0, [w for w, _ in whole]
        )


def _by_encoding(corpus: Corpus, request: TagRequest) -> tuple[Float32, Float32]:
    from viewfold.library.search.encodings import encoded

    found, (yes, no) = encoded(corpus, request.encoding or ""), _answers(corpus, request.tag)
    given = list(request.encoded) or [
        corpus.describer.required(each, found.kind, corpus.job) for each in request.examples
    ]
    if not len(examples := np.vstack([found.vectors[yes[:_MOST_EXAMPLES]], *([found.embed(given)] if given else [])])):
        raise ViewfoldError(f"An encoding needs photos with the tag {request.tag}, or examples")
    rest = found.vectors[(taught := TrainingSet(corpus, request.tag, yes, no, [])).untagged(_NEGATIVES)]
    model = against_the_rest(examples, found.vectors[no[:_MOST_EXAMPLES]], rest)
    raw = found.vectors @ model.weights
    middle, spread = np.median(raw), raw.std() + 1e-9
    scores = np.where(found.known, (raw - middle) / spread, np.nan).astype(np.float32)
    return scores, _certainty(taught, scores, (model.left_out[: len(examples)] - model.bias - middle) / spread)


def _joined(taught: TrainingSet) -> tuple[Float32, Float32, Int64]:
    """The examples' vectors, the graph's own, and each photo's node."""
    corpus, lists = taught.corpus, taught.corpus.neighbours
    nodes = corpus.graph(ON_SHOW, 1)[1]
    vectors = corpus.graph_vectors()
    known = [each for each in taught.outside if all(space.embedding.kind in each for space in lists.spaces)]
    given = [lists.joined([space.embed([each[space.embedding.kind]]) for space in lists.spaces]) for each in known]
    if not len(examples := np.vstack([vectors[nodes[taught.yes][nodes[taught.yes] >= 0]], *given])):
        raise ViewfoldError(f"This method needs indexed photos with the tag {taught.tag}")
    return examples, vectors, nodes


def _by_prototype(taught: TrainingSet, _: str) -> tuple[Float32, Float32]:
    examples, vectors, nodes = _joined(taught)
    scores = on_photos(vectors @ normalize(examples.mean(0)), nodes)
    return scores, scores.clip(0)


def _labels(taught: TrainingSet, nodes: Int64, size: int, likeness: Float32) -> Int64:
    """For each node: 0 for the tag, 1 for none of these, then the commonest other tags, and -1 for unknown.

    Tags are not exclusive, so another tag is a rival only on photos that do not look like this one's.
    """
    labels, unlike = (
        np.full(size + 1, -1),
        np.append(likeness < min(np.quantile(likeness, 0.97), likeness.max() / 2), False),
    )
    others = sorted(user_data.tag_counts(taught.corpus.catalogue).items(), key=lambda each: -each[1])
    groups = [taught.untagged(min(_NONE_OF_THESE, size // 3 + 1))]
    groups += [_answers(taught.corpus, name)[0][:20] for name, _ in others[:_MOST_RIVALS] if name != taught.tag]
    for number, photos in enumerate(groups, 1):
        labels[nodes[photos][unlike[nodes[photos]]]] = number
    labels[nodes[taught.no]], labels[nodes[taught.yes]] = 1, 0
    if not (labels[:-1] == 0).any():
        raise ViewfoldError(f"This method needs photos of the library with the tag {taught.tag}")
    return np.unique(np.append(labels[:-1], -1), return_inverse=True)[1][:-1] - 1


def _by_classes(taught: TrainingSet, method: str) -> tuple[Float32, Float32]:
    (examples, vectors, nodes), corpus = _joined(taught), taught.corpus
    likeness = vectors @ normalize(examples.mean(0))
    labels = _labels(taught, nodes, len(vectors), likeness)
    if method == "propagation":
        graph = symmetric_graph(corpus.neighbours.lists, 10)
        found = propagation.propagate(graph, labels, labels.max() + 1)
        odds, sure = found.probabilities[:, 0], found.probabilities[:, 0] * found.certainties
    else:
        shortlist, odds = top(likeness, _SHORTLIST), np.zeros(len(vectors), np.float32)
        known = np.flatnonzero(labels >= 0)
        training = np.union1d(known, top(likeness, _MOST_NODES)) if method == "dlp" else known
        odds[shortlist] = _head(taught, method, training, labels[training], shortlist).mean(1)
        sure = odds
    return on_photos(odds + 1e-4 * likeness, nodes), on_photos(sure, nodes)


def _head(taught: TrainingSet, method: str, training: Int64, labels: Int64, asked: Int64) -> Array:
    """The lab keeps a head until the labelled photos change, so new photos are only run through it."""
    corpus, lists = taught.corpus, taught.corpus.neighbours

    def features(nodes: Int64) -> Float32:
        if method in ("cosine", "dlp"):
            return lists.vectors(lists.contents[nodes])[:, None]
        space = corpus.space(roles.REGIONS)
        if not len(space.contents):
            raise ViewfoldError("This method needs the full stage of indexing")
        return space.vectors(rows_among(space.contents, lists.contents[nodes]))[:, _SMALL]

    labelled = np.append(lists.contents[training[labels == 0]], corpus.photos.contents[taught.no])
    key = method, hash_bytes(labelled.tobytes()), *(space.token for space in lists.spaces)
    # The mean of all sorts of photos is nearly nothing, and its direction is noise. A constant axis gives it one.
    padding = (0, 0), (0, 0), (0, method != "implants")
    known, unknown = (
        np.pad(features(nodes), np.array(padding, int), constant_values=_BIAS) for nodes in (training, asked)
    )
    return corpus.lab.call(Lab.head, key, known, labels, unknown, job=corpus.job)


def evidence(corpus: Corpus, request: TagRequest, example: Example) -> Float32:
    """Where in a photo the tag is seen: a dense classifier's own map, or else what recurs in the examples."""
    taught = _training_set(corpus, request)
    own = corpus.describer.example(example, corpus.kinds & {roles.PATCHES, roles.SEMANTIC.kind}, corpus.job, [])
    if request.method in ("dense", "implants") and own.content_hash in corpus.neighbours.contents:
        examples, vectors, nodes = _joined(taught)
        labels = _labels(taught, nodes, len(vectors), vectors @ normalize(examples.mean(0)))
        known, asked = np.flatnonzero(labels >= 0), np.flatnonzero(corpus.neighbours.contents == own.content_hash)
        return _head(taught, request.method, known, labels[known], asked).reshape(4, 4)
    tokens, support = tokens_in(own.records[roles.PATCHES]), None
    others = list(map(tokens_in, corpus.records(roles.PATCHES, taught.yes[:12]).values()))
    if roles.SEMANTIC.kind in own.records and len(examples := taught.examples(space := corpus.space(roles.REGIONS))):
        cells = cell_weights(GRID[_SMALL], tokens.shape[:2])
        regions = space.whitening(roles.REGIONS.read([own.records[roles.SEMANTIC.kind]])[0, _SMALL])
        support = np.tensordot(regions @ examples[:, 0].mean(0), cells, 1) / cells.sum(0)
    cosines = saliency.recurrence(tokens, others)[0] if others else np.ones((1, *tokens.shape[:2]), np.float32)
    return saliency.token_object_saliency(saliency.token_saliency(tokens), cosines, np.ones(len(cosines)), support)


def spreading(corpus: Corpus, tag: str, scope: Scope, steps: int) -> list[list[int]]:
    """The contents that the tag has reached after each step of the random walk."""
    graph, nodes = corpus.graph(scope, 10)
    tagged = np.zeros(len(nodes), np.float32)
    tagged[_answers(corpus, tag)[0]] = 1
    walk = filters.random_walk(graph, on_rows(tagged, nodes, graph.shape[0], 0), 0.99)
    return [corpus.neighbours.contents[scores > 0.005].tolist() for scores in itertools.islice(walk, steps + 1)]


def mined(corpus: Corpus, content: int, scope: Scope) -> list[list[int]]:
    (graph, nodes), lists = corpus.graph(scope, 10), corpus.neighbours
    if (anchor := int(rows_among(lists.contents, np.array([content]))[0])) < 0:
        raise ViewfoldError("That photo is not indexed yet")
    vectors = corpus.graph_vectors()
    inside = np.isin(np.arange(len(vectors)), nodes)
    found = mining.pools(graph, np.where(inside, vectors @ vectors[anchor], -np.inf), anchor, near=10)
    return [lists.contents[pool[inside[pool]]].tolist() for pool in found]
