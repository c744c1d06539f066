"""One process's handles on a library's folder."""

import importlib
import os
from pathlib import Path

from viewfold.hashing import hash_bytes
from viewfold.store import backups
from viewfold.store.record_store import RecordStore

ADAPTED = "adapted.safetensors"
ENCODING = "encoding-"  # The kinds that start so are named by a hash of an encoding's name.


def load_extensions() -> None:
    """Import the modules that VIEWFOLD_EXTENSIONS lists, which register extractors and indexes of their own."""
    for module in os.environ.get("VIEWFOLD_EXTENSIONS", "").replace(",", " ").split():
        importlib.import_module(module)


class Storage:
    """The caller's own is `durable`, and checks the catalogue as it opens. Its workers' need not."""

    def __init__(self, folder: Path, *, durable: bool) -> None:
        load_extensions()
        self.folder = folder
        self.catalogue = backups.open_sound(folder, durable=durable, check=durable)
        self.derived, self.lock = folder / "derived", folder / "index.lock"
        self._stores: dict[str, RecordStore] = {}

    def records(self, kind: str) -> RecordStore:
        return self._stores.get(kind) or self._stores.setdefault(kind, RecordStore(self.derived, kind))

    def encoded(self, name: str) -> RecordStore:
        return self.records(f"{ENCODING}{abs(hash_bytes(name.encode(errors='replace'))):x}")

    def stores_in_use(self) -> list[RecordStore]:
        return list(map(self.records, sorted({file.name.partition(".")[0] for file in self.derived.glob("*.sqlite")})))

    def owns(self, path: Path) -> bool:
        """Whether `path` is one of the files that a library is made of."""
        own = ("catalogue", "damaged-", "adapted", "derived", "own", backups.FOLDER)
        return path.is_relative_to(self.folder) and str(path.relative_to(self.folder)).startswith(own)

    def close(self) -> None:
        self.catalogue.close()
        for store in list(self._stores.values()):
            store.close()
