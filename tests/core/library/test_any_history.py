"""Whatever happens to the files and the processes, the library ends as a fresh index would, with every tag.

VIEWFOLD_TEST_KILLS=200 makes a long run, with that many kills.
"""

import contextlib
import dataclasses
import os
import random
import shutil
import signal
import subprocess
from collections import Counter

import numpy as np
import pytest

from samples import VIEWFOLD, touch, write
from viewfold import Library
from viewfold.library import stages
from viewfold.library.records import unpack_vectors

KILLS = int(os.environ.get("VIEWFOLD_TEST_KILLS", "4"))
KILLS_A_HISTORY = 4


class History:
    """The model: each path's tags, and the family of copies and edits that it belongs to."""

    def __init__(self, folder, seed):
        self.random, self.folder = random.Random(seed), folder
        self.roots = [folder / "one", folder / "two"]
        self.library = Library(folder / "library")
        self.tags, self.family, self.given = {}, {}, {}
        self.changed = set()  # Since the last whole scan. A rename and an edit between two scans cannot be followed.
        self.numbers = iter(range(10**6))
        self.done = Counter()
        for root in self.roots:
            root.mkdir()
            (root / "notes.txt").touch()
        self.library.add_root(*self.roots)
        self.add()
        self.rescan()

    def new_path(self):
        folder = self.random.choice(self.roots) / self.random.choice(["", "a", "a/b"])
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{next(self.numbers)}.jpg"

    def pick(self, settled=False):
        return self.random.choice([path for path in self.tags if not (settled and path in self.changed)] or [None])

    def paint(self, path):
        write(path, next(self.numbers), taken=f"{1900 + self.family[path]}:01:01 00:00:00")
        self.changed.add(path)

    def add(self):
        for path in (self.new_path() for _ in range(4)):
            self.tags[path], self.family[path] = set(), len(self.given)
            self.given[self.family[path]] = set()
            self.paint(path)

    def edit(self):
        if path := self.pick(settled=True):
            self.paint(path)

    def copy(self, keep=True):
        if old := self.pick(settled=True):
            new = touch(shutil.copy(old, self.new_path()))
            self.tags[new], self.family[new] = set(self.tags[old]), self.family[old]
            self.changed.add(new)
            if not keep:
                self.delete(old)

    def move(self):
        self.copy(keep=False)

    def delete(self, path=None):
        if path := path or self.pick():
            path.unlink()
            del self.tags[path]

    def tag(self):
        if path := self.pick(settled=True):
            self.library.add_tag(name := f"tag{next(self.numbers)}", path)
            self.tags[path].add(name)
            self.given[self.family[path]].add(name)

    def unplug(self):
        root = self.random.choice(self.roots)
        root.rename(self.folder / "away")
        if self.random.random() < 0.5:
            root.mkdir()
        self.library.index(until="quick")
        (self.folder / "away").replace(root)

    def kill(self):
        """At a moment anywhere from start-up to the end. One that comes too late is not counted."""
        self.add()
        words = [*VIEWFOLD, "index", "--until", "quick", "--library", self.library.folder]
        with subprocess.Popen(
            words, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(self.random.uniform(0.15, 1.4))
            with contextlib.suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
        assert run.returncode in (0, -signal.SIGKILL)
        self.done["landed"] += run.returncode != 0

    def rescan(self):
        self.library.index(until="quick")
        self.changed.clear()
        photos = self.library.photos()
        assert {photo.path for photo in photos} == self.tags.keys()
        for photo in photos:
            assert self.tags[photo.path] <= set(photo.tags) <= self.given[self.family[photo.path]]


def summary(library):
    photos = sorted(library.photos(), key=lambda photo: photo.location)
    shelves, first = library._storage.shelves, {}
    assert all(set(shelves[kind].contents()) == {p.content for p in photos} for kind in stages.STAGES["quick"])
    vectors = unpack_vectors(shelves[stages.DINOV2].get([p.content])[p.content] for p in photos)
    return [dataclasses.replace(p, id=first.setdefault(p.id, len(first)), tags=()) for p in photos], vectors


@pytest.mark.skipif(os.name == "nt", reason="kills a POSIX process group")
@pytest.mark.parametrize("seed", range(KILLS // KILLS_A_HISTORY))
def test_any_history_ends_as_a_fresh_index(tmp_path, seed):
    history = History(tmp_path, seed)
    with history.library as library, Library(tmp_path / "fresh") as fresh:
        steps = {"add": 1, "edit": 3, "copy": 2, "move": 3, "delete": 2, "tag": 8, "unplug": 1, "kill": 3, "rescan": 1}
        while history.done["landed"] < KILLS_A_HISTORY:
            getattr(history, history.random.choices(list(steps), list(steps.values()))[0])()
        history.rescan()
        fresh.index(*history.roots, until="quick")
        (photos, vectors), (expected, fresh_vectors) = summary(library), summary(fresh)
        assert photos == expected
        assert np.sum(vectors * fresh_vectors, axis=1).min() >= 0.99
        assert library.check().rebuilt == ()
