"""Bringing the catalogue's folders and files into line with a walk of one root."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from viewfold.photos import names
from viewfold.photos.scan import Listing
from viewfold.store import roots
from viewfold.store.database import Database

_UNREAD = "state = 'new', reason = NULL"


class _Folder(NamedTuple):
    id: int
    digest: int | None
    reached: str | None
    problem: str | None


def next_scan(catalogue: Database) -> int:
    """A scan is counted only when it changes something, so that one that does not sets no reader rereading."""
    scan: int = catalogue.value("SELECT latest + 1 FROM scans")
    return scan


def apply_walk(catalogue: Database, root: int, location: Path, listings: Iterable[Listing], scan: int) -> None:
    """Commit each changed folder as it arrives, then forget the folders that are truly gone.

    A folder that cannot be listed, or a mount point that is empty or missing, is only offline.
    """
    rows = catalogue.rows("SELECT path, id, digest, reached, problem FROM folders WHERE root = ?", (root,))
    unseen = {os.fsdecode(path): _Folder(*rest) for path, *rest in rows}
    offline: dict[str, str] = {}
    for listing in listings:
        known = unseen.get(listing.path)
        if known and listing.empty and (known.reached or not listing.path):
            listing.problem = listing.problem or "the folder is empty"
        if listing.problem and known:
            offline[listing.path] = listing.problem
        elif not (listing.problem and listing.reached):  # A link that never worked is not worth a word.
            unseen.pop(listing.path, None)
            if not known or known.problem or known.digest != listing.digest():
                with catalogue.transaction():
                    if roots.all_roots(catalogue).get(root) != location:
                        return  # Removed or relocated by another process.
                    _apply(catalogue, root, listing, scan)
    offline = {path: "the folder is missing" for path, folder in unseen.items() if folder.reached == "mount"} | offline
    if not unseen:
        return
    with catalogue.transaction():
        if roots.all_roots(catalogue).get(root) != location:
            return
        for path, folder in unseen.items():
            problem = next((cause for prefix, cause in offline.items() if path.startswith(prefix)), None)
            if problem is None:
                _close_folder(catalogue, catalogue.column("SELECT id FROM files WHERE folder = ?", (folder.id,)), scan)
                catalogue.rows("DELETE FROM folders WHERE id = ?", (folder.id,))
                roots.set_completed(catalogue, root, {})
            elif problem != folder.problem:
                catalogue.rows("UPDATE folders SET problem = ? WHERE id = ?", (problem, folder.id))


def _apply(catalogue: Database, root: int, listing: Listing, scan: int) -> None:
    roots.set_completed(catalogue, root, {})
    folder = catalogue.value(
        """INSERT INTO folders (root, path, digest, reached, problem, videos)
        VALUES (:root, :path, :digest, :reached, :problem, :videos)
        ON CONFLICT DO UPDATE SET digest = :digest, reached = :reached, problem = :problem, videos = :videos
        RETURNING id""",
        vars(listing) | {"root": root, "path": os.fsencode(listing.path), "digest": listing.digest()},
    )
    rows = catalogue.rows("SELECT name, id, size, modified, sidecars FROM files WHERE folder = ?", (folder,))
    unseen = {os.fsdecode(name): rest for name, *rest in rows}
    for (name, size, modified), stamps in sorted(listing.with_sidecars()):
        sidecars = json.dumps(stamps)
        if name not in unseen:
            photo = catalogue.value("INSERT INTO photos (noticed) VALUES (?) RETURNING id", (scan,))
            stem, raw = os.fsencode(names.stem(name)), names.extension(name) in names.RAW
            catalogue.rows(
                """INSERT INTO files (folder, name, stem, raw, size, modified, sidecars, noticed, photo)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                (folder, os.fsencode(name), stem, raw, size, modified, sidecars, scan, photo),
            )
            continue
        file, *before, old_sidecars = unseen.pop(name)
        if before != [size, modified]:
            catalogue.rows(
                f"UPDATE files SET size = ?, modified = ?, noticed = ?, content = NULL, {_UNREAD} WHERE id = ?",
                (size, modified, scan, file),
            )
        if sidecars != old_sidecars:
            catalogue.rows(f"UPDATE files SET sidecars = ?, {_UNREAD} WHERE id = ?", (sidecars, file))
    _close_folder(catalogue, [file for file, *_ in unseen.values()], scan)


def _close_folder(catalogue: Database, files: list[int], scan: int) -> None:
    """Count the scan, and forget the `files` that it did not find.

    Their photos stay, with a last known name and date, until `identity` has looked for them elsewhere.
    """
    catalogue.rows("UPDATE scans SET latest = ?", (scan,))
    catalogue.many(
        """UPDATE photos SET lost = ?, lost_name = files.stem, lost_taken = files.taken
        FROM files WHERE files.id = ? AND photos.id = files.photo""",
        [(scan, file) for file in files],
    )
    catalogue.many("DELETE FROM files WHERE id = ?", [(file,) for file in files])
