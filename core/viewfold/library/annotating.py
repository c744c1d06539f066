"""What the user attaches to photos: tags, ratings and albums, and their export."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from viewfold.errors import StorageError, ViewfoldError
from viewfold.hashing import hash_file
from viewfold.library.base import LibraryBase, each
from viewfold.library.decoders import naming
from viewfold.library.queries import PathLike, absolute
from viewfold.photos import names
from viewfold.store import browse, exchange, files, identity, tag_edits, user_data

Photos = PathLike | Iterable[PathLike]


class Annotating(LibraryBase):
    def add_tag(self, name: str, photos: Photos) -> None:
        with self._editing(photos) as ids:
            tag_edits.add(self._catalogue, name, ids, present=True)

    def remove_tag(self, name: str, photos: Photos) -> None:
        with self._editing(photos) as ids:
            user_data.remove_tag(self._catalogue, name, ids)

    def rename_tag(self, name: str, new_name: str) -> None:
        """If `new_name` is a tag already, the two merge."""
        tag_edits.rename(self._catalogue, name, new_name)

    def delete_tag(self, name: str) -> None:
        tag_edits.delete(self._catalogue, name)

    def undo_tag_edit(self) -> str:
        """Take back the latest adding, refusing, renaming or deleting of a tag, and say which it was."""
        return tag_edits.undo(self._catalogue)

    def tags(self) -> dict[str, int]:
        """Each tag and keyword, with its number of photos."""
        return user_data.tag_counts(self._catalogue)

    def rate(self, stars: int | None, photos: Photos) -> None:
        """0 to 5 stars. None returns to the rating in the file, if it has one."""
        with self._editing(photos) as ids:
            user_data.rate(self._catalogue, stars, ids)

    def add_to_album(self, name: str, photos: Photos = ()) -> None:
        """The album is created if need be."""
        with self._editing(photos) as ids:
            user_data.add_to_album(self._catalogue, name, ids)

    def remove_from_album(self, name: str, photos: Photos) -> None:
        with self._editing(photos) as ids:
            user_data.remove_from_album(self._catalogue, name, ids)

    def rename_album(self, name: str, new_name: str) -> None:
        user_data.rename_album(self._catalogue, name, new_name)

    def delete_album(self, name: str) -> None:
        user_data.delete_album(self._catalogue, name)

    def albums(self) -> dict[str, int]:
        return user_data.album_counts(self._catalogue)

    def hide(self, photos: Photos) -> None:
        """Keep photos out of grids, searches, scenes and the map. No file is touched."""
        with self._editing(photos) as ids:
            user_data.hide(self._catalogue, ids)

    def unhide(self, photos: Photos) -> None:
        with self._editing(photos) as ids:
            user_data.unhide(self._catalogue, ids)

    def count_hidden(self) -> int:
        return browse.count_hidden(self._catalogue)

    def export_user_data(self, file: PathLike) -> None:
        text = json.dumps(exchange.export(self._catalogue), indent=1, ensure_ascii=False) + "\n"
        # A name that is not text keeps its surrogates, and their backslash form is valid JSON.
        self.save_file(file, text.encode("utf-8", "backslashreplace"))

    def import_user_data(self, file: PathLike) -> int:
        """Merge an export into this library, and return how many photos it names."""
        with naming(file):
            data = absolute(file).read_bytes()
        try:
            return exchange.merge(self._catalogue, data)
        except StorageError:
            raise
        except ViewfoldError as error:
            raise ViewfoldError(f"Nothing was imported from {names.display(file)}: {error}") from None

    def save_file(self, file: PathLike, data: bytes) -> None:
        """Write an export whole or not at all, and never over one of the library's photos or its own files."""
        path = Path(os.path.realpath(absolute(file)))
        if path.exists() and (self._holds(absolute(file)) or path == self._catalogue.path):
            raise ViewfoldError(f"{names.display(path)} belongs to the library; choose another name")
        with naming(path, "write"):
            if path.exists() and not path.is_file():  # Such as /dev/stdout.
                absolute(file).write_bytes(data)
                return
            with tempfile.TemporaryDirectory(prefix=".viewfold-", dir=path.parent) as scratch:
                Path(scratch, "partial").write_bytes(data)
                if path.exists():
                    shutil.copymode(path, Path(scratch, "partial"))
                Path(scratch, "partial").replace(path)

    def _holds(self, path: Path) -> bool:
        with contextlib.suppress(ViewfoldError):
            return bool(self._file(path))
        return False

    @contextlib.contextmanager
    def _editing(self, photos: Photos) -> Iterator[set[int]]:
        """A transaction, and the ids of `photos`. Those not hashed yet are, so that the edit follows a move."""
        found = {path: self._file(path) for path in map(absolute, each(photos))}
        contents = {}
        for path, (file, size, modified, content) in found.items():
            with contextlib.suppress(OSError):
                if content is None and files.is_unchanged(files.File(file, str(path), size, modified, None)):
                    contents[file] = hash_file(path)
        with self._catalogue.transaction():
            for file, content in contents.items():
                identity.record_content(self._catalogue, file, content)
            yield {files.photo_of(self._catalogue, self._file(path)[0]) for path in found}
