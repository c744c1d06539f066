"""Searching, as the caller sees it. The work is done by `searcher`, in the resident worker."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_bytes
from viewfold.library.base import each
from viewfold.library.browsing import real_scope
from viewfold.library.collecting import Collecting
from viewfold.library.decoders import naming
from viewfold.library.queries import METHODS, Example, Hit, PathLike, Query, Results
from viewfold.progress import Job
from viewfold.store import browse
from viewfold.store.browse import EVERYTHING, Photo, Scope

_DAYS_TO_KEEP_PASTED_PICTURES = 30


class Searching(Collecting):
    def search(
        self,
        image: Query | PathLike | Iterable[PathLike] | None = None,
        *,
        box: Sequence[float] | None = None,
        text: str | None = None,
        top: int = 50,
        scope: Scope = EVERYTHING,
        method: str = "auto",
        repair: bool = True,
        job: Job | None = None,
    ) -> Results:
        """The `top` photos in `scope` most like an image, a `box` on it, several images, or `text`.

        With `repair`, derived data that turns out to be damaged is rebuilt before answering.
        """
        query = _query(image, box, text)
        if method not in METHODS:
            raise ViewfoldError(f"The method must be one of {', '.join(METHODS)}, not {method!r}")
        if top < 1:
            raise ViewfoldError("Ask for at least one result")
        scope = real_scope(scope)
        if repair and self._searcher.call("finds_damage"):
            self.repair(job)
        ranked, notes = self._searcher.call("search", query, scope, top, method, job=job or Job())
        paths = self._paths([content for content, *_ in ranked], scope)
        hits = (Hit(*paths[content], *details) for content, *details in ranked if content in paths)
        return Results(tuple(hits), tuple(notes))

    def refreshed(self, results: Results, scope: Scope = EVERYTHING) -> Results:
        """The same hits with their photos as they are now, less any that have left `scope`."""
        paths = self._paths([hit.photo.content or 0 for hit in results], real_scope(scope))
        kept = [(hit, *paths[hit.photo.content]) for hit in results if hit.photo.content in paths]
        return replace(results, hits=tuple(replace(hit, photo=photo, copies=copies) for hit, photo, copies in kept))

    def _paths(self, contents: list[int], scope: Scope) -> dict[int | None, tuple[Photo, tuple[Path, ...]]]:
        """For each content, its first path that is online, and its others."""
        found: dict[int | None, list[Photo]] = defaultdict(list)
        photos = browse.photos(self._catalogue, self._absent(), scope, only=("files.content", contents))
        for photo in sorted(photos, key=lambda photo: photo.state != "ok"):
            found[photo.content].append(photo)
        return {content: (first, tuple(other.path for other in rest)) for content, (first, *rest) in found.items()}

    def prepare_search(self, job: Job | None = None) -> None:
        """Load, and if need be fetch and compile, what searching this library needs, so that no search waits."""
        self._searcher.call("prepare", job=job or Job())

    def keep_pasted(self, png: bytes) -> Path:
        """A private file for a picture that has none, so that it can be searched by. It is kept for a month."""
        folder = self.folder / ".pasted"
        with naming(folder, "write to"):
            folder.mkdir(0o700, exist_ok=True)
            for old in folder.iterdir():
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
