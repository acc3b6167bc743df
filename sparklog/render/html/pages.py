"""A command's table as a page, or as a notebook's cell."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sparklog.questions.columns import ColumnUsage
from sparklog.questions.details import Details
from sparklog.questions.diff import Diff
from sparklog.questions.failures import FailureRow
from sparklog.questions.host_verdicts import HostRow
from sparklog.questions.lineage import Lineage
from sparklog.questions.result import Result
from sparklog.questions.rows import QueryRow, Row
from sparklog.questions.table_uses import TableRow
from sparklog.render.html.canvas import PageCanvas, Paragraph
from sparklog.render.terminal import changes, details, failures, lineage, matches, overview
from sparklog.render.terminal.canvas import Canvas
from sparklog.render.text import safe
from sparklog.render.wording import notes

_NOTEBOOK_ROWS = 50


@cache
def templates() -> Environment:
    loader = PackageLoader("sparklog.render.html", "templates")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def drawn(drawing: Callable[[Canvas], None], zone: tzinfo | None) -> PageCanvas:
    drawing(canvas := PageCanvas(zone))
    return canvas


def table_page(drawing: Callable[[Canvas], None], zone: tzinfo | None, said: Sequence[str], gaps: Sequence[str]) -> str:
    blocks = drawn(drawing, zone).blocks
    title = "".join(run.text for run in blocks[0].runs) if blocks and isinstance(blocks[0], Paragraph) else "sparklog"
    return (
        templates()
        .get_template("table.html")
        .render(title=title.partition("\n")[0], blocks=blocks, notes=list(map(safe, said)), is_incomplete=bool(gaps))
    )


def notebook_cell(result: Result[Any]) -> str:
    rows, zone, draw = result.rows[:_NOTEBOOK_ROWS], result.criteria.window.zone, _drawer(result)
    blocks = drawn(lambda canvas: draw(canvas, rows, [{}] * len(rows)), zone).blocks if draw else []
    said = [f"Showing {len(rows):,} of {len(result):,} rows."] * (len(rows) < len(result))
    said += notes.after_search(result, len(result), len(result), zone, not rows or type(rows[0]) not in (Row, QueryRow))
    return (
        templates()
        .get_template("cell.html")
        .render(blocks=blocks, notes=list(map(safe, said)), is_incomplete=bool(result.problems))
    )


def _drawer(result: Result[Any]) -> Callable[..., None] | None:
    if isinstance(result, Lineage):
        return partial(lineage.draw_lineage, result)
    if isinstance(result, Diff):
        return partial(changes.draw_diff, result)
    if isinstance(result, ColumnUsage):
        return partial(overview.draw_columns, result)
    lists_possible = any(isinstance(row, Row) and row.possible for row in result)
    by_row: dict[type, Callable[..., None]] = {
        Row: partial(matches.draw_find, result, "application", lists_possible),
        QueryRow: partial(matches.draw_find, result, "query", lists_possible),
        Details: partial(details.draw_details, None, bool(result.criteria.conditions)),
        TableRow: partial(overview.draw_tables, result, False),
        HostRow: partial(overview.draw_hosts, result, True),
        FailureRow: partial(failures.draw_failures, result),
    }
    return by_row.get(type(result[0])) if result else None
