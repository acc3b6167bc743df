"""The table of `find`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparklog.conditions.base import COMPACTED
from sparklog.questions.result import Result
from sparklog.questions.rows import QueryRow, Row
from sparklog.render.terminal.canvas import WIDE, Canvas, line, lines, linked, worded
from sparklog.render.text import clock, count
from sparklog.render.wording import matches as words
from sparklog.render.wording import notes
from sparklog.render.wording.overview import minute

if TYPE_CHECKING:
    from rich.text import Text

_NAMED_POSSIBLE = 5
# More than these are drawn in short.
_FULL_ROWS = 25


def draw_find(
    result: Result[Row], by: str, lists_possible: bool, canvas: Canvas, rows: Sequence[Row], added: list[dict[str, str]]
) -> None:
    total = len(result.rows)
    subject = count(total, "query", "queries") if by == "query" else count(total, "application")
    canvas.heading("The newest " * result.has_more + subject, result.criteria, result.coverage.end)
    # They have nothing to show but their ids.
    compacted = [row for row in rows if row.possible == COMPACTED and not row.matches and not any(added)]
    if len(compacted) < len(rows):
        apart = set(map(id, compacted))
        listed = [pair for pair in zip(rows, added, strict=True) if id(pair[0]) not in apart]
        canvas.print()
        draw_rows(canvas, [row for row, _ in listed], [extra for _, extra in listed])
    drawn = set(map(id, rows))
    if untold := compacted + [row for row in result.possible if id(row) not in drawn]:
        canvas.print()
        advice = " (--possible lists them)" * (not lists_possible)
        canvas.print(line(("Possible matches", "bold"), ", of which the logs cannot tell", (advice, "dim")))
        for sentence in notes.possible_matches(untold, sys.maxsize if lists_possible else _NAMED_POSSIBLE):
            canvas.print(line(sentence))
    canvas.print()


def draw_rows(canvas: Canvas, rows: Sequence[Row], added: list[dict[str, str]]) -> None:
    if len(rows) > _FULL_ROWS and not canvas.is_page:
        _draw_in_short(canvas, rows, added)
        return
    whys = [worded(words.why(canvas.zone, row)) for row in rows]
    is_wide = canvas.width >= (WIDE if any(whys) else 80) + 15 * len(added[0])
    cells = []
    for row, why, extra in zip(rows, whys, added, strict=True):
        name, user = lines([line(row.name), worded([words.task(row)])]), line((row.user or "", "cyan"))
        started, status = line(clock(row.start, canvas.zone)), worded(words.status(row))
        if is_wide:
            reason = [why] if any(whys) else []
            cells.append([lines([_id(row), name]), lines([started, status]), user, *reason, *map(line, extra.values())])
        else:
            more = [line((f"{column}: ", "dim"), value) for column, value in extra.items()]
            cells.append([lines([_id(row), name, user + line(", " * bool(user)) + started, status, *more]), why])
    if is_wide:
        canvas.table(["Application", "Started", "User", *["Why it matched"] * any(whys), *added[0]], cells, 2, True)
    else:
        canvas.table(["Application", "Why it matched"], cells, spaced=True)


def _draw_in_short(canvas: Canvas, rows: Sequence[Row], added: list[dict[str, str]]) -> None:
    whys = [worded([words.in_short(canvas.zone, row)]) for row in rows]
    has_whys, is_wide, cells = any(whys), canvas.width >= WIDE, []
    for row, why, extra in zip(rows, whys, added, strict=True):
        number = f" #{row.execution_id}" if isinstance(row, QueryRow) and row.execution_id is not None else ""
        label = line(linked(row.app_id, row.url), (f"/{row.attempt}" * bool(row.attempt) + number, "dim"))
        started, user, name = line(minute(canvas.zone, row.start)), line((row.user or "", "cyan")), line(row.name)
        if is_wide:
            cells.append([label, started, user, name, *[why] * has_whys, *map(line, extra.values())])
        else:
            more = [line((f"{column}: ", "dim"), value) for column, value in extra.items()]
            cells.append([label, lines([started + line(" ") + user + line(" ") + name, why, *more])])
    wide = ["Started", "User", "Name", *["Why it matched"] * has_whys, *added[0]]
    canvas.table(["Application", *(wide if is_wide else ["Started, user and name"])], cells, 3 if is_wide else 1)
    canvas.print(
        line((f"Over {_FULL_ROWS} rows are drawn in short; --limit {_FULL_ROWS} shows the newest in full.", "dim"))
    )


def _id(row: Row) -> "Text":
    return lines([line(linked(row.app_id, row.url)), line(row.attempt and f"attempt {row.attempt}")])
