"""Attacks and magnification, as the caller sees them. Finished runs are kept in the library's folder."""

import contextlib
import functools
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from viewfold.errors import ViewfoldError
from viewfold.hashing import hash_bytes, hash_file
from viewfold.library import saving
from viewfold.library.attacks.results import SECOND_CLASSIFIER, Attack, Glimpse, Run, Runs
from viewfold.library.brought import own_name
from viewfold.library.classifiers import Lab, ask, class_number
from viewfold.library.context import Group
from viewfold.library.decoding.decoders import naming
from viewfold.library.paths import Photos, each
from viewfold.progress import Job, Progress
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.arrays import Array
    from viewfold.library.attacks import worker
    from viewfold.networks import lab
else:
    lab, worker = Remote("viewfold.networks.lab"), Remote("viewfold.library.attacks.worker")

T = TypeVar("T")
_MOST_RUNS = 500
_SOURCE_PIXELS, _MOST_TO_MAGNIFY = 400_000, 2_000_000


class Attacks(Group):
    def add_classifier(self, name: str, module: Any, labels: Sequence[str] | None = None, side: int = 224) -> str:
        """Make a torch module into a classifier for attacks and class saliency, and return its name.

        It takes pixels (n, 3, side, side) in [0, 1] and gives logits. Each call runs a copy of it as it then is, in the
        caller's process. Other processes can show its finished attacks.
        """
        build = functools.partial(lab.OwnLab, self._context.settings, name := own_name(name), module, labels, side)
        build()
        self._context.classifiers[name] = build
        return name

    def attack(self, images: Photos, attack: Attack = Attack(), job: Job | None = None) -> Runs:
        """Try to fool a classifier with each image, squeezed to its input size. A run that is kept comes back at once.

        Each step's `Glimpse` comes as the `preview` of the job's progress.
        """
        paths, job, folders = each(images), job or Job(), []
        for path in paths:
            with naming(path):
                folders.append(
                    self._context.folder / "attacks" / f"{abs(hash_bytes(repr((hash_file(path), attack)).encode())):x}"
                )
        for folder in (
            folders if attack.classifier in self._context.classifiers else ()
        ):  # Its weights may have changed.
            shutil.rmtree(folder, ignore_errors=True)
        missing = list({folder: path for folder, path in zip(folders, paths, strict=True) if not _read(folder)}.items())
        if missing:
            classes = [
                None if c is None else class_number(self._context, c, attack.classifier, job)
                for c in (attack.target, attack.truth)
            ]
            size = ask(self._context, attack.classifier, Lab.batch_size, job=job)
            for start in range(0, len(missing), size):
                self._attack(
                    dict(missing[start : start + size]), attack, classes, f"{start + 1} of {len(missing)}", job
                )
        runs = Runs(replace(cast(Run, _read(folder)), image=path) for folder, path in zip(folders, paths, strict=True))
        for old in self.attack_runs()[max(_MOST_RUNS, len(runs)) :]:
            if old.original.parent not in folders:
                self.forget_attack(old)
        return runs

    def attack_runs(self) -> list[Run]:
        """The latest first. The latest 500 are kept."""
        files = sorted((self._context.folder / "attacks").glob("*/run.json"), key=lambda file: -file.stat().st_mtime)
        return [run for file in files if (run := _read(file.parent))]

    def forget_attack(self, run: Run) -> None:
        shutil.rmtree(self._context.folder / "attacks" / run.original.parent.name, ignore_errors=True)

    def survival(self, run: Run, job: Job | None = None) -> dict[str, bool]:
        """Whether the example still works after JPEG and after resizing, which the original goes through too."""
        found = self._kept(
            run,
            "survival",
            lambda: ask(
                self._context,
                run.attack.classifier,
                Lab.verdicts,
                run.attack.classifier,
                _files(run),
                True,
                job=job or Job(),
            ),
        )
        return {
            change: after == run.after[0][0] if run.attack.target else after != before
            for change, (before, after) in found.items()
        }

    def transfer(self, run: Run, classifier: str = SECOND_CLASSIFIER, job: Job | None = None) -> tuple[str, str]:
        """What another classifier calls the original and the example."""
        before, after = self._kept(
            run,
            classifier,
            lambda: ask(self._context, classifier, Lab.verdicts, classifier, _files(run), False, job=job or Job()),
        )[""]
        return before, after

    def attention(self, run: Run, job: Job | None = None) -> list["Array"]:
        """The saliency of the class given to the original, and of that given to the example."""
        import numpy as np

        def maps() -> list[Any]:
            return [
                each.tolist()
                for each in ask(
                    self._context,
                    run.attack.classifier,
                    Lab.attention,
                    run.attack.classifier,
                    _files(run),
                    job=job or Job(),
                )
            ]

        return [np.array(each, np.float32) for each in self._kept(run, "attention", maps)]

    def magnify(self, images: Photos, gain: float = 1, job: Job | None = None, *, plain: bool = False) -> list["Array"]:
        """Any photos with their faintest detail raised, as bytes (height, width, 3) on one scale.

        Unless `plain`, what looks like the photo's own texture is dimmed.
        One of more than four megapixels is reduced first, which also averages its noise.
        """
        if not 0 < gain <= 100:
            raise ViewfoldError("The gain is above 0 and at most 100")
        pictures = [self._context.decoders.picture(image, _MOST_TO_MAGNIFY, job) for image in each(images)]
        return self._context.explore(job, worker.magnified, pictures, gain, plain)

    def _attack(
        self, batch: dict[Path, Path], attack: Attack, classes: Sequence[int | None], place: str, job: Job
    ) -> None:
        def report(state: Progress) -> None:
            glimpse = state.preview and Glimpse(*state.preview)
            job.report(replace(state, activity=f"Attacking photo {place}", preview=glimpse) if glimpse else state)

        pictures = [self._context.decoders.picture(path, _SOURCE_PIXELS, job) for path in batch.values()]
        given = [(picture.rgb, picture.width, picture.height) for picture in pictures]
        options = attack.method, *classes, attack.epsilon, attack.steps, attack.margin
        found = ask(
            self._context,
            attack.classifier,
            Lab.attack,
            attack.classifier,
            given,
            options,
            job=Job(report, job.cancelled),
        )
        for (folder, path), outcome in zip(batch.items(), found, strict=True):
            with naming(folder, "write to"):
                folder.parent.mkdir(0o700, exist_ok=True)
                folder.mkdir(exist_ok=True)
            for name, data in zip(("original.png", "adversarial.png"), outcome.pop("files"), strict=True):
                saving.keep(folder / name, data)
            saving.keep(
                folder / "run.json",
                json.dumps(
                    outcome | {"image": str(saving.lasting(self._context, path)), "attack": vars(attack)}
                ).encode(),
            )

    def _kept(self, run: Run, name: str, work: Callable[[], T]) -> T:
        """So that a talk can show it again without a network."""
        file = run.original.with_name(f"{abs(hash_bytes(name.encode())):x}.json")
        with contextlib.suppress(FileNotFoundError, ValueError):
            return cast(T, json.loads(file.read_bytes()))
        saving.keep(file, json.dumps(answer := work()).encode())
        return answer


def _files(run: Run) -> list[bytes]:
    with naming(run.original.parent):
        return [run.original.read_bytes(), run.adversarial.read_bytes()]


def _read(folder: Path) -> Run | None:
    files = {name: folder / f"{name}.png" for name in ("original", "adversarial")}
    try:
        stored = json.loads((folder / "run.json").read_bytes())
        run = Run(**stored | files | {"image": Path(stored["image"]), "attack": Attack(**stored["attack"])})
    except (OSError, ValueError, TypeError, KeyError, ViewfoldError):
        return None
    wrong = "It is already in that class" if run.attack.target else "It is misclassified already"
    note = "The attack failed" if not run.fooled else None if run.l2 else f"{wrong}, so nothing was changed"
    return replace(run, note=note) if all(file.exists() for file in files.values()) else None
