"""A photo under a heat map, and the controls that several of them share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtGui import QImage, QPainter, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QWidget

from viewfold.arrays import Array
from viewfold.boxes import Box
from viewfold_app import theme
from viewfold_app.session import Session
from viewfold_app.widgets import parts, tiles
from viewfold_app.widgets.canvas import Canvas, box_area, from_array
from viewfold_app.widgets.controls import Choice, Dial
from viewfold_app.widgets.plots import pyqtgraph

Scale = tuple[float, float] | None


class HeatStyle(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colours = Choice(
            "Colour map", {name: name.title() for name in ("inferno", "viridis", "plasma", "cividis")}
        )
        self.opacity = Dial("Opacity", "How much the map covers the photo", 0, 1, 0.05, 0.65)
        self.threshold = Dial("Threshold", "Values below this share of the largest are clear", 0, 0.95, 0.05, 0)
        for signal in (self.colours.currentIndexChanged, self.opacity.changed, self.threshold.changed):
            signal.connect(self.changed)
        self.setLayout(parts.row(self.colours, self.opacity, self.threshold, spacing=14))

    def state(self) -> list[Any]:
        return [self.colours.value, self.opacity.value, self.threshold.value]

    def restore(self, state: Sequence[Any]) -> None:
        for change, value in zip((self.colours.set, self.opacity.set, self.threshold.set), state, strict=False):
            change(value)

    def image(self, values: Array, scale: Scale) -> QImage:
        """Without a `scale` it runs from zero, and a few outliers, as gradients have, do not set it."""
        low, high = scale or (0, float(np.quantile(values, 0.997)))
        shares = ((values - low) / max(high - low, 1e-30)).clip(0, 1)
        pixels = pyqtgraph.colormap.get(self.colours.value).getLookupTable(nPts=256, alpha=True)[
            (255 * shares).astype(int)
        ]
        pixels[..., 3] = 255 * self.opacity.value * (shares >= self.threshold.value)
        return from_array(pixels)


class HeatPane(QWidget):
    """With a title, and the value under the pointer beside it."""

    def __init__(self, session: Session, style: HeatStyle, title: str = "") -> None:
        super().__init__()
        self._style, self._image = style, QImage()
        self.values: Array | None = None
        self.boxes: Sequence[Box] = ()
        self.point: QPointF | None = None
        self._scale: Scale = None
        self.canvas, self.title = Canvas(session), parts.ShortLabel(title, "strong")
        self.reading = parts.Label(role="muted")
        self.canvas.overlays.append(self._paint)
        self.canvas.hovered.connect(self._read)
        self.canvas.left.connect(self.reading.clear)
        style.changed.connect(lambda: self.show_map(self.values, self.boxes, self._scale))
        self.setLayout(parts.column(parts.row(self.title, parts.STRETCH, self.reading), self.canvas, spacing=6))
        self.setSizePolicy(self.sizePolicy().Policy.Ignored, self.sizePolicy().Policy.Expanding)

    def show_map(self, values: Array | None, boxes: Sequence[Box] = (), scale: Scale = None) -> None:
        self.values, self.boxes, self.canvas.message = None if values is None else values.astype(np.float32), boxes, ""
        self._scale = scale
        self._image = QImage() if self.values is None else self._style.image(self.values, scale)
        self.canvas.update()

    def say(self, message: str) -> None:
        self.show_map(None)
        self.canvas.message = message

    def _read(self, point: QPointF) -> None:
        self.reading.clear()
        x, y = point.x() / self.canvas.full.width(), point.y() / self.canvas.full.height()
        if self.values is not None and 0 <= x < 1 and 0 <= y < 1:
            self.reading.setText(f"{self.values[int(y * len(self.values)), int(x * self.values.shape[1])]:.3g}")

    def _paint(self, painter: QPainter, place: QTransform) -> None:
        painter.setRenderHint(
            QPainter.RenderHint.SmoothPixmapTransform, self.canvas.smooth or self.canvas.image.width() > 100
        )
        painter.drawImage(place.mapRect(QRectF(QPointF(), self.canvas.full)), self._image)
        for box in self.boxes:
            if len(self.boxes) > 12:
                painter.setPen(QPen(theme.colour("mark"), 1))
                painter.drawRect(place.mapRect(box_area(box)))
            else:
                tiles.paint_outline(painter, QPolygonF(place.mapRect(box_area(box))))
        if self.point is not None:
            painter.setPen(QPen(theme.colour("window"), 2))
            painter.setBrush(theme.colour("accent"))
            painter.drawEllipse(place.map(self.point), 6, 6)
