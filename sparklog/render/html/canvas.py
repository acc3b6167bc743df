"""A canvas that keeps what is drawn on it, for a template. So a page says just what the terminal does."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple

from rich.text import Text

from sparklog.render.terminal.canvas import Canvas, line
from sparklog.render.terminal.grid import is_number

# Every drawing takes its wide form.
_WIDTH = 400
_TIMELINE = re.compile("[·▁-█]+")


class Run(NamedTuple):
    text: str
    # The words of its style in the terminal, which the style sheet has as classes.
    classes: str = ""
    link: str | None = None


class Paragraph(NamedTuple):
    runs: list[Run]
    # Its lines and spaces are kept, as those of a tree or a plan must be.
    is_fixed: bool


class Table(NamedTuple):
    headers: Sequence[str]
    rows: list[list[list[Run]]]
    holds_numbers: list[bool]


class PageCanvas(Canvas):
    is_page = True

    def __init__(self, zone: tzinfo | None) -> None:
        self.zone, self.width = zone, _WIDTH
        self.blocks: list[Paragraph | Table] = []
        self._is_after_gap = True

    def print(self, text: Text | None = None, wrap: bool = True) -> None:
        last = self.blocks[-1] if self.blocks and not self._is_after_gap else None
        self._is_after_gap = not text
        if text and isinstance(last, Paragraph) and last.is_fixed and not wrap:
            last.runs.extend([Run("\n"), *runs_of(text)])
        elif text:
            self.blocks.append(Paragraph(runs_of(text), not wrap))

    def table(
        self, headers: Sequence[str], rows: Sequence[Sequence[Text]], whole: int = 1, spaced: bool = False
    ) -> None:
        numbers = [all(is_number(row[at].plain) for row in rows) for at in range(len(headers))]
        self.blocks.append(
            Table([line(each).plain for each in headers], [list(map(runs_of, row)) for row in rows], numbers)
        )


def runs_of(text: Text) -> list[Run]:
    """Its spans do not overlap."""
    runs, done, plain = [], 0, text.plain
    for start, end, style in sorted(text.spans, key=lambda span: span.start):
        classes, _, link = str(style).partition(" link ")
        runs += [Run(plain[done:start]), Run(plain[start:end], classes, web_address(link))]
        done = end
    runs = [run for run in (*runs, Run(plain[done:])) if run.text]
    return [run._replace(classes=f"{run.classes} timeline") if _TIMELINE.fullmatch(run.text) else run for run in runs]


def web_address(url: str | None) -> str | None:
    return url if url and url.startswith(("http://", "https://")) else None
