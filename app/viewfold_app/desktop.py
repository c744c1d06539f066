"""Handing files to the rest of the desktop. Paths are absolute and no shell is involved."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from viewfold.photos import names

_ARRAYS = ".npz", ".npy", ".txt", ".csv"


def url_of(path: Path) -> QUrl:
    """Through the bytes of the name, which need not be text."""
    return QUrl.fromEncoded(path.as_uri().encode())


def file_list(paths: Iterable[os.PathLike[str]]) -> QMimeData:
    data = QMimeData()
    data.setUrls([url_of(Path(path)) for path in paths])
    return data


def paths_in(data: QMimeData) -> list[Path]:
    """The local files that were dropped or pasted."""
    urls = [url for url in data.urls() if url.isLocalFile()]
    if sys.platform == "win32":
        return [Path(url.toLocalFile()) for url in urls]
    return [Path(os.fsdecode(unquote_to_bytes(urlsplit(bytes(url.toEncoded().data())).path))) for url in urls]


def choose_photos(parent: QWidget) -> list[Path]:
    patterns = " ".join(f"*.{ending} *.{ending.upper()}" for ending in sorted(names.PHOTO))
    files, _ = QFileDialog.getOpenFileNames(
        parent,
        "Choose photos",
        filter=f"Photos ({patterns});;All files (*)",
        options=QFileDialog.Option.HideNameFilterDetails,
    )
    return list(map(Path, files))


def holds_arrays(path: Path) -> bool:
    return path.suffix.lower() in _ARRAYS


def choose_arrays(parent: QWidget, title: str) -> Path | None:
    kinds = f"Arrays ({' '.join(f'*{ending}' for ending in _ARRAYS)});;All files (*)"
    return Path(file) if (file := QFileDialog.getOpenFileName(parent, title, filter=kinds)[0]) else None


def own_name(file: Path) -> str:
    """What to call the method whose results are in `file`."""
    return re.sub(r"[^\w-]+", "-", file.stem)[:64]


def save_as(parent: QWidget, title: str, name: str, kinds: str) -> Path | None:
    """The name's own ending wins; without one, it takes that of the chosen kind."""
    path, kind = QFileDialog.getSaveFileName(parent, title, str(Path.home() / name), kinds)
    return Path(path if Path(path).suffix else path + kind[kind.index("*") + 1 : -1]) if path else None


def open_files(*paths: Path) -> None:
    for path in paths:
        QDesktopServices.openUrl(url_of(path))


def open_with(program: str, paths: Sequence[Path]) -> None:
    command = ["open", "-a", program] if sys.platform == "darwin" and program.endswith(".app") else [program]
    subprocess.Popen([*command, *paths], start_new_session=True)


def show_in_folder(path: Path) -> None:
    if sys.platform == "darwin":
        subprocess.Popen(["open", "-R", path])
    elif sys.platform == "win32":
        subprocess.Popen(["explorer", "/select,", path])
    else:
        open_files(path.parent)
