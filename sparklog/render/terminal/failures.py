"""The table of `failures`."""

from collections.abc import Sequence

from sparklog.questions.failures import FailureRow
from sparklog.questions.result import Result
from sparklog.render.terminal.canvas import Canvas, line, lines, worded
from sparklog.render.terminal.overview import timeline
from sparklog.render.text import count
from sparklog.render.wording import failures as words
from sparklog.render.wording.overview import minute

_EXTENT_WIDTH = len("first 2023-08-21 08:00")


def draw_failures(result: Result[FailureRow], canvas: Canvas, rows: Sequence[FailureRow], added: object) -> None:
    canvas.heading_of(count(len(result), "root cause"), "queries", result.criteria, result.coverage.end)
    if rows:
        draw_causes(result, canvas, rows)


def draw_causes(result: Result[FailureRow], canvas: Canvas, rows: Sequence[FailureRow]) -> None:
    cells = []
    for row in rows:
        bars = timeline([number / max(row.timeline) or None for number in row.timeline])
        bars.pad_right(_EXTENT_WIDTH - len(row.timeline))
        cells.append([lines([bars, worded(words.extent(canvas.zone, row))]), worded(words.cause(row))])
    canvas.table(["When, and how many", "Root cause"], cells, spaced=True)
    first, last = min(row.first for row in result), max(row.last for row in result)
    canvas.print(line((f"Timelines run from {minute(canvas.zone, first)} to {minute(canvas.zone, last)}.", "dim")))
    canvas.print()
