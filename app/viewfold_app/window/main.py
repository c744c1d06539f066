"""The main window: sidebar, views, menus and status bar, and what it remembers between runs."""

import json
import os
from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QMimeData
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QFileDialog, QSplitter, QStackedWidget

from viewfold import Scope, ViewfoldError
from viewfold_app import desktop
from viewfold_app.session import Session
from viewfold_app.shell import Shell
from viewfold_app.views.base import State
from viewfold_app.views.search.view import SearchView
from viewfold_app.window.menus import Menus
from viewfold_app.window.sidebar import Sidebar
from viewfold_app.window.status import Status
from viewfold_app.window.welcome import Welcome


class Window(Shell):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.sidebar = Sidebar(session)
        self.sidebar.chosen.connect(self.show_view)
        self.view_shown.connect(lambda name: self.sidebar.buttons[name].setChecked(True))
        self._split = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._split.addWidget(self.sidebar)
        self._split.addWidget(self.pages)
        self._split.setStretchFactor(1, 1)
        self._split.setSizes([220, 1060])
        self.welcome, self._screens = Welcome(self.choose_folder), QStackedWidget()
        self._welcoming = True
        self._screens.addWidget(self._split)
        self._screens.addWidget(self.welcome)
        self.setCentralWidget(self._screens)
        self.status = Status(session)
        self.setStatusBar(self.status)
        self.menus = Menus(self, self.choose_folder, self.search_by_words)
        session.folder_wanted.connect(self.choose_folder)
        session.changed.connect(self._choose_screen)
        session.scope_changed.connect(self._scope_changed)
        self.resize(1280, 800)
        self._recall()
        session.poll()
        session.indexing.watch()

    def state(self) -> State:
        views = self.saved | {name: view.state() for name, view in self.views.items()}
        return {"view": self.view.name, "scope": self.session.scope.to_json(), "views": views}

    def restore(self, state: State) -> None:
        self.session.set_scope(**vars(Scope.from_json(state["scope"])))
        self.saved = dict(state["views"])
        for name in self.views.keys() & self.saved:
            self.views[name].restore(self.saved.pop(name))
        self.show_view(state["view"])

    def open_on(self, view: str, state: State | None) -> None:
        """A view that was given something to show needs no folder, so it takes the place of the welcome."""
        self._welcoming = state is None
        try:
            self.show_view(view, state)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ViewfoldError(f"That is no state of {view} ({type(error).__name__}: {error})") from None

    def add_folders(self, folders: list[Path]) -> None:
        self.session.set_scope(**vars(Scope()))
        self.session.indexing.add(folders)
        self.show_view("Photos")

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of photos"):
            self.add_folders([Path(folder)])

    def search_by_words(self, text: str = "") -> None:
        words = cast(SearchView, self.show_view("Search", {"query": {"text": text}} if text else None)).words
        words.setFocus()
        words.selectAll()

    def take(self, data: QMimeData) -> None:
        """Folders are added."""
        if folders := list(filter(os.path.isdir, desktop.paths_in(data))):
            self.add_folders(folders)
        elif self.welcome.isVisible():
            self.session.said.emit("Drop a folder first: there is nothing to search yet")
        else:
            super().take(data)

    def closeEvent(self, event: QCloseEvent, /) -> None:
        preferences = self.session.preferences
        preferences.setValue("geometry", self.saveGeometry())
        preferences.setValue("sidebar", self._split.saveState())
        preferences.setValue("state", json.dumps(self.state()))
        preferences.sync()
        self.session.close()
        self.session.library.close()

    def _recall(self) -> None:
        preferences = self.session.preferences
        self.restoreGeometry(cast(QByteArray, preferences.value("geometry", QByteArray())))
        self._split.restoreState(cast(QByteArray, preferences.value("sidebar", QByteArray())))
        try:
            self.restore(json.loads(str(preferences.value("state"))))
        except (LookupError, TypeError, ValueError, ViewfoldError):  # The first run, or edited by hand.
            self.show_view("Photos")

    def _choose_screen(self) -> None:
        empty = self._welcoming and self.session.overview and not self.session.overview.roots
        self._screens.setCurrentWidget(self.welcome if empty else self._split)

    def _scope_changed(self) -> None:
        if self.pages.currentWidget() is self.views.get("Folders", self) and self.session.scope != Scope():
            self.show_view("Photos")
