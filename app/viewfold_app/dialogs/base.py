"""The frame that every dialog shares."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from viewfold_app.widgets import parts


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str, width: int) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(width)

    def fill(self, *content: parts.Part, buttons: tuple[QWidget, ...] = ()) -> None:
        ends = [parts.row(parts.STRETCH, *buttons)] if buttons else []
        self.setLayout(parts.column(*content, *ends, margin=18, spacing=12))
