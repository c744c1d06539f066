"""Learning tags and adapting to the library, as the caller sees them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from viewfold.errors import ViewfoldError
from viewfold.library import saving
from viewfold.library.context import Group
from viewfold.library.indexing import runs
from viewfold.library.paths import ImageLike, PathLike, Photos, each, real_scope
from viewfold.library.search.encoding_names import check_encoding
from viewfold.library.search.queries import MOST_EXAMPLES, Example
from viewfold.library.search.supplies import supply
from viewfold.library.storage import ADAPTED
from viewfold.library.tags.results import ADAPT_METHODS, Adaptation, Suggestion, Suggestions, TagRequest, Trial
from viewfold.progress import Job
from viewfold.store import user_data
from viewfold.store.browse import ON_SHOW, Photo, Scope
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.arrays import Array
    from viewfold.library.tags import adapting, suggestions
else:
    adapting, suggestions = Remote("viewfold.library.tags.adapting"), Remote("viewfold.library.tags.suggestions")

_PREVIOUS = "adapted-before.safetensors"
_LEAST_GAIN, _MOST_LOSS = 0.5, 0.25  # points of mAP: over all checks, and on any one


class Tags(Group):
    def suggest(
        self,
        tag: str,
        *,
        top: int = 50,
        certainty: float | None = None,
        method: str = "auto",
        examples: Photos = (),
        words: str | None = None,
        encoding: str | None = None,
        scope: Scope = ON_SHOW,
        job: Job | None = None,
    ) -> Suggestions:
        """Photos that may deserve `tag`, learned from those given or refused it, and any `examples` or `words`.

        All that have at least `certainty` come first, however many more than `top` they are.
        A tag that nothing is known of goes by its own name. Nothing is stored. With an `encoding`,
        the method is an SVM on its vectors.
        """
        request = TagRequest(
            user_data.clean_name(tag, "A tag"), method, tuple(map(Example, each(examples))), words, encoding
        )
        if encoding:
            request = replace(request, encoded=supply(self._context, check_encoding(encoding), job, request.examples))
        if top < 1 or len(request.examples) > MOST_EXAMPLES:
            raise ViewfoldError(f"Ask for at least one suggestion, from at most {MOST_EXAMPLES} outside examples")
        lists = self._context.explore(job, suggestions.suggest, request, real_scope(scope), top, certainty)
        paths = self._lookup.by_content([scored.content_hash for some in lists for scored in some], scope)
        return Suggestions(*([Suggestion(paths[c][0], *rest) for c, *rest in some if c in paths] for some in lists))

    def refuse_tag(self, name: str, photos: Photos) -> None:
        """Say no: the photos lose the tag if they have it, are not suggested for it again, and teach what it is not."""
        with self._editing(f"refusing {name}", photos) as ids:
            user_data.refuse_tag(self._catalogue, name, ids)

    def tag_evidence(self, tag: str, image: ImageLike, *, method: str = "auto", job: Job | None = None) -> "Array":
        """A map (rows, columns) over any photo of where it shows `tag`."""
        request = TagRequest(user_data.clean_name(tag, "A tag"), method)
        return self._context.explore(job, suggestions.evidence, request, Example(image))

    def spreading(
        self, tag: str, scope: Scope = ON_SHOW, steps: int = 12, job: Job | None = None
    ) -> list[tuple[Photo, ...]]:
        """The photos that a tag has reached on the graph, at the start and after each step."""
        name, scope = user_data.clean_name(tag, "A tag"), real_scope(scope)
        return self._lookup.groups(self._context.explore(job, suggestions.spreading, name, scope, steps), scope)

    def mined(self, anchor: PathLike, scope: Scope = ON_SHOW, job: Job | None = None) -> list[tuple[Photo, ...]]:
        """A library photo's positives (near on the manifold alone) and negatives (near by cosine alone)."""
        content, scope = self._lookup.file(anchor).content_hash or 0, real_scope(scope)
        return self._lookup.groups(self._context.explore(job, suggestions.mined, content, scope), scope)

    def adapt(self, methods: Sequence[str] = tuple(ADAPT_METHODS), job: Job | None = None) -> Adaptation:
        """Try each way of fitting the embedding to the library, and keep the best if held-out photos are found better.

        Each training curve comes as the `preview` of the job's progress: its method, and the losses so far.
        """
        if unknown := set(methods).difference(ADAPT_METHODS):
            raise ViewfoldError(f"The method must be one of {', '.join(ADAPT_METHODS)}, not {unknown.pop()!r}")
        before, trials = self._context.explore(job, adapting.adapt, list(methods))

        def gain(trial: Trial) -> float:
            changes = [value - before[name] for name, value in trial.checks.items()]
            return float(sum(changes)) if min(changes) >= -_MOST_LOSS else 0

        best, learned = max(trials, key=lambda each: gain(each[0]), default=(None, b""))
        if kept := best.method if best and gain(best) >= _LEAST_GAIN else None:
            current = self._context.folder / ADAPTED
            saving.keep(self._context.folder / _PREVIOUS, current.read_bytes() if current.exists() else b"")
            saving.keep(current, learned)
            runs.rebuild(self._context, job)
        return Adaptation(before, [trial for trial, _ in trials], kept)

    def is_adapted(self) -> bool:
        return (self._context.folder / ADAPTED).exists()

    def undo_adaptation(self, job: Job | None = None) -> None:
        """Go back to the adaptation before the last, or to none."""
        current, previous = self._context.folder / ADAPTED, self._context.folder / _PREVIOUS
        if not current.exists():
            raise ViewfoldError("The library is not adapted")
        os.replace(previous, current) if previous.exists() and previous.stat().st_size else current.unlink()
        runs.rebuild(self._context, job)
