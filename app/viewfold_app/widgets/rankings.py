"""Several methods' rankings in rows, with lines showing what rose and what fell between them."""

from collections.abc import Iterator, Mapping

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from viewfold import Photo
from viewfold.library.search.queries import Results
from viewfold_app import theme
from viewfold_app.widgets import tiles
from viewfold_app.widgets.thumbnails import Thumbnails

ROSE, FELL = QColor("#2f8fe0"), QColor("#e8872b")
RIGHT, WRONG = QColor("#1e9e55"), QColor("#d9363e")
_GAP, _TITLE, _NARROWEST = 6, 24, 84


class PhotoPicker(QWidget):
    """A drawing made of photos, any of which can be clicked. Subclasses say where they are."""

    picked = Signal(object)

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._thumbnails = thumbnails
        self.chosen: str | None = None
        thumbnails.arrived.connect(self.update)

    def cells(self) -> Iterator[tuple[Photo, QRectF]]:
        raise NotImplementedError

    def paint_photo(self, painter: QPainter, photo: Photo, area: QRectF, caption: str = "") -> None:
        tiles.paint_tile(painter, area, photo, self._thumbnails.get(photo), crop=True)
        tiles.paint_badge(painter, area, caption)
        tiles.paint_selection(painter, area, selected=photo.location == self.chosen, focused=False)

    def paint(self, painter: QPainter) -> None:
        for photo, area in self.cells():
            self.paint_photo(painter, photo, area)

    def paintEvent(self, event: QPaintEvent, /) -> None:
        self._thumbnails.want(self, [photo for photo, _ in self.cells()])
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            self.paint(painter)

    def mousePressEvent(self, event: QMouseEvent, /) -> None:
        if under := [photo for photo, area in self.cells() if area.contains(event.position())]:
            self.picked.emit(under[-1])


class Strip(PhotoPicker):
    """Photos from left to right, with arrows between them if they are `linked`."""

    def __init__(self, thumbnails: Thumbnails, height: int, *, linked: bool = False) -> None:
        super().__init__(thumbnails)
        self.photos: list[Photo] = []
        self._gap = 16 if linked else _GAP
        self.setFixedHeight(height)

    def cells(self) -> Iterator[tuple[Photo, QRectF]]:
        side = min(self.height(), (self.width() + self._gap) / max(len(self.photos), 1) - self._gap)
        for number, photo in enumerate(self.photos):
            yield photo, QRectF(number * (side + self._gap), 0, side, side)

    def paint(self, painter: QPainter) -> None:
        super().paint(painter)
        painter.setPen(theme.colour("muted"))
        for _, area in list(self.cells())[1:] if self._gap > _GAP else ():
            painter.drawText(
                QRectF(area.left() - self._gap, 0, self._gap, area.height()), Qt.AlignmentFlag.AlignCenter, "→"
            )


class Rankings(PhotoPicker):
    """`rows` are (title, results); results not there yet are None. `marks` say, by path, which are right or wrong."""

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__(thumbnails)
        self.rows: list[tuple[str, Results | None]] = []
        self.marks: Mapping[str, bool] = {}
        self.picked_row = 0
        self.setAccessibleName("Rankings")

    def mousePressEvent(self, event: QMouseEvent, /) -> None:
        self.picked_row = sum(self._area(line, 0).top() <= event.position().y() for line in range(1, len(self.rows)))
        super().mousePressEvent(event)

    def cells(self) -> Iterator[tuple[Photo, QRectF]]:
        for line, (_, results) in enumerate(self.rows):
            for rank, hit in enumerate((results or ())[: self._columns()]):
                yield hit.photo, self._area(line, rank)

    def paint(self, painter: QPainter) -> None:
        columns, before = self._columns(), None
        for line, (title, results) in enumerate(self.rows):
            ranks = {hit.photo.location: rank for rank, hit in enumerate(results or ())}
            if before and ranks:
                self._paint_lines(painter, line, before, ranks)
            heading = QRectF(
                0,
                self._area(line, 0).top() - _TITLE,
                min(painter.fontMetrics().horizontalAdvance(title) + 8, self.width()),
                _TITLE - 4,
            )
            backing = theme.colour("window")
            backing.setAlpha(215)
            painter.fillRect(heading, backing)
            painter.setPen(theme.colour("text"))
            painter.drawText(heading, Qt.AlignmentFlag.AlignVCenter, title)
            for rank, hit in enumerate((results or ())[:columns]):
                was = before.get(hit.photo.location) if before else rank
                change = (
                    " new"
                    if was is None
                    else f" ↑{was - rank}"
                    if was > rank
                    else f" ↓{rank - was}"
                    if was < rank
                    else ""
                )
                self.paint_photo(painter, hit.photo, self._area(line, rank), f"{rank + 1}{' ✓' * hit.verified}{change}")
                if (right := self.marks.get(hit.photo.location)) is not None:
                    _paint_mark(painter, self._area(line, rank), right)
            before = ranks

    def _paint_lines(self, painter: QPainter, line: int, before: dict[str, int], after: dict[str, int]) -> None:
        columns = self._columns()
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for location in before.keys() | after.keys():
            was, now = (min(ranks.get(location, columns), columns) for ranks in (before, after))
            if min(was, now) < columns:
                upper, lower = self._area(line - 1, was), self._area(line, now)
                start, end = QPointF(upper.center().x(), upper.bottom()), QPointF(lower.center().x(), lower.top())
                curve, middle = QPainterPath(start), (start.y() + end.y()) / 2
                curve.cubicTo(start.x(), middle, end.x(), middle, end.x(), end.y())
                colour = QColor(theme.NEUTRAL if was == now else ROSE if now < was else FELL)
                colour.setAlpha(255 if location == self.chosen else 170)
                painter.setPen(QPen(colour, 4 if location == self.chosen else 1.5))
                painter.drawPath(curve)

    def _columns(self) -> int:
        return max(3, self.width() // (_NARROWEST + _GAP))

    def _area(self, line: int, rank: int) -> QRectF:
        pitch, rows = (self.width() + _GAP) / self._columns(), max(len(self.rows), 1)
        high = min(1.3 * pitch, (self.height() - _TITLE - (rows - 1) * 50) / rows)
        step = min((self.height() - _TITLE - high) / max(rows - 1, 1), high + 150)
        return QRectF(rank * pitch, _TITLE + line * step, pitch - _GAP, high)


def _paint_mark(painter: QPainter, area: QRectF, right: bool) -> None:
    """By shape as well as by colour."""
    colour, corner = RIGHT if right else WRONG, QRectF(area.right() - 22, area.top(), 22, 22)
    painter.setPen(QPen(colour, 3, j=Qt.PenJoinStyle.MiterJoin))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(area.adjusted(1.5, 1.5, -1.5, -1.5))
    painter.fillRect(corner, colour)
    painter.setPen(QColor("white"))
    painter.drawText(corner, Qt.AlignmentFlag.AlignCenter, "✓" if right else "✕")
