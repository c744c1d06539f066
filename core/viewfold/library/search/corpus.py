"""Everything that a ranking may consult, kept in step with the library and lined up with its universe."""

import functools
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

from viewfold.arrays import Float32, Int64, normalize
from viewfold.errors import ViewfoldError
from viewfold.graph.filter import Graph, normalized
from viewfold.graph.knn import mutual_graph
from viewfold.library import spaces, stages, words
from viewfold.library.links import Cluster, Links
from viewfold.library.neighbourhoods import Neighbourhoods
from viewfold.library.region_graph import TOKENS, RegionGraph, Source
from viewfold.library.storage import Storage
from viewfold.library.universe import Universe
from viewfold.locks import is_held
from viewfold.progress import Job
from viewfold.settings import Settings
from viewfold.store.browse import Scope

T = TypeVar("T")
_PHOTOS_A_SECOND_BEHIND, _MOST_SECONDS_BEHIND = 500, 60


class Corpus:
    """Scores are arrays over `universe`, with NaN for a photo that a signal does not know."""

    def __init__(self, storage: Storage, settings: Settings) -> None:
        self.storage, self.settings = storage, settings
        self.lasting: dict[str, Any] = {}  # what no change to the library outdates
        self.universe = Universe(storage.catalogue)
        self.spaces = {r.name: spaces.Space(r, storage.shelves[r.kind], storage.derived) for r in spaces.DEFAULT}
        self.neighbourhoods = Neighbourhoods(self.spaces, storage.derived)
        self.links = Links(storage)
        self._words: dict[str, words.WordIndex] = {}
        self._kept: dict[str, tuple[Hashable, Any]] = {}
        self._edits, self._fresh_until, self._lagging = -1, 0.0, False

    def refresh(self, edits: int | None = None) -> None:
        """While a library is being indexed, catching up costs more than a search.

        A caller that gives its count of `edits`, and has made none since, may then be a few seconds behind.
        """
        indexing, now = functools.cache(lambda: is_held(self.storage.lock)), time.monotonic()
        changed = self.universe.version != self.storage.catalogue.version()
        self._lagging = (
            changed and edits is not None and edits == self._edits and now < self._fresh_until and indexing()
        )
        if not self._lagging:
            if changed:
                self.universe = Universe(self.storage.catalogue)
            for space in self.spaces.values():
                space.refresh(lazily=indexing)
            self._edits = self._edits if edits is None else edits
            self._fresh_until = now + min(len(self.universe.contents) / _PHOTOS_A_SECOND_BEHIND, _MOST_SECONDS_BEHIND)

    def kinds(self) -> set[str]:
        """The kinds of record that some photo has."""
        seen = self.kept("kinds", (), set[str])
        seen.update([kind for kind in stages.KINDS if kind not in seen and self.storage.shelves[kind].latest()])
        return seen - {space.recipe.kind for space in self.spaces.values() if not len(space.contents)}

    def space(self, recipe: spaces.Recipe) -> spaces.Space:
        if recipe.name not in self.spaces:
            self.spaces[recipe.name] = spaces.Space(recipe, self.storage.shelves[recipe.kind], self.storage.derived)
            self.spaces[recipe.name].refresh()
        return self.spaces[recipe.name]

    def direction(self, recipe: spaces.Recipe, examples: list[bytes]) -> Float32:
        """The mean of the `examples`. In a space of regions, their whole pictures meet each photo's best region."""
        if not len((space := self.space(recipe)).contents):
            raise ViewfoldError(f"The method {recipe.name} needs the originals, and none is online")
        embedded = space.whitening(spaces.SIGLIP.read(examples)[:, 0]) if recipe.separate else space.embed(examples)
        return normalize(embedded.sum(0))

    def products(self, name: str, vector: Float32) -> Float32:
        return self.universe.arrange(name, self.spaces[name].contents, self.spaces[name].similarities(vector))

    def similarities(self, recipe: spaces.Recipe, examples: list[bytes]) -> Float32:
        return self.products(recipe.name, self.direction(recipe, examples))

    def word_scores(self, recipe: words.Recipe, examples: list[bytes], building: Job | None) -> Float32:
        """Without a job for `building`, the index is used as it stands."""
        if recipe.name not in self._words:
            self._words[recipe.name] = words.WordIndex(recipe, self.storage.shelves[recipe.kind], self.storage.derived)
        index = self._words[recipe.name]
        if building:
            self.kept(f"words {recipe.name}", (), lambda: index.rebuild(building))
        if not (self._lagging and index.vocabulary):
            index.refresh()
        if building and not index.vocabulary:  # No photo has a feature.
            return np.zeros(len(self.universe.contents), np.float32)
        scores = np.mean([index.scores(example) for example in examples], 0) if index.vocabulary else np.zeros(0)
        return self.universe.arrange(recipe.name, index.contents, scores)

    def records(self, kind: str, photos: Int64) -> dict[int, bytes]:
        """By place in the universe, leaving out those not stored."""
        contents = self.universe.contents[photos].tolist()
        stored = self.storage.shelves[kind].get(contents)
        return {
            photo: stored[content]
            for photo, content in zip(photos.tolist(), contents, strict=True)
            if content in stored
        }

    def graph(self, scope: Scope, neighbours: int, *, building: bool) -> tuple[Graph, Int64]:
        """The normalised mutual graph within `scope`, and each photo's node in it, or -1."""
        lists = self.neighbourhoods
        if building:
            self.kept("neighbours", (), lambda: lists.rebuild(self.universe))
        lists.refresh()

        def build() -> tuple[Graph, Int64]:
            nodes = np.where(self.universe.allowed(scope), self.universe.rows("graph", lists.contents), -1)
            allowed = np.zeros(len(lists.contents), bool)
            allowed[nodes[nodes >= 0]] = True
            return normalized(mutual_graph(lists.lists, neighbours, allowed)), nodes

        return self.kept("graph", (scope, neighbours, lists.version), build)

    def clusters(self, scope: Scope) -> list[Cluster]:
        """The scenes among the photos in `scope`."""
        self.links.refresh()
        contents = self.universe.contents[self.universe.allowed(scope)]
        return self.kept("clusters", (scope, self.links.version), lambda: self.links.clusters(contents))

    def regions(self, source: Source, building: Job | None = None) -> RegionGraph:
        """The indexer keeps the default graph. Another is brought up to date by the job that is `building`."""
        graph: RegionGraph = self.lasting.setdefault(source.name, RegionGraph(source, self.storage))
        if building and source is not TOKENS:
            latest = self.storage.shelves[source.kinds[0]].latest()
            self.kept(f"regions {source.name}", latest, lambda: graph.rebuild(building))
        graph.refresh()
        return graph

    def kept(self, name: str, settings: Hashable, build: Callable[[], T]) -> T:
        """`build()`, remembered until the library or the `settings` change."""
        key = settings, self.universe.version, *((s.token, len(s.contents)) for s in map(self.space, spaces.DEFAULT))
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = key, build()
        return cast(T, self._kept[name][1])
