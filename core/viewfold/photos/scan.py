"""Walking a root, one folder at a time."""

import json
import os
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from viewfold.hashing import hash_bytes
from viewfold.photos import names

Stamp = tuple[str, int, int]  # name, size, modification time in nanoseconds


@dataclass
class Listing:
    """One folder's contents. `path` is relative to the root and ends in "/"; the root's is empty."""

    path: str
    photos: list[Stamp] = field(default_factory=list)
    sidecars: list[Stamp] = field(default_factory=list)
    videos: int = 0
    empty: bool = True
    reached: str | None = None  # "link", or "mount" when on another device than its parent
    problem: str | None = None  # why it could not be listed

    def digest(self) -> int:
        """Changes when anything in the listing does."""
        columns = list(zip(*sorted(self.photos + self.sidecars), strict=True))
        return hash_bytes(json.dumps([columns, self.videos, self.reached]).encode())

    def with_sidecars(self) -> Iterator[tuple[Stamp, list[Stamp]]]:
        stamps = {stamp[0]: stamp for stamp in self.sidecars}
        present = {name.lower(): name for name in stamps}
        for photo in self.photos:
            yield photo, [stamps[name] for name in names.sidecars_of(photo[0], present)] if present else []


def absence(root: Path) -> str | None:
    """Why `root` counts as offline, or None when it is there."""
    try:
        with os.scandir(root) as entries:
            return None if any(not names.is_ignored(entry.name) for entry in entries) else "the folder is empty"
    except OSError as error:
        return _cause(error)


def _cause(error: OSError) -> str:
    return "the folder is missing" if isinstance(error, FileNotFoundError) else str(error.strerror)


def walk(root: Path, *, roots: Collection[Path] = (), skip: Collection[Path] = ()) -> Iterator[Listing]:
    """Yield every folder below `root` once, by its real path where it has one.

    Links are followed, except to folders in `roots`, which are walked on their own, and to
    folders that hold the root. A broken link is yielded with a problem, like an unplugged drive.
    """
    seen = {(status.st_dev, status.st_ino) for status in map(os.stat, filter(os.path.isdir, skip))}
    folders: list[tuple[str, int | None]] = [("", None)]
    links = deque[str]()
    while folders or links:
        reached = None if folders else "link"
        path, parent_device = folders.pop() if folders else (links.popleft(), None)
        listing, location = Listing(path, reached=reached), os.path.join(root, path)
        try:
            status = os.stat(location)
            identity = (status.st_dev, status.st_ino)
            # Some network file systems number no inodes.
            if path and status.st_ino and identity in seen:
                continue
            if reached:
                target = Path(location).resolve()
                if root.is_relative_to(target) or any(target.is_relative_to(other) for other in (root, *roots)):
                    continue
            seen.add(identity)
            if parent_device not in (None, status.st_dev):
                listing.reached = "mount"
            inner, linked = _read(location, listing)
            folders += [(f"{path}{name}/", status.st_dev) for name in sorted(inner, reverse=True)]
            links += [f"{path}{name}/" for name in sorted(linked)]
        except OSError as error:
            listing = Listing(path, reached=reached, problem=_cause(error))
        yield listing


def _read(location: str, listing: Listing) -> tuple[list[str], list[str]]:
    """Fill `listing`, and return the names of the folders and of the links that may lead to one."""
    folders, links = [], []
    with os.scandir(location) as entries:
        for entry in entries:
            name = entry.name
            if name[0] == ".":
                continue
            try:
                if entry.is_file():
                    ending = names.extension(name)
                    if ending in names.PHOTO or ending in names.SIDECAR:
                        status = entry.stat()
                        kept = listing.photos if ending in names.PHOTO else listing.sidecars
                        kept.append((name, status.st_size, status.st_mtime_ns))
                    elif ending in names.VIDEO:
                        listing.videos += 1
                elif names.is_ignored(name):
                    continue
                elif entry.is_symlink():
                    links.append(name)
                elif entry.is_dir():
                    folders.append(name)
            except FileNotFoundError:
                continue  # It vanished as we looked.
            except OSError:
                if not entry.is_symlink():
                    raise
            listing.empty = False
    return folders, links
