"""Searching, as the caller sees it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from viewfold.errors import StorageError, ViewfoldError
from viewfold.hashing import hash_bytes
from viewfold.library.context import Group
from viewfold.library.decoding.decoders import naming
from viewfold.library.indexing import runs
from viewfold.library.indexing.rebuilding import damaged_roots
from viewfold.library.paths import real_scope
from viewfold.library.search import methods
from viewfold.library.search.queries import Asked, Example, Hit, Options, Results, as_query
from viewfold.library.search.supplies import list_encoding, supply
from viewfold.logs import passing_over
from viewfold.progress import Job
from viewfold.store import tours
from viewfold.store.browse import ON_SHOW, Scope
from viewfold.tuning import GraphTuning
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.library.search import worker
else:
    worker = Remote("viewfold.library.search.worker")

_DAYS_TO_KEEP_PASTED_PICTURES = 30
_SECONDS_BETWEEN_FAILED_REPAIRS = 600


class Search(Group):
    _next_repair = 0.0

    def search(
        self,
        image: "Asked | None" = None,
        *,
        box: Sequence[float] | None = None,
        text: str | None = None,
        top: int = 50,
        scope: Scope = ON_SHOW,
        method: str = methods.DEFAULT,
        tuning: GraphTuning = GraphTuning(),
        refine: bool = True,
        repair: bool = True,
        job: Job | None = None,
    ) -> Results:
        """The `top` photos in `scope` most like an image, a `box` on it, several images, or `text`.

        Without `refine` the default method stops at its first results, before verification and diffusion.
        With `repair`, derived data that turns out to be damaged is rebuilt before answering.
        """
        query, context, scope = as_query(image, box, text), self._context, real_scope(scope)
        if top < 1:
            raise ViewfoldError("Ask for at least one result")
        encoded = supply(context, method, job, (*query.examples, *map(Example, query.right)))
        repair = repair and time.monotonic() >= self._next_repair
        options, absent = (
            Options(method, scope, tuning, refine, repair=repair, encoded=encoded),
            self._lookup.probe_roots(),
        )
        ask = context.ask_soon if method == methods.DEFAULT or query.text else context.explore
        while (ranked := ask(job, worker.search, query, options, top)) is None:
            with passing_over("Rebuilding before a search", StorageError, OSError):
                runs.repair(context, job)
            if damaged_roots(self._storage):  # The disk is full, or the photos are away.
                self._next_repair = time.monotonic() + _SECONDS_BETWEEN_FAILED_REPAIRS
            options = replace(options, repair=False)
        if method.startswith("hf:"):
            list_encoding(context, method)
        found, hits = self._lookup.by_content([each.content_hash for each in ranked.hits], scope, absent()), []
        for content, score, corners, verified, sure, certainty in ranked.hits:
            if content in found:
                photo, *copies = found[content]
                outline = ((round(x * (photo.width or 1), 1), round(y * (photo.height or 1), 1)) for x, y in corners)
                paths = tuple(each.path for each in copies)
                hits.append(Hit(photo, paths, score, tuple(outline), verified, sure, certainty))
        return Results(tuple(hits), ranked.notes, context.folder)

    def search_methods(self) -> dict[str, str]:
        """Each method with what it does: Viewfold's, and then the encodings that were added or used here."""
        names = {item.name for item in self._context.brought.items(()) if item.kind in ("encoding", "vectors")}
        return methods.METHODS | {name: methods.added(name) for name in sorted(names | self._context.encoders.keys())}

    def refreshed(self, results: Results, scope: Scope = ON_SHOW) -> Results:
        """The same hits with their photos as they are now, less any that have left `scope`."""
        found = self._lookup.by_content([hit.photo.content_hash or 0 for hit in results], scope)
        kept = ((hit, found.get(hit.photo.content_hash or 0)) for hit in results)
        hits = (replace(hit, photo=now[0], copies=tuple(each.path for each in now[1:])) for hit, now in kept if now)
        return replace(results, hits=tuple(hits))

    def prepare_search(self, job: Job | None = None) -> None:
        """Load, and if need be fetch and compile, what searching this library needs, so that no search waits."""
        self._context.ask(job, worker.prepare)
        self._context.explore(job, worker.wake)

    @property
    def pasted(self) -> Path:
        return self._context.folder / ".pasted"

    def keep_pasted(self, png: bytes) -> Path:
        """A private file for a picture that has none, so that it can be searched by.

        It is kept for a month, or for as long as a slide shows it.
        """
        folder, slides = self.pasted, [slide for tour in tours.every(self._catalogue) for slide in tour.slides]
        with naming(folder, "write to"):
            folder.mkdir(0o700, exist_ok=True)
            for old in set(folder.iterdir()).difference(*(slide.photos for slide in slides)):
                if time.time() - old.stat().st_mtime > _DAYS_TO_KEEP_PASTED_PICTURES * 86_400:
                    old.unlink()
            path = folder / f"pasted-{abs(hash_bytes(png)):x}.png"
            path.write_bytes(png)
        return path
