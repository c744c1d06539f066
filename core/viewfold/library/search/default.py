"""The default ranking: every signal, weighed for the query at hand."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from viewfold.arrays import Array, Float32, Int64
from viewfold.errors import ModelError
from viewfold.graph.filter import diffuse_locally
from viewfold.library import records, spaces, stages, words
from viewfold.library.queries import Example
from viewfold.library.search import geometry, screening
from viewfold.library.search.describer import Described
from viewfold.library.search.request import Ranking, Request
from viewfold.library.universe import on_photos, on_rows
from viewfold.ranking import blend
from viewfold.ranking.fusion import fuse, standardize
from viewfold.store import browse
from viewfold.store.browse import EVERYTHING

SHORTLIST, FROM_WORDS = 100, 20
_VECTORS = {stages.DINOV2, stages.SIGLIP}
_USUAL_SPREAD = 0.07  # of whitened cosines between unrelated photos
_FEWEST_TO_RESCORE = 500
_AGAINST_WRONG = 0.5
_AT_THE_PLACE = 20  # standard deviations, which puts those photos first


@dataclass
class Blended(Ranking):
    """`signals` are each one's own scores, and `shares` what each added to the final score."""

    signals: dict[str, Float32] = field(default_factory=dict)
    shares: dict[str, Float32] = field(default_factory=dict)
    shortlist: Int64 = field(default_factory=lambda: np.zeros(0, np.int64))
    seeds: Float32 = field(default_factory=lambda: np.zeros(0, np.float32))

    def add(self, name: str, signal: Float32, share: Array) -> None:
        self.signals[name], self.shares[name] = signal, share.astype(np.float32, copy=False)
        self.scores = self.scores + self.shares[name]


def rank(request: Request, *, hasty: bool = True) -> Blended:
    """First the vectors, which are a scan. Then, if refining, the shortlist's local features and the graph."""
    if stages.SIGLIP not in request.kinds:
        request.require(stages.SIGLIP if request.query.text else stages.DINOV2)
    refining = request.options.refine and bool(request.query.examples)
    wanted = (_VECTORS | ({stages.PATCHES, stages.SIFT} if refining else set())) & request.kinds
    described = (hasty and not refining and _by_siglip_alone(request)) or request.describe(wanted)
    wrong = request.describe(_VECTORS & request.kinds, list(map(Example, request.query.wrong)))
    weights = blend.weigh(min((each.share for each in described), default=1))
    ranking = _by_words(request) if request.query.text else Blended(np.zeros(len(request.allowed), np.float32))
    if described:
        signals, shares = _by_vectors(request, described, weights)
        for name, share in shares.items():
            ranking.add(name, signals[name], share)
    if wrong:  # Only what is more like a wrong photo than like the query loses.
        each = [list(_by_vectors(request, [example], weights)[1].values()) for example in wrong]
        likeness = np.max([np.sum(parts, axis=0) for parts in each], axis=0)
        excess = np.nan_to_num(likeness - ranking.scores.clip(0)).clip(0)
        ranking.add("marked wrong", -likeness, -_AGAINST_WRONG * excess)
    if refining:
        request.job.check()
        _refine(request, ranking, described, request.places(wrong), weights)
    return ranking


def _by_siglip_alone(request: Request) -> list[Described] | None:
    """The first results for a picture that is not in the index wait for only one network, if it knows every photo."""
    if len(request.corpus.space(spaces.SIGLIP).contents) < len(request.corpus.space(spaces.DINOV2).contents):
        return None
    described = request.describe({stages.SIGLIP} & request.kinds)
    if all(stages.SIGLIP in each.records for each in described) and not all(each.stored for each in described):
        return [replace(each, records={stages.SIGLIP: each.records[stages.SIGLIP]}) for each in described]
    return None


def _common(described: list[Described], kind: str) -> list[bytes]:
    return [each.records[kind] for each in described if kind in each.records]


def _by_vectors(
    request: Request, described: list[Described], weights: blend.Weights
) -> tuple[dict[str, Float32], dict[str, Float32]]:
    """Each vector signal, and its share of their mean."""
    vectors = {
        recipe.name: request.corpus.direction(recipe, examples)
        for recipe in spaces.DEFAULT
        if recipe.kind in request.kinds and (examples := _common(described, recipe.kind))
    }
    if not vectors:
        raise ModelError(request.notes[0])
    found = screening.similarities(request, vectors, vars(weights))
    signals = {name: standardize(scores, spread=_USUAL_SPREAD) for name, scores in found.items()}
    return signals, fuse({name: (getattr(weights, name), scores) for name, scores in signals.items()})


def _refine(
    request: Request, ranking: Blended, described: list[Described], wrong: Int64, weights: blend.Weights
) -> None:
    corpus, tuning = request.corpus, request.options.tuning
    shortlist, sift = request.best(ranking.scores, SHORTLIST), _common(described, stages.SIFT)
    if sift:  # Visual words find a small, sharp thing that no vector noticed.
        ranking.signals["asmk"] = corpus.word_scores(words.ASMK, sift[:1], None)
        shortlist = np.union1d(shortlist, request.best(ranking.signals["asmk"], FROM_WORDS))
    ranking.shortlist = shortlist
    if patches := _common(described, stages.PATCHES):
        agreement = geometry.patch_scores(request, patches, shortlist)
        ranking.add("patches", agreement, weights.patches * agreement)
    if sift:
        checked = geometry.verify(request, sift, shortlist)
        ranking.outlines = checked.outlines
        ranking.add("geometry", checked.scores, weights.geometry * blend.geometric_evidence(checked.scores))
    graph, nodes = corpus.graph(request.options.scope, tuning.neighbours, building=False)
    verified = np.zeros(len(nodes), bool)
    verified[list(ranking.outlines)] = True
    ranking.seeds = blend.seeds_from(np.where(request.allowed, ranking.scores, np.float32(0)), verified)
    ranking.seeds[wrong] = -ranking.seeds.max(initial=0) / 2
    smoothed = on_photos(
        diffuse_locally(graph, on_rows(ranking.seeds, nodes, graph.shape[0], 0), alpha=tuning.alpha), nodes, 0
    )
    ranking.add("diffusion", smoothed, weights.diffusion * smoothed)


def _by_words(request: Request) -> Blended:
    """Words compare with unwhitened vectors: estimate from the matrix, then score the likely ones exactly."""
    text, there = _place_in(request)
    direction = request.describer.words(text, request.job)
    space, universe = request.corpus.space(spaces.SIGLIP), request.corpus.universe
    scores = (
        universe.arrange(spaces.SIGLIP.name, space.contents, space.raw_estimates(direction))
        + space.whitening.mean @ direction
    )
    if stored := request.corpus.records(stages.SIGLIP, request.best(scores, _FEWEST_TO_RESCORE)):
        scores[list(stored)] = records.unpack_vectors(stored.values(), records.SIGLIP_WIDTH) @ direction
    standard = standardize(scores - np.nanmean(scores), spread=0.025)
    ranking = Blended(standard, signals={"words": standard}, shares={"words": standard})
    if there is not None:
        ranking.add("place", there, _AT_THE_PLACE * there)
    return ranking


def _place_in(request: Request) -> tuple[str, Float32 | None]:
    """The words without any closing "in PLACE", and 1 for each photo taken there. A place may also stand alone."""
    text, catalogue = request.query.text or "", request.corpus.storage.catalogue
    splits = [(text[: cut.start()], text[cut.end() :]) for cut in re.finditer(r"\s(in|at|near)\s", text[:500], re.I)]
    for subject, place in [(text, text), *splits[-2:]]:
        if subject.strip() and browse.places_called(catalogue, place):
            taken = [content or 0 for content in browse.contents(catalogue, replace(EVERYTHING, place=place))]
            return subject, np.isin(request.corpus.universe.contents, taken).astype(np.float32)
    return text, None
