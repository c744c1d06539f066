"""What the views share: the library, the scope, the selection, the query, and news of changes."""

import dataclasses
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSettings, QTimer, Signal

from viewfold import Job, Library, Photo, Query, Scope, Tour
from viewfold.library.indexing.api import Problems, Root
from viewfold.library.search.methods import METHODS
from viewfold.store.browse import Folder
from viewfold.store.history import Step
from viewfold.store.tours import inside
from viewfold_app.indexing import Indexing
from viewfold_app.jobs import Jobs
from viewfold_app.widgets.thumbnails import Thumbnails

_MILLISECONDS_BETWEEN_POLLS = 700


@dataclass(frozen=True)
class Overview:
    roots: Sequence[Root] = ()
    tree: dict[Path, tuple[Path | None, int, bool]] = field(default_factory=dict)  # parent, photos below, offline
    albums: dict[str, int] = field(default_factory=dict)
    tags: dict[str, int] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)
    places: dict[str, int] = field(default_factory=dict)
    hidden: int = 0
    tours: Sequence[Tour] = ()
    history: Sequence[Step] = ()
    methods: dict[str, str] = field(default_factory=METHODS.copy)  # of searching


class Session(QObject):
    """With folders to be `confined` to, no scope reaches beyond them, and no other photo is painted."""

    changed = Signal()  # The library's contents, by this process or another; `overview` is fresh.
    undone = Signal()  # An edit was undone or redone here.
    scope_changed = Signal()
    selection_changed = Signal()
    query_changed = Signal()
    streets_changed = Signal()
    closing = Signal()
    folder_wanted = Signal()
    camera_wanted = Signal()
    said = Signal(str)
    view_wanted = Signal(str, object)  # a view's name, and a state for it

    def __init__(self, library: Library, preferences: QSettings, confined: tuple[Path, ...] = ()) -> None:
        super().__init__()
        self.library, self.preferences, self.confined = library, preferences, confined
        self.jobs = Jobs()
        self.thumbnails = Thumbnails(library, self.jobs, self.allows)
        self.indexing = Indexing(library, self.jobs)
        self.scope = Scope(confined)
        self.selection: list[Photo] = []
        self.query: Query | None = None  # the latest search
        self.overview: Overview | None = None
        self.revision: object = None  # of the library, when `overview` was read
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.poll)
        self.jobs.failed.connect(self.said)
        self.indexing.finished.connect(self.poll)

    @property
    def busy(self) -> bool:
        return bool(self.jobs.keys() - {"watch", "poll"}) or self.thumbnails.busy or self.overview is None

    def allows(self, path: os.PathLike[str]) -> bool:
        return not self.confined or inside(path, [*self.confined, self.library.pasted])

    def set_scope(self, **changes: Any) -> None:
        scope = dataclasses.replace(self.scope, **changes)
        if self.confined:
            shared = [folder for folder in scope.folders if inside(folder, self.confined)]
            shared += [folder for folder in self.confined if inside(folder, scope.folders)]
            scope = dataclasses.replace(scope, folders=tuple(dict.fromkeys(shared)) or self.confined)
        if scope != self.scope:
            self.scope = scope
            self.scope_changed.emit()

    def select(self, photos: list[Photo]) -> None:
        self.selection = photos
        self.selection_changed.emit()

    def set_query(self, query: Query) -> None:
        if query != self.query:
            self.query = query
            self.query_changed.emit()

    def edit(self, work: Callable[[Job], object], message: str = "") -> None:
        def done(_: object) -> None:
            if message:
                self.said.emit(message)
            self.poll()

        self.jobs.edit(work, done)

    def undo(self) -> None:
        self._step(self.library.undo, "Undid")

    def redo(self) -> None:
        self._step(self.library.redo, "Redid")

    def _step(self, take: Callable[[], str], verb: str) -> None:
        def done(action: str) -> None:
            self.said.emit(f"{verb} {action}")
            self.undone.emit()
            self.poll()

        self.jobs.edit(lambda _: take(), done)

    def poll(self) -> None:
        """Look for changes now, and again after a pause that grows with the cost of looking."""
        library, known, started = self.library, self.revision, time.monotonic()

        def look(_: Job) -> tuple[object, Overview | None]:
            if (revision := library.revision()) == known:
                return revision, None
            if self.confined:  # Names are private too.
                photos = library.photos(Scope(self.confined))
                tags = Counter(sorted(tag for photo in photos for tag in photo.tags))
                return revision, Overview(tags=tags, places=Counter(photo.place for photo in photos if photo.place))
            return revision, Overview(
                library.roots(),
                _tree(library.folders()),
                library.albums(),
                library.tags(),
                library.problems(),
                library.places(),
                library.count_hidden(),
                library.tours(),
                library.history(),
                library.search_methods(),
            )

        def done(answer: tuple[object, Overview | None]) -> None:
            self._timer.start(max(_MILLISECONDS_BETWEEN_POLLS, round(20_000 * (time.monotonic() - started))))
            self.revision, overview = answer
            if overview:
                self.overview = overview
                self.thumbnails.forget_failures()
                self.changed.emit()

        def failed(message: str) -> None:
            self.said.emit(message)
            self._timer.start(10 * _MILLISECONDS_BETWEEN_POLLS)

        self.jobs.run("poll", look, done, failed)

    def close(self) -> None:
        self.closing.emit()
        self._timer.stop()
        self.thumbnails.close()
        self.jobs.close()


def _tree(folders: Sequence[Folder]) -> dict[Path, tuple[Path | None, int, bool]]:
    """The folders that have photos in or below them. Parents come before their children."""
    below = Counter[Path]()
    for folder in reversed(folders):
        below[folder.path] += folder.photos
        if folder.path != folder.root:
            below[folder.path.parent] += below[folder.path]
    return {
        folder.path: (
            None if folder.path == folder.root else folder.path.parent,
            below[folder.path],
            bool(folder.problem),
        )
        for folder in folders
        if below[folder.path]
    }
