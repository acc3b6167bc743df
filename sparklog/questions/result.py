"""What every search returns."""

import warnings
from collections.abc import Iterable, Iterator
from datetime import datetime
from importlib import import_module
from typing import Any, Generic, TypeVar, overload

import msgspec
from msgspec import Struct

from sparklog.conditions.criteria import Criteria
from sparklog.errors import IncompleteSearchWarning, SparklogError
from sparklog.history.coverage import Coverage
from sparklog.history.source import Findings
from sparklog.logs.locate import Problem
from sparklog.questions.rows import Row

Item = TypeVar("Item")
SomeResult = TypeVar("SomeResult", bound="Result[Any]")
SomeRow = TypeVar("SomeRow", bound=Row)


class Result(Struct, Generic[Item]):
    """It is a sequence of its rows."""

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

    @overload
    def __getitem__(self, at: int) -> Item: ...
    @overload
    def __getitem__(self, at: slice) -> list[Item]: ...
    def __getitem__(self, at: int | slice) -> Item | list[Item]:
        return self.rows[at]

    def __repr__(self) -> str:
        counts = {"possible": len(self.possible), "logs searched": self.coverage.logs, "problems": len(self.problems)}
        rows = f"{len(self):,} row{'s' * (len(self) != 1)}{' of more' * self.has_more}"
        others = (f"{name}: {each:,}" for name, each in counts.items() if each)
        return f"<{type(self).__name__}: {', '.join([rows, *others])}>"

    def _repr_html_(self) -> str:
        """For a notebook. The drawing depends on this module, so it is found by its name."""
        return str(import_module("sparklog.render.html.pages").notebook_cell(self))

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows with their JSON fields, and with times as datetimes: pandas.DataFrame takes them."""
        return list(msgspec.to_builtins(self.rows, builtin_types=[datetime]))


def checked_limit(limit: int) -> int:
    if not isinstance(limit, int) or limit < 1:
        raise SparklogError(f"limit={limit!r} is not a number of rows. Give 1 or more.")
    return limit


def limited(result: SomeResult, limit: int | None) -> SomeResult:
    if limit is not None:
        result.has_more, result.rows = len(result) > checked_limit(limit), result.rows[:limit]
    return result


def newest_first(rows: Iterable[SomeRow]) -> list[SomeRow]:
    return sorted(rows, key=lambda row: (row.start, str(row.key)), reverse=True)


def warn_of_problems(findings: Findings) -> None:
    if findings.problems:
        path, message = findings.problems[0]
        more = f" (and {len(findings.problems) - 1} more in .problems)" * (len(findings.problems) > 1)
        warnings.warn(f"The result may be incomplete. {path}: {message}{more}", IncompleteSearchWarning, stacklevel=3)
