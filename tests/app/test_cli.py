import json
import os
import subprocess
import sys

import pytest

from samples import VIEWFOLD, command, write
from viewfold_app import system


def test_index_and_list(tmp_path, root):
    odd = write(
        root / os.fsdecode(b"\xff\x1b.jpg"),
        1,
        taken="2020:01:02 03:04:05",
        orientation=6,
        gps=("N", (1, 30, 0), "W", (2, 0, 0)),
    )
    (root / "bad.jpg").write_text("text")
    (root / "clip.mp4").touch()
    [outcome], said = command(tmp_path / "library", "index", "photos", "--until", "browse", cwd=tmp_path)
    assert (outcome["photos"], outcome["skipped"], outcome["videos"]) == (1, 1, 1)
    assert f"Skipped {root / 'bad.jpg'}: not a photo" in said
    (bad, good), _ = command(tmp_path / "library", "list")
    assert (bad["state"], bad["width"], bad["tags"]) == ("failed", None, [])
    expected = {"path": str(odd), "state": "ok", "reason": None, "width": 120, "height": 160, "lat": 1.5, "lon": -2}
    assert good.items() >= (expected | {"taken": "2020-01-02T03:04:05"}).items()
    plain = subprocess.check_output([*VIEWFOLD, "list", "--library", tmp_path / "library"], encoding="utf-8")
    assert "\ufffd\ufffd.jpg" in plain


def test_search(indexed, real_photos, tmp_path):
    left, right = sorted((real_photos / "garage").iterdir())
    [answer], _ = command(indexed.folder, "search", left, "--box", "100,80,700,450", "--top", 2)
    assert {hit["path"] for hit in answer["results"]} == {str(left), str(right)}
    assert answer["results"][0].keys() >= {"path", "score", "verified"}
    (tmp_path / "q").write_text(json.dumps({"text": "a cat"}) + "\n" + json.dumps({"image": str(right)}))
    answers, _ = command(indexed.folder, "search", "--queries", tmp_path / "q", "--since", "2020-02-01")
    assert [(len(a["results"]), os.path.basename(a["results"][0]["path"])) for a in answers] == [
        (9, "chelsea.jpg"),
        (9, right.name),
    ]


def test_user_data_and_upkeep(indexed, real_photos, tmp_path):
    cat, other = real_photos / "other/chelsea.jpg", tmp_path / "other"
    for words in (("tag", "add", "pet", cat), ("tag", "add", "x", cat), ("tag", "remove", "x", cat), ("rate", 4, cat)):
        assert command(indexed.folder, *words)[0] == []
    command(indexed.folder, "album", "add", "Best", cat)
    command(indexed.folder, "data", "export", tmp_path / "data.json")
    command(other, "data", "import", tmp_path / "data.json")
    command(other, "index", "--until", "browse")
    [photo], _ = command(other, "list", "--album", "Best")
    assert (photo["path"], photo["tags"], photo["rating"]) == (str(cat), ["pet"], 4)
    [health], _ = command(other, "check")
    assert (health["device"], health["models"]["DINOv2-S"], health["indexed"]["browse"]) == ("cpu", "compiled", 10)
    assert health["disk"]["catalogue"] > 0
    command(other, "roots", "remove", real_photos)
    assert command(other, "purge", "--yes")[0] == [{"forgotten": 1}]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["index", "nowhere"], "Cannot open the folder"),
        (["nowhere"], "Cannot open the folder"),
        (["search", "--text", "cat"], "The library is empty"),
        (["search", "a.jpg", "--box", "5,5,5,9"], "is empty"),
        (["tag", "add", "x", "a.jpg"], "not in the library"),
    ],
)
def test_a_failure_is_one_line(tmp_path, words, cause):
    lines, said = command(tmp_path / "library", *words, status=1)
    assert (lines, said.count("\n")) == ([], 1)
    assert cause in said


@pytest.mark.parametrize(
    "words", [["search"], ["search", "a", "--box", "1,2"], ["search", "a", "--method", "x"], ["index", "--until", "x"]]
)
def test_wrong_usage_exits_with_2(tmp_path, words):
    assert command(tmp_path / "library", *words, status=2)[0] == []


@pytest.mark.parametrize(
    ("manager", "advice"),
    [
        ("apt-get", "sudo apt-get install libegl1 libxcb-cursor0"),
        ("dnf", "sudo dnf install 'libEGL.so.1()(64bit)' 'libxcb-cursor.so.0()(64bit)'"),
        ("pacman", "sudo pacman -S libglvnd xcb-util-cursor"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks Qt's libraries")
def test_missing_qt_libraries_give_the_install_command(monkeypatch, manager, advice):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(system, "_loads", lambda library: library not in ("libEGL.so.1", "libxcb-cursor.so.0"))
    monkeypatch.setattr(system.shutil, "which", lambda name: name == manager)
    with pytest.raises(system.ViewfoldError) as raised:
        system.check_qt()
    assert str(raised.value).endswith(advice)
