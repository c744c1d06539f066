"""One SQLite file, shared between threads and with other processes."""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from viewfold.errors import DamageError, StorageError

_PATIENCE = 60  # seconds to wait for another process's transaction
Parameters = Sequence[object] | Mapping[str, object]


class Database:
    """`durable` commits survive a power cut; the others survive only a crash, and are much cheaper."""

    def __init__(self, path: Path, *, durable: bool) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._explaining():
            with contextlib.suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)  # SQLite gives its side files the same mode.
            self._connection = sqlite3.connect(path, _PATIENCE, isolation_level=None, check_same_thread=False)
        try:
            self.rows("PRAGMA foreign_keys = ON")
            self.rows(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        except StorageError:
            self.close()
            raise

    def use_wal(self) -> None:
        """SQLite does not wait for a lock when changing the journal mode, so two first openers take turns here."""
        deadline = time.monotonic() + _PATIENCE
        with self._explaining():
            while True:
                try:
                    self._connection.execute("PRAGMA journal_mode = WAL")
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)
                else:
                    return

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with self._lock, self._explaining():
            return self._connection.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self.column(sql, parameters)), None)

    def many(self, sql: str, rows: Sequence[Parameters]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    @contextlib.contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. An inner transaction joins the outer one."""
        with self._lock, self._explaining():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with self._connection:
                yield

    def version(self) -> tuple[int, int]:
        """Differs after any commit, by this connection or another."""
        return self.value("PRAGMA data_version"), self._connection.total_changes

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise DamageError(f"{self.path} is damaged: {error}") from error
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise StorageError(f"Cannot write to {self.path.parent}: the disk is full or failing") from error
            if "closed database" in str(error):
                raise StorageError("The library has been closed") from None
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
                raise StorageError(f"Cannot use {self.path}: {error}") from error
            raise
