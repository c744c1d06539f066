"""The one virtual grid: only the rows in view are ever painted or loaded."""

import threading
import time

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDrag,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QToolTip

from viewfold import Photo
from viewfold_app import desktop, theme
from viewfold_app.widgets import parts, tiles
from viewfold_app.widgets.thumbnails import SMALL, Thumbnails
from viewfold_app.widgets.wall import HEADING, MARGIN, Layout, Wall

SMALLEST, USUAL, LARGEST = 64, 170, 340
_Key, _Modifier = Qt.Key, Qt.KeyboardModifier
_MANY = 20_000


def _let_go(photos: list[Photo]) -> None:
    """Freeing a large wall's photos all at once would stall the window."""
    while photos:
        time.sleep(0.002)
        del photos[-1000:]


class PhotoGrid(QAbstractScrollArea):
    opened = Signal(int)
    selection_changed = Signal()
    menu_wanted = Signal(QPoint)
    resized = Signal(int)
    match_wanted = Signal()
    left = Signal()  # by the pointer

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._thumbnails = thumbnails
        self.wall, self.row_height = Wall(), USUAL
        self._layout = Layout(self.wall, 0, USUAL)
        self._selected: set[str] = set()
        self.current: int | None = None
        self._anchor = 0
        self.in_use = False  # The pointer has moved over this wall, and is still there.
        self._pressed: QPointF | None = None
        self._hovered: int | None = None
        self.setFrameShape(self.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setMouseTracking(True)
        self.setAccessibleName("Photos")
        self.verticalScrollBar().setSingleStep(40)
        thumbnails.arrived.connect(self._repaint)

    def show_wall(self, wall: Wall) -> None:
        """The selection, and the photo at the top, stay where they were."""
        old, place, before = self.wall, self.place(), self._selected
        self.current = None if self.current is None else wall.index.get(old.photos[self.current].location)
        self._anchor = wall.index.get(old.photos[self._anchor].location, 0) if old else 0
        self.wall, self._selected = wall, {location for location in before if location in wall.index}
        self.in_use = False
        self._arrange(place)
        if before:
            self.selection_changed.emit()
        if len(old) > _MANY:
            threading.Thread(target=_let_go, args=(old.photos.copy(),), daemon=True).start()

    def set_row_height(self, height: int) -> None:
        if (height := min(max(height, SMALLEST), LARGEST)) != self.row_height:
            self.row_height = height
            self._arrange(self.place())
            self.resized.emit(height)

    def selected(self) -> list[Photo]:
        return [self.wall.photos[number] for number in sorted(map(self.wall.index.__getitem__, self._selected))]

    def select(self, locations: set[str]) -> None:
        self._selected = {location for location in locations if location in self.wall.index}
        self._repaint()
        self.selection_changed.emit()

    def go_to(self, number: int, modifiers: Qt.KeyboardModifier = _Modifier.NoModifier) -> None:
        """Move to a photo: Shift extends the selection to it, and Ctrl leaves the selection alone."""
        self.current = number = min(max(number, 0), len(self.wall) - 1)
        if modifiers & _Modifier.ShiftModifier:
            first, last = sorted((self._anchor, number))
            kept = self._selected if modifiers & _Modifier.ControlModifier else set()
            self.select(kept | {photo.location for photo in self.wall.photos[first : last + 1]})
        elif not modifiers & _Modifier.ControlModifier:
            self._anchor = number
            self.select({self.wall.photos[number].location})
        area, scroll = self.area_of(number), self.verticalScrollBar()
        above = area.top() - (HEADING if self._layout.row_of(number) in self._layout.headings else 0)
        below = area.bottom() - self.viewport().height()
        scroll.setValue(round(scroll.value() + (above if area.top() < 0 else below + MARGIN if below > 0 else 0)))
        self._repaint()

    def area_of(self, number: int) -> QRectF:
        return QRectF(*self._layout.cell(number)).translated(0, -self.verticalScrollBar().value())

    def place(self) -> tuple[str, float] | None:
        """The photo at the top of the view, and how far it is scrolled; None at the very top."""
        if not (scrolled := self.verticalScrollBar().value()) or not self._layout.rows:
            return None
        row = self._layout.rows[self._layout.row_at(scrolled)]
        return self.wall.photos[row.start].location, (scrolled - row.top) / row.height

    def scroll_to(self, place: tuple[str, float] | None) -> None:
        if place is None:
            self.verticalScrollBar().setValue(0)
        elif place[0] in self.wall.index:
            _, top, _, height = self._layout.cell(self.wall.index[place[0]])
            self.verticalScrollBar().setValue(round(top + place[1] * height))

    def in_view(self, screens: float = 1) -> list[Photo]:
        if not (rows := self._layout.rows):
            return []
        top = self.verticalScrollBar().value()
        last = rows[self._layout.row_at(top + screens * self.viewport().height())]
        return self.wall.photos[rows[self._layout.row_at(top)].start : last.stop]

    def _arrange(self, place: tuple[str, float] | None) -> None:
        self._layout = self.wall.layout(self.viewport().width(), self.row_height)
        self.verticalScrollBar().setRange(0, max(0, round(self._layout.height) - self.viewport().height()))
        self.verticalScrollBar().setPageStep(self.viewport().height())
        self.scroll_to(place)
        self._repaint()

    def _repaint(self) -> None:
        self.viewport().update()

    def _at(self, point: QPointF) -> int | None:
        return self._layout.at(point.x(), point.y() + self.verticalScrollBar().value())

    def _toggle(self, number: int) -> None:
        self.current = self._anchor = number
        self.select(self._selected ^ {self.wall.photos[number].location})

    def resizeEvent(self, event: QResizeEvent, /) -> None:
        self._arrange(self.place())

    def paintEvent(self, event: QPaintEvent, /) -> None:
        layout, wall, top = self._layout, self.wall, self.verticalScrollBar().value()
        small = self.row_height * self.devicePixelRatio() <= SMALL * 0.85
        self._thumbnails.want(self, self.in_view(2), small)
        with QPainter(self.viewport()) as painter:
            painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
            painter.translate(0, -top)
            for line in range(layout.row_at(top), min(layout.row_at(top + self.height()) + 2, len(layout.rows))):
                row = layout.rows[line]
                if line in layout.headings:
                    self._paint_heading(painter, row.top, *layout.headings[line])
                for number, left, width in layout.cells(row):
                    photo = wall.photos[number]
                    area = QRectF(
                        QPointF(round(left), round(row.top)), QPointF(round(left + width), round(row.top + row.height))
                    )
                    overlays = wall.captions.get(photo.location, ""), wall.outlines.get(photo.location, ())
                    if card := wall.cards.get(photo.location):
                        tiles.paint_card(painter, area, card, self._thumbnails.get(photo, small))
                    else:
                        tiles.paint_tile(painter, area, photo, self._thumbnails.get(photo, small), *overlays)
                    if number == self._hovered and wall.offers_matches:
                        tiles.paint_match_button(painter, area)
                    focused = number == self.current and self.hasFocus()
                    tiles.paint_selection(painter, area, selected=photo.location in self._selected, focused=focused)

    def _paint_heading(self, painter: QPainter, bottom: float, title: str, photos: int) -> None:
        painter.save()
        font, start = painter.font(), QPointF(MARGIN, bottom - 11)
        font.setWeight(font.Weight.DemiBold)
        font.setPointSizeF(font.pointSizeF() * 1.12)
        painter.setFont(font)
        painter.setPen(theme.colour("text"))
        title = painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideLeft, self.viewport().width() - 90)
        painter.drawText(start, title)
        start += QPointF(painter.fontMetrics().horizontalAdvance(title) + 10, 0)
        painter.restore()
        painter.setPen(theme.colour("muted"))
        painter.drawText(start, f"{photos:,}")

    def viewportEvent(self, event: QEvent, /) -> bool:
        if event.type() in (QEvent.Type.MouseMove, QEvent.Type.MouseButtonPress, QEvent.Type.Wheel):
            self.in_use = True
        elif event.type() == QEvent.Type.Leave:
            self.in_use, self._hovered = False, None
            self._repaint()
            self.left.emit()
        elif isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            number = self._at(QPointF(event.pos()))
            QToolTip.showText(
                event.globalPos(), "" if number is None else parts.tooltip(self.wall.photos[number].name), self
            )
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent, /) -> None:
        number, modifiers = self._at(event.position()), event.modifiers()
        if event.button() != Qt.MouseButton.LeftButton:
            event.ignore()
        elif number is None:
            self.select(set())
        elif self.wall.offers_matches and tiles.match_button(self.area_of(number)).contains(event.position()):
            self.go_to(number)
            self.match_wanted.emit()
        elif modifiers == _Modifier.ControlModifier:
            self._toggle(number)
        else:
            self._pressed = None if modifiers else event.position()
            if modifiers or self.wall.photos[number].location not in self._selected:  # It may be about to be dragged.
                self.go_to(number, modifiers)

    def mouseReleaseEvent(self, event: QMouseEvent, /) -> None:
        if self._pressed is not None and len(self._selected) > 1 and (number := self._at(self._pressed)) is not None:
            self.go_to(number)
        self._pressed = None

    def mouseMoveEvent(self, event: QMouseEvent, /) -> None:
        if self.wall.offers_matches and (hovered := self._at(event.position())) != self._hovered:
            self._hovered = hovered
            self._repaint()
        if (
            self._pressed is None
            or (event.position() - self._pressed).manhattanLength() < QApplication.startDragDistance()
        ):
            return
        self._pressed = None
        if photos := self.selected():
            drag = QDrag(self)
            drag.setMimeData(desktop.file_list(photos))
            if image := self._thumbnails.get(photos[0]):
                drag.setPixmap(QPixmap.fromImage(image.scaledToHeight(72)))
            drag.exec(Qt.DropAction.CopyAction)  # Offering a move would let a file manager take the originals.

    def mouseDoubleClickEvent(self, event: QMouseEvent, /) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (number := self._at(event.position())) is not None:
            self.opened.emit(number)

    def contextMenuEvent(self, event: QContextMenuEvent, /) -> None:
        number = self._at(QPointF(event.pos())) if event.reason() == event.Reason.Mouse else self.current
        if number is not None:
            if self.wall.photos[number].location not in self._selected:
                self.go_to(number)
            self.menu_wanted.emit(event.globalPos())

    def wheelEvent(self, event: QWheelEvent, /) -> None:
        if event.modifiers() & _Modifier.ControlModifier:
            self.set_row_height(round(self.row_height * 1.001 ** event.angleDelta().y()))
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent, /) -> None:
        key = event.key()
        if not self.wall:
            event.ignore()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.select(set(self.wall.index))
        elif event.matches(QKeySequence.StandardKey.Copy):
            QApplication.clipboard().setMimeData(desktop.file_list(self.selected()))
        elif key == _Key.Key_Escape and self._selected:
            self.select(set())
        elif key in (_Key.Key_Plus, _Key.Key_Equal, _Key.Key_Minus):
            self.set_row_height(round(self.row_height * (1 / 1.2 if key == _Key.Key_Minus else 1.2)))
        elif key in (_Key.Key_Return, _Key.Key_Enter) and self.current is not None:
            self.opened.emit(self.current)
        elif key == _Key.Key_Space and self.current is not None:
            self._toggle(self.current)
        elif (target := self._target(key)) is not None:
            self.go_to(target, event.modifiers())
        else:
            event.ignore()

    def _target(self, key: int) -> int | None:
        page = max(1, self.viewport().height() // self.row_height)
        rows: dict[int, int] = {_Key.Key_Up: -1, _Key.Key_Down: 1, _Key.Key_PageUp: -page, _Key.Key_PageDown: page}
        steps: dict[int, int] = {_Key.Key_Left: -1, _Key.Key_Right: 1}
        if key in (_Key.Key_Home, _Key.Key_End):
            return 0 if key == _Key.Key_Home else len(self.wall) - 1
        if key not in rows | steps:
            return None
        if self.current is None:
            return self.wall.index[self.in_view()[0].location]
        if key in steps:
            return self.current + steps[key]
        return self._layout.nearest(
            self._layout.row_of(self.current) + rows[key], self.area_of(self.current).center().x()
        )
