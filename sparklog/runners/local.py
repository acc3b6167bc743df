"""The engine that needs no JVM: both passes in this machine's processes."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import TYPE_CHECKING

from sparklog.events.extras import Extras
from sparklog.logs.codecs import CHUNK_BYTES
from sparklog.logs.layouts import Log, Part
from sparklog.logs.lines import Opener
from sparklog.logs.storage import Storage
from sparklog.logs.stores.base import REMOTE_READS
from sparklog.model.documents import Document
from sparklog.runners.base import Batch, Runner
from sparklog.runners.reading import Inquiry, Reading, part_facts, read_document, read_log
from sparklog.runners.sieve import Sieve, Skim
from sparklog.runners.workers import Outcome, Workers
from sparklog.threads import in_threads

if TYPE_CHECKING:
    from sparklog.runners.summary import Summary

# Rough costs, in bytes of plain log, by which work is ordered and batched.
_PER_FILE = 50_000
_PER_COMPRESSED_BYTE = 10
_PER_PACKED_BYTE = 100
_PER_DOCUMENT = 10_000
_FETCHED_AT_ONCE = 256
_MAX_REMEMBERED_BYTES = 2 * 1024 * 1024
# The packed facts of each part of a log, where they are at hand.
Packed = list[bytes | None]


class LocalRunner(Runner):
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.workers = Workers()

    def skim(self, logs: Sequence[Log], sieve: Sieve) -> Iterator[tuple[int, Skim]]:
        if not sieve.is_needed:
            return
        skims = [Skim() for _ in logs]
        remaining = [len(log.parts) for log in logs]
        for wave in _waves(logs, lambda at: sieve.is_late(skims[at]), sieve.until is not None):
            wave = [(at, part) for at, part in wave if not (sieve.tags and _is_fetched_once(logs[at]))]
            parts = [part for _, part in wave]
            for index, skim in self._map(partial(sieve.skim_part, opener=self.storage.open), parts):
                at = wave[index][0]
                skims[at].add(skim)
                remaining[at] -= 1
                if not remaining[at] or sieve.is_late(skim):
                    yield at, skims[at]

    def read(self, logs: Sequence[Log], inquiry: Inquiry) -> Iterator[tuple[int, Reading]]:
        return self.read_packed(logs, inquiry, lambda log: [None] * len(log.parts), {})

    def read_packed(
        self, logs: Sequence[Log], inquiry: Inquiry, packed: Callable[[Log], Packed], packed_sizes: dict[str, int]
    ) -> Iterator[tuple[int, Reading]]:
        """As `read`, but it opens only the parts whose facts are not at hand."""
        work = [
            sum(_PER_PACKED_BYTE * packed_sizes.get(part.path, 0) or _work(part) for part in log.parts) for log in logs
        ]
        remote = _is_remote(part for log in logs for part in log.parts)
        function = partial(_confirm, self.storage, inquiry)
        return self.workers.map(function, lambda at: (logs[at], packed(logs[at])), work, remote)

    def summarize(self, parts: Sequence[Part], extras: Extras) -> Iterator[tuple[int, "Summary"]]:
        from sparklog.runners.summary import summarize

        return self._map(partial(summarize, opener=self.storage.open, extras=extras), parts)

    def read_documents(self, batches: Sequence[Batch], inquiry: Inquiry) -> Iterator[tuple[int, Reading]]:
        firsts = [0, *accumulate(batch.length for batch in batches)]
        for at, readings in self.map_documents(partial(_read_documents, inquiry), batches):
            yield from enumerate(readings, firsts[at])

    def map_documents(
        self, function: Callable[[list[Document]], Outcome], batches: Sequence[Batch]
    ) -> Iterator[tuple[int, Outcome]]:
        """The batches of a remote store are fetched many at a time."""
        is_remote = any(batch.stored and not batch.stored.path.startswith("/") for batch in batches)
        step = _FETCHED_AT_ONCE if is_remote else max(len(batches), 1)
        for first in range(0, len(batches), step):
            some = batches[first : first + step]
            fetched = in_threads(lambda batch: batch.load(), some, REMOTE_READS) if is_remote else []
            load = fetched.__getitem__ if is_remote else partial(_loaded, some)
            work = [_PER_DOCUMENT * batch.length + _PER_PACKED_BYTE * batch.bytes for batch in some]
            yield from ((first + at, outcome) for at, outcome in self.workers.map(function, load, work, remote=False))

    def close(self) -> None:
        self.workers.close()

    def _map(self, function: Callable[[Part], Outcome], parts: Sequence[Part]) -> Iterator[tuple[int, Outcome]]:
        return self.workers.map(function, parts.__getitem__, list(map(_work, parts)), _is_remote(parts))


def _waves(logs: Sequence[Log], is_late: Callable[[int], bool], may_be_late: bool) -> Iterator[list[tuple[int, Part]]]:
    """All parts, each with its log's position. A first part may show that the others need no reading."""
    if not may_be_late:
        yield [(at, part) for at, log in enumerate(logs) for part in log.parts]
        return
    yield [(at, part) for at, log in enumerate(logs) for part in log.parts[:1]]
    yield [(at, part) for at, log in enumerate(logs) for part in log.parts[1:] if not is_late(at)]


def _loaded(batches: Sequence[Batch], at: int) -> list[Document]:
    return batches[at].load()


def _read_documents(inquiry: Inquiry, documents: list[Document]) -> list[Reading]:
    return [read_document(inquiry, document) for document in documents]


def _confirm(storage: Storage, inquiry: Inquiry, item: tuple[Log, Packed]) -> Reading:
    from sparklog.runners.summary import unpack

    log, packed = item
    opener: Opener = storage.open
    if inquiry.sieve and _is_fetched_once(log) and not any(packed):
        opener = _Remembered(storage.open).open
        skim = reduce(Skim.add, (inquiry.sieve.skim_part(part, opener) for part in log.parts), Skim())
        if inquiry.sieve.is_late(skim) or not inquiry.sieve.keeps(log, skim):
            return Reading(skim, ruled_out=True)
    parts = (
        unpack(facts) if facts else part_facts(part, opener, inquiry.extras)
        for part, facts in zip(log.parts, packed, strict=True)
    )
    return read_log(log, parts, inquiry)


def _is_fetched_once(log: Log) -> bool:
    """A small remote log costs little but its requests, so it goes through both passes in one go."""
    return _is_remote(log.parts) and not log.open and log.size <= _MAX_REMEMBERED_BYTES


class _Remembered:
    def __init__(self, opener: Opener) -> None:
        self._opener = opener
        self._contents: dict[str, bytes | Exception] = {}

    def open(self, part: Part) -> io.BytesIO:
        if part.path not in self._contents:
            try:
                with self._opener(part) as stream:
                    self._contents[part.path] = b"".join(iter(partial(stream.read, CHUNK_BYTES), b""))
            except Exception as error:  # Each storage backend has exception types of its own.
                self._contents[part.path] = error
        if isinstance(content := self._contents[part.path], Exception):
            raise content
        return io.BytesIO(content)


def _work(part: Part) -> int:
    return _PER_FILE + part.size * (1 if part.looks_plain else _PER_COMPRESSED_BYTE)


def _is_remote(parts: Iterable[Part]) -> bool:
    return any(not part.path.startswith("/") for part in parts)
