"""Which photo a file is: by its content through moves, and by its path through edits.

A new path starts as a photo of its own, without content. A changed path keeps its photo until
`settle`, because only when every new file is hashed can an edit be told from a reshuffle of names.
"""

from viewfold.store import user_data
from viewfold.store.database import Database

_ORPHAN = "NOT EXISTS (SELECT 1 FROM files WHERE photo = photos.id)"


def record_content(catalogue: Database, file: int, content: int) -> None:
    with catalogue.transaction():
        sql = "UPDATE files SET content = ? WHERE id = ? AND NOT paired RETURNING photo"
        photo = catalogue.value(sql, (content, file))
        if catalogue.value("SELECT content IS NULL FROM photos WHERE id = ?", (photo,)):
            if (known := _owner(catalogue, content)) is None:
                catalogue.rows("UPDATE photos SET content = ? WHERE id = ?", (content, photo))
            else:
                _absorb(catalogue, known, photo)


def has_changes_to_follow(catalogue: Database) -> bool:
    """Whether some known photo changed or lost a path, so that hashing first would reunite it with its tags."""
    changed = """SELECT 1 FROM files JOIN photos ON photos.id = photo
        WHERE files.content IS NOT photos.content AND photos.content IS NOT NULL AND state = 'ok' AND NOT paired"""
    lost = "SELECT 1 FROM photos WHERE lost = (SELECT latest FROM scans)"
    return bool(catalogue.value(f"SELECT EXISTS ({changed}) OR EXISTS ({lost})"))


def settle(catalogue: Database) -> None:
    with catalogue.transaction():
        # A path that now holds an older photo is that photo, whatever it was before.
        catalogue.rows(
            """UPDATE files SET photo = photos.id FROM photos
            WHERE photos.content = files.content AND photos.id != photo AND photos.noticed < files.noticed"""
        )
        for file in catalogue.column(
            "SELECT files.id FROM files JOIN photos ON photos.id = photo WHERE files.content != photos.content"
        ):
            _follow_edit(catalogue, file)
        _follow_lost(catalogue)
        pair_raw_files(catalogue)


def _follow_edit(catalogue: Database, file: int) -> None:
    [(photo, content, noticed, taken)] = catalogue.rows(
        "SELECT photo, content, noticed, taken FROM files WHERE id = ?", (file,)
    )
    copy = _owner(catalogue, content)
    if copy == photo:
        return
    others = catalogue.rows(
        """SELECT files.content IS photos.content AND files.noticed >= ?, taken
        FROM files JOIN photos ON photos.id = photo WHERE photo = ? AND files.id != ? AND NOT paired""",
        (noticed, photo, file),
    )
    if not others:
        if copy is not None:
            _absorb(catalogue, photo, copy)
        catalogue.rows("UPDATE photos SET content = ? WHERE id = ?", (content, photo))
        return
    # The old picture lives on elsewhere. If it has only just got there, this path was either
    # given to another photo or edited after a backup, and the date tells which.
    arrivals = [date for arrived, date in others if arrived]
    if copy is None:
        copy = catalogue.value("INSERT INTO photos (content, noticed) VALUES (?, ?) RETURNING id", (content, noticed))
    if not arrivals or (taken is not None and taken in arrivals):
        user_data.inherit(catalogue, copy, photo)
    catalogue.rows("UPDATE files SET photo = ? WHERE id = ?", (copy, file))


def _follow_lost(catalogue: Database) -> None:
    """A photo that was moved and edited at once is known by its name and date, if only one new photo has both."""
    for photo, lost, name, taken in catalogue.rows(
        f"""SELECT id, lost, lost_name, lost_taken FROM photos
        WHERE lost_taken IS NOT NULL AND {_ORPHAN} AND {user_data.HAS_ANY}"""
    ):
        heirs = catalogue.column(
            """SELECT DISTINCT photo FROM files JOIN photos ON photos.id = photo
            WHERE stem = ? AND taken = ? AND photos.noticed >= ? AND photos.content IS NOT NULL""",
            (name, taken, lost),
        )
        if len(heirs) == 1:
            user_data.inherit(catalogue, heirs[0], photo)
            catalogue.rows("UPDATE photos SET lost_taken = NULL WHERE id = ?", (photo,))


def pair_raw_files(catalogue: Database) -> None:
    """A RAW file and its namesake from the same shot are one photo, shown and indexed through the namesake."""
    with catalogue.transaction():
        for file, photo, paired, partner in catalogue.rows(
            """SELECT id, photo, paired, (
                SELECT min(other.photo) FROM files AS other
                WHERE other.stem = files.stem AND other.folder = files.folder AND NOT other.raw AND other.state = 'ok'
                AND coalesce(abs(julianday(other.taken) - julianday(files.taken)) * 86400 < 3, 1)
            ) FROM files WHERE raw AND state = 'ok'"""
        ):
            if partner is None and paired:
                catalogue.rows("UPDATE files SET paired = 0 WHERE id = ?", (file,))
            elif partner is not None and (partner != photo or not paired):
                if not paired:
                    user_data.inherit(catalogue, partner, photo)
                catalogue.rows("UPDATE files SET paired = 1, content = NULL, photo = ? WHERE id = ?", (partner, file))


def forget_orphans(catalogue: Database, *, with_user_data: bool = False) -> int:
    """Drop photos that no path holds. Those with user data wait for their file to return, unless told otherwise."""
    kept = "0" if with_user_data else user_data.HAS_ANY
    return len(catalogue.rows(f"DELETE FROM photos WHERE {_ORPHAN} AND NOT {kept} RETURNING id"))


def count_orphans(catalogue: Database) -> int:
    return int(catalogue.value(f"SELECT count(*) FROM photos WHERE {_ORPHAN} AND {user_data.HAS_ANY}"))


def _owner(catalogue: Database, content: int) -> int | None:
    owner: int | None = catalogue.value("SELECT id FROM photos WHERE content = ?", (content,))
    return owner


def _absorb(catalogue: Database, kept: int, other: int) -> None:
    user_data.inherit(catalogue, kept, other)
    catalogue.rows("UPDATE files SET photo = ? WHERE photo = ?", (kept, other))
    catalogue.rows("DELETE FROM photos WHERE id = ?", (other,))
