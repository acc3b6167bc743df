"""What the executors do with the readings that they keep."""

import pickle
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import astuple, replace

from sparklog.history.export.schema import Record


def headers(number: int, readings: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """The readings with, in place of their rows, where those are kept."""
    return ((at, pickle.dumps(replace(pickle.loads(pickled), value=(number, at)))) for at, pickled in readings)


def rows(kind: type[Record], chosen: set[int], readings: Iterable[tuple[int, bytes]]) -> Iterator[tuple[Any, ...]]:
    for reading in (pickle.loads(pickled) for at, pickled in readings if at in chosen):
        yield from (astuple(record) for record in reading.value if isinstance(record, kind))
