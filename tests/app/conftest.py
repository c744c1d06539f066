import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from viewfold_app import start, theme


@pytest.fixture(scope="session")
def _themed(qapp):
    theme.follow_system(qapp)


@pytest.fixture
def open_window(qtbot, _themed):
    windows = []

    def opened(library):
        windows.append(window := start.open_window(library))
        qtbot.addWidget(window)
        window.resize(1280, 720)
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        return window

    yield opened
    for window in windows:
        window.session.close()
        window.session.library.close()


@pytest.fixture
def window(open_window, indexed, until):
    """The window on the ten real photos."""
    shown = open_window(indexed)
    until(lambda: len(shown.view.gallery.grid.wall) == 10 and shown.session.overview)
    return shown


@pytest.fixture
def searched(window, real_photos, until):
    """The Search view, finished with one view of the motorcycle as the query."""
    search = window.show_view("Search", {"query": {"image": str(real_photos / "garage/motorcycle_left.jpg")}})
    until(lambda: any(hit.verified for hit in search.results))
    search.gallery.grid.set_row_height(100)
    search.gallery.grid.setFocus()
    return search


@pytest.fixture
def until(qtbot):
    """Wait for a condition, and for the layout that follows from it: until then a button may have no size to click."""

    def wait(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)
        for _ in range(8):  # A request may post another, for the widget's parent.
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)

    return wait
