"""One photo at a time, large."""

from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QPainter, QPolygonF, QTransform
from PySide6.QtWidgets import QWidget

from viewfold import Example, Photo, Query
from viewfold.boxes import Box
from viewfold_app.session import Session
from viewfold_app.widgets import parts, tiles
from viewfold_app.widgets.canvas import Canvas
from viewfold_app.widgets.details import Details
from viewfold_app.widgets.offer import ObjectOffer
from viewfold_app.widgets.wall import Outline


class Viewer(QWidget):
    stepped = Signal(int)
    closed = Signal()
    menu_wanted = Signal(QPoint)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.photo: Photo | None = None
        self._outline: Outline = ()
        self.canvas, self.details = Canvas(session), Details(session)
        self.canvas.overlays.append(self._paint_outline)
        self.canvas.box_drawn.connect(self._search)
        self.offer = ObjectOffer(session, self.canvas, self._search)
        self._name, self._position = parts.ShortLabel(role="strong"), parts.Label(role="muted")
        self._previous = parts.tool("chevron-left", "Previous (Left)", lambda: self.stepped.emit(-1))
        self._next = parts.tool("chevron-right", "Next (Right)", lambda: self.stepped.emit(1))
        self.draw = parts.tool("selection-search", "Draw a box to search for (B, or Shift+drag)", checkable=True)
        self.draw.toggled.connect(self.canvas.set_drawing)
        self.info = parts.tool("information-outline", "Details (I)", checkable=True)
        self.info.setChecked(True)
        self.info.toggled.connect(self.details.setVisible)
        bar = parts.bar(
            parts.tool("view-grid-outline", "Back to the grid (Esc)", self.closed.emit),
            self._name,
            parts.STRETCH,
            self._previous,
            self._position,
            self._next,
            parts.tool("magnify-minus-outline", "Zoom out (−)", lambda: self.canvas.zoom_by(1 / 1.5)),
            parts.tool("magnify-plus-outline", "Zoom in (+)", lambda: self.canvas.zoom_by(1.5)),
            self.draw,
            parts.tool("image-search-outline", "Find similar photos (S)", lambda: self._search(None)),
            self.info,
        )
        self.setLayout(parts.column(bar, parts.row(self.canvas, self.details, spacing=0), spacing=0))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_photo(self, photo: Photo, number: int, total: int, outline: Outline = ()) -> None:
        self.photo, self._outline = photo, outline
        self.canvas.show_photo(photo)
        self.details.show_photo(photo)
        self.offer.set_photo(photo)
        self._name.setText(photo.name)
        self._position.setText(f"{number + 1:,} of {total:,}")
        self._previous.setEnabled(number > 0)
        self._next.setEnabled(number < total - 1)

    def _paint_outline(self, painter: QPainter, place: QTransform) -> None:
        if self._outline:
            tiles.paint_outline(painter, place.map(QPolygonF([QPointF(*corner) for corner in self._outline])))

    def _search(self, box: Box | None) -> None:
        if self.photo:
            self.draw.setChecked(False)
            self.canvas.box = None
            self._session.view_wanted.emit("Search", {"query": Query((Example(self.photo, box),)).to_json()})

    def contextMenuEvent(self, event: QContextMenuEvent, /) -> None:
        self.menu_wanted.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent, /) -> None:
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Left, Qt.Key.Key_PageUp, Qt.Key.Key_Right, Qt.Key.Key_PageDown, Qt.Key.Key_Space):
            self.stepped.emit(-1 if key in (Qt.Key.Key_Left, Qt.Key.Key_PageUp) else 1)
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus, Qt.Key.Key_F):
            self.canvas.zoom_by({Qt.Key.Key_Minus: 1 / 1.5, Qt.Key.Key_F: 0}.get(key, 1.5))
        elif key == Qt.Key.Key_Escape:
            self.setFocus() if self.details.new_tag.hasFocus() else self.closed.emit()
        elif key in (Qt.Key.Key_I, Qt.Key.Key_B):
            (self.info if key == Qt.Key.Key_I else self.draw).toggle()
        else:
            event.ignore()
