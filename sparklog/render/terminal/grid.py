"""Lay out a table. rich's own Table takes over a millisecond a row, which a long answer cannot afford."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

_GAP = 2
# The table grows past the terminal's edge before a column that wraps gets narrower than this.
_NARROWEST_COLUMN = 12
Cells = Sequence[Text]


class Grid:
    """The first line of each cell in the first `whole` columns is never cut or wrapped."""

    def __init__(self, console: Console, headers: Cells, rows: Sequence[Cells], whole: int) -> None:
        self._console, self._headers, self._rows = console, headers, rows
        columns = [[cell.plain for cell in column] for column in zip(headers, *rows, strict=True)]
        self._holds_numbers = [all(map(is_number, column[1:])) for column in columns]
        texts = ["\n".join(column) for column in columns]
        wanted = [max(map(cell_len, text.split("\n"))) for text in texts]
        words = [max(map(cell_len, set(text.split())), default=0) for text in texts]
        widths = [max(cell_len(cell.partition("\n")[0]) for cell in column) for column in columns[:whole]]
        widths += [min(each, _NARROWEST_COLUMN) for each in wanted[whole:]]
        room = console.width - _GAP * (len(columns) - 1)
        # A word is broken only when there is no other way, and a line only when there is no room.
        self._widths = _widened(_widened(widths, words, room), wanted, room)

    def segments(self, spaced: bool) -> Iterator[Segment]:
        """`spaced` draws a rule between all rows, and not only below the headers."""
        rule = Segment("─" * (sum(self._widths) + _GAP * (len(self._widths) - 1)), Style(dim=True))
        yield from self._row(self._headers, aligns_bottom=True)
        for at, row in enumerate(self._rows):
            if spaced or not at:
                yield from (rule, Segment.line())
            yield from self._row(row)

    def _row(self, cells: Cells, aligns_bottom: bool = False) -> Iterator[Segment]:
        columns = [self._lines(cell, width) for cell, width in zip(cells, self._widths, strict=True)]
        height = max(map(len, columns))
        if aligns_bottom:
            columns = [[[]] * (height - len(lines)) + lines for lines in columns]
        for at in range(height):
            blank = 0
            for lines, width, is_right in zip(columns, self._widths, self._holds_numbers, strict=True):
                line = lines[at] if at < len(lines) else []
                free = width - Segment.get_line_length(line)
                if line:
                    yield Segment(" " * (blank + free * is_right))
                    yield from line
                    blank = 0 if is_right else free
                else:
                    blank += width
                blank += _GAP
            yield Segment.line()

    def _lines(self, cell: Text, width: int) -> list[list[Segment]]:
        if all(cell_len(line) <= width for line in cell.plain.split("\n")):
            return list(Segment.split_lines(cell.render(self._console))) or [[]]
        wrapped = cell.wrap(self._console, width, overflow="fold")
        for line in wrapped:
            line.rstrip()
        return [list(line.render(self._console)) for line in wrapped]


def is_number(cell: str) -> bool:
    return not cell or cell.replace(",", "").replace(".", "").rstrip("x").isdigit()


def _widened(widths: list[int], wanted: list[int], room: int) -> list[int]:
    """The narrowest of the columns that want more gets it first."""
    widths = list(widths)
    for _ in range(room - sum(widths)):
        if not (wanting := [at for at, width in enumerate(widths) if width < wanted[at]]):
            break
        widths[min(wanting, key=widths.__getitem__)] += 1
    return widths
