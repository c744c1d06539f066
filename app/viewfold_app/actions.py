"""What can be done with the selected photos, from any view: one set of commands, one context menu."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QWidget

from viewfold import Example, Photo, Query
from viewfold.library.search.queries import MOST_EXAMPLES
from viewfold_app import desktop
from viewfold_app.session import Session
from viewfold_app.widgets import parts
from viewfold_app.words import count

_MOST_TO_OPEN_SINGLY = 12


class PhotoActions(QObject):
    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window
        self.shortcuts: list[QAction] = []
        self.similar = self._action("Find similar photos", "S", self._find_similar)
        self.match = self._action("Show the match", "M", self._match)
        self.rank = self._action("Explain in Ranking", "R", self._rank)
        self.where = self._action("Show on the map", "W", self._where)
        self.tag = self._action("Add a tag…", "T", self._tag)
        self.ratings = [self._action("★" * n or "No stars", str(n), functools.partial(self._rate, n)) for n in range(6)]

    def pop_up(self, point: QPoint, own: Mapping[str, Callable[[], object]] = {}) -> None:
        """A view's `own` commands come first."""
        menu = QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.fill(menu)
        first = menu.actions()[0]
        for text, command in own.items():
            menu.insertAction(first, menu.addAction(text, command))
        menu.insertSeparator(first)
        menu.popup(point)

    def fill(self, menu: QMenu) -> None:
        session, photos = self._session, self._session.selection
        library, scope = session.library, session.scope
        menu.clear()
        if not photos:
            menu.addAction("Select some photos first").setEnabled(False)
            return
        self.similar.setText("Find similar photos" if len(photos) == 1 else "Find what these have in common")
        searched = session.query and session.query.examples
        self.match.setText(
            "Match these two" if len(photos) > 1 else "Match with the query" if searched else "Match with…"
        )
        self.where.setText("Where was this taken?" if photos[0].lat is None else "Show on the map")
        menu.addActions([self.similar, self.where])
        menu.addAction("Show its scene", lambda: session.view_wanted.emit("Scenes", {"open": photos[0].location}))
        menu.addActions([self.match, self.rank])
        shown = {"photos": [photo.location for photo in photos[:2]], "mode": "pair" if len(photos) > 1 else "objects"}
        menu.addAction("Show saliency", lambda: session.view_wanted.emit("Saliency", shown))
        studied = {"photos": [photo.location for photo in photos], "page": "similarity" if len(photos) > 1 else "photo"}
        menu.addAction("Show encodings", lambda: session.view_wanted.emit("Encodings", studied))
        attacked = {"photos": [photo.location for photo in photos], "page": "curves" if len(photos) > 1 else "attack"}
        menu.addAction("Fool a classifier", lambda: session.view_wanted.emit("Attacks", attacked))
        misled = {
            "photos": [photos[0].location],
            "page": "search",
            "retrieve": photos[1].location if photos[1:] else None,
        }
        menu.addAction("Fool the search", lambda: session.view_wanted.emit("Attacks", misled))
        menu.addSeparator()
        menu.addAction(self.tag)
        menu.addMenu("Rate").addActions(self.ratings)
        albums = menu.addMenu("Add to album")
        for album in session.overview.albums if session.overview else ():
            albums.addAction(parts.caption(album), functools.partial(self._add_to_album, photos, album))
        albums.addAction("New album…", lambda: self._add_to_album(photos, self._ask("New album")))
        if album_in_play := scope.album:
            menu.addAction(
                "Remove from this album",
                lambda: session.edit(lambda _: library.remove_from_album(album_in_play, photos)),
            )
        if tag := scope.tag:
            menu.addAction(
                parts.caption(f"Remove the tag {tag}"), lambda: session.edit(lambda _: library.remove_tag(tag, photos))
            )
        if estimated := [photo for photo in photos if photo.estimated]:
            menu.addAction(
                "Remove the estimated place", lambda: session.edit(lambda _: library.remove_places(estimated))
            )
        if photos[0].hidden:
            menu.addAction("Unhide", lambda: session.edit(lambda _: library.unhide(photos)))
        else:
            menu.addAction("Hide", lambda: self._hide(photos))
        menu.addSeparator()
        menu.addAction("Copy to folder…", lambda: self._copy(photos))
        opener = menu.addAction("Open in the default program", lambda: desktop.open_files(*(p.path for p in photos)))
        opener.setEnabled(len(photos) <= _MOST_TO_OPEN_SINGLY)
        if program := str(session.preferences.value("program", "")):
            menu.addAction(parts.caption(f"Open with {Path(program).stem}"), lambda: self._open_with(photos, program))
        menu.addAction(
            "Open with…",
            lambda: self._open_with(photos, QFileDialog.getOpenFileName(self._window, "Choose a program")[0]),
        )
        menu.addAction("Show in folder", lambda: desktop.show_in_folder(photos[0].path))

    def _action(self, text: str, key: str, act: Callable[[list[Photo]], object]) -> QAction:
        action = QAction(text, self)
        action.setShortcut(key)
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(lambda: self._session.selection and act(self._session.selection))
        self.shortcuts.append(action)
        return action

    def _ask(self, title: str) -> str:
        name, accepted = QInputDialog.getText(self._window, title, "Name")
        return name.strip() if accepted else ""

    def _find_similar(self, photos: list[Photo]) -> None:
        if len(photos) > MOST_EXAMPLES:
            self._session.said.emit(f"Select at most {MOST_EXAMPLES} photos to search by")
        else:
            self._session.view_wanted.emit("Search", {"query": Query(tuple(map(Example, photos))).to_json()})

    def _match(self, photos: list[Photo]) -> None:
        query = self._session.query
        asked = query.examples[:1] if query and len(photos) == 1 else ()
        paths = [*(example.image for example in asked), *(photo.path for photo in photos)][:2]
        self._session.view_wanted.emit(
            "Match", {"photos": paths, "box": asked[0].box if asked else None, "why": bool(asked)}
        )

    def _rank(self, photos: list[Photo]) -> None:
        """Why this photo ranks where it does for the latest search; without one, it becomes the query."""
        query = self._session.query or Query((Example(photos[0]),))
        self._session.view_wanted.emit("Ranking", {"query": query.to_json(), "chosen": photos[0].location})

    def _where(self, photos: list[Photo]) -> None:
        photo = photos[0]
        state = {"locate": photo.location} if photo.lat is None else {"centre": [photo.lat, photo.lon], "zoom": 16}
        self._session.view_wanted.emit("Map", state)

    def _hide(self, photos: list[Photo]) -> None:
        library, done = self._session.library, f"Hid {count(len(photos), 'photo')}; see Hidden in the sidebar"
        self._session.edit(lambda _: library.hide(photos), done)

    def _tag(self, photos: list[Photo]) -> None:
        if name := self._ask("Add a tag"):
            done = f"Tagged {count(len(photos), 'photo')} {name}"
            self._session.edit(lambda _: self._session.library.add_tag(name, photos), done)

    def _rate(self, stars: int, photos: list[Photo]) -> None:
        self._session.edit(lambda _: self._session.library.rate(stars, photos))

    def _add_to_album(self, photos: list[Photo], album: str) -> None:
        if album:
            done = f"Added {count(len(photos), 'photo')} to {album}"
            self._session.edit(lambda _: self._session.library.add_to_album(album, photos), done)

    def _copy(self, photos: list[Photo]) -> None:
        session = self._session
        if folder := QFileDialog.getExistingDirectory(self._window, "Copy to"):
            done = f"Copied {count(len(photos), 'photo')} to {folder}"
            session.jobs.run(
                object(), lambda job: session.library.copy_to(photos, folder, job), lambda _: session.said.emit(done)
            )

    def _open_with(self, photos: list[Photo], program: str) -> None:
        if program:
            self._session.preferences.setValue("program", program)
            self._session.jobs.run(object(), lambda _: desktop.open_with(program, [photo.path for photo in photos]))
