"""Turning a view's figure into a picture file. It is painted afresh, so nothing of a photo's metadata is in it."""

from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRect, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtWidgets import QWidget

from viewfold import ViewfoldError
from viewfold_app import theme

KINDS = ("png", "svg", "pdf")
NARROWEST, WIDEST, MOST_PIXELS = 100, 10_000, 100_000_000


def picture(figure: QWidget, kind: str, width: int) -> bytes:
    """`width` is in pixels, which in a PDF are 96 to the inch. The height follows the figure's shape."""
    scale = width / max(figure.width(), 1)
    size, buffer = QSize(width, max(round(figure.height() * scale), 1)), QBuffer()
    if not NARROWEST <= width <= WIDEST or width * size.height() > MOST_PIXELS:
        raise ViewfoldError(f"A picture is {NARROWEST} to {WIDEST:,} pixels wide, and has at most {MOST_PIXELS:,}")
    if kind == "png":
        image = QImage(size, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        _paint(figure, image, 1)
        return png(image)
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if kind == "svg":
        from PySide6.QtSvg import QSvgGenerator

        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # The default version has no clipping.
        drawing.setOutputDevice(buffer)
        drawing.setResolution(figure.logicalDpiX())
        drawing.setSize(size)
        drawing.setViewBox(figure.rect())
        _paint(figure, drawing, 1)
    else:
        page = QPdfWriter(buffer)
        page.setResolution(96)
        page.setPageSize(QPageSize(QSizeF(size) * 0.75, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
        page.setPageMargins(QMarginsF())
        _paint(figure, page, scale)
    return bytes(buffer.data().data())


def _paint(figure: QWidget, device: QPaintDevice, scale: float) -> None:
    with QPainter(device) as painter:
        painter.scale(scale, scale)
        painter.fillRect(QRect(0, 0, figure.width() + 1, figure.height() + 1), theme.colour("window"))
        figure.render(painter, QPoint())


def png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())
