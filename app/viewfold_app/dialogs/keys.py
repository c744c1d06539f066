"""The sheet of keyboard shortcuts."""

from collections.abc import Mapping

from PySide6.QtWidgets import QGridLayout, QWidget

from viewfold_app.dialogs.base import Dialog
from viewfold_app.widgets import parts

_PHOTOS = {
    "Enter, Esc": "Open; go back",
    "+, −, F": "Zoom; fit",
    "0 to 5, T": "Rate; tag",
    "S": "Find similar photos",
    "M, R": "Show the match; explain the rank",
    "W": "Where was it taken?",
    "B, Shift+drag": "Draw a box to search for",
    "I": "Details",
    "Y, N": "A result or suggestion is right; wrong",
    "Alt+Left": "Back",
    "F2": "Rename",
}
_STAGE = {"Page Down, Right": "Next slide", "Page Up, Left": "Previous slide", "F5": "Reset the slide"}
_STAGE |= {"Full stop": "Blank the screen", "Esc": "Leave"}


class KeysDialog(Dialog):
    def __init__(self, parent: QWidget, menus: Mapping[str, str]) -> None:
        super().__init__(parent, "Keyboard shortcuts", 720)
        left = parts.column(_sheet("Anywhere", menus), parts.STRETCH)
        right = parts.column(_sheet("On photos", _PHOTOS), _sheet("Presenting", _STAGE), parts.STRETCH, spacing=16)
        self.fill(parts.row(left, right, spacing=36), buttons=(parts.button("Close", self.accept),))


def _sheet(title: str, keys: Mapping[str, str]) -> QGridLayout:
    grid = QGridLayout()
    grid.setVerticalSpacing(5)
    grid.setHorizontalSpacing(18)
    grid.setColumnStretch(1, 1)
    grid.addWidget(parts.Label(title, "title"), 0, 0, 1, 2)
    for line, (key, meaning) in enumerate(keys.items(), 1):
        grid.addWidget(parts.Label(key, "muted"), line, 0)
        grid.addWidget(parts.Label(meaning), line, 1)
    return grid
