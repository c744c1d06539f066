"""The shell: sidebar, views and status bar, and what it remembers between runs."""

import contextlib
import importlib
import json
import os
from datetime import date
from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QMimeData, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QSplitter, QStackedWidget

from viewfold import Scope, ViewfoldError
from viewfold_app import desktop
from viewfold_app.actions import PhotoActions
from viewfold_app.menus import Menus
from viewfold_app.session import Session
from viewfold_app.views.base import State, View
from viewfold_app.views.search import SearchView
from viewfold_app.views.welcome import Welcome
from viewfold_app.widgets.sidebar import Sidebar
from viewfold_app.widgets.status import Status

# Each view's icon. The view called Name is the class NameView in views/name.py.
_VIEWS = {
    "Photos": "image-multiple-outline",
    "Search": "magnify",
    "Scenes": "panorama-variant-outline",
    "Map": "map-outline",
    "Objects": "shape-outline",
    "Tags": "tag-multiple-outline",
    "Match": "vector-line",
    "Ranking": "sort-variant",
    "Saliency": "fire",
    "Encodings": "view-comfy",
    "Attacks": "target",
}
_UPKEEP = {"Duplicates": "content-duplicate", "Folders": "folder-cog-outline", "Problems": "alert-outline"}


class Window(QMainWindow):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setWindowTitle("Viewfold")
        self.setAcceptDrops(True)
        self.session = session
        self.photo_actions = PhotoActions(session, self)
        self._arguments: dict[str, tuple[object, ...]] = {"Folders": (self.choose_folder,), "Match": (), "Problems": ()}
        self._views: dict[str, View] = {}
        self._saved: dict[str, State] = {}  # for views not built yet
        self.sidebar = Sidebar(session, _VIEWS, _UPKEEP)
        self.sidebar.chosen.connect(self.show_view)
        self._pages = QStackedWidget()
        self._split = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._split.addWidget(self.sidebar)
        self._split.addWidget(self._pages)
        self._split.setStretchFactor(1, 1)
        self._split.setSizes([220, 1060])
        self.welcome, self._screens = Welcome(self.choose_folder), QStackedWidget()
        self._screens.addWidget(self._split)
        self._screens.addWidget(self.welcome)
        self.setCentralWidget(self._screens)
        self.status = Status(session)
        self.setStatusBar(self.status)
        self.menus = Menus(self)
        session.view_wanted.connect(self.show_view)
        session.changed.connect(self._choose_screen)
        session.scope_changed.connect(self._scope_changed)
        self.resize(1280, 800)
        self._recall()
        session.poll()
        session.indexing.watch()

    @property
    def view(self) -> View:
        return cast(View, self._pages.currentWidget())

    def show_view(self, name: str, state: State | None = None) -> View:
        """Views are imported and built on first use, which keeps plotting and arrays out of start-up."""
        if name not in self._views:
            module = importlib.import_module(f"viewfold_app.views.{name.lower()}")
            self._views[name] = getattr(module, f"{name}View")(
                self.session, *self._arguments.get(name, [self.photo_actions])
            )
            self._views[name].name = name
            self._pages.addWidget(self._views[name])
            if saved := self._saved.pop(name, None):
                with contextlib.suppress(ViewfoldError, LookupError, TypeError, ValueError):  # Edited by hand.
                    self._views[name].restore(saved)
        view = self._views[name]
        if state is not None:
            view.restore(state)
        self._pages.setCurrentWidget(view)
        self.sidebar.buttons[name].setChecked(True)
        view.setFocus()
        return view

    def state(self) -> State:
        scope = self.session.scope
        days = {end: day and day.isoformat() for end, day in (("since", scope.since), ("until", scope.until))}
        named = {name: getattr(scope, name) for name in ("album", "tag", "place", "hidden")}
        return {
            "view": self.view.name,
            "scope": {"folders": list(map(str, scope.folders)), **named} | days,
            "views": self._saved | {name: view.state() for name, view in self._views.items()},
        }

    def restore(self, state: State) -> None:
        scope = state["scope"]
        days = {end: scope[end] and date.fromisoformat(scope[end]) for end in ("since", "until")}
        self.session.set_scope(**scope | days | {"folders": tuple(map(Path, scope["folders"]))})
        self._saved = dict(state["views"])
        for name in self._views.keys() & self._saved:
            self._views[name].restore(self._saved.pop(name))
        self.show_view(state["view"] if state["view"] in _VIEWS | _UPKEEP else "Photos")

    def add_folders(self, folders: list[Path]) -> None:
        self.session.set_scope(**vars(Scope()))
        self.session.indexing.add(folders)
        self.show_view("Photos")

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of photos"):
            self.add_folders([Path(folder)])

    def search_by_words(self) -> None:
        words = cast(SearchView, self.show_view("Search")).words
        words.setFocus()
        words.selectAll()

    def take(self, data: QMimeData) -> None:
        """Folders are added. Anything else is searched for, by the view on show if it takes pictures."""
        if folders := list(filter(os.path.isdir, desktop.paths_in(data))):
            self.add_folders(folders)
        elif self.welcome.isVisible():
            self.session.said.emit("Drop a folder first: there is nothing to search yet")
        elif not self.view.take(data) and not self.show_view("Search").take(data):
            self.session.said.emit("That is not a file, a picture or words")

    def dragEnterEvent(self, event: QDragEnterEvent, /) -> None:
        if event.source() is None and (event.mimeData().hasUrls() or event.mimeData().hasImage()):
            event.setDropAction(Qt.DropAction.CopyAction)  # Accepting a move would have the sender delete the file.
            event.accept()

    def dropEvent(self, event: QDropEvent, /) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.take(event.mimeData())

    def closeEvent(self, event: QCloseEvent, /) -> None:
        preferences = self.session.preferences
        preferences.setValue("geometry", self.saveGeometry())
        preferences.setValue("sidebar", self._split.saveState())
        preferences.setValue("state", json.dumps(self.state()))
        preferences.sync()
        self.session.close()

    def _recall(self) -> None:
        preferences = self.session.preferences
        self.restoreGeometry(cast(QByteArray, preferences.value("geometry", QByteArray())))
        self._split.restoreState(cast(QByteArray, preferences.value("sidebar", QByteArray())))
        try:
            self.restore(json.loads(str(preferences.value("state"))))
        except (LookupError, TypeError, ValueError):  # The first run, or edited by hand.
            self.show_view("Photos")

    def _choose_screen(self) -> None:
        empty = self.session.overview and not self.session.overview.roots
        self._screens.setCurrentWidget(self.welcome if empty else self._split)

    def _scope_changed(self) -> None:
        if self._pages.currentWidget() is self._views.get("Folders", self) and self.session.scope != Scope():
            self.show_view("Photos")
