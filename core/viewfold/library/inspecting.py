"""Showing why: matching two photos, and looking inside a ranking."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from viewfold.errors import ViewfoldError
from viewfold.library.browsing import real_scope
from viewfold.library.encoding_names import check_encoding
from viewfold.library.insights import MATCH_METHODS, Atlas, Diffusion, Match, Why
from viewfold.library.queries import Options, PathLike, Query, absolute
from viewfold.library.searching import Searching
from viewfold.progress import Job
from viewfold.store.browse import ON_SHOW, Photo, Scope
from viewfold.tuning import GraphTuning, MatchTuning

if TYPE_CHECKING:
    from viewfold.arrays import Array


class Inspecting(Searching):
    def match(
        self,
        a: PathLike,
        b: PathLike,
        *,
        method: str = "hpm",
        tuning: MatchTuning = MatchTuning(),
        job: Job | None = None,
    ) -> Match:
        """Match any two photos. If plain matching fails, synthesised affine views are tried."""
        if method not in MATCH_METHODS:
            raise ViewfoldError(f"The method must be one of {', '.join(MATCH_METHODS)}, not {method!r}")
        return cast(
            Match, self._searcher.call("matcher", "match", absolute(a), absolute(b), method, tuning, job=job or Job())
        )

    def match_figure(self, a: PathLike, b: PathLike, match: Match) -> bytes:
        """A PNG of `match` on its two photos."""
        return cast(bytes, self._searcher.call("matcher", "figure", absolute(a), absolute(b), match, job=Job()))

    def activation(self, photo: PathLike, channel: int, *, method: str = "dsm", job: Job | None = None) -> "Array":
        """One channel's map (rows, columns) over the whole photo, in the network that `method` matches on."""
        return cast(
            "Array", self._searcher.call("matcher", "activation", absolute(photo), method, channel, job=job or Job())
        )

    def why(
        self,
        query: Query,
        photo: PathLike,
        *,
        scope: Scope = ON_SHOW,
        tuning: GraphTuning = GraphTuning(),
        job: Job | None = None,
    ) -> Why:
        """Where the default ranking puts any library `photo`, what each signal said, and the stage that dropped it."""
        options = Options(scope=real_scope(scope), tuning=tuning)
        found, chain = self._searcher.call(
            "inspect", "explanations.why", query, options, absolute(photo), job=job or Job()
        )
        return replace(cast(Why, found), chain=tuple(self._in_order(chain, options.scope)))

    def diffusion(
        self, query: Query, *, scope: Scope = ON_SHOW, tuning: GraphTuning = GraphTuning(), job: Job | None = None
    ) -> Diffusion:
        """The default ranking's diffusion around `query`, step by step."""
        options = Options(scope=real_scope(scope), tuning=tuning)
        found, contents = self._searcher.call("inspect", "explanations.diffusion", query, options, job=job or Job())
        return replace(cast(Diffusion, found), photos=self._in_order(contents, options.scope))

    def atlas(self, scope: Scope = ON_SHOW, job: Job | None = None, *, encoding: str | None = None) -> Atlas:
        """Every indexed photo in `scope`, laid out so that similar ones lie together."""
        if encoding:
            self._supply(check_encoding(encoding), job or Job())
            contents, positions = self._learn("anatomy.atlas", encoding, real_scope(scope), job=job)
        else:
            contents, positions = self._explore("explanations.atlas", real_scope(scope), job=job)
        return Atlas(self._in_order(contents.tolist(), real_scope(scope)), positions)

    def _in_order(self, contents: list[int], scope: Scope) -> list[Photo]:
        paths = self._paths(contents, scope, self._absent())
        if paths.keys() != set(contents):
            raise ViewfoldError("The library changed meanwhile; ask again")
        return [paths[content][0] for content in contents]
