"""What runs in the executors' Python processes. Items arrive and leave pickled."""

import io
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any

from sparklog.logs.layouts import Log, Part
from sparklog.logs.lines import Opener
from sparklog.logs.storage import Storage
from sparklog.model.documents import Document
from sparklog.runners.reading import Inquiry, part_facts, read_document, read_log
from sparklog.runners.sieve import Skim
from sparklog.runners.spark.paths import path_key
from sparklog.runners.summary import Summary, unpack

# Takes a part, a way to open it, and the log that it is the only part of, if any.
Work = Callable[[Part, Opener, Log | None], Any]
# A part, with its key for the driver.
Item = tuple[Any, Part, Log | None]


def on_delivered(work: Work, items: dict[str, Item], files: Iterable[tuple[str | bytes, bytes]]) -> Iterator[Any]:
    """For files that wholeTextFiles or binaryFile brought."""
    for path, content in files:
        item = items.get(path_key(os.fsdecode(path)))
        # wholeTextFiles replaces bytes that are not UTF-8. Such a file is left to be streamed.
        if item and len(content) == item[1].size:
            key, part, log = item
            yield key, pickle.dumps(work(part, partial(_in_memory, content), log))


def _in_memory(content: bytes, part: Part) -> io.BytesIO:
    return io.BytesIO(content)


def on_streamed(work: Work, storage: Storage, batches: Iterable[bytes]) -> Iterator[Any]:
    for batch in batches:
        for key, part, log in pickle.loads(batch):
            yield key, pickle.dumps(work(part, storage.open, log))


def on_documents(inquiry: Inquiry, rows: Iterable[tuple[int, bytes, bytes | None]]) -> Iterator[tuple[int, bytes]]:
    for at, summary, details in rows:
        yield at, pickle.dumps(read_document(inquiry, Document(bytes(summary), details and bytes(details))))


def without_log(function: Callable[[Part, Opener], Any], part: Part, opener: Opener, log: Log | None) -> Any:
    return function(part, opener)


def confirm_or_summarize(
    inquiry: Inquiry, summarize: Callable[[Part, Opener], Summary], part: Part, opener: Opener, log: Log | None
) -> Any:
    """A log of one part is answered at once. The parts of others are read apart, and joined after a shuffle."""
    return read_log(log, [part_facts(part, opener, inquiry.extras)], inquiry) if log else summarize(part, opener)


def join_parts(
    inquiry: Inquiry, logs: dict[int, Log], groups: Iterable[tuple[int, Iterable[tuple[int, bytes]]]]
) -> Iterator[tuple[int, bytes]]:
    for at, numbered in groups:
        results = dict(numbered)
        if at not in logs:
            yield at, results[0]
        elif len(results) == len(logs[at].parts):
            parts = (unpack(pickle.loads(results[number]).packed) for number in sorted(results))
            yield at, pickle.dumps(read_log(logs[at], parts, inquiry))


def combine_skims(sizes: dict[int, int], groups: Iterable[tuple[int, Iterable[bytes]]]) -> Iterator[tuple[int, bytes]]:
    """Aggregate the tags per application, for the logs of which every part was read."""
    for at, pickled in groups:
        skims = list(map(pickle.loads, pickled))
        if len(skims) == sizes[at]:
            yield at, pickle.dumps(reduce(Skim.add, skims))
