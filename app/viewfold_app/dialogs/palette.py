"""The command palette: any command by a few letters of its name, or else a search for those words."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from viewfold.photos import facts, names
from viewfold_app import theme
from viewfold_app.dialogs.base import Dialog

Command = tuple[str, str, Callable[[], object]]  # its name, its keys, and what it does


class Palette(Dialog):
    def __init__(self, parent: QWidget, commands: Sequence[Command], search: Callable[[str], object]) -> None:
        super().__init__(parent, "Commands", 520)
        self._commands, self._search, self._listed = commands, search, list[Command]()
        self.typed, self.list = QLineEdit(placeholderText="Type a command, tag, album or place"), QTreeWidget()
        self.typed.setAccessibleName("Command")
        self.list.setAccessibleName("Commands")
        self.list.setColumnCount(2)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setMinimumHeight(320)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.typed.textChanged.connect(self._narrow)
        self.typed.returnPressed.connect(self._run)
        self.list.itemClicked.connect(self._run)
        self.fill(self.typed, self.list)
        self._narrow("")

    def keyPressEvent(self, event: QKeyEvent, /) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _narrow(self, text: str) -> None:
        words = [facts.folded(word) for word in text.split()]
        found = [each for each in self._commands if all(word in facts.folded(each[0]) for word in words)]
        self._listed = sorted(found, key=lambda each: not facts.folded(each[0]).startswith("".join(words[:1])))[:100]
        if words:
            self._listed.append((f"Search for “{text.strip()}”", "", lambda: self._search(text.strip())))
        self.list.clear()
        for number, (name, keys, _) in enumerate(self._listed):
            (item := QTreeWidgetItem(self.list, [names.display(name), keys])).setForeground(1, theme.NEUTRAL)
            if not number:
                self.list.setCurrentItem(item)

    def _run(self) -> None:
        command = self._listed[self.list.currentIndex().row()][2]
        self.accept()
        command()
