"""What a user has brought of their own methods. It cannot be recomputed, so it lies apart from derived data."""

import io
import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from viewfold.errors import StorageError, ViewfoldError
from viewfold.hashing import hash_bytes
from viewfold.logs import passing_over

if TYPE_CHECKING:
    from viewfold.arrays import Array

Kind = Literal["matches", "homography", "saliency", "vectors", "encoding"]
OWN = "own:"
_DAMAGE = ValueError, KeyError, EOFError, zipfile.BadZipFile


class Item(NamedTuple):
    """It is about the `photos` that were at these paths, or with none about the whole library."""

    kind: str
    name: str
    photos: tuple[str, ...]
    file: Path


def own_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", name.removeprefix(OWN)):
        raise ViewfoldError(f"A name is up to 64 letters, digits, - and _, not {name!r}")
    return OWN + name.removeprefix(OWN)


class Brought:
    """An .npz file each, in a folder for each photo or pair. Those go by their content hashes, and so may move."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def stamp(self) -> int:
        """Differs once anything was brought or removed. Zero if nothing ever was."""
        return self.folder.stat().st_mtime_ns if self.folder.exists() else 0

    def file(self, kind: Kind, name: str, about: tuple[int, ...] = ()) -> Path:
        return self._home(about) / f"{kind}-{abs(hash_bytes(name.encode(errors='replace'))):x}.npz"

    def packed(self, name: str, photos: tuple[Path, ...], arrays: Mapping[str, "Array"]) -> bytes:
        import numpy as np

        labels = {"name": np.array(name), "photos": np.array(list(map(str, photos)), str)}
        np.savez(data := io.BytesIO(), allow_pickle=False, **labels, **arrays)
        return data.getvalue()

    def get(self, kind: Kind, name: str, about: tuple[int, ...] = (), *only: str) -> dict[str, "Array"] | None:
        """Its arrays, or `only` some."""
        return _read(file, *only) if (file := self.file(kind, name, about)).exists() else None

    def items(self, about: tuple[int, ...] | None = None) -> list[Item]:
        """All of them, or those `about` some photos. One that is damaged is left out."""
        found = []
        for file in self.folder.glob("*/*.npz") if about is None else self._home(about).glob("*.npz"):
            with passing_over(f"Reading {file}", StorageError, OSError):
                labels = _read(file, "name", "photos")
                found.append(
                    Item(file.name.partition("-")[0], str(labels["name"]), tuple(labels["photos"].tolist()), file)
                )
        return sorted(found)

    def touch(self) -> None:
        os.utime(self.folder)

    def _home(self, about: tuple[int, ...]) -> Path:
        return self.folder / ("-".join(f"{content % 2**64:x}" for content in about) or "library")


def _read(file: Path, *only: str) -> dict[str, "Array"]:
    import numpy as np

    try:
        with np.load(file, allow_pickle=False) as stored:
            return {key: stored[key] for key in only or set(stored) - {"name", "photos"}}
    except _DAMAGE:
        raise StorageError(f"{file} is damaged; bring it again") from None
