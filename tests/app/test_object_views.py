import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QInputDialog

from gestures import CTRL, LEFT, NONE, Key, choose, click, drop, press, push, shown


@pytest.fixture
def window(open_window, discovered, until):
    opened = open_window(discovered)
    until(lambda: opened.view.gallery.grid.wall and opened.session.overview)
    return opened


def at(canvas, x, y):
    return canvas.transform().map(QPointF(x, y)).toPoint()


def test_name_search_merge_and_dismiss(window, until, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("R&D <b>", True))
    view = window.show_view("Objects")
    until(lambda: len(view.cards.deck.groups) == 2)
    grid = view.cards.grid
    QTest.mouseDClick(grid.viewport(), LEFT, NONE, grid.area_of(0).center().toPoint())
    assert [stem[-1] for stem in shown(view)] == list("3210")  # in order of time
    assert all(view.gallery.grid.wall.outlines.values())
    push(view, "Name")
    until(lambda: view.thing.name == "R&D <b>" and "R&D <b>" in window.session.overview.tags)
    push(view, "Search")
    assert all(example.box for example in window.view.query.examples)
    window.show_view("Objects")
    QTest.mouseClick(view.back, LEFT)
    for number in range(2):
        QTest.mouseClick(grid.viewport(), LEFT, CTRL if number else NONE, grid.area_of(number).center().toPoint())
    push(view, "Merge")
    until(lambda: len(view.cards.deck.groups) == 1)
    grid.go_to(0)
    push(view, "Dismiss")
    until(lambda: not view.cards.deck.groups)
    QTest.mouseClick(view.dismissed, LEFT)
    until(lambda: len(view.table()) == 9)


def test_the_viewer_offers_to_search_for_the_object_under_the_pointer(window, until):
    click(window.view.gallery.grid, "chelsea0")
    press(Key.Key_Return)
    viewer = window.view.gallery.viewer
    until(
        lambda: (
            [QTest.mouseMove(viewer.canvas, at(viewer.canvas, x, 140)) for x in (140, 150)]
            and viewer.offer.button.isVisible()
        )
    )
    QTest.mouseClick(viewer.offer.button, LEFT)
    assert window.view.query.examples[0].box[2] < 320


def test_the_saliency_view(window, until, pasted, tmp_path, monkeypatch):
    choose(window.view.gallery.grid, "chelsea0", "Show saliency")
    view = window.view
    until(lambda: len(view.panel.found) == 2 and not view.panel.panes[1].canvas.image.isNull())
    pane = view.panel.panes[1]
    QTest.mouseMove(pane.canvas, at(pane.canvas, 150, 140))
    assert float(pane.reading.text()) > pane.values.mean()
    QTest.mouseClick(pane.canvas, LEFT, NONE, at(pane.canvas, 150, 140))
    until(lambda: view.panel.witnesses.deck.groups)
    final, before = len(pane.boxes), pane.canvas.grab().toImage()
    QTest.keyClick(view.heat.threshold.slider, Key.Key_End)
    assert pane.canvas.grab().toImage() != before
    QTest.mouseClick(view.panel.play, LEFT)
    assert len(pane.boxes) > final

    QTest.keyClick(view.mode, Key.Key_Down)
    QTest.keyClicks(view.panel.label, "Egyptian cat\r")
    until(lambda: view.panel.png and view.panel.panes[0].title.text() == "Egyptian cat")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "cut.png"), ""))
    QTest.mouseClick(view.panel.save, LEFT)
    until((tmp_path / "cut.png").exists)
    assert Image.open(tmp_path / "cut.png").mode == "RGBA"

    QTest.keyClick(view.mode, Key.Key_Down)
    drop(window, pasted / "chelsea3.jpg")
    until(lambda: view.panel.panes[1].values is not None)
    assert {row[0] for row in view.table()[1:]} == {"chelsea0.jpg", "chelsea3.jpg"}

    view.restore(state := view.state() | {"mode": "channels", "controls": {"layer": "stem", "channel": 5, "class": ""}})
    until(lambda: len(view.panel.best.deck.groups) == 8)
    QTest.mouseClick(view.panel.draw, LEFT)
    until(lambda: not view.panel.dream.image.isNull())
    assert view.state() == state


def test_filter_split_and_leave_out(window, until):
    view = window.show_view("Objects")
    until(lambda: len(view.cards.deck.groups) == 2)
    QTest.keyClicks(view.called, "zebra")
    until(lambda: "zebra" in view.cards.notice.title.text())
    QTest.mouseClick(view.cards.notice.button, LEFT)
    QTest.keyClicks(view.called, "cat")
    until(lambda: [card.title for card in view.cards.deck.wall.cards.values()] == ["Cat"])
    QTest.mouseDClick(view.cards.grid.viewport(), LEFT, NONE, view.cards.grid.area_of(0).center().toPoint())
    assert not view.buttons["Not this one"].isVisible()
    click(view.gallery.grid, "chelsea0")
    press(Key.Key_N)
    until(lambda: len(shown(view)) == 3)
    press(Key.Key_Z, CTRL)
    until(lambda: len(shown(view)) == 4)
    click(view.gallery.grid, "chelsea0")
    click(view.gallery.grid, "chelsea2", CTRL)
    push(view, "Split off")
    until(lambda: shown(view) == ["chelsea3", "chelsea1"])
    QTest.mouseClick(view.back, LEFT)
    until(lambda: [card.detail for card in view.cards.deck.wall.cards.values()] == ["2 photos"] * 2)


def test_a_dropped_map_stands_beside_ours(window, until, real_photos, tmp_path):
    photo = real_photos / "other/chelsea.jpg"
    np.save(tmp_path / "mine.npy", 3 * window.session.library.saliency(photo, "feature").map)
    view = window.show_view("Saliency", {"photos": [photo], "mode": "objects"})
    drop(window, tmp_path / "mine.npy")
    until(lambda: "Correlation 1.00" in view.panel.caption.text() and view.panel.maps[0].findData("own:mine") > 0)
    assert [pane.title.text() for pane in view.panel.panes] == ["Feature saliency", "own:mine"]
