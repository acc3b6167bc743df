"""The page of `report`."""

from collections.abc import Callable
from datetime import datetime, timezone
from functools import partial

from sparklog.conditions.criteria import Criteria
from sparklog.questions.readers import Reader
from sparklog.questions.report import MAX_WRITES, Report
from sparklog.questions.writes import Write
from sparklog.render.html import charts
from sparklog.render.html.canvas import Paragraph, Table
from sparklog.render.html.pages import drawn, templates
from sparklog.render.terminal.canvas import Canvas, line, lines, linked, worded
from sparklog.render.terminal.changes import draw_diff
from sparklog.render.terminal.failures import draw_causes
from sparklog.render.terminal.overview import draw_host_rows
from sparklog.render.text import clock, count, listing, safe
from sparklog.render.wording import notes
from sparklog.render.wording import report as words
from sparklog.render.wording.overview import minute, node, question
from sparklog.render.wording.queries import task_line

_LISTED_WRITES = 20
_LISTED_CAUSES = 10
_LISTED_HOSTS = 15
# Beyond these, a reader's applications share one row.
_LISTED_READERS = 40


def report_page(report: Report) -> str:
    zone, flow = report.criteria.window.zone, report.lineage

    def blocks(draw: Callable[[Report, Canvas], None]) -> list[Paragraph | Table]:
        return drawn(partial(draw, report), zone).blocks

    partitions = flow.partitions_to_rebuild
    said = [*report.hints, *notes.coverage(report, zone), *notes.problems(report)]
    heading = question("Writes", Criteria(window=report.criteria.window), report.coverage.end)
    return (
        templates()
        .get_template("report.html")
        .render(
            title=f"Incident report: {safe(words.subject(report))}",
            subject=safe(words.subject(report)),
            window="".join(text for text, _ in heading)
            .replace("Writes,", "Writes")
            .replace("Writes (", "All writes ("),
            made=clock(datetime.now(timezone.utc), zone, "%Y-%m-%d %H:%M"),
            is_incomplete=bool(report.problems),
            brief=list(map(safe, words.in_brief(zone, report))),
            bars=charts.bars(report.rows, zone) if len(report) > 1 else [],
            period=[minute(zone, report[at].query.start) for at in (0, -1)] if report else [],
            has_earlier=any(write.is_earlier for write in report),
            writes=blocks(_writes),
            author=blocks(_author),
            changes=blocks(_changes),
            troubles=blocks(_troubles),
            since=report.bad_since and minute(zone, report.bad_since),
            graph=charts.graph(flow) if flow.edges else None,
            box=(charts.BOX_WIDTH, charts.BOX_HEIGHT),
            to_rebuild=[
                (safe(node(each)), safe(listing(partitions.get(each.name, []), 5)), len(group) > 1)
                for group in flow.order
                for each in group
            ],
            readers=blocks(_readers),
            possible=list(map(safe, notes.possible_matches(report.possible, 20))),
            notes=list(map(safe, said)),
            command=safe(words.command(report)),
        )
    )


def _writes(report: Report, canvas: Canvas) -> None:
    def weight(write: Write) -> tuple[object, ...]:
        return write is report.write, not write.is_earlier, bool(write.oddity), write.query.start

    ranked = sorted(report.rows, key=weight, reverse=True)
    cells = [
        [
            line(clock(write.query.start, canvas.zone)),
            line("" if write.rows is None else f"{write.rows:,}"),
            lines(
                [
                    line(linked(write.query.app_id, write.query.url)),
                    line(write.query.name),
                    worded([task_line(write.query.tags)]),
                ]
            ),
            line((write.query.user or "", "cyan")),
            lines(
                [
                    worded(words.what_it_did(write)),
                    line(("an earlier write, for comparison", "dim") if write.is_earlier else None),
                ]
            ),
        ]
        for write in sorted(ranked[:_LISTED_WRITES], key=lambda each: each.query.start, reverse=True)
    ]
    if cells:
        canvas.table(["Started", "Rows", "Application", "User", "What it did"], cells)
    else:
        canvas.print(line("There were none."))
    if len(report) > len(cells):
        canvas.print(line((f"The chart has {count(len(report) - len(cells), 'more write')}.", "dim")))
    if report.has_more:
        canvas.print(
            line((f"Only the newest {MAX_WRITES} writes were looked at; narrow the window for others.", "yellow"))
        )


def _author(report: Report, canvas: Canvas) -> None:
    if write := report.write:
        query = write.query
        number = f", query {query.execution_id}" * (query.execution_id is not None)
        canvas.print(line(linked(query.app_id + number, query.url), query.name and f" ({query.name})"))
        canvas.table(["", ""], [[line((name, "dim")), worded([said])] for name, said in words.who(canvas.zone, write)])


def _changes(report: Report, canvas: Canvas) -> None:
    if report.changes:
        draw_diff(report.changes, canvas, report.changes.rows, None)
    for sentence in report.about_changes:
        canvas.print(line((sentence.partition(". Name ")[0].rstrip(".") + ".", "dim" if report.changes else "")))


def _troubles(report: Report, canvas: Canvas) -> None:
    if report.failures:
        draw_causes(report.failures, canvas, report.failures[:_LISTED_CAUSES])
    else:
        canvas.print(line("Nothing failed in the queries that touched it."))
    if report.suspects:
        draw_host_rows(canvas, report.suspects[:_LISTED_HOSTS], [{}] * _LISTED_HOSTS)
    elif report.host_count:
        canvas.print(line("No host that worked on it is failing or slow."))
    for total, shown, name in (
        (len(report.failures), _LISTED_CAUSES, "cause"),
        (len(report.suspects), _LISTED_HOSTS, "host"),
    ):
        if total > shown:
            canvas.print(line((f"And {count(total - shown, f'more {name}')}.", "dim")))


def _readers(report: Report, canvas: Canvas) -> None:
    """Every user is named. Those who only read it come first, since no lineage leads to them."""
    groups: dict[object, list[Reader]] = {}
    for reader in sorted(report.readers, key=lambda each: bool(each.wrote)):
        is_folded = len(report.readers) > _LISTED_READERS
        groups.setdefault((reader.user, bool(reader.wrote), is_folded or reader.app_id), []).append(reader)
    cells = []
    for latest, *others in groups.values():
        read, wrote = (
            sorted({name for each in (latest, *others) for name in getattr(each, field)}) for field in ("read", "wrote")
        )
        more = f"and {count(len(others), 'earlier application')}" if others else ""
        cells.append(
            [
                line((latest.user or "unknown", "bold")),
                lines([line(linked(latest.app_id, latest.url, "none")), line(latest.name), line((more, "dim"))]),
                line(minute(canvas.zone, latest.last)),
                line(listing(read)),
                line(listing(wrote)) if wrote else line(("only read it", "yellow")),
            ]
        )
    if cells:
        canvas.table(["User", "Application", "Last read", "Read", "Wrote from it"], cells)
    else:
        canvas.print(line("The logs show no such read."))
