"""Changes to a whole tag, each of which can be undone."""

import contextlib
import json
from collections.abc import Collection, Iterator

from viewfold.errors import ViewfoldError
from viewfold.store import user_data
from viewfold.store.database import Database

_MOST_TO_UNDO = 30


def rename(catalogue: Database, name: str, new_name: str) -> None:
    """Onto an existing tag this is a merge, in which a yes beats a no."""
    name, new_name = (user_data.clean_name(each, "A tag") for each in (name, new_name))
    with _undoably(catalogue, f"renaming {name} to {new_name}", name, new_name):
        photos = _holders(catalogue, name)
        if name != new_name:
            refused = set(catalogue.column("SELECT photo FROM tags WHERE name = ? AND NOT present", (name,)))
            user_data.refuse_tag(catalogue, new_name, refused - set(_with(catalogue, new_name)))
            user_data.add_tag(catalogue, new_name, photos)
            _clear(catalogue, name, photos)


def delete(catalogue: Database, name: str) -> None:
    name = user_data.clean_name(name, "A tag")
    with _undoably(catalogue, f"deleting {name}", name):
        _clear(catalogue, name, _holders(catalogue, name))


def add(catalogue: Database, name: str, photos: Collection[int], *, present: bool) -> None:
    name = user_data.clean_name(name, "A tag")
    with _undoably(catalogue, f"{'adding' if present else 'refusing'} {name}", name):
        (user_data.add_tag if present else user_data.refuse_tag)(catalogue, name, photos)


def undo(catalogue: Database) -> str:
    """Only the rows that the change touched go back, so what was done since by other means stays."""
    with catalogue.transaction():
        if not (
            rows := catalogue.rows(
                "DELETE FROM tag_edits WHERE id = (SELECT max(id) FROM tag_edits) RETURNING action, added, removed"
            )
        ):
            raise ViewfoldError("There is no change of tags to undo")
        action, added, removed = rows[0]
        catalogue.many("DELETE FROM tags WHERE photo = ? AND name = ? AND present = ?", json.loads(added))
        catalogue.many("INSERT OR IGNORE INTO tags SELECT id, ?2, ?3 FROM photos WHERE id = ?1", json.loads(removed))
    return str(action)


def _with(catalogue: Database, name: str) -> list[int]:
    return catalogue.column(user_data.TAGGED, {"name": name})


def _holders(catalogue: Database, name: str) -> list[int]:
    if not (photos := _with(catalogue, name)):
        raise ViewfoldError(f"There is no tag called {name}")
    return photos


def _clear(catalogue: Database, name: str, photos: list[int]) -> None:
    everyone = [*photos, *catalogue.column("SELECT photo FROM tags WHERE name = ?", (name,))]
    user_data.remove_tag(catalogue, name, everyone)


@contextlib.contextmanager
def _undoably(catalogue: Database, action: str, *names: str) -> Iterator[None]:
    def rows() -> set[tuple[int, str, int]]:
        return set(catalogue.rows("SELECT * FROM tags WHERE name IN (?, ?)", (names[0], names[-1])))

    with catalogue.transaction():
        before = rows()
        yield
        if (after := rows()) != before:
            changes = json.dumps(list(after - before)), json.dumps(list(before - after))
            number = catalogue.value("INSERT INTO tag_edits VALUES (NULL, ?, ?, ?) RETURNING id", (action, *changes))
            catalogue.rows("DELETE FROM tag_edits WHERE id <= ?", (number - _MOST_TO_UNDO,))
