"""Measuring ranking methods on a benchmark."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_bytes
from viewfold.library.brought import OWN
from viewfold.library.context import Context, Group
from viewfold.library.evaluation import runs
from viewfold.library.evaluation.results import DEPTHS, Evaluation, EvaluationRun, JudgedQuery
from viewfold.library.paths import PathLike, real
from viewfold.library.search.methods import called
from viewfold.photos import names
from viewfold.progress import Job


class Evaluations(Group):
    def evaluate(
        self,
        folder: PathLike,
        methods: Sequence[str] = ("auto",),
        *,
        layout: str | None = None,
        depths: Sequence[int] = DEPTHS,
        job: Job | None = None,
    ) -> list[Evaluation]:
        """Score `methods` on the benchmark in `folder`, by its own protocol.

        It is indexed into a library of its own inside this one, so neither disturbs the other.
        """
        from viewfold.library.evaluation import protocol
        from viewfold.library.evaluation.benchmarks import LAYOUTS

        if layout not in (None, *LAYOUTS):
            raise ViewfoldError(f"The layout must be one of {', '.join(LAYOUTS)}, not {layout!r}")
        if min(depths, default=1) < 1:
            raise ViewfoldError("Precision is measured at a depth of 1 or more")
        for method in methods:
            called(method)
        if not (path := real(folder)).is_dir():
            raise ViewfoldError(f"{names.display(path)} is not a folder")
        with contextlib.closing(Context(self._home(path), self._context.settings)) as inner:
            inner.encoders, inner.brought = self._context.encoders, self._context.brought
            for name in (name for name in methods if name.startswith(OWN) and name not in inner.encoders):
                self._share(name, inner)
            return protocol.run(inner, path, methods, layout, depths, job or Job())

    def evaluation_runs(self) -> list[EvaluationRun]:
        """Every benchmark that has been evaluated here."""
        found = filter(None, map(runs.listed, (self._context.folder / "evaluations").glob("*")))
        return sorted(found, key=lambda run: run.folder)

    def judged_queries(self, folder: PathLike, methods: Sequence[str], setup: str | None = None) -> list[JudgedQuery]:
        """The queries of a finished evaluation: first those on which the `methods` differ most, and then the hardest.

        Where the protocol has several, `setup` is by default the medium one.
        """
        return runs.judged(self._home(path := real(folder)), path, methods, setup)

    def _home(self, folder: Path) -> Path:
        return self._context.folder / "evaluations" / f"{abs(hash_bytes(os.fsencode(folder))):x}"

    def _share(self, name: str, inner: Context) -> None:
        """Added vectors may have been replaced since the last run, and an absent encoder's may be in this library."""
        if inner.brought.file("vectors", name).exists():
            inner.storage.encoded(name).keep_only([])
        elif (store := self._storage.encoded(name)).exists():
            inner.storage.encoded(name).put(store.get(store.contents()))
