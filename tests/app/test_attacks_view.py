from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gestures import LEFT, Key, drop, press, wheel


def test_attacking_comparing_blinking_and_reopening(window, until, real_photos, small_classifier):
    view = window.show_view("Attacks", {"photos": [], "classifier": small_classifier})
    drop(window, cat := real_photos / "other/chelsea.jpg")
    QTest.mouseClick(view.methods["cw"], LEFT)
    QTest.keyClicks(view.target, "owl\r")
    assert view.stop.isVisible()
    until(lambda: view.state()["done"] and all(row.checks.text() for row in view.grid.rows.values()))
    first, second = view.grid.rows.values()
    assert "→ owl" in first.verdict.text()
    before = [pane.canvas.image for pane in first.panes]
    view.start.setFocus()
    press(Key.Key_B)
    assert [pane.canvas.image for pane in first.panes] == [before[n] for n in (1, 0, 2, 4, 3)]
    QTest.keyClick(view.gain.slider, Key.Key_End)
    assert first.panes[2].canvas.image != before[2]
    wheel(first.panes[0].canvas, QPointF(40, 40), 3)
    assert second.panes[4].canvas.framing() == first.panes[0].canvas.framing() != [1, 0.5, 0.5]
    view.saliency.click()
    until(lambda: second.panes[1].values is not None)

    table = view.table()
    drop(window, real_photos / "other/rocket.jpg")
    QTest.mouseClick(view.kept, LEFT)
    until(QApplication.activePopupWidget)
    menu = QApplication.activePopupWidget()
    menu.hide()
    menu.actions()[0].trigger()
    until(lambda: view.table() == table)

    view.restore({"photos": [cat, real_photos / "other/coffee.jpg"], "page": "curves", "methods": ["bp"], "target": ""})
    QTest.mouseClick(view.start, LEFT)
    until(lambda: view.curves)
    assert (len(view.table()), len(view.plot.listDataItems())) == (3, 1)
    view.page.set("attack")
    QTest.mouseClick(view.start, LEFT)
    QTest.mouseClick(view.stop, LEFT)
    assert view.grid.rows["bp"].checks.text() == "Stopped"
    view.page.set("magnify")
    until(lambda: not view.canvases[1].image.isNull())


def test_the_search_is_attacked_within_a_typed_epsilon(window, until, real_photos):
    view = window.show_view("Attacks", {"photos": [real_photos / "other/chelsea.jpg"], "page": "search"})
    for count, text in ((view.epsilon, "3"), (view.steps, "2")):
        count.selectAll()
        QTest.keyClicks(count, text + "\r")
    QTest.mouseClick(view.start, LEFT)
    until(lambda: view.state()["done"])
    assert (view.search.shown.run.linf <= 3, view.search.shown.run.steps, len(view.table())) == (True, 2, 21)
    assert "chelsea.jpg went from #1 to" in view.search.verdict.text()
    assert view.search.panes[0].canvas.image != view.search.panes[1].canvas.image
    table = view.table()
    view.restore(view.state())
    until(lambda: view.table() == table)
