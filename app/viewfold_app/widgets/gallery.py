"""A grid with its viewer and its empty states: the body of every view that shows a set of photos."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSlider, QStackedWidget, QWidget

from viewfold_app.actions import PhotoActions
from viewfold_app.session import Session
from viewfold_app.widgets.grid import LARGEST, SMALLEST, PhotoGrid
from viewfold_app.widgets.parts import Notice
from viewfold_app.widgets.viewer import Viewer
from viewfold_app.widgets.wall import Wall


class Gallery(QStackedWidget):
    viewing_changed = Signal(bool)

    def __init__(self, session: Session, actions: PhotoActions) -> None:
        super().__init__()
        self._session, self._actions = session, actions
        self._viewer: Viewer | None = None
        self._pending: dict[str, Any] | None = None
        self.grid, self.notice = PhotoGrid(session.thumbnails), Notice()
        self.addWidget(self.grid)
        self.addWidget(self.notice)
        self.grid.opened.connect(self.open)
        self.grid.menu_wanted.connect(actions.pop_up)
        self.grid.selection_changed.connect(self._share_selection)
        self.currentChanged.connect(lambda: self.viewing_changed.emit(self.viewing))
        self.size_control = QSlider(Qt.Orientation.Horizontal)
        self.size_control.setRange(SMALLEST, LARGEST)
        self.size_control.setValue(self.grid.row_height)
        self.size_control.setFixedWidth(100)
        self.size_control.setToolTip("Thumbnail size (+ and −)")
        self.size_control.setAccessibleName("Thumbnail size")
        self.size_control.valueChanged.connect(self.grid.set_row_height)
        self.grid.resized.connect(self.size_control.setValue)
        self.addActions(actions.shortcuts)

    @property
    def viewer(self) -> Viewer:
        """Built on first use, to keep it out of start-up."""
        if self._viewer is None:
            self._viewer = Viewer(self._session)
            self._viewer.closed.connect(self.close_viewer)
            self._viewer.menu_wanted.connect(self._actions.pop_up)
            self._viewer.stepped.connect(lambda step: self.open((self.grid.current or 0) + step))
            self.addWidget(self._viewer)
        return self._viewer

    @property
    def viewing(self) -> bool:
        return self._viewer is not None and self.currentWidget() is self._viewer

    def show_wall(self, wall: Wall, *, whole: bool = True) -> None:
        """A restored state waits for a wall that is `whole`."""
        self.grid.show_wall(wall)
        if self.viewing and self.grid.current is not None:
            self._show_current()
        elif wall:
            self.setCurrentWidget(self.grid)
        if whole and self._pending is not None:
            state, self._pending = self._pending, None
            self.grid.scroll_to(state.get("place"))
            self.grid.select(set(state.get("selected", ())))
            if state.get("viewing") in wall.index:
                self.open(wall.index[state["viewing"]])
                self.viewer.canvas.set_framing(state["framing"])

    def say(
        self, icon: str, title: str, detail: str = "", verb: str = "", action: Callable[[], object] | None = None
    ) -> None:
        self.grid.show_wall(Wall())
        self.notice.say(icon, title, detail, verb, action)
        self.setCurrentWidget(self.notice)

    def open(self, number: int) -> None:
        self.grid.go_to(number)
        self.setCurrentWidget(self.viewer)
        self._show_current()
        self.viewer.setFocus()

    def close_viewer(self) -> None:
        if self.viewing:
            self.setCurrentWidget(self.grid)
            self.grid.setFocus()

    def figure(self) -> QWidget:
        return self.viewer.canvas if self.viewing else self.grid.viewport()

    def state(self) -> dict[str, Any]:
        selected = [photo.location for photo in self.grid.selected()]
        state: dict[str, Any] = {"size": self.grid.row_height, "place": self.grid.place(), "selected": selected}
        if self.viewing and self.viewer.photo:
            state |= {"viewing": self.viewer.photo.location, "framing": self.viewer.canvas.framing()}
        return self._pending or state

    def start_over(self) -> None:
        """For another set of photos: the grid, from the top."""
        self._pending = None
        self.close_viewer()
        self.grid.scroll_to(None)

    def restore(self, state: dict[str, Any]) -> None:
        self.close_viewer()
        self.grid.set_row_height(state.get("size", self.grid.row_height))
        self._pending = state | {"size": self.grid.row_height}

    def showEvent(self, event: QShowEvent, /) -> None:
        """The selection is shared: take over whatever part of it is here."""
        if not event.spontaneous() and not self.viewing:
            self.grid.select({photo.location for photo in self._session.selection})
        self._share_selection()

    def _share_selection(self) -> None:
        if self.isVisible():
            self._session.select(self.grid.selected())

    def _show_current(self) -> None:
        wall, number = self.grid.wall, self.grid.current or 0
        photo = wall.photos[number]
        self._session.thumbnails.want(self, wall.photos[max(number - 2, 0) : number + 5])
        self.viewer.show_photo(photo, number, len(wall), wall.outlines.get(photo.location, ()))
