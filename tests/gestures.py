"""Real input events, aimed at photos."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QDragEnterEvent, QDropEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from viewfold_app import desktop

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT, CTRL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
Key = Qt.Key


def stems(photos):
    return [photo.path.stem for photo in photos]


def shown(view):
    return stems(view.gallery.grid.wall.photos)


def centre(grid, stem):
    return grid.area_of(stems(grid.wall.photos).index(stem)).center().toPoint()


def click(grid, stem, modifier=NONE):
    QTest.mouseClick(grid.viewport(), LEFT, modifier, centre(grid, stem))


def press(key, modifier=NONE):
    QTest.keyClick(QApplication.focusWidget(), key, modifier)


def push(parent, text):
    QTest.mouseClick(next(b for b in parent.findChildren(QPushButton) if b.isVisible() and text in b.text()), LEFT)


def drag(canvas, start, end, modifier=NONE):
    """Between two points of the photo."""
    first, last = (canvas.transform().map(QPointF(*point)).toPoint() for point in (start, end))
    QTest.mousePress(canvas, LEFT, modifier, first)
    QTest.mouseMove(canvas, last)
    QTest.mouseRelease(canvas, LEFT, modifier, last)


def wheel(widget, point, notches):
    event = QWheelEvent(
        point,
        point,
        QPoint(),
        QPoint(0, 120 * notches),
        Qt.MouseButton.NoButton,
        NONE,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(widget, event)


def drop(window, *paths):
    """Offered as a move, as file managers do. Returns the action that was accepted."""
    data, offered = QMimeData(), Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    data.setUrls(list(map(desktop.url_of, paths)))
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPointF(300, 300), offered, data, LEFT, SHIFT)
        QApplication.sendEvent(window, event)
    return event.dropAction()


def choose(grid, stem, *texts):
    """Pick an entry of a photo's context menu."""
    point = centre(grid, stem)
    QApplication.sendEvent(
        grid.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, grid.mapToGlobal(point))
    )
    top = menu = QApplication.activePopupWidget()
    for text in texts:
        action = next(action for action in menu.actions() if text in action.text())
        menu = action.menu()
    top.hide()
    action.trigger()
