"""All user data as one JSON document, and back. The format is in docs/library.md."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from viewfold.boxes import parse_box
from viewfold.errors import ViewfoldError
from viewfold.photos import facts
from viewfold.store import browse, files, roots, tours, user_data
from viewfold.store.database import Database

FORMAT, VERSION = "viewfold-user-data", 1


def export(catalogue: Database) -> dict[str, Any]:
    with catalogue.transaction(write=False):
        entries: dict[int, dict[str, Any]] = {}
        for photo, content, rating, lat, lon, place, unplaced in catalogue.rows(
            f"SELECT id, content, rating, lat, lon, place, unplaced FROM photos WHERE {user_data.HAS_ANY}"
            " OR id IN (SELECT photo FROM files WHERE hidden)"
        ):
            digest = None if content is None else content.to_bytes(8, signed=True).hex()
            position = False if unplaced else None if lat is None else {"lat": lat, "lon": lon, "place": place}
            entries[photo] = defaultdict(list, paths=[], content=digest)
            entries[photo] |= {k: v for k, v in (("rating", rating), ("position", position)) if v is not None}
        for photo in catalogue.column("SELECT id FROM photos WHERE hidden"):
            entries[photo]["hidden"] = True
        for found in browse.photos(catalogue, {}, only=("photo", entries)):
            entries[found.id]["paths"].append(found.location)
            if found.hidden and "hidden" not in entries[found.id]:
                entries[found.id]["hidden_paths"].append(found.location)
        for photo, box, kind, value in catalogue.rows("SELECT photo, box, kind, value FROM object_marks"):
            entries[photo]["objects"].append({"box": json.loads(box), "mark": kind, "value": value})
        for photo, name in catalogue.rows("SELECT photo, name FROM scene_names"):
            entries[photo]["scenes"].append(name)
        for photo, name, present in catalogue.rows("SELECT photo, name, present FROM tags"):
            entries[photo]["tags" if present else "refused"].append(name)
        for photo, name in catalogue.rows("SELECT photo, name FROM album_photos JOIN albums ON id = album ORDER BY 2"):
            entries[photo]["albums"].append(name)
        return {
            "format": FORMAT,
            "version": VERSION,
            "roots": list(map(str, roots.all_roots(catalogue).values())),
            "albums": list(user_data.album_counts(catalogue)),
            "photos": list(entries.values()),
            "tours": tours.documents(catalogue),
        }


def merge(catalogue: Database, data: bytes) -> int:
    """Add an exported document to the catalogue, whole or not at all, and return how many photos it names."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ViewfoldError(f"not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ViewfoldError("not an export of Viewfold's user data")
    if document.get("version") != VERSION:
        raise ViewfoldError(f"it has version {document.get('version')}, and this Viewfold reads version {VERSION}")
    entries = _items(document, "photos", dict)
    with catalogue.transaction():
        for folder in _items(document, "roots", str):
            if os.path.isabs(folder) and os.path.isdir(folder):
                roots.add(catalogue, Path(folder).resolve())
        for album in _items(document, "albums", str):
            user_data.add_to_album(catalogue, album, [])
        for number, entry in enumerate(entries, 1):
            try:
                _merge_photo(catalogue, entry)
            except ViewfoldError as error:
                raise ViewfoldError(f"photo {number}: {error}") from None
        for tour in _items(document, "tours", dict):
            tours.merge(catalogue, tour)
    return len(entries)


def _merge_photo(catalogue: Database, entry: dict[str, Any]) -> None:
    photo = _find(catalogue, entry)
    for name in _items(entry, "tags", str):
        user_data.add_tag(catalogue, name, [photo])
    for name in _items(entry, "refused", str):
        user_data.refuse_tag(catalogue, name, [photo])
    for name in _items(entry, "albums", str):
        user_data.add_to_album(catalogue, name, [photo])
    if entry.get("rating") is not None:
        user_data.rate(catalogue, entry["rating"], [photo])
    for name in _items(entry, "scenes", str):
        user_data.name_scene(catalogue, [photo], None, name)
    for mark in _items(entry, "objects", dict):
        if mark.get("mark") not in ("name", "merged", "dismissed"):
            raise ViewfoldError('an object\'s "mark" must be "name", "merged" or "dismissed"')
        user_data.mark_object(
            catalogue, photo, parse_box(mark.get("box")), mark["mark"], facts.text(mark.get("value")) or ""
        )
    if entry.get("hidden") is True:
        user_data.hide(catalogue, [photo])
    for path in _items(entry, "hidden_paths", str):
        if file := browse.file_at(catalogue, Path(path)):
            user_data.hide_twins(catalogue, file[:1])
    if (position := entry.get("position")) is False:
        user_data.remove_place(catalogue, [photo])
    elif position is not None:
        given = position if isinstance(position, dict) else {}
        if not (point := facts.place(facts.number(given.get("lat")), facts.number(given.get("lon")))):
            raise ViewfoldError('"position" must be false, or have a "lat" and a "lon" on the Earth')
        user_data.accept_place(catalogue, photo, *point, facts.text(given.get("place")))


def _find(catalogue: Database, entry: dict[str, Any]) -> int:
    """By content, then by path. A photo that is not here yet gets a place to wait for its file."""
    digest, content = entry.get("content"), None
    if digest is not None:
        if not (isinstance(digest, str) and len(digest) == 16 and set(digest.lower()) <= set("0123456789abcdef")):
            raise ViewfoldError(f'"content" must be 16 hexadecimal digits, not {digest!r}')
        content = int.from_bytes(bytes.fromhex(digest), signed=True)
    if photo := catalogue.value("SELECT id FROM photos WHERE content = ?", (content,)):
        return int(photo)
    for path in _items(entry, "paths", str):
        if file := browse.file_at(catalogue, Path(path)):
            return files.photo_of(catalogue, file[0])
    if content is None:
        raise ViewfoldError('it has no "content", and none of its paths is in the library')
    return int(catalogue.value("INSERT INTO photos (content, noticed) VALUES (?, 0) RETURNING id", (content,)))


def _items(record: dict[str, Any], key: str, kind: type) -> list[Any]:
    values = record.get(key, [])
    if not isinstance(values, list) or not all(isinstance(value, kind) for value in values):
        raise ViewfoldError(f'"{key}" must be a list of {"names" if kind is str else "objects"}')
    return values
