"""Turning a view into a file: its figure as PNG, or its numbers as CSV."""

import csv
import io
from collections.abc import Sequence

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from viewfold_app import theme


def render(figure: QWidget, scale: int = 2) -> QImage:
    image = QImage(figure.size() * scale, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(scale)
    image.fill(theme.colour("window"))
    figure.render(image)
    return image


def png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def spreadsheet(rows: Sequence[Sequence[object]]) -> bytes:
    """With a byte order mark for Excel, and an apostrophe before any text that it would run as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
