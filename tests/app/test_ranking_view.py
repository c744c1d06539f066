import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from gestures import LEFT, NONE, SHIFT, Key, click, drop, press, stems, wheel
from samples import write


@pytest.fixture
def view(window, searched, until):
    click(searched.gallery.grid, "motorcycle_right")
    press(Key.Key_R)
    until(lambda: window.view.panel.why and all(results for _, results in window.view.rankings.rows))
    return window.view


def test_rankings_side_by_side_and_why(view, real_photos, until, monkeypatch):
    assert (view.panel.why.rank, view.panel.why.verdict[:8]) == (2, "Verified")
    view.methods[2].set("bow")
    until(lambda: {row[0] for row in view.table()[1:]} == {"siglip", "auto", "bow"})
    assert not view.rankings.grab().isNull()
    photo, area = list(view.rankings.cells())[3]
    QTest.mouseClick(view.rankings, LEFT, NONE, area.center().toPoint())
    until(lambda: photo.name in view.panel.heading.text())
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_, **__: ([str(real_photos / "other/coins.jpg")], ""))
    QTest.mouseClick(view.panel.other, LEFT)
    until(lambda: "coins.jpg" in view.panel.heading.text())
    assert {"siglip", "dinov2", "regions", "patches", "geometry", "diffusion"} < {
        s.name for s in view.panel.why.signals
    }


def test_diffusion_plays_and_follows_the_dials(view, until):
    QTest.mouseClick(view.tabs["Diffusion"], LEFT)
    drawing = view.neighbourhood.drawing
    until(lambda: drawing.diffusion)
    areas = [area for _, area in drawing.cells()]
    assert not any(a.intersects(b) for a in areas for b in areas if a is not b)
    QTest.mouseClick(view.neighbourhood.play, LEFT)
    assert drawing.step == 0
    start = drawing.grab().toImage()
    until(lambda: drawing.step >= 2)
    assert drawing.grab().toImage() != start
    QTest.keyClick(view.dials["alpha"].slider, Key.Key_Home)
    until(lambda: {gain for _, gain in drawing.diffusion.response} == {1})


def test_the_atlas_lassoes_zooms_and_obeys_the_scope(window, view, real_photos, until):
    QTest.mouseClick(view.tabs["Atlas"], LEFT)
    atlas = view.atlas
    until(atlas.isVisible)
    half, high = atlas.width() // 2, atlas.height() - 1
    QTest.mousePress(atlas, LEFT, SHIFT, QPoint(1, 1))
    for corner in (QPoint(half, 1), QPoint(half, high), QPoint(1, high)):
        QTest.mouseMove(atlas, corner)
    QTest.mouseRelease(atlas, LEFT, SHIFT, QPoint(1, high))
    assert window.session.selection == [
        p for p, (x, _) in zip(atlas.atlas.photos, atlas.on_screen(), strict=True) if x < half
    ]
    assert 0 < len(window.session.selection) < 10
    point = atlas.on_screen()[0]
    wheel(atlas, QPointF(*point), 5)
    assert atlas.on_screen()[0] == pytest.approx(point)
    assert atlas.framing[0] > 2
    assert not atlas.grab().isNull()
    window.session.set_scope(folders=(real_photos / "garage",))
    until(lambda: sorted(stems(atlas.atlas.photos)) == ["motorcycle_left", "motorcycle_right"])


def test_the_state_comes_back(view):
    view.dials["neighbours"].set(3)
    state = json.loads(json.dumps(view.state()))
    view.restore({"query": {"text": "a cat"}, "page": "Atlas", "methods": ["auto"], "dials": {"neighbours": 9}})
    view.restore(state)
    assert view.state() == state


def test_dropped_vectors_join_the_menus_and_are_explained(window, view, until, tmp_path):
    photos = window.session.library.photos()
    np.savez(tmp_path / "sizes.npz", paths=[p.location for p in photos], vectors=[(p.width, p.height) for p in photos])
    drop(window, tmp_path / "sizes.npz")
    until(lambda: "own:sizes" in {row[0] for row in view.table()[1:]} and view.methods[0].findData("own:sizes") > 0)
    photo, area = list(view.rankings.cells())[-1]
    QTest.mouseClick(view.rankings, LEFT, NONE, area.center().toPoint())
    until(lambda: view.panel.why.method == "own:sizes")
    assert photo.name in view.panel.heading.text()


def test_a_benchmark_is_evaluated_and_its_answers_are_marked(window, until, root, monkeypatch):
    paths = [write(root / f"{n // 2}/{n}.jpg", n) for n in range(4)]
    for name, last in (("good", (0.1, 1)), ("poor", (1, 0.5))):
        window.session.library.add_vectors(name, {"paths": paths, "vectors": [(1, 0), (1, 0.1), (0, 1), last]})
    view = window.show_view("Ranking", {"methods": ["own:good", "own:poor"]})
    QTest.mouseClick(view.tabs["Benchmark"], LEFT)
    page = view.benchmark
    until(page.notice.button.isVisible)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(root))
    QTest.mouseClick(page.notice.button, LEFT)
    until(lambda: page.judged)
    assert view.table()[:2] == [("query", "own:good", "own:poor"), (str(paths[3]), 100, pytest.approx(100 / 6))]
    assert [title.rpartition(" · ")[2] for title, _ in page.rankings.rows] == ["right at 1", "right at 3"]
    assert [path for path, right in page.rankings.marks.items() if right] == [str(paths[2])]
    QTest.keyClick(page.queries, Key.Key_Down)
    assert page.canvas.path != paths[3]
    assert not page.rankings.grab().isNull()
    state = json.loads(json.dumps(view.state()))
    view.methods[2].set("siglip")
    until(lambda: "not been evaluated with siglip" in page.notice.title.text())
    view.restore(state)
    until(lambda: page.judged and page.queries.currentIndex().row() == 1)
    QTest.mouseClick(page.rankings, LEFT, NONE, next(page.rankings.cells())[1].center().toPoint())
    assert (window.view.name, window.view.paths[0]) == ("Match", page.canvas.path)
