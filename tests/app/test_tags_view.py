import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from gestures import CTRL, LEFT, Key, click, press, shown


@pytest.fixture
def view(open_window, discovered, pasted, until):
    discovered.add_tag("Chelsea", [pasted / "chelsea0.jpg", pasted / "chelsea1.jpg"])
    window = open_window(discovered)
    until(lambda: window.session.overview)
    tags = window.show_view("Tags")
    until(lambda: tags.review.question)
    return tags


def test_reviewing_from_the_keyboard(view, until):
    review, library = view.review, view.session.library
    skipped = review.question.photo
    press(Key.Key_K)
    assert review.question.photo != skipped
    click(review.gallery.grid, "astronaut0")
    press(Key.Key_N)
    until(lambda: len(review.found.best) == 5)
    assert "astronaut0" not in shown(review)
    click(review.gallery.grid, "chelsea2")
    review.evidence.click()
    until(lambda: review.pane.values is not None)
    press(Key.Key_Y)
    until(lambda: len(review.found.best) == 4 and view.list.topLevelItem(0).text(1) == "3")
    press(Key.Key_Z, CTRL)
    until(lambda: "chelsea2" in shown(review) and library.tags() == {"Chelsea": 2})


def test_accepting_all_renaming_and_deleting(view, until, monkeypatch):
    library = view.session.library
    sure = {each.photo.path.stem for each in view.review.found.best if each.certainty >= 0.5}
    assert set() < sure <= {"chelsea2", "chelsea3"}
    QTest.keyClick(view.review.threshold.slider, Key.Key_Home)
    QTest.mouseClick(view.review.accept, LEFT)
    until(lambda: library.tags() == {"Chelsea": 2 + len(sure)})
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("<i>cat</i>", True))
    QTest.mouseClick(view.tools["rename"], LEFT)
    until(lambda: view.list.topLevelItemCount() == 1 and view.list.topLevelItem(0).text(0) == "<i>cat</i>")
    QTest.mouseClick(view.tools["delete"], LEFT)
    until(lambda: view.notice.isVisible() and not library.tags())
    QTest.mouseClick(view.tools["undo"], LEFT)
    until(lambda: view.review.isVisible() and view.tag == "<i>cat</i>")


def test_the_pages_for_researchers(view, until):
    view.method.set("cosine")
    until(lambda: "cosine" in view.training.curves and view.review.question)
    QTest.keyClick(view.page, Key.Key_Down)
    assert len(view.table()) == 31
    QTest.mouseClick(view.training.start, LEFT)
    until(lambda: "too little" in view.training.outcome.text())
    QTest.keyClick(view.page, Key.Key_Down)
    until(lambda: view.spreading.atlas.results)
    QTest.mouseClick(view.spreading.play, LEFT)
    assert (len(view.spreading.atlas.selected), view.spreading.atlas.results) == (2, [])
    QTest.keyClick(view.page, Key.Key_Down)
    until(lambda: shown(view.mining)[:1] == ["chelsea0"])
