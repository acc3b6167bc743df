"""The table of `find`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparklog.questions.result import Result
from sparklog.questions.rows import Row
from sparklog.render.terminal.canvas import WIDE, Canvas, line, lines, worded
from sparklog.render.text import clock, count
from sparklog.render.wording import matches as words

if TYPE_CHECKING:
    from rich.text import Text

_SHOWN_POSSIBLE = 5


def draw_find(
    result: Result[Row], by: str, lists_possible: bool, canvas: Canvas, rows: Sequence[Row], added: list[dict[str, str]]
) -> None:
    total = len(result.rows)
    subject = count(total, "query", "queries") if by == "query" else count(total, "application")
    canvas.heading("The newest " * result.has_more + subject, result.criteria, result.coverage.end)
    if rows:
        canvas.print()
        draw_rows(canvas, rows, added)
    if result.possible and not lists_possible:
        canvas.print()
        canvas.print(line(("Possible matches", "bold"), ", of which the logs cannot tell"))
        reasons = [[_id(row), line(f"{row.name}: " if row.name else None, row.possible)] for row in result.possible]
        canvas.table(["Application", "Why"], reasons[:_SHOWN_POSSIBLE])
    canvas.print()


def draw_rows(canvas: Canvas, rows: Sequence[Row], added: list[dict[str, str]]) -> None:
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


def _id(row: Row) -> "Text":
    label = line(
        (row.app_id, f"bold link {row.url}" if row.url and row.url.isprintable() and " " not in row.url else "bold")
    )
    return lines([label, line(row.attempt and f"attempt {row.attempt}")])
