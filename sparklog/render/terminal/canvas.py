"""A console on which text stays text, and an id stays whole."""

from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, TextIO

from sparklog.conditions.criteria import Criteria
from sparklog.render.text import safe
from sparklog.render.wording.lines import Line, Tone
from sparklog.render.wording.overview import question

if TYPE_CHECKING:
    from rich.text import Text

# A text, or a text with its style.
Piece = str | tuple[str, str] | None
_NARROWEST = 72
WIDE = 130
_STYLES: dict[Tone, str] = {
    "plain": "", "strong": "bold", "aside": "dim", "read": "green", "write": "bold yellow", "ddl": "magenta",
    "detail": "cyan", "host": "blue", "good": "green", "caution": "yellow", "warning": "bold yellow", "bad": "red",
    "alarm": "bold red",
}  # fmt: skip


def line(*pieces: Piece) -> "Text":
    return _assembled([[(piece, "") if isinstance(piece, str) else piece for piece in pieces if piece]])


def linked(text: str, url: str | None, style: str = "bold") -> tuple[str, str]:
    return text, f"{style} link {url}" if url and url.isprintable() and " " not in url else style


def lines(each: Iterable["Text"]) -> "Text":
    joined = line()
    for text in filter(None, each):
        joined.append("\n" if joined else "").append_text(text)
    return joined


def worded(said: Iterable[Line]) -> "Text":
    return _assembled([(text, _STYLES[tone]) for text, tone in each] for each in said)


def _assembled(styled_lines: Iterable[list[tuple[str, str]]]) -> "Text":
    """Without the empty lines."""
    from rich.text import Span, Text

    texts, spans, length = [], [], 0
    for pieces in styled_lines:
        shown = [(safe(text), style) for text, style in pieces if text]
        for text, style in [("\n", ""), *shown] if shown and length else shown:
            texts.append(text)
            spans += [Span(length, length + len(text), style)] if style else []
            length += len(text)
    return Text("".join(texts), overflow="fold", spans=spans)


class Canvas:
    # It has no edge to keep within, and can be scrolled.
    is_page = False

    def __init__(self, file: TextIO, zone: tzinfo | None, is_terminal: bool) -> None:
        from rich.console import Console

        self.zone = zone
        self._console = Console(
            file=file, force_terminal=is_terminal or None, markup=False, emoji=False, highlight=False
        )
        self._console.width = max(self._console.width, _NARROWEST)
        self.width = self._console.width

    def print(self, text: "Text | None" = None, wrap: bool = True) -> None:
        self._console.print(text or "", soft_wrap=not wrap)

    def table(
        self, headers: Sequence[str], rows: Sequence[Sequence["Text"]], whole: int = 1, spaced: bool = False
    ) -> None:
        """The first line of each cell in the first `whole` columns is never cut or wrapped."""
        from rich.segment import Segments

        from sparklog.render.terminal.grid import Grid

        grid = Grid(self._console, [line((header, "bold")) for header in headers], rows, whole)
        self._console.print(Segments(grid.segments(spaced)), crop=False)

    def heading(self, subject: str, criteria: Criteria, at: datetime | None) -> None:
        self.print(worded([question(subject, criteria, at)]))

    def heading_of(self, subject: str, sources: str, criteria: Criteria, at: datetime | None) -> None:
        """For rows that are drawn from the queries or applications that match."""
        self.heading(f"{subject} of {sources}" if criteria.conditions else subject, criteria, at)
        self.print()
