"""Which files still need reading, and what reading them found."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from viewfold.photos.facts import Header
from viewfold.store import roots
from viewfold.store.database import Database


@dataclass(frozen=True, slots=True)
class File:
    """A path as the last scan saw it."""

    id: int
    path: str
    size: int
    modified: int
    content: int | None
    sidecars: tuple[str, ...] = ()


def unread(catalogue: Database, among: Collection[int]) -> list[File]:
    """Files without a header yet. Those that the system would not read last time get another try."""
    return _select(catalogue, among, "state IN ('new', 'unreadable')")


def usable(catalogue: Database, among: Collection[int]) -> list[File]:
    return _select(catalogue, among, "state = 'ok' AND NOT paired")


def _select(catalogue: Database, among: Collection[int], condition: str) -> list[File]:
    """In the order of the grid, newest first, so that what the user sees is done first."""
    with catalogue.transaction(write=False):
        locations = {root: os.path.join(path, "") for root, path in roots.all_roots(catalogue).items()}
        rows = catalogue.rows(
            f"""SELECT files.id, root, folders.path, name, size, modified, content, sidecars
            FROM files JOIN folders ON folders.id = folder
            WHERE {condition} AND problem IS NULL AND root IN (SELECT value FROM json_each(?))
            ORDER BY taken DESC, modified DESC""",
            (json.dumps(list(among)),),
        )
    files = []
    for number, root, folder, name, size, modified, content, stamps in rows:
        place = locations[root] + os.fsdecode(folder)
        sidecars = () if stamps == "[]" else tuple(place + stamp[0] for stamp in json.loads(stamps))
        files.append(File(number, place + os.fsdecode(name), size, modified, content, sidecars))
    return files


def is_unchanged(file: File) -> bool:
    try:
        status = Path(file.path).stat()
    except FileNotFoundError:
        return False
    return (status.st_size, status.st_mtime_ns) == (file.size, file.modified)


def record_header(catalogue: Database, file: int, header: Header) -> None:
    facts = header.facts
    moment = (when := facts.taken or facts.created) and when.isoformat(timespec="seconds")
    catalogue.rows(
        """UPDATE files SET state = 'ok', reason = ?, width = ?, height = ?, taken = ?, utc_offset = ?,
        lat = ?, lon = ?, place = NULL, camera = ?, title = ?, rating = ?, keywords = ? WHERE id = ?""",
        (
            *(header.note, header.width, header.height),
            *((moment[:19], moment[19:] or None) if moment else (None, None)),
            *(facts.place or (None, None)),
            *(facts.camera, facts.title, facts.rating, json.dumps(facts.keywords) if facts.keywords else None, file),
        ),
    )


def record_failure(catalogue: Database, file: int, reason: str, *, retry: bool) -> None:
    """Without `retry` the file is left alone until it changes."""
    state = "unreadable" if retry else "failed"
    catalogue.rows("UPDATE files SET state = ?, reason = ? WHERE id = ?", (state, reason, file))


def retry_failures(catalogue: Database) -> None:
    with catalogue.transaction():
        catalogue.rows("UPDATE files SET state = 'new', reason = NULL WHERE state = 'failed'")
        catalogue.rows("UPDATE roots SET complete = '{}'")


def contents(catalogue: Database) -> list[int]:
    """Every content that some path holds, offline ones included."""
    return catalogue.column("SELECT DISTINCT content FROM files WHERE content IS NOT NULL")


def photo_of(catalogue: Database, file: int) -> int:
    photo: int = catalogue.value("SELECT photo FROM files WHERE id = ?", (file,))
    return photo
