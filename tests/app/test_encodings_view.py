import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from gestures import LEFT, choose, drop


def test_a_photo_a_selection_a_search_and_a_toy(window, until, real_photos):
    choose(window.view.gallery.grid, "chelsea", "Show encodings")
    view, page = window.view, window.view.page
    until(lambda: page.anatomy and not page.painted.image.isNull() and not page.recovered.image.isNull())
    QTest.mouseClick(page.painted, LEFT)
    until(lambda: "chelsea.jpg" in [each.photo.name for each in page.patches.deck.groups.values()])

    left, right = sorted((real_photos / "garage").iterdir())
    drop(window, left, right, real_photos / "other/coins.jpg")
    view.choice.set("similarity")
    until(lambda: all(pane.values is not None for pane in view.page.panes.values()))
    assert all(pane.values[0, 1] > pane.values[0, 2] for pane in view.page.panes.values())

    view.choice.set("rankings")
    view.page.names.clear()
    QTest.keyClicks(view.page.names, "nonsense, hog\r")
    until(lambda: view.page.rankings.rows[1][1])
    (refusal, _), (title, results) = view.page.rankings.rows
    assert "must be one of" in refusal
    assert "3,528 bytes" in title
    assert results[1].photo.path == right

    view.choice.set("toys")
    drawing = view.page.drawing
    until(lambda: drawing.toy)
    before, area = drawing.toy, drawing.square()
    start, end = ((area.topLeft() + QPointF(*p) * area.width()).toPoint() for p in (drawing.points[0], (0.8, 0.8)))
    QTest.mousePress(drawing, LEFT, pos=start)
    QTest.mouseMove(drawing, end)
    QTest.mouseRelease(drawing, LEFT, pos=end)
    until(lambda: drawing.toy is not before)
    assert np.abs(drawing.points - 0.8).max(1).min() < 0.01
    state = view.state()
    view.page.toy.set("pq")
    view.restore(state)
    assert view.state() == state
