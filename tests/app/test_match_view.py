import json

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from gestures import LEFT, NONE, SHIFT, Key, drag, drop, shown
from samples import write
from viewfold_app.widgets import tiles


@pytest.fixture
def view(window, searched, until):
    """Reached with one click on a search result."""
    grid = searched.gallery.grid
    button = tiles.match_button(grid.area_of(shown(searched).index("motorcycle_right")))
    QTest.mouseClick(grid.viewport(), LEFT, NONE, button.center().toPoint())
    panel = window.view.panels[0]
    until(lambda: panel.match and not any(canvas.image.isNull() for canvas in panel.pair.canvases))
    return window.view


def test_hovering_shows_a_correspondence(view):
    pair = view.panels[0].pair
    assert [path.stem for path in view.paths] == ["motorcycle_left", "motorcycle_right"]
    before, number = pair.grab().toImage(), int(pair.shown.argmax())
    point = pair.match.frames[0][number, :, 2]
    QTest.mouseMove(pair.canvases[0], pair.canvases[0].transform().map(QPointF(*point)).toPoint())
    assert np.linalg.norm(pair.match.frames[0][pair.hovered, :, 2] - point) < 3
    assert "strength" in pair.describe(pair.hovered)[1]
    assert pair.grab().toImage() != before


def test_a_region_the_strength_and_the_brush_choose_the_lines(view):
    pair, plot = view.panels[0].pair, view.plots[0]
    match, everything = pair.match, pair.shown.sum()
    drag(pair.canvases[0], (100, 100), (400, 300), SHIFT)
    assert 0 < pair.shown.sum() < everything
    assert (np.abs(match.frames[0][pair.shown, :, 2] - (250, 200)) <= (153, 103)).all()
    drag(pair.canvases[0], (50, 50), (50, 50), SHIFT)
    view.rejected.click()
    assert pair.shown.all()
    first, last = (
        plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(x, y))) for x, y in ((0.02, 0.02), (0.45, 0.98))
    )
    QTest.mousePress(plot.viewport(), LEFT, NONE, first)
    QTest.mouseMove(plot.viewport(), last)
    QTest.mouseRelease(plot.viewport(), LEFT, NONE, last)
    assert 0 < pair.shown.sum() < everything
    assert match.votes[pair.shown, 0].max() < 0.46
    QTest.mouseClick(plot.viewport(), LEFT, NONE, first)
    QTest.keyClick(view.least.slider, Key.Key_End)
    assert set(match.strengths[pair.shown]) == {match.strengths.max()}


def test_sliders_are_live_and_two_methods_stand_together(view, until):
    first, second = view.panels
    tentative = len(first.match.kept)
    QTest.keyClick(view.dials["ratio"].slider, Key.Key_PageDown)
    until(lambda: len(first.match.kept) < tentative)
    view.methods[1].set("fsm")
    until(lambda: second.match)
    assert first.match.kept.sum() > second.match.kept.sum()
    assert (second.verdict.text()[:5], "ms" in second.counts.text()) == ("FSM: ", True)
    assert {row[0] for row in view.table()[1:]} == {"hpm", "fsm"}


def test_each_overlay_draws_something_else(view, until):
    canvas, seen = view.panels[0].pair.canvases[1], []
    for mode in ("lines", "warp", "chequerboard", "blink"):
        view.mode.set(mode)
        assert canvas.grab().toImage() not in seen
        seen.append(canvas.grab().toImage())
    until(lambda: canvas.grab().toImage() == seen[0])


def test_dsm_shows_one_channel_on_both_photos(view, until):
    pair = view.panels[0].pair
    view.methods[0].set("dsm")
    until(view.channel.isVisible)
    QTest.keyClick(view.channel, Key.Key_Down)
    until(lambda: pair.heat)
    assert set(pair.match.words[pair.shown]) == {int(view.channel.value)}
    assert not pair.grab().isNull()


def test_a_dropped_stranger_is_no_match_and_the_state_comes_back(window, view, tmp_path, until):
    drag(view.panels[0].pair.canvases[1], (100, 100), (400, 300), SHIFT)
    view.dials["levels"].set(4)
    state = json.loads(json.dumps(view.state()))
    drop(window, write(tmp_path / "stranger.png", 1))
    until(lambda: "no match" in view.panels[0].verdict.text())
    view.dials["levels"].set(6)
    view.restore(state)
    until(lambda: "matches" in view.panels[0].verdict.text())
    assert json.loads(json.dumps(view.state())) == state


def test_dropped_matches_and_a_truth_are_listed_and_colour_the_lines(window, view, until, tmp_path):
    first, second = view.panels
    np.save(tmp_path / "my matcher.npy", np.array(first.match.lines())[::3])
    drop(window, tmp_path / "my matcher.npy")
    until(lambda: first.match and second.match and view.methods[0].findData("own:my-matcher+fsm") > 0)
    assert second.verdict.text() == f"own:my-matcher: {len(first.match.lines()[::3]):,} matches"
    before = second.pair.grab().toImage()
    np.savetxt(tmp_path / "H.txt", first.match.homography)
    drop(window, tmp_path / "H.txt")
    until(lambda: " right, of " in second.counts.text() and first.match)
    assert second.pair.grab().toImage() != before
    said = []
    window.session.said.connect(said.append)
    np.save(tmp_path / "bad.npy", np.ones((5, 3)))
    drop(window, tmp_path / "bad.npy")
    until(lambda: said)
    assert "not (5, 3)" in said[0]
    drop(window, view.paths[0].parent.parent / "other/coffee.jpg")
    assert view.methods[1].value == ""


def test_epipolar_lines_and_patches_are_drawn(view, until):
    panel = view.panels[0]
    assert "epipolar" in panel.counts.text()
    view.mode.set("epipolar")
    lined = panel.pair.grab().toImage()
    panel.pair.show_match(panel.match, np.zeros_like(panel.pair.shown))
    assert panel.pair.grab().toImage() != lined
    view.restore({"mode": "lines", "methods": ["patches"]})
    until(lambda: panel.verdict.text().startswith("DINOv2 patches"))
    assert not any(dial.isVisible() for dial in view.dials.values())
    assert "similarity" in panel.pair.describe(0)[0]
    assert not panel.pair.grab().isNull()


def test_why_matches_the_box_that_was_searched_for(window, real_photos, until):
    query = {"image": str(real_photos / "garage/motorcycle_left.jpg"), "box": [280, 150, 690, 450]}
    search = window.show_view("Search", {"query": query})
    until(lambda: any(hit.verified for hit in search.results))
    button = tiles.match_button(search.gallery.grid.area_of(shown(search).index("motorcycle_right")))
    QTest.mouseClick(search.gallery.grid.viewport(), LEFT, NONE, button.center().toPoint())
    until(lambda: window.view.panels[0].match)
    assert (np.abs(window.view.panels[0].match.frames[0][:, :, 2] - (485, 300)) <= (206, 151)).all()
