"""Looking inside a ranking, as the caller sees it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from viewfold.library.context import Group
from viewfold.library.explanations.results import Atlas, Diffusion, Why
from viewfold.library.paths import PathLike, absolute, real_scope
from viewfold.library.search import methods
from viewfold.library.search.encoding_names import check_encoding
from viewfold.library.search.queries import Asked, Example, Options, as_query
from viewfold.library.search.supplies import supply
from viewfold.progress import Job
from viewfold.store.browse import ON_SHOW, Scope
from viewfold.tuning import GraphTuning
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.library.explanations import worker
else:
    worker = Remote("viewfold.library.explanations.worker")


class Explanations(Group):
    def why(
        self,
        query: Asked,
        photo: PathLike,
        *,
        method: str = methods.DEFAULT,
        scope: Scope = ON_SHOW,
        tuning: GraphTuning = GraphTuning(),
        job: Job | None = None,
    ) -> Why:
        """Where the default ranking puts any library `photo`, what each signal said, and the stage that dropped it.

        With another `method`, that one's rank comes first, and the default's signals follow to compare it with.
        """
        query = as_query(query)
        encoded = supply(self._context, method, job, (*query.examples, *map(Example, query.right)))
        options = Options(method, real_scope(scope), tuning, encoded=encoded)
        ask = self._context.ask if method == methods.DEFAULT else self._context.explore
        found, chain = ask(job, worker.why, query, options, absolute(photo))
        return replace(found, chain=self._lookup.in_order(chain, scope), method=method)

    def diffusion(
        self, query: Asked, *, scope: Scope = ON_SHOW, tuning: GraphTuning = GraphTuning(), job: Job | None = None
    ) -> Diffusion:
        """The default ranking's diffusion around `query`, step by step."""
        options = Options(scope=real_scope(scope), tuning=tuning)
        found, contents = self._context.ask(job, worker.diffusion, as_query(query), options)
        return replace(found, photos=self._lookup.in_order(contents, scope))

    def atlas(self, scope: Scope = ON_SHOW, job: Job | None = None, *, encoding: str | None = None) -> Atlas:
        """Every indexed photo in `scope`, laid out so that similar ones lie together."""
        if encoding:
            supply(self._context, check_encoding(encoding), job)
        contents, positions = self._context.explore(job, worker.atlas, real_scope(scope), encoding)
        return Atlas(self._lookup.in_order(contents.tolist(), scope), positions)
