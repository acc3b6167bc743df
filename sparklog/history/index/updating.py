"""Read the logs that no shard has, into the indexes of their places."""

from collections.abc import Iterator, Sequence
from functools import partial

from sparklog.conditions.criteria import Criteria
from sparklog.events.extras import Extras
from sparklog.history import fingerprints
from sparklog.history.index.database import Database
from sparklog.history.index.files import drop_unused
from sparklog.history.index.partial import late_starts, store_late_starts
from sparklog.history.index.rolling import RollingReader
from sparklog.history.index.shards import ROWS_PER_SHARD, Index, IndexShard
from sparklog.history.kept.records import Entry, Record, keep, record_from
from sparklog.history.kept.shards import LooseShard, Shard
from sparklog.history.kept.shelf import Row
from sparklog.history.source import Source
from sparklog.logs.layouts import IN_PROGRESS, Log
from sparklog.logs.locate import Needless, Outage, Problem, locate
from sparklog.runners.base import Outdated
from sparklog.runners.local import LocalRunner
from sparklog.runners.reading import Inquiry
from sparklog.runners.sieve import Sieve


class Update:
    """One search's work on the indexes. Without `uses_index`, what it reads lasts only for that search."""

    def __init__(self, source: Source, local: LocalRunner, extras: Extras, uses_index: bool) -> None:
        self._source, self._extras, self._uses_index = source, extras, uses_index
        self._opened: list[Database] = []
        self._indexes: dict[str, Index] = {}
        self._index_of: dict[str, Index] = {}
        # For a question about columns: the logs that the indexes have, perhaps without them.
        self._known: list[Log] = []
        self._by_fingerprint: dict[int, Log] = {}
        # Each log as it is to be remembered, where that is not as it was listed. None if it must not be.
        self._measured: dict[Log, Log | None] = {}
        self._unkept: list[Record] = []
        self.late_starts: list[int] = []
        self.deleted: list[str] = []
        self.problems: list[Problem] = []
        self.outages: list[Outage] = []
        self.reader = RollingReader(source.runner, local, self._owner)

    @property
    def fault(self) -> str | None:
        return next((each.database.fault for each in self._indexes.values() if not each.records.are_saved), None)

    def close(self) -> None:
        for database in list(self._opened):
            database.close()

    def knows(self, place: str) -> Needless | None:
        """For the listing of that place."""
        if not self._uses_index:
            return None
        index = self._index(place)
        index.load()
        return partial(self._knows_and_keeps, index) if self._extras.columns else index.knows

    def listed(self, place: str, logs: Sequence[Log], is_pipe: bool) -> None:
        if self._uses_index and not is_pipe:
            self._index_of.update(dict.fromkeys((log.path for log in logs), self._index(place)))

    def as_it_stands(self, log: Log) -> Log | None:
        if log.open and log not in self._measured:
            self._measured[log] = fingerprints.measured(log, self._source.runner.storage)
        return self._measured.get(log, log)

    def shards(self, logs: list[Log], until: int | None) -> list[Shard]:
        """Of all that was listed. `logs` are those of them that are unknown and wanted."""
        logs = sorted(self._not_late(self._not_adopted(logs), until), key=lambda log: log.mtime)
        for first in range(0, len(logs), ROWS_PER_SHARD):
            entries: dict[Index, list[Entry]] = {}
            for done, (index, record) in enumerate(self._read(logs[first : first + ROWS_PER_SHARD]), first + 1):
                self._source.progress("Reading", done, len(logs))
                if index:
                    entries.setdefault(index, []).append(record.entry)
                else:
                    self._unkept.append(record)
            for index, own in entries.items():
                index.add(own)
        shards: list[Shard] = [shard for index in self._indexes.values() for shard in index.settle()]
        if self._uses_index:
            drop_unused(self._indexes)
        return shards + ([LooseShard(self._unkept)] if self._unkept else [])

    def records(self, logs: list[Log]) -> list[Record]:
        """Of just these logs, without a look at the shards."""
        records, unread = [], []
        for log in logs:
            index, stands = self._index_of.get(log.path), self.as_it_stands(log)
            forms = [fingerprints.as_folder(log), stands, fingerprints.without_versions(stands)] if stands else []
            found = (index.records.get(fingerprints.exact(each), self._extras.columns) for each in forms if index)
            record = next(filter(None, found), None)
            records += [record] if record else []
            unread += [] if record else [log]
        records += [record for _, record in self._read(unread)]
        for index in self._indexes.values():
            index.records.save()
        return records

    def add_columns(self, rows: Sequence[Row]) -> None:
        """Tracing columns costs a first search half as much again, so it waits for a question about them."""
        by_shard: dict[IndexShard, list[int]] = {}
        for shard, row in rows if self._extras.columns else ():
            if isinstance(shard, IndexShard):
                by_shard.setdefault(shard, []).append(shard.by_row[row])
        lacking = {
            self._log_of(key): (shard, key)
            for shard, keys in by_shard.items()
            for key in shard.records.without_columns(keys)
        }
        readings = self._source.read(list(lacking), self._inquiry(), [], self.reader)
        for log, reading in self._source.counted("Tracing columns", readings, len(lacking)):
            if log not in lacking:
                raise Outdated("a log changed while it was being read")
            shard, key = lacking.pop(log)
            if reading.has_failed or not reading.value:
                self.problems += [Problem(log.path, problem) for problem in reading.problems]
                self.outages += [Outage(log.path, reading.outage)] if reading.outage else []
            else:
                shard.records.add_columns([record_from(log, reading, (key,))])
        if lacking:
            raise Outdated("a log was deleted while it was being read")

    def _index(self, place: str) -> Index:
        self._indexes[place] = self._indexes.get(place) or Index(Database(place, self._opened))
        return self._indexes[place]

    def _knows_and_keeps(self, index: Index, log: Log) -> bool:
        if is_known := index.knows(log):
            self._known.append(log)
        return is_known

    def _log_of(self, fingerprint: int) -> Log:
        for log in self._known:
            self._by_fingerprint[fingerprints.exact(log)] = log
            self._by_fingerprint[fingerprints.exact(fingerprints.without_versions(log))] = log
        self._known.clear()
        found = self._by_fingerprint.get(fingerprint)
        if found and not found.parts:
            found = next(iter(locate([found.path], self._source.runner.storage).logs), None)
        if not found:
            raise Outdated("a log changed while it was being read")
        return found

    def _not_adopted(self, logs: list[Log]) -> list[Log]:
        """An open log may have its true size of before, and another search may have read a log already."""
        unknown: dict[Index | None, dict[int, Log]] = {}
        unread = dict.fromkeys(logs)
        for log in logs:
            if (index := self._index_of.get(log.path)) and (stands := self.as_it_stands(log)):
                if stands != log and index.knows(stands):
                    self._by_fingerprint[fingerprints.exact(stands)] = log
                    del unread[log]
                    continue
                for form in (stands, *[fingerprints.as_folder(log)] * bool(log.folder_time)):
                    unknown.setdefault(index, {})[fingerprints.exact(form)] = log
        for index, by_fingerprint in unknown.items():
            for entry in index.records.loose(set(by_fingerprint)) if index else ():
                if index and (log := by_fingerprint[key := entry.header.fingerprints[0]]) in unread:
                    self._by_fingerprint[key] = log
                    del unread[log]
                    index.add([entry])
        return list(unread)

    def _not_late(self, logs: list[Log], until: int | None) -> list[Log]:
        """Of an application that began after the window, only the first lines are read."""
        doubtful = [log for log in logs if until is not None and log.parts and (log.mtime > until or log.open)]
        if not doubtful or until is None:
            return logs
        keys, starts = {log: fingerprints.of_part(log.parts[0]) for log in doubtful}, dict[int, int]()
        for index in self._indexes.values():
            starts |= late_starts(index.database, keys.values())
        unseen = [log for log in doubtful if keys[log] not in starts]
        heads = [Log(log.path, log.parts[:1], log.mtime, log.open) for log in unseen]
        new: dict[Index | None, dict[int, int]] = {}
        for at, skim in self._source.runner.skim(heads, Sieve(until=until, stops_at_start=True)):
            if skim.start is not None and skim.start > until:
                starts[keys[unseen[at]]] = skim.start
                new.setdefault(self._index_of.get(unseen[at].path), {})[keys[unseen[at]]] = skim.start
        for owner, own in new.items():
            if owner:
                store_late_starts(owner.database, own)
        late = {log: start for log in doubtful if (start := starts.get(keys[log], 0)) > until}
        self.late_starts = list(late.values())
        return [log for log in logs if log not in late]

    def _inquiry(self) -> Inquiry:
        return Inquiry(Criteria(), keep, needs=self._extras)

    def _read(self, logs: list[Log]) -> Iterator[tuple[Index | None, Record]]:
        """Each with the index that took it."""
        for log in logs:
            # Before it is read, since it may grow meanwhile.
            if log.path in self._index_of:
                self.as_it_stands(log)
        for log, reading in self._source.read(logs, self._inquiry(), self.deleted, self.reader):
            self.outages += [Outage(log.path, reading.outage)] if reading.outage else []
            index, stands = self._owner(log), self._measured.get(log, None if log.open else log)
            if not index or not stands or reading.has_failed or reading.changed:
                yield None, record_from(log, reading, ())
                continue
            is_final = log.folder_time and reading.value and reading.value.header.end and not reading.problems
            record = record_from(
                log, reading, (fingerprints.exact(fingerprints.as_folder(log) if is_final else stands),)
            )
            index.records.add(record, self._extras.columns)
            yield index, record

    def _owner(self, log: Log) -> Index | None:
        return self._index_of.get(log.path) or self._index_of.get(log.path + IN_PROGRESS)
