"""What every view offers, and what talks are built on: a state, an export, and obeying the scope."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from viewfold_app.session import Session

State = dict[str, Any]
Table = Sequence[Sequence[object]]


class View(QWidget):
    name = ""  # given by the window

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._stale = True
        session.scope_changed.connect(self.invalidate)

    def refresh(self) -> None:
        """Ask the library again, within `session.scope`. Called only while the view is on show."""
        raise NotImplementedError

    def state(self) -> State:
        """Plain JSON values from which `restore` brings the view back as it is now."""
        return {}

    def restore(self, state: State) -> None:
        self.invalidate()

    def figure(self) -> QWidget:
        """The part to export as a picture."""
        return self

    def table(self) -> Table:
        """The numbers behind the view, headings first."""
        raise NotImplementedError

    def take(self, data: QMimeData) -> bool:
        """Use what was dropped or pasted, or say that it is not for this view."""
        return False

    def invalidate(self) -> None:
        self._stale = not self.isVisible()
        if not self._stale:
            self.refresh()

    def showEvent(self, event: QShowEvent, /) -> None:
        if self._stale:
            self.invalidate()
