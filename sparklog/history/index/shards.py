"""The shards of one place, brought up to date with its listing."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property

from sparklog.history import fingerprints
from sparklog.history.index.database import Database
from sparklog.history.index.records import Records
from sparklog.history.kept.records import Entry
from sparklog.history.kept.shards import Shard, block_of, blocks_of, new_generation
from sparklog.logs.layouts import Log
from sparklog.model.documents import Document
from sparklog.runners.base import Outdated

ROWS_PER_SHARD = 4096
# Any shard this small is merged with what is new.
_FEW_ROWS = 64
# How long what was replaced stays, for the searches that are still reading it.
_GRACE_SECONDS = 300
Statements = dict[str, Iterable[Sequence[object]]]


class IndexShard(Shard):
    def __init__(self, generation: int, database: Database, records: Records) -> None:
        super().__init__(generation)
        self._database, self.records = database, records
        # Until they are saved.
        self.blocks: dict[str, bytes] = {}

    def fetch(self, name: str) -> bytes | None:
        if self.blocks:
            return self.blocks.get(name)
        found = self._database.select(
            "SELECT content FROM blocks WHERE generation = ? AND name = ?", [self.generation, name]
        )
        return found[0][0] if found else None

    def documents(self, rows: Sequence[int], with_details: bool) -> list[Document]:
        try:
            return self.records.documents([self.by_row[row] for row in rows], with_details)
        except Outdated:
            self.discard()
            raise

    @cached_property
    def by_row(self) -> Sequence[int]:
        """Each row has one fingerprint."""
        return array("q", self.fingerprints())

    def remember(self, name: str, content: bytes) -> None:
        if not self.blocks:
            block = block_of(self.generation, name, content)
            self._database.change("REPLACE INTO blocks VALUES (?, ?, ?)", [(self.generation, name, block)])

    def discard(self) -> None:
        """Unless another search has replaced it, the file is damaged."""
        if self._database.select("SELECT 1 FROM shards WHERE generation = ?", [self.generation]):
            self._database.destroy()


class Index:
    """Ask `knows` of each log that is listed, `add` what is read of the others, and then `settle`."""

    def __init__(self, database: Database) -> None:
        self.database, self.records = database, Records(database)
        self._shards: list[IndexShard] = []
        # Whether the listing has shown it.
        self._listed: dict[int, bool] = {}
        self._pending: list[Entry] = []
        self._saved: set[int] = set()
        # The logs whose facts this search has stored.
        self.growing: set[bytes] = set()

    def load(self) -> None:
        self._saved = {generation for (generation,) in self.database.select("SELECT generation FROM shards")}
        self._shards = [IndexShard(generation, self.database, self.records) for generation in self._saved]
        for shard in self._shards:
            self._listed.update(dict.fromkeys(shard.fingerprints(), False))

    def knows(self, log: Log) -> bool:
        fingerprint = fingerprints.exact(log)
        if fingerprint not in self._listed:
            if log.path.startswith("/") or not log.parts:
                return False
            if (fingerprint := fingerprints.exact(fingerprints.without_versions(log))) not in self._listed:
                return False
        self._listed[fingerprint] = True
        return True

    def add(self, entries: Iterable[Entry]) -> None:
        """Their records must have been added."""
        self._pending += entries
        plain = sorted((each for each in self._pending if each.header.is_plain), key=lambda each: each.header.start)
        others = [each for each in self._pending if not each.header.is_plain]
        for kind in (plain, others):
            while len(kind) >= ROWS_PER_SHARD:
                self._replace([], kind[:ROWS_PER_SHARD])
                del kind[:ROWS_PER_SHARD]
        self._pending = plain + others

    def settle(self) -> list[IndexShard]:
        """Forget the logs that are gone or have changed. Returns the shards of all that remain."""
        gone = (
            set() if all(self._listed.values()) else {key for key, is_listed in self._listed.items() if not is_listed}
        )
        self._listed = {}
        for shard in [shard for shard in self._shards if gone and not gone.isdisjoint(shard.fingerprints())]:
            entries = shard.entries()
            kept = [each for each in entries if each.header.fingerprints[0] not in gone]
            self._replace([shard], kept, [each for each in entries if each.header.fingerprints[0] in gone])
        for is_plain in (True, False):
            self._shelve([each for each in self._pending if each.header.is_plain == is_plain], is_plain)
        self._pending = []
        self._purge()
        return self._shards

    def _shelve(self, entries: list[Entry], is_plain: bool) -> None:
        """Only with shards that are not much larger, so that a row is rewritten just a few times."""
        if not entries:
            return
        merged, alike = [], (shard for shard in self._shards if bool(shard.outline.plain) == is_plain)
        for shard in sorted(alike, key=lambda shard: shard.outline.length):
            length = shard.outline.length
            if length <= max(2 * len(entries), _FEW_ROWS) and length + len(entries) <= ROWS_PER_SHARD:
                merged.append(shard)
                entries = entries + shard.entries()
        self._replace(merged, entries)

    def _replace(self, old: list[IndexShard], entries: list[Entry], gone: Sequence[Entry] = ()) -> None:
        self.records.save()
        new = IndexShard(new_generation(), self.database, self.records)
        new.blocks = blocks_of(new.generation, entries)
        self._shards = [shard for shard in self._shards if shard not in old] + [new] * bool(entries)
        retired = [*(shard.generation for shard in old), *(each.header.fingerprints[0] for each in gone)]
        ended = [each.header.log for each in gone if each.header.is_open and each.header.log not in self.growing]
        statements: Statements = {
            "DELETE FROM shards WHERE generation = ?": [[shard.generation] for shard in old],
            "REPLACE INTO loose VALUES (?, strftime('%s'), NULL)": zip(retired),
            "DELETE FROM loose WHERE id = ?": [each.header.fingerprints for each in entries],
            "DELETE FROM facts WHERE log = ?": zip(ended),
            "INSERT INTO shards VALUES (?, ?)": [(new.generation, len(entries))] * bool(entries),
            "INSERT INTO blocks VALUES (?, ?, ?)": [(new.generation, *each) for each in new.blocks.items() if entries],
        }
        if self._saved_with(statements):
            self._saved, new.blocks = {shard.generation for shard in self._shards}, {}

    def _purge(self) -> None:
        found = self.database.select(f"SELECT id FROM loose WHERE since < strftime('%s') - {_GRACE_SECONDS}")
        # Two searches may have read one log, and only one of them put it in a shard.
        if unused := {key for (key,) in found}:
            unused.difference_update(*(shard.fingerprints() for shard in self._shards))
            self._saved_with(
                {
                    "DELETE FROM records WHERE fingerprint = ?": zip(unused),
                    "DELETE FROM blocks WHERE generation = ?": zip(unused),
                    "DELETE FROM loose WHERE id = ?": found,
                }
            )

    def _saved_with(self, statements: Statements) -> bool:
        """Once a step was not saved, or another search was quicker, this search keeps its shards to itself."""
        may_save, self.records.are_saved = self.records.are_saved, False
        with self.database.transaction() as connection:
            if connection and may_save:
                connection.execute("BEGIN IMMEDIATE")
                if {generation for (generation,) in connection.execute("SELECT generation FROM shards")} == self._saved:
                    for statement, rows in statements.items():
                        connection.executemany(statement, rows)
                    connection.commit()
                    self.records.are_saved = True
        return self.records.are_saved
