"""Search Spark event logs for the applications that touched a table, ran on a host, in a given time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparklog.conditions.evidence import Match as Match
    from sparklog.errors import IncompleteSearchWarning as IncompleteSearchWarning
    from sparklog.errors import SparklogError as SparklogError
    from sparklog.lookup.join import Lookup as Lookup
    from sparklog.lookup.join import enrich as enrich
    from sparklog.questions.column_graph import ColumnEdge as ColumnEdge
    from sparklog.questions.columns import ColumnRow as ColumnRow
    from sparklog.questions.columns import ColumnUsage as ColumnUsage
    from sparklog.questions.columns import columns as columns
    from sparklog.questions.dataframes import dataframes as dataframes
    from sparklog.questions.dataframes import read_export as read_export
    from sparklog.questions.details import Details as Details
    from sparklog.questions.diff import Diff as Diff
    from sparklog.questions.diff import diff as diff
    from sparklog.questions.export import export as export
    from sparklog.questions.failures import FailureRow as FailureRow
    from sparklog.questions.failures import failures as failures
    from sparklog.questions.find import find as find
    from sparklog.questions.graph import Edge as Edge
    from sparklog.questions.host_verdicts import HostRow as HostRow
    from sparklog.questions.hosts import hosts as hosts
    from sparklog.questions.lineage import Lineage as Lineage
    from sparklog.questions.lineage import lineage as lineage
    from sparklog.questions.report import Report as Report
    from sparklog.questions.report import report as report
    from sparklog.questions.result import Result as Result
    from sparklog.questions.rows import QueryRow as QueryRow
    from sparklog.questions.rows import Row as Row
    from sparklog.questions.show import show as show
    from sparklog.questions.table_uses import TableRow as TableRow
    from sparklog.questions.tables import tables as tables
    from sparklog.questions.watch import watch as watch

# Imported on first use: start-up time is most of an indexed search.
_HOMES = {
    "ColumnEdge": "questions.column_graph",
    "ColumnRow": "questions.columns",
    "ColumnUsage": "questions.columns",
    "Details": "questions.details",
    "Diff": "questions.diff",
    "Edge": "questions.graph",
    "FailureRow": "questions.failures",
    "HostRow": "questions.host_verdicts",
    "IncompleteSearchWarning": "errors",
    "Lineage": "questions.lineage",
    "Lookup": "lookup.join",
    "Match": "conditions.evidence",
    "QueryRow": "questions.rows",
    "Report": "questions.report",
    "Result": "questions.result",
    "Row": "questions.rows",
    "SparklogError": "errors",
    "TableRow": "questions.table_uses",
    "columns": "questions.columns",
    "dataframes": "questions.dataframes",
    "diff": "questions.diff",
    "enrich": "lookup.join",
    "export": "questions.export",
    "failures": "questions.failures",
    "find": "questions.find",
    "hosts": "questions.hosts",
    "lineage": "questions.lineage",
    "read_export": "questions.dataframes",
    "report": "questions.report",
    "show": "questions.show",
    "tables": "questions.tables",
    "watch": "questions.watch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sparklog' has no attribute {name!r}")
    return getattr(import_module(f"sparklog.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
