"""--table, --reads and --writes"""

import re
from collections.abc import Iterator
from typing import ClassVar

from sparklog.conditions.accesses import AccessCondition
from sparklog.conditions.base import Option
from sparklog.conditions.needles import Needles, literal, one_of
from sparklog.conditions.terms import table_key
from sparklog.conditions.typed import either
from sparklog.errors import SparklogError
from sparklog.model.answers import NO, Answer, any_of
from sparklog.model.application import Application
from sparklog.model.datasets import DROP_DATABASE_EVENT, Access
from sparklog.model.names import table_name, wildcard_match
from sparklog.model.sameness import table_answer


class Table(AccessCondition, frozen=True):
    tables: tuple[str, ...]

    option = Option("table", "A query read it, wrote it or ran DDL on it.", "TABLE")
    rank = 10
    verb: ClassVar[str] = "touched"

    @classmethod
    def parse(cls, value: str) -> "Table":
        tables = tuple(table_name(each.replace("。", ".").rstrip(";")) for each in either(value))
        for table in tables:
            if "/" in table:
                raise SparklogError(f"{value.strip()!r} is a path, not a table. Give it to --path.")
            if not all(table.split(".")) or (re.search(r"\s", table) and not re.search(r"[`\"\[]", value)):
                raise SparklogError(
                    f"{value.strip()!r} is not a table name. Write db.table, with commas between several."
                )
        return cls(tables)

    def __str__(self) -> str:
        return f"{self.verb} {'any table' if self.tables == ('*',) else ' or '.join(self.tables)}"

    def needles(self) -> Needles | None:
        # Plans often spell the database apart from the table.
        names = [literal(table.rpartition(".")[2]) for table in self.tables]
        return one_of([*names, DROP_DATABASE_EVENT.lower()] if "write" in self.kinds else names)

    def prefixes(self) -> list[str]:
        keys = [table_key(table).partition("*")[0] for table in self.tables]
        return [*keys, table_key("*")]

    def names_asked(self) -> tuple[str, ...]:
        return self.tables

    def names_in(self, app: Application) -> Iterator[str | None]:
        return (access.table for each in app.executions for access in each.accesses if not access.doubt)

    def names(self, access: Access) -> Answer:
        return any_of(*(table_answer(table, access.table) for table in self.tables)) if access.table else NO

    def learns_from(self, mention: Access) -> bool:
        name = (mention.table or "").rpartition(".")[2]
        return any(wildcard_match(table.rpartition(".")[2], name) for table in self.tables)

    def value(self, access: Access) -> str:
        return access.table or ""


class Reads(Table, frozen=True):
    option = Option("reads", "A query read it.", "TABLE")
    kinds = ("read", "unknown")
    verb = "read"


class Writes(Table, frozen=True):
    option = Option("writes", "A query changed its rows; TRUNCATE, DROP and RENAME too.", "TABLE")
    kinds = ("write", "unknown")
    verb = "wrote"
