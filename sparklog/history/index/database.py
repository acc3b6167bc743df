"""The SQLite file of one place's index. It is only a cache: whatever goes wrong with it, it answers "not here"."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sparklog.history.index.files import delete, index_file
from sparklog.masking import mask_address

_WAIT_FOR_LOCK_SECONDS = 2
_MAX_FAULTS = 3
# A shell's wildcard can make thousands of places, more than a process may have open.
_MAX_OPEN = 32
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS place (name BLOB PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS shards (generation INTEGER PRIMARY KEY, length INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS blocks (generation INTEGER, name TEXT, content BLOB, PRIMARY KEY (generation, name));
    CREATE TABLE IF NOT EXISTS records (fingerprint INTEGER PRIMARY KEY, has_columns INT, header BLOB, summary BLOB);
    -- Records that are in no shard yet, with their terms; and records and shards that a search may still be using.
    CREATE TABLE IF NOT EXISTS loose (id INTEGER PRIMARY KEY, since INTEGER NOT NULL, terms BLOB);
    -- For the files of a log that still grows.
    CREATE TABLE IF NOT EXISTS facts (log BLOB, fingerprint INTEGER, packed BLOB, PRIMARY KEY (log, fingerprint));
    -- Logs of which only the start was read, since it came after a search's window.
    CREATE TABLE IF NOT EXISTS late (fingerprint INTEGER PRIMARY KEY, start BLOB);
"""


class Database:
    """The threads of one search may share it. `opened` has that search's databases which are open."""

    def __init__(self, place: str, opened: list["Database"]) -> None:
        self._place, self._file, self._opened = place, index_file(place), opened
        self._connection: sqlite3.Connection | None = None
        self._turn = threading.RLock()
        # Why the last attempt to use it failed.
        self.fault: str | None = None
        self._faults = 0

    def select(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Only writing makes the file."""
        if self._connection or os.path.exists(self._file):
            with self.transaction() as connection:
                return connection.execute(query, parameters).fetchall() if connection else []
        return []

    def change(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            with self.transaction() as connection:
                if connection:
                    connection.executemany(statement, rows)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection | None]:
        """It is given up on any fault, which `fault` then tells. A damaged file is deleted, to be built anew."""
        with self._turn:
            try:
                if self._faults < _MAX_FAULTS:
                    self._connection = self._connection or self._connect()
            except (sqlite3.Error, OSError, UnicodeError) as error:
                self._failed(error)
            if not self._connection:
                yield None
                return
            try:
                with self._connection:
                    yield self._connection
            except (sqlite3.Error, UnicodeError, MemoryError) as error:
                self._failed(error)

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
                self._connection = None
                self._opened.remove(self)

    def destroy(self) -> None:
        self.close()
        with suppress(OSError):
            delete(self._file)

    def _failed(self, error: Exception) -> None:
        self.fault = str(error)
        self._faults += 1
        self.close()
        if not isinstance(error, OSError) and not any(
            word in self.fault for word in ("locked", "full", "readonly", "I/O", "too big")
        ):
            self.destroy()

    def _connect(self) -> sqlite3.Connection:
        file = self._file
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(OSError):  # A read-only index is still worth reading.
            file.touch(mode=0o600)
        status = file.lstat()
        if status.st_uid != os.geteuid():
            raise PermissionError(f"{file.name} belongs to another user")
        connection = sqlite3.connect(file, timeout=_WAIT_FOR_LOCK_SECONDS, check_same_thread=False)
        try:
            connection.execute("PRAGMA synchronous = OFF")
            if not status.st_size:
                connection.executescript(f"PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE; {_SCHEMA}")
                connection.execute("REPLACE INTO place VALUES (?)", [os.fsencode(mask_address(self._place))])
                connection.commit()
        except sqlite3.Error:
            connection.close()
            raise
        if len(self._opened) >= _MAX_OPEN:
            self._opened[0].close()
        self._opened.append(self)
        return connection
