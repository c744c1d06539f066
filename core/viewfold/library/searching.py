"""Searching, as the caller sees it. The work is done by `searcher`, in the resident worker."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_bytes
from viewfold.library import stages
from viewfold.library.base import each
from viewfold.library.browsing import real_scope
from viewfold.library.collecting import INDEXER, Collecting
from viewfold.library.decoders import naming
from viewfold.library.own_encoders import OwnEncoders
from viewfold.library.queries import Example, Hit, Options, PathLike, Query, Results
from viewfold.progress import Job
from viewfold.store import browse, roots, tours
from viewfold.store.browse import ON_SHOW, Photo, Scope
from viewfold.tuning import GraphTuning

_DAYS_TO_KEEP_PASTED_PICTURES = 30
_NEEDS = dict.fromkeys(("mac", "gem", "rmac"), stages.POOLED) | {"objects-cnn": stages.SALIENT}


class Searching(Collecting, OwnEncoders):
    def search(
        self,
        image: Query | PathLike | Iterable[PathLike] | None = None,
        *,
        box: Sequence[float] | None = None,
        text: str | None = None,
        top: int = 50,
        scope: Scope = ON_SHOW,
        method: str = "auto",
        tuning: GraphTuning = GraphTuning(),
        refine: bool = True,
        repair: bool = True,
        job: Job | None = None,
    ) -> Results:
        """The `top` photos in `scope` most like an image, a `box` on it, several images, or `text`.

        Without `refine` the default method stops at its first results, before verification and diffusion.
        With `repair`, derived data that turns out to be damaged is rebuilt before answering.
        """
        query = _query(image, box, text)
        options = Options(method, real_scope(scope), tuning, refine, repair)
        if top < 1:
            raise ViewfoldError("Ask for at least one result")
        job = job or Job()
        self._supply(method, job)
        options = replace(options, encoded=self._own_records(method, (*query.examples, *map(Example, query.right))))
        absent, (_, edits) = self._probe_roots(), self._catalogue.version()
        if (answer := self._searcher.call("search", query, options, top, edits, job=job)) is None:
            self.repair(job)
            answer = self._searcher.call("search", query, replace(options, repair=False), top, job=job)
        ranked, notes = answer
        paths, hits = self._paths([content for content, *_ in ranked], options.scope, absent()), []
        for content, score, corners in ranked:
            if content in paths:
                photo, copies = paths[content]
                outline = (
                    (round(x * (photo.width or 1), 1), round(y * (photo.height or 1), 1)) for x, y in corners or ()
                )
                hits.append(Hit(photo, copies, score, tuple(outline)))
        return Results(tuple(hits), tuple(notes))

    def _supply(self, method: str, job: Job) -> None:
        """What is no part of the default index, and cannot be made by the search worker, is made on first need."""
        if method.startswith("own:"):
            self._encode_library(method, job)
        elif kind := _NEEDS.get(method):
            epoch, absent = self._storage.shelves[kind].epoch(), self._absent()
            completed = roots.completed(self._catalogue)
            if behind := [root for root in completed.keys() - absent.keys() if completed[root].get(kind) != epoch]:
                self._once(*INDEXER, "run", behind, [stages.POOLED, stages.SALIENT], job=job)

    def refreshed(self, results: Results, scope: Scope = ON_SHOW) -> Results:
        """The same hits with their photos as they are now, less any that have left `scope`."""
        paths = self._paths([hit.photo.content or 0 for hit in results], real_scope(scope), self._absent())
        kept = [(hit, *paths[hit.photo.content]) for hit in results if hit.photo.content in paths]
        return replace(results, hits=tuple(replace(hit, photo=photo, copies=copies) for hit, photo, copies in kept))

    def _paths(
        self, contents: list[int], scope: Scope, absent: dict[int, str]
    ) -> dict[int | None, tuple[Photo, tuple[Path, ...]]]:
        """For each content, its first path that is online, and its others."""
        found: dict[int | None, list[Photo]] = defaultdict(list)
        photos = browse.photos(self._catalogue, absent, scope, only=("files.content", contents))
        for photo in sorted(
            photos, key=lambda photo: (photo.state != "ok", len(photo.location) - photo.location.rfind(os.sep))
        ):
            found[photo.content].append(photo)
        return {content: (first, tuple(other.path for other in rest)) for content, (first, *rest) in found.items()}

    def _photos_of(self, groups: Iterable[Iterable[int]], scope: Scope) -> list[tuple[Photo, ...]]:
        """Groups of contents as photos, less any that have left the library meanwhile."""
        lists = list(map(list, groups))
        paths = self._paths([content for group in lists for content in group], scope, self._absent())
        return [tuple(paths[content][0] for content in group if content in paths) for group in lists]

    def prepare_search(self, job: Job | None = None) -> None:
        """Load, and if need be fetch and compile, what searching this library needs, so that no search waits."""
        self._searcher.call("prepare", job=job or Job())

    @property
    def pasted(self) -> Path:
        return self.folder / ".pasted"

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


def _query(image: Query | PathLike | Iterable[PathLike] | None, box: Sequence[float] | None, text: str | None) -> Query:
    if isinstance(image, Query):
        if box is not None or text is not None:
            raise ViewfoldError("A Query holds its own box and text")
        return image
    images = [] if image is None else each(image)
    if box is not None and len(images) != 1:
        raise ViewfoldError("A box belongs to exactly one photo")
    return Query(tuple(Example(path, box) for path in images), text)
