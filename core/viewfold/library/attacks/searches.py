"""Attacks on the search itself, as the caller sees them."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_bytes
from viewfold.library import saving
from viewfold.library.attacks.results import SearchRun, check_limits
from viewfold.library.classifiers import Lab
from viewfold.library.context import Group
from viewfold.library.decoding.decoders import MOST_PICTURE_PIXELS, naming
from viewfold.library.paths import ImageLike, PathLike, located, real_scope
from viewfold.library.search.api import Search
from viewfold.library.search.queries import Results
from viewfold.logs import passing_over
from viewfold.progress import Job
from viewfold.store.browse import ON_SHOW, Photo, Scope
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.library.attacks import aiming
else:
    aiming = Remote("viewfold.library.attacks.aiming")

_STEPS, _ROUNDS, _DEPTH, _MOST_KEPT = 40, 4, 1000, 20
_FILES = "original.png", "adversarial.png"


class SearchAttacks(Group):
    def attack_search(
        self,
        image: ImageLike,
        target: PathLike | None = None,
        *,
        epsilon: int | None = None,
        steps: int | None = None,
        scope: Scope = ON_SHOW,
        job: Job | None = None,
    ) -> SearchRun:
        """Change a photo so that a search by it loses that photo from its top ten, or finds `target` first.

        For one that is not in the library, its best result is to be lost. `epsilon` is the most levels by which a value
        may change; without it the change stays at 40 dB. Without `steps` it goes on while it fails, for up to 160.
        """
        check_limits(epsilon, steps)
        path, job, scope = located(image), job or Job(), real_scope(scope)
        goal, before = None if target is None else self._lookup.photo(target), self._results(path, scope, job)
        if not before:
            raise ViewfoldError("No indexed photo matches the filters")
        content = self._context.content_hash(path)
        subject = next((hit.photo for hit in before if hit.photo.content_hash == content), before[0].photo)
        if goal and goal.content_hash in (subject.content_hash, None):
            raise ViewfoldError("Choose another photo to retrieve, and one that is indexed")
        aims = self._context.explore(
            job, aiming.aims, subject.content_hash or 0, goal.content_hash if goal else None, scope
        )
        asked = repr((content, epsilon, steps)).encode() + b"".join(
            aim.photos.towards.tobytes() for aim in aims if aim.photos
        )
        folder = self._context.folder / "attacks" / "search" / f"{abs(hash_bytes(asked)):x}"
        if all((folder / name).exists() for name in (*_FILES, "run.json")):
            with passing_over(f"Reading {folder}", OSError, ValueError, TypeError):
                return self._judged(folder, path, subject, goal, before, scope, job)
        picture, change = self._context.decoders.picture(path, MOST_PICTURE_PIXELS, job), None
        for done in range(1, 2 if steps else _ROUNDS + 1):
            given = picture.rgb, picture.width, picture.height
            found = self._context.in_lab(Lab.mislead, aims, given, change, epsilon, steps or _STEPS, job=job)
            files, psnr, linf, change = found
            self._keep(folder, files, {"psnr": psnr, "linf": linf, "steps": steps or done * _STEPS})
            if (run := self._judged(folder, path, subject, goal, before, scope, job)).succeeded:
                break
            if not steps and done < _ROUNDS:  # If it is stopped now, it must not pass for finished.
                (folder / "run.json").unlink()
        return run

    def _results(self, image: Path, scope: Scope, job: Job) -> Results:
        return Search(self._context).search(image, top=_DEPTH, scope=scope, job=job)

    def _judged(
        self, folder: Path, image: Path, subject: Photo, target: Photo | None, before: Results, scope: Scope, job: Job
    ) -> SearchRun:
        measured, (original, adversarial) = json.loads((folder / "run.json").read_bytes()), (folder / f for f in _FILES)
        after = self._results(adversarial, scope, job)
        return SearchRun(image, original, adversarial, subject, target, before, after, **measured)

    def _keep(self, folder: Path, files: tuple[bytes, bytes], measured: dict[str, Any]) -> None:
        with naming(folder, "write to"):
            folder.parent.parent.mkdir(0o700, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
            for old in sorted(folder.parent.iterdir(), key=lambda each: -each.stat().st_mtime)[_MOST_KEPT:]:
                shutil.rmtree(old, ignore_errors=True)
        for name, data in zip((*_FILES, "run.json"), (*files, json.dumps(measured).encode()), strict=True):
            saving.keep(folder / name, data)
