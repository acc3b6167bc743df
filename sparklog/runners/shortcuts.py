"""What a question can say of itself, so that the index or an export need not open every application."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from heapq import nlargest
from typing import Any, ClassVar, NamedTuple

from sparklog.conditions.accesses import AccessCondition
from sparklog.model.application import Application


class Newest(NamedTuple):
    """Only this many rows are wanted."""

    rows: int
    # When each row of a value began.
    starts: Callable[[Any], Iterable[int]]

    def cutoff(self, values: Iterable[Any]) -> int | None:
        """The start of the last row that is wanted, if there are more."""
        starts = nlargest(self.rows + 1, (start for value in values for start in self.starts(value)))
        return starts[-2] if len(starts) > self.rows else None


class Digest(ABC):
    """The total of a question's values over many applications, for a question with no conditions.

    Those applications ended, are whole, and lie inside any window that the digest is used for. Exports store digests:
    give one a new name when the same application would add something else to it.
    """

    name: ClassVar[str]

    @abstractmethod
    def add(self, app: Application) -> None: ...

    @abstractmethod
    def absorb(self, packed: bytes) -> None: ...

    @abstractmethod
    def packed(self) -> bytes: ...


def as_counter(kind: type, counts: dict[Any, int]) -> Counter[Any]:
    """msgspec's hook for decoding a digest."""
    return Counter(counts)


class Focus(NamedTuple):
    """The part of all datasets that a walk has come to. Each is a table's name, or a folder."""

    root: AccessCondition
    # The answer looks at every use of the root, and not only at the queries that move rows.
    needs_all_of_root: bool
    # Those whose readers are wanted, and those whose writers are.
    read: frozenset[str] = frozenset()
    written: frozenset[str] = frozenset()
