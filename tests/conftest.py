import os
import shutil
from pathlib import Path

import pytest

import samples
from viewfold import Library, ViewfoldError
from viewfold_app import system

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["VIEWFOLD_DEVICE"] = "cpu"
try:
    system.check_qt()
except ViewfoldError as error:
    pytest.exit(str(error))


@pytest.fixture(autouse=True)
def _never_the_real_library(tmp_path, monkeypatch):
    monkeypatch.setenv("VIEWFOLD_LIBRARY", str(tmp_path / "default-library"))


@pytest.fixture
def root(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "library") as opened:
        yield opened


@pytest.fixture(scope="session")
def real_photos(tmp_path_factory):
    """Ten real photos, two of them views of one motorcycle, one a month from January 2020. Never modified."""
    folder = tmp_path_factory.mktemp("real") / "photos"
    for month, name in enumerate(samples.NAMES, 1):
        stem = Path(name).stem
        place = folder / ("garage" if "motorcycle" in name else "other") / f"{stem}.jpg"
        samples.write(place, samples.sample(stem), taken=f"2020:{month:02}:15 12:00:00")
    return folder


@pytest.fixture(scope="session")
def _indexed_once(real_photos):
    with Library(real_photos.parent / "library") as opened:
        opened.index(real_photos)
    return opened.folder


@pytest.fixture
def indexed(_indexed_once, tmp_path):
    """A library of its own in which `real_photos` are fully indexed."""
    with Library(shutil.copytree(_indexed_once, tmp_path / "indexed")) as opened:
        yield opened


@pytest.fixture(scope="session")
def reference_photos():
    if not (folder := os.environ.get("VIEWFOLD_TEST_PHOTOS")):
        pytest.skip("VIEWFOLD_TEST_PHOTOS does not name the reference photo sets")
    return Path(folder).resolve()
