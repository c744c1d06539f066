"""One query on its way through a ranking method."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from viewfold.arrays import Array, Bool, Float32, Int64, top
from viewfold.errors import ViewfoldError
from viewfold.library import stages
from viewfold.library.queries import Example, Options, Query
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.describer import Described, Describer
from viewfold.progress import Job


@dataclass
class Ranking:
    """`scores` over the universe. `outlines` are the verified photos, each with the query's corners in it."""

    scores: Float32
    outlines: dict[int, Array] = field(default_factory=dict)


class Request:
    def __init__(self, corpus: Corpus, describer: Describer, query: Query, options: Options, job: Job) -> None:
        self.corpus, self.describer, self.query, self.options, self.job = corpus, describer, query, options, job
        self.kinds = corpus.kinds()
        self.allowed: Bool = corpus.universe.allowed(options.scope)
        self.notes: list[str] = []

    def describe(self, kinds: Collection[str], examples: Collection[Example] | None = None) -> list[Described]:
        """The query's own examples, and then the results marked right."""
        examples = (*self.query.examples, *map(Example, self.query.right)) if examples is None else examples
        return [self.describer.example(example, kinds, self.job, self.notes) for example in examples]

    def records(self, kind: str) -> list[bytes]:
        """For a method that cannot do without `kind`."""
        self.require(kind)
        examples = (*self.query.examples, *map(Example, self.query.right))
        return [self.describer.required(example, kind, self.job) for example in examples]

    def require(self, kind: str) -> None:
        if kind in stages.KINDS and kind not in self.kinds:
            stage = next(stage for stage, kinds in stages.STAGES.items() if kind in kinds)
            raise ViewfoldError(f"This search needs the {stage} stage of indexing, which no photo has reached yet")

    def best(self, scores: Float32, count: int) -> Int64:
        if (usable := self.allowed & ~np.isnan(scores)).all():
            return top(scores, count)
        return np.flatnonzero(usable)[top(scores[usable], count)]

    def places(self, described: Collection[Described]) -> Int64:
        """Where those that are whole library photos lie in the universe."""
        wanted = [each.content for each in described if each.content is not None]
        return np.flatnonzero(np.isin(self.corpus.universe.contents, wanted))
