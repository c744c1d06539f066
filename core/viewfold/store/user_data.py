"""Tags, ratings, albums, and what else the user decides. They belong to photos, not paths."""

import json
from collections.abc import Collection, Sequence

from viewfold.errors import ViewfoldError
from viewfold.photos import facts
from viewfold.store.database import Database

LONGEST_NAME = 200
_COLUMNS = ("rating", "hidden", "lat", "lon", "place", "unplaced")
_TABLES = {"tags": "name, present", "album_photos": "album", "scene_names": "name", "object_marks": "box, kind, value"}
HAS_ANY = "({})".format(
    " OR ".join(
        [f"photos.{column} IS NOT NULL" for column in _COLUMNS]
        + [f"EXISTS (SELECT 1 FROM {table} WHERE photo = photos.id)" for table in _TABLES]
    )
)
TAGGED = """SELECT photo FROM tags WHERE name = :name AND present
    UNION SELECT photo FROM files, json_each(keywords) WHERE keywords IS NOT NULL AND value = :name
    EXCEPT SELECT photo FROM tags WHERE name = :name AND NOT present"""


def clean_name(name: object, what: str) -> str:
    cleaned = facts.text(name)
    if not cleaned or len(cleaned) > LONGEST_NAME:
        raise ViewfoldError(f"{what} needs a name of 1 to {LONGEST_NAME} characters")
    return cleaned


def add_tag(catalogue: Database, name: str, photos: Collection[int]) -> None:
    name = clean_name(name, "A tag")
    catalogue.many("INSERT OR REPLACE INTO tags VALUES (?, ?, 1)", [(photo, name) for photo in photos])


def remove_tag(catalogue: Database, name: str, photos: Collection[int]) -> None:
    """A keyword inside a file cannot be removed from it, so it is hidden."""
    name = clean_name(name, "A tag")
    rows = [(photo, name) for photo in photos]
    with catalogue.transaction():
        catalogue.many("DELETE FROM tags WHERE photo = ? AND name = ?", rows)
        catalogue.many(
            """INSERT OR IGNORE INTO tags SELECT photo, value, 0 FROM files, json_each(keywords)
            WHERE photo = ? AND value = ?""",
            rows,
        )


def refuse_tag(catalogue: Database, name: str, photos: Collection[int]) -> None:
    name = clean_name(name, "A tag")
    catalogue.many("INSERT OR REPLACE INTO tags VALUES (?, ?, 0)", [(photo, name) for photo in photos])


def answers(catalogue: Database, name: str) -> tuple[list[int], list[int]]:
    """The contents that have the tag, and those that were refused it."""
    sql = "SELECT content FROM photos WHERE content IS NOT NULL AND id IN ({})"
    refused = "SELECT photo FROM tags WHERE name = :name AND NOT present"
    return catalogue.column(sql.format(TAGGED), {"name": name}), catalogue.column(sql.format(refused), {"name": name})


def tag_counts(catalogue: Database) -> dict[str, int]:
    return dict(
        catalogue.rows(
            """SELECT name, count(*) FROM (
                SELECT photo, name FROM tags WHERE present AND EXISTS (SELECT 1 FROM files WHERE photo = tags.photo)
                UNION SELECT photo, value FROM files, json_each(keywords) WHERE keywords IS NOT NULL
                EXCEPT SELECT photo, name FROM tags WHERE NOT present
            ) GROUP BY name ORDER BY name COLLATE NOCASE"""
        )
    )


def rate(catalogue: Database, stars: object, photos: Collection[int]) -> None:
    if stars is not None and (type(stars) is not int or not 0 <= stars <= 5):
        raise ViewfoldError(f"A rating is 0 to 5 stars, not {stars!r}")
    catalogue.many("UPDATE photos SET rating = ? WHERE id = ?", [(stars, photo) for photo in photos])


def add_to_album(catalogue: Database, name: str, photos: Collection[int]) -> None:
    with catalogue.transaction():
        catalogue.rows("INSERT OR IGNORE INTO albums (name) VALUES (?)", (clean_name(name, "An album"),))
        album = album_id(catalogue, name)
        catalogue.many("INSERT OR IGNORE INTO album_photos VALUES (?, ?)", [(photo, album) for photo in photos])


def remove_from_album(catalogue: Database, name: str, photos: Collection[int]) -> None:
    album = album_id(catalogue, name)
    catalogue.many("DELETE FROM album_photos WHERE photo = ? AND album = ?", [(photo, album) for photo in photos])


def rename_album(catalogue: Database, name: str, new_name: str) -> None:
    new_name = clean_name(new_name, "An album")
    with catalogue.transaction():
        album = album_id(catalogue, name)
        if catalogue.value("SELECT 1 FROM albums WHERE name = ? AND id != ?", (new_name, album)):
            raise ViewfoldError(f"There is already an album called {new_name}")
        catalogue.rows("UPDATE albums SET name = ? WHERE id = ?", (new_name, album))


def delete_album(catalogue: Database, name: str) -> None:
    catalogue.rows("DELETE FROM albums WHERE id = ?", (album_id(catalogue, name),))


def album_counts(catalogue: Database) -> dict[str, int]:
    return dict(
        catalogue.rows(
            """SELECT name, (
                SELECT count(*) FROM album_photos
                WHERE album = albums.id AND EXISTS (SELECT 1 FROM files WHERE photo = album_photos.photo)
            ) FROM albums ORDER BY name COLLATE NOCASE"""
        )
    )


def album_id(catalogue: Database, name: str) -> int:
    album: int | None = catalogue.value("SELECT id FROM albums WHERE name = ?", (clean_name(name, "An album"),))
    if album is None:
        raise ViewfoldError(f"There is no album called {name}")
    return album


def hide(catalogue: Database, photos: Collection[int]) -> None:
    catalogue.many("UPDATE photos SET hidden = 1 WHERE id = ?", [(photo,) for photo in photos])


def hide_twins(catalogue: Database, files: Collection[int]) -> None:
    """Hide only these paths, for as long as their photos have others."""
    catalogue.many("UPDATE files SET hidden = 1 WHERE id = ?", [(file,) for file in files])


def unhide(catalogue: Database, photos: Collection[int]) -> None:
    with catalogue.transaction():
        catalogue.many("UPDATE files SET hidden = NULL WHERE photo = ?", [(photo,) for photo in photos])
        catalogue.many("UPDATE photos SET hidden = NULL WHERE id = ?", [(photo,) for photo in photos])


def accept_place(catalogue: Database, photo: int, lat: float, lon: float, place: str | None) -> None:
    sql = "UPDATE photos SET lat = ?, lon = ?, place = ?, unplaced = NULL WHERE id = ?"
    catalogue.rows(sql, (lat, lon, place, photo))


def remove_place(catalogue: Database, photos: Collection[int]) -> None:
    sql = "UPDATE photos SET lat = NULL, lon = NULL, place = NULL, unplaced = 1 WHERE id = ?"
    catalogue.many(sql, [(photo,) for photo in photos])


def name_scene(catalogue: Database, photos: Collection[int], old: str | None, new: str | None) -> None:
    """The name is kept on every photo of the scene, so it outlasts any one of them and any regrouping."""
    with catalogue.transaction():
        catalogue.many("DELETE FROM scene_names WHERE photo = ? AND name = ?", [(photo, old) for photo in photos])
        if new is not None:
            name = clean_name(new, "A scene")
            catalogue.many("INSERT OR IGNORE INTO scene_names VALUES (?, ?)", [(photo, name) for photo in photos])


def mark_object(catalogue: Database, photo: int, box: Sequence[float], kind: str | None, value: str | None) -> None:
    """Replace the marks of this `kind` around the middle of `box`, or with None clear them all."""
    catalogue.rows(
        """DELETE FROM object_marks WHERE photo = ? AND kind = coalesce(?, kind)
        AND ? BETWEEN json_extract(box, '$[0]') AND json_extract(box, '$[2]')
        AND ? BETWEEN json_extract(box, '$[1]') AND json_extract(box, '$[3]')""",
        (photo, kind, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2),
    )
    if kind:
        rounded = json.dumps([round(number, 4) for number in box])
        catalogue.rows("INSERT OR REPLACE INTO object_marks VALUES (?, ?, ?, ?)", (photo, rounded, kind, value))


def inherit(catalogue: Database, heir: int, photo: int) -> None:
    """Give `heir` what the user attached to `photo`, keeping its own where the two disagree."""
    pair = {"heir": heir, "photo": photo}
    for table, columns in _TABLES.items():
        catalogue.rows(f"INSERT OR IGNORE INTO {table} SELECT :heir, {columns} FROM {table} WHERE photo = :photo", pair)
    merged = ", ".join(f"{column} = coalesce(photos.{column}, other.{column})" for column in _COLUMNS)
    catalogue.rows(
        f"UPDATE photos SET {merged} FROM photos AS other WHERE photos.id = :heir AND other.id = :photo", pair
    )
