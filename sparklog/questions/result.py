"""What every search returns."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from msgspec import Struct

from sparklog.conditions.criteria import Criteria
from sparklog.errors import IncompleteSearchWarning, SparklogError
from sparklog.history.coverage import Coverage
from sparklog.history.source import Findings
from sparklog.logs.locate import Problem
from sparklog.questions.rows import Row

Item = TypeVar("Item")
SomeRow = TypeVar("SomeRow", bound=Row)


class Result(Struct, Generic[Item]):
    """Iterating it gives its rows."""

    rows: list[Item]
    # The applications of which the logs cannot tell, each with its reason in `possible`.
    possible: list[Row]
    criteria: Criteria
    coverage: Coverage
    # The logs that could not be read in full. With any, the rows may be incomplete.
    problems: list[Problem]
    # Why nothing was found, and what the logs cannot tell.
    hints: list[str] = []
    # A limit left out further rows.
    has_more: bool = False

    def __iter__(self) -> Iterator[Item]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def checked_limit(limit: int) -> int:
    if not isinstance(limit, int) or limit < 1:
        raise SparklogError(f"limit={limit!r} is not a number of rows. Give 1 or more.")
    return limit


def newest_first(rows: Iterable[SomeRow]) -> list[SomeRow]:
    return sorted(rows, key=lambda row: (row.start, str(row.key)), reverse=True)


def warn_of_problems(findings: Findings) -> None:
    if findings.problems:
        path, message = findings.problems[0]
        more = f" (and {len(findings.problems) - 1} more in .problems)" * (len(findings.problems) > 1)
        warnings.warn(f"The result may be incomplete. {path}: {message}{more}", IncompleteSearchWarning, stacklevel=3)
