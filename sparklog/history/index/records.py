"""The index's records by their fingerprints. One that cannot be saved stays in memory."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
import zstandard

from sparklog.history.index.database import Database
from sparklog.history.kept.records import Entry, Header, Record
from sparklog.history.kept.shards import checked, sealed, unsealed
from sparklog.model.documents import Document
from sparklog.runners.base import Outdated

_SAVE_EVERY_SECONDS = 1
_PER_QUERY = 500
# Another search may be counting on the columns.
_SAVE = """
    INSERT INTO records VALUES (?, ?, ?, ?) ON CONFLICT (fingerprint) DO UPDATE
    SET has_columns = excluded.has_columns, header = excluded.header, summary = excluded.summary
    WHERE excluded.has_columns >= has_columns
"""


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Each with whether it has columns.
        self._unsaved: dict[int, tuple[Record, bool]] = {}
        self._saved_at = time.monotonic()
        # Every record that was added can be found by another search.
        self.are_saved = True
        self._in_memory: dict[int, tuple[Record, bool]] = {}

    def add(self, record: Record, has_columns: bool) -> None:
        self._unsaved[record.header.fingerprints[0]] = record, has_columns
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self.save()

    def save(self, are_loose: bool = True) -> None:
        """So that a search that is stopped has not read them in vain."""
        unsaved, self._unsaved, self._saved_at = self._unsaved, {}, time.monotonic()
        if not unsaved:
            return
        is_done = False
        with self._database.transaction() as connection:
            if connection:
                connection.executemany(_SAVE, [_row(*each) for each in unsaved.values()])
                terms = [
                    (key, _packed(f"{key} terms", record.terms)) for key, (record, _) in unsaved.items() if are_loose
                ]
                connection.executemany("REPLACE INTO loose VALUES (?, strftime('%s'), ?)", terms)
                connection.commit()
                is_done = True
        if not is_done:
            self._in_memory |= unsaved
            self.are_saved = False

    def add_columns(self, records: Iterable[Record]) -> None:
        """To records that a shard already has."""
        self.save()
        self._unsaved = {record.header.fingerprints[0]: (record, True) for record in records}
        for key in self._unsaved:
            self._in_memory.pop(key, None)
        self.save(are_loose=False)

    def loose(self, fingerprints: set[int]) -> list[Entry]:
        """Those of them that another search has read, and put in no shard."""
        entries = []
        query = "SELECT id, header, terms FROM loose JOIN records ON fingerprint = id WHERE terms IS NOT NULL"
        for key, header, terms in self._database.select(query) if fingerprints else ():
            if key in fingerprints:
                with suppress(Outdated):
                    words = msgspec.msgpack.decode(unsealed(f"{key} terms", terms), type=list[str])
                    entries.append(Entry(_header(key, header), words))
        return entries

    def get(self, key: int, with_columns: bool) -> Record | None:
        """Without its terms."""
        query = "SELECT has_columns, header, summary FROM records WHERE fingerprint = ?"
        for has_columns, header, summary in self._database.select(query, [key]):
            with suppress(Outdated):
                if has_columns or not with_columns:
                    found = _header(key, header)
                    return Record(found, [], _document(key, has_columns, summary) if found.app_id else None)
        return None

    def without_columns(self, keys: Sequence[int]) -> list[int]:
        having = {key for key, has_columns in self._selected("has_columns", keys) if has_columns}
        return [key for key in keys if not (self._in_memory[key][1] if key in self._in_memory else key in having)]

    def documents(self, keys: Sequence[int], with_details: bool) -> list[Document]:
        found = {
            key: document for key in keys if key in self._in_memory and (document := self._in_memory[key][0].document)
        }
        found = found if with_details else {key: Document(each.summary) for key, each in found.items()}
        for key, has_columns, summary in self._selected(
            "has_columns, summary", [key for key in keys if key not in found]
        ):
            found[key] = _document(key, has_columns, summary)
        if not found.keys() >= set(keys):
            raise Outdated("a record is missing")
        return [found[key] for key in keys]

    def _selected(self, columns: str, keys: Sequence[int]) -> Iterable[tuple]:  # type: ignore[type-arg]
        for first in range(0, len(keys), _PER_QUERY):
            some = keys[first : first + _PER_QUERY]
            marks = ",".join("?" * len(some))
            yield from self._database.select(
                f"SELECT fingerprint, {columns} FROM records WHERE fingerprint IN ({marks})", some
            )


def _row(record: Record, has_columns: bool) -> tuple[object, ...]:
    key, summary = record.header.fingerprints[0], record.document and record.document.summary
    return (
        key,
        has_columns,
        _packed(f"{key} header", record.header),
        summary and sealed(f"{key} {has_columns:d}", summary),
    )


def _packed(label: str, value: object) -> bytes:
    return sealed(label, zstandard.compress(msgspec.msgpack.encode(value), 1))


def _header(key: int, stored: bytes) -> Header:
    return msgspec.msgpack.decode(unsealed(f"{key} header", stored), type=Header)


def _document(key: int, has_columns: int, stored: bytes) -> Document:
    return Document(checked(f"{key} {has_columns}", stored))
