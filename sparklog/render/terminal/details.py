"""The page of `show`."""

from collections.abc import Sequence
from itertools import groupby

from sparklog.model.lengths import shorten
from sparklog.questions.details import Details, QueryDetail
from sparklog.questions.show import only_latest
from sparklog.render.records import Record
from sparklog.render.terminal.canvas import Canvas, line, lines, linked, worded
from sparklog.render.wording import details as words
from sparklog.render.wording.lines import Line
from sparklog.render.wording.queries import says_nothing

_SHOWN_QUERIES = 50
_SHOWN_FAILURES = 10
_SHOWN_HOSTS = 20
_SHOWN_LOGS = 5


def query_records(attempts: list[Record]) -> tuple[list[Record], list[str]]:
    """For CSV: one row for each query."""
    rows = [{**attempt, **query} for attempt in attempts for query in attempt["queries"]]
    return rows, ["app_id", "attempt", *QueryDetail.__struct_fields__]


def draw_details(
    limit: int | None, has_conditions: bool, canvas: Canvas, attempts: Sequence[Details], added: object
) -> None:
    for attempt in attempts:
        _draw_heading(canvas, attempt, attempt.url)
        if attempt.troubles or any(query.error for query in attempt.queries):
            _title(canvas, "What failed")
            _draw_queries(
                canvas, attempt, [query for query in attempt.queries if query.error], limit or _SHOWN_FAILURES
            )
            if attempt.troubles:
                canvas.print(worded(map(words.trouble, attempt.troubles[:_SHOWN_FAILURES])))
                canvas.print()
        _draw_queries(canvas, attempt, [query for query in attempt.queries if not query.error], limit or _SHOWN_QUERIES)
        if not attempt.queries:
            canvas.print(line(("No query meets the conditions." if has_conditions else "It ran no query.", "dim")))
            canvas.print()
        _draw_hosts(canvas, attempt)
        canvas.print()
        _section(canvas, "Settings", list(words.settings(attempt.settings)))


def draw_query(canvas: Canvas, attempts: Sequence[Details], added: object) -> None:
    """One query in full. Its plan comes last, being the longest."""
    for attempt in attempts:
        for query in attempt.queries:
            _draw_heading(canvas, attempt, query.url)
            when: Line = [piece for each in words.when(canvas.zone, query) for piece in (*each, (" ", "plain"))]
            _section(canvas, "Query", [when, *words.asker(attempt, query), *words.touched(query)])
            _section(
                canvas, "Why it failed" if query.error else "Why one of its jobs failed", list(words.causes(query))
            )
            _section(
                canvas,
                "Tasks that were retried",
                [words.trouble(each) for each in attempt.troubles if each.kind != "failed job"],
            )
            _verbatim(canvas, "Statement", None if says_nothing(query.statement or "") else query.statement)
            _section(canvas, "Its session's settings", list(words.settings(query.settings)))
            inherited = {key: value for key, value in attempt.settings.items() if key not in query.settings}
            _section(canvas, "The application's settings", list(words.settings(inherited)))
            _draw_logs(canvas, query)
            _verbatim(canvas, "Plan", query.plan)


def _draw_heading(canvas: Canvas, attempt: Details, url: str | None) -> None:
    canvas.print(worded([words.title(attempt)]), wrap=False)
    canvas.print(worded(words.summary(canvas.zone, attempt)))
    for address in filter(None, [url and linked(url, url, "dim"), (attempt.log, "dim")]):
        canvas.print(line(address), wrap=False)
    canvas.print()


def _draw_queries(canvas: Canvas, attempt: Details, queries: list[QueryDetail], limit: int) -> None:
    groups = [
        group
        for is_trivial, run in groupby(queries, words.is_trivial)
        for group in ([list(run)] if is_trivial else ([query] for query in run))
    ]
    rows = [
        [worded([each]) for each in words.folded(canvas.zone, group)]
        if len(group) > 1
        else [worded(words.when(canvas.zone, group[0])), worded(words.what(attempt, group[0]))]
        for group in groups[-limit:]
    ]
    if rows:
        canvas.table(["Query", "What it did"], rows, spaced=True)
        if len(groups) > limit:
            canvas.print(line((only_latest(sum(map(len, groups[-limit:])), len(queries)), "dim")))
        canvas.print()


def _draw_logs(canvas: Canvas, query: QueryDetail) -> None:
    if not query.logs:
        return
    _title(canvas, "Logs")
    shown = [each for at, each in enumerate(query.logs) if at < _SHOWN_LOGS or each.executor == "driver"]
    for link in shown:
        canvas.print(worded([words.log_owner(link)]))
        canvas.print(lines(line((f"  {url}", "dim")) for url in link.urls.values()), wrap=False)
    if len(query.logs) > len(shown):
        canvas.print(line((f"and {len(query.logs) - len(shown):,} more executors, in --format json", "dim")))
    canvas.print()


def _title(canvas: Canvas, title: str) -> None:
    canvas.print(line((title, "bold")))


def _section(canvas: Canvas, title: str, said: list[Line]) -> None:
    if any(said):
        _title(canvas, title)
        canvas.print(worded(said))
        canvas.print()


def _verbatim(canvas: Canvas, title: str, text: str | None) -> None:
    """It keeps its lines, and can be copied."""
    if text:
        _title(canvas, title)
        canvas.print(lines(line(each.expandtabs(4) or " ") for each in text.split("\n")), wrap=False)
        canvas.print()


def _draw_hosts(canvas: Canvas, attempt: Details) -> None:
    rows = [
        [
            line(host.host, (" (driver)", "dim") if host.driver else None),
            line(f"{host.executors:,}"),
            line(f"{host.tasks:,}"),
            line((f"{host.failed_tasks:,}", "red" if host.failed_tasks else "")),
            lines(line((shorten(reason, 100), "red")) for reason in host.lost_executors[:3]),
        ]
        for host in attempt.hosts[:_SHOWN_HOSTS]
    ]
    if rows:
        canvas.table(["Host", "Executors", "Tasks", "Failed", "Lost executors"], rows, whole=0)
    if len(attempt.hosts) > _SHOWN_HOSTS:
        canvas.print(line((f"and {len(attempt.hosts) - _SHOWN_HOSTS:,} more hosts, in --format json", "dim")))
