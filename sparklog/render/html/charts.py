"""The geometry of the report's two drawings."""

import math
from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from sparklog.model.lengths import shorten
from sparklog.questions.graph import Node
from sparklog.questions.lineage import Lineage
from sparklog.questions.writes import Write
from sparklog.render.text import count, safe
from sparklog.render.wording.overview import minute, node

BOX_WIDTH, BOX_HEIGHT = 196, 40
_COLUMN, _ROW = BOX_WIDTH + 34, BOX_HEIGHT + 12
_BOXES_PER_COLUMN = 10
_DOWNSTREAM_COLUMNS = 3
_LABEL_CHARACTERS = 27
_LABELLED_BARS = 12


class Bar(NamedTuple):
    """In percent of the chart."""

    left: float
    height: float
    kind: str
    label: str
    title: str


class Box(NamedTuple):
    x: int
    y: int
    # The database or the folder above, and the name itself.
    prefix: str
    name: str
    title: str
    kind: str
    # Its place in the order to rebuild.
    number: int | None = None


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    # SVG paths.
    arrows: list[str]


def bars(writes: Sequence[Write], zone: tzinfo | None) -> list[Bar]:
    """At their times, and as high as their rows."""
    times, most = [write.query.start.timestamp() for write in writes], max(write.rows or 0 for write in writes) or 1
    period, made = max(times) - min(times), []
    for write, time in zip(writes, times, strict=True):
        left = 4 + 92 * (time - min(times)) / period if period else 50
        rows = "rows unknown" if write.rows is None else count(write.rows, "row")
        kind = "odd" if write.oddity and not write.is_earlier else "earlier" if write.is_earlier else "usual"
        figure = "?" if write.rows is None else f"{write.rows:,}"
        label = write.oddity if write.oddity in ("failed", "unfinished") else figure
        title = f"{minute(zone, write.query.start)}, {rows}, {safe(write.query.app_id)}"
        made.append(Bar(round(left, 2), round(100 * (write.rows or 0) / most, 1), kind, label, title))
    # An odd one is drawn last, and gets its label first. A label needs room from its neighbours'.
    labelled: list[float] = []
    ordered = sorted(made, key=lambda bar: (bar.kind != "odd", -bar.left))
    for at, bar in enumerate(ordered):
        if (bar.kind == "odd" or len(made) <= _LABELLED_BARS) and all(abs(bar.left - other) > 9 for other in labelled):
            labelled.append(bar.left)
        else:
            ordered[at] = bar._replace(label="")
    return ordered[::-1]


def graph(result: Lineage) -> Drawing:
    """From left to right: what feeds it, the table, and what is built from it. What does not fit shares a box."""
    order = {each: at for at, each in enumerate((each for group in result.order for each in group), 1)}
    columns = _columns(result, order)
    height, boxes, at = _ROW * min(max(map(len, columns)), _BOXES_PER_COLUMN), [], dict[Node, tuple[int, int]]()
    for number, nodes in enumerate(columns):
        shown = nodes if len(nodes) <= _BOXES_PER_COLUMN else nodes[: _BOXES_PER_COLUMN - 1]
        x, top = number * _COLUMN + 1, (height - _ROW * min(len(nodes), _BOXES_PER_COLUMN)) // 2 + 8
        for row, each in enumerate(nodes):
            at[each] = x, top + _ROW * min(row, len(shown))
        for each in shown:
            kind = "root" if each in result.roots else "rebuild" if each in order else "other"
            boxes.append(Box(*at[each], *_label(each), safe(node(each)), kind, order.get(each)))
        if len(shown) < len(nodes):
            more = f"and {len(nodes) - len(shown):,} more"
            boxes.append(Box(*at[nodes[-1]], "", more, more, "more"))
    ends = dict.fromkeys(
        (at[source], at[target])
        for source, target in (edge.ends for edge in result.edges)
        if source in at and target in at
    )
    arrows = [_arrow(source, target) for source, target in ends if source != target]
    return Drawing(len(columns) * _COLUMN, height + 8, boxes, arrows)


def _columns(result: Lineage, order: dict[Node, int]) -> list[list[Node]]:
    level = dict.fromkeys(result.roots, 0)
    for step in result.downstream:
        level.setdefault(step.edge.ends[1], level.get(step.reached_from, 0) + 1)
    feeders: dict[Node, list[Node]] = {}
    for step in result.downstream:
        feeders.setdefault(step.edge.ends[1], []).append(step.edge.ends[0])
    # A table stands to the right of all that must be rebuilt before it.
    for each in order:
        earlier = (level[other] + 1 for other in feeders.get(each, ()) if order.get(other, math.inf) < order[each])
        level[each] = max([level[each], *earlier]) if level[each] else 0
    for step in result.upstream:
        if step.reached_from in result.roots:
            level.setdefault(step.edge.ends[0], -1)
    columns: dict[int, list[Node]] = {}
    for each in sorted(level, key=lambda each: (order.get(each, 0), each.name)):
        columns.setdefault(min(level[each], _DOWNSTREAM_COLUMNS), []).append(each)
    return [columns[number] for number in sorted(columns)]


def _label(each: Node) -> tuple[str, str]:
    prefix, separator, name = safe(each.name).rpartition("/" if "/" in each.name else ".")
    return shorten(prefix + separator, _LABEL_CHARACTERS + 3), _fitted(name)


def _fitted(name: str) -> str:
    """Tables often differ only in their ends. A Chinese character takes the room of two."""
    if cell_len(name) <= _LABEL_CHARACTERS:
        return name
    half = _LABEL_CHARACTERS // 2
    return f"{set_cell_size(name, half).rstrip()}…{set_cell_size(name[::-1], half).rstrip()[::-1]}"


def _arrow(source: tuple[int, int], target: tuple[int, int]) -> str:
    """One that does not lead to the right goes round the right side of its target."""
    x1, y1, y2 = source[0] + BOX_WIDTH, source[1] + BOX_HEIGHT // 2, target[1] + BOX_HEIGHT // 2
    if target[0] > source[0]:
        return f"M{x1} {y1}C{x1 + 20} {y1} {target[0] - 24} {y2} {target[0] - 2} {y2}"
    x2 = target[0] + BOX_WIDTH
    return f"M{x1} {y1}C{x1 + 28} {y1} {x2 + 28} {y2} {x2 + 2} {y2}"
