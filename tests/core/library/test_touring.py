import json
import os
from datetime import date

import pytest

import samples
from viewfold import Library, Scope, Slide, Tour, ViewfoldError


def test_a_tour_follows_its_photos_and_travels_with_the_user_data(library, root, tmp_path):
    photo = samples.write(root / "talk" / "a.jpg", 1)
    library.index(root, until="browse")
    scope = Scope((root / "talk",), since=date(2020, 1, 1), tag="x")
    slide = Slide("Match", "<b>'; DROP TABLE tours", {"photos": [str(photo)], "dials": {"ratio": 0.8}}, scope)
    library.save_tour(tour := Tour("Été", (slide,), (root / "talk",)))
    assert library.tours() == [tour]

    photo.rename(root / "talk" / "b.jpg")
    library.index(until="browse")
    root.rename(moved := tmp_path / "moved")
    library.relocate_root(root, moved)
    tour = library.tour("Été")
    assert tour.slides[0].photos == [moved / "talk/b.jpg"]
    assert tour.folders == tour.slides[0].scope.folders == (moved / "talk",)

    library.export_user_data(file := tmp_path / "data.json")
    with Library(tmp_path / "other") as other:
        other.save_tour(Tour("Été"))
        for _ in range(2):
            other.import_user_data(file)
        assert [(each.name, each.slides) for each in other.tours()] == [("Été", ()), ("Été 2", tour.slides)]
        other.delete_tour("Été 2")
        file.write_text(json.dumps(json.loads(file.read_bytes()) | {"tours": [{"name": "a", "slides": [3]}]}))
        with pytest.raises(ViewfoldError, match="a tour is malformed"):
            other.import_user_data(file)
        assert len(other.tours()) == 1


def test_bad_tours_are_refused(library, tmp_path):
    for tour, cause in [
        (Tour(" "), "needs a name"),
        (Tour("a", folders=(tmp_path / "nowhere",)), "not in the library"),
        (Tour("a", (Slide("Photos"),) * 501), "at most 500 slides"),
    ]:
        with pytest.raises(ViewfoldError, match=cause):
            library.save_tour(tour)
    with pytest.raises(ViewfoldError, match="no tour called a"):
        library.delete_tour("a")


def test_a_pasted_picture_lasts_while_a_slide_shows_it(library):
    shown, unused = map(library.keep_pasted, (b"1", b"2"))
    library.save_tour(Tour("a", (Slide("Search", state={"query": {"image": str(shown)}}),)))
    for path in (shown, unused):
        os.utime(path, (0, 0))
    library.keep_pasted(b"3")
    assert (shown.exists(), unused.exists()) == (True, False)
