"""What the index keeps of a log besides its record: the facts of one that still grows, the start of a late one."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from sparklog.history.index.database import Database
from sparklog.history.kept.shards import checked, sealed
from sparklog.runners.base import Outdated


def stored_facts(database: Database, log: bytes, with_columns: bool) -> dict[int, bytes]:
    """By each file's fingerprint."""
    found = {}
    for key, packed in database.select("SELECT fingerprint, packed FROM facts WHERE log = ?", [log]):
        with suppress(Outdated):
            found[key] = checked(f"{key} {with_columns}", packed)
    return found


def store_facts(database: Database, log: bytes, new: Mapping[int, bytes], kept: set[int], with_columns: bool) -> None:
    """All others of that log are deleted."""
    stale = [key for (key,) in database.select("SELECT fingerprint FROM facts WHERE log = ?", [log]) if key not in kept]
    database.change("DELETE FROM facts WHERE log = ? AND fingerprint = ?", [(log, key) for key in stale])
    rows = [(log, key, sealed(f"{key} {with_columns}", packed)) for key, packed in new.items()]
    database.change("REPLACE INTO facts VALUES (?, ?, ?)", rows)


def late_starts(database: Database, unread: Iterable[int]) -> dict[int, int]:
    """By each log's fingerprint. Those of any other logs than the unread ones are deleted."""
    stored = dict(database.select("SELECT fingerprint, start FROM late"))
    wanted, found = set(unread) if stored else set(), {}
    for key in stored.keys() & wanted:
        with suppress(Outdated):
            found[key] = int(checked(f"{key} start", stored[key]))
    database.change("DELETE FROM late WHERE fingerprint = ?", [(key,) for key in stored if key not in found])
    return found


def store_late_starts(database: Database, starts: Mapping[int, int]) -> None:
    rows = [(key, sealed(f"{key} start", b"%d" % start)) for key, start in starts.items()]
    database.change("REPLACE INTO late VALUES (?, ?)", rows)
