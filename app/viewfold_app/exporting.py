"""Turning a view's figure into a PNG file."""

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
