"""The resident search worker."""

import contextlib
import importlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from viewfold.arrays import Int64
from viewfold.errors import ViewfoldError
from viewfold.library import stages
from viewfold.library.queries import Example, Options, Query
from viewfold.library.search.corpus import Corpus
from viewfold.library.search.describer import Describer
from viewfold.library.search.methods import METHODS
from viewfold.library.search.request import Ranking, Request
from viewfold.library.storage import Storage
from viewfold.progress import Job
from viewfold.settings import Settings
from viewfold.store import browse


class Searcher:
    """Photos cross the pipe as content hashes; the caller turns those into paths."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._storage = Storage(folder, durable=False)
        self._describer = Describer(self._storage, settings)
        self._corpus = Corpus(self._storage, settings)
        self._matcher: Any = None
        self._lock = threading.Lock()

    def prepare(self, *, job: Job) -> None:
        """Load the networks, and the kernels by searching for some photo that is there."""
        with self._lock:
            self._corpus.refresh()
            kinds = self._corpus.kinds() if len(self._corpus.universe.contents) else set()
        for kind in kinds & stages.NETWORK_OF.keys():
            self._describer.runner(stages.NETWORK_OF[kind], job)
        for photo in browse.photos(self._storage.catalogue, {}, order="date", limit=1):
            with contextlib.suppress(ViewfoldError):
                self.search(
                    Query((Example(photo, (0, 0, photo.width or 1, photo.height or 1)),)), Options(), 1, job=job
                )
        if stages.SIGLIP in kinds:
            self._describer.words("photo", job)

    def search(
        self, query: Query, options: Options, count: int, edits: int | None = None, *, job: Job
    ) -> tuple[list[tuple[int, float, Any]], list[str]] | None:
        """(content, score, outline) best first, and notes. None means that there is damage to repair first."""
        if query.text and self._storage.shelves[stages.SIGLIP].latest():
            self._describer.runner("siglip-text", job)  # Outside the lock, since it may have to be compiled.
        with self._request(query, options, job, edits) as request:
            if options.repair and self._storage.damaged_roots():
                return None
            ranking, best = self._rank(request, count)
            if behind := request.corpus.universe.unhashed + int((request.allowed & np.isnan(ranking.scores)).sum()):
                request.notes.append(
                    f"{behind:,} {'photo is' if behind == 1 else 'photos are'} not indexed for this search yet"
                )
            outlines = [
                ranking.outlines[photo].tolist() if photo in ranking.outlines else None for photo in best.tolist()
            ]
            hits = zip(
                request.corpus.universe.contents[best].tolist(), ranking.scores[best].tolist(), outlines, strict=True
            )
            return list(hits), list(dict.fromkeys(request.notes))

    def order(self, query: Query, options: Options, *, job: Job) -> Int64:
        """Every content, best first."""
        with self._request(query, options, job) as request:
            return request.corpus.universe.contents[self._rank(request, len(request.allowed))[1]]

    def inspect(self, question: str, query: Query, options: Options, *arguments: object, job: Job) -> Any:
        """Likewise, for a function that takes a request."""
        with self._request(query, options, job) as request:
            return _function(question)(request, *arguments)

    def explore(self, question: str, *arguments: object, job: Job) -> Any:
        """Answer with the function "module.name" of this package, which takes the corpus first."""
        with self._lock:
            job.check()
            self._corpus.refresh()
            return _function(question)(self._corpus, *arguments)

    def learn(self, question: str, *arguments: object, job: Job) -> Any:
        """Likewise, for a function that takes the corpus, the describer and then a job."""
        with self._lock:
            job.check()
            self._corpus.refresh()
            return _function(question)(self._corpus, self._describer, *arguments, job)

    def matcher(self, question: str, *arguments: object, job: Job) -> Any:
        from viewfold.library.search.matcher import Matcher

        self._matcher = self._matcher or Matcher(self._describer)
        return getattr(self._matcher, question)(*arguments, job)

    @contextlib.contextmanager
    def _request(self, query: Query, options: Options, job: Job, edits: int | None = None) -> Iterator[Request]:
        with self._lock:
            job.check()
            self._corpus.refresh(edits)
            yield Request(self._corpus, self._describer, query, options, job)

    def _rank(self, request: Request, count: int) -> tuple[Ranking, Int64]:
        """Photos marked right come first, and those marked wrong are left out, whatever the method."""
        query, method, universe = request.query, request.options.method, request.corpus.universe
        if not len(universe.contents) and not universe.unhashed:
            raise ViewfoldError("The library is empty: index a folder of photos first")
        if query.text and method not in ("auto", "siglip"):
            raise ViewfoldError(f"The method {method} searches by photos, not by words")
        ranking = (METHODS.get("auto" if query.text else method) or _function("encodings.rank"))(request)
        scores = ranking.scores
        if query.right or query.wrong:
            right, wrong = (
                request.places(request.describe((), list(map(Example, paths)))) for paths in (query.right, query.wrong)
            )
            scores[right] = np.nanmax(scores, initial=0) + 1
            request.allowed = request.allowed.copy()
            request.allowed[wrong] = False
        return ranking, request.best(scores, count)


def _function(name: str) -> Any:
    module, _, function = name.partition(".")
    return getattr(importlib.import_module(f"viewfold.library.search.{module}"), function)
