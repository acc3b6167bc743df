"""The words for one application in `show`."""

from collections.abc import Iterator, Sequence
from datetime import timedelta, tzinfo

from sparklog.model.lengths import shorten
from sparklog.questions.details import Details, LogLink, QueryDetail, Trouble
from sparklog.render.text import clock, count, duration, listing, period, zone_label
from sparklog.render.wording.lines import Line, aside, line
from sparklog.render.wording.queries import (
    access_line,
    error_line,
    person,
    short_error,
    statement_line,
    task_line,
    volume,
)

_SHOWN_TABLES = 8
_SHOWN_TAGS = 12
_VALUE_CHARACTERS = 300
# A query that touched no table is trivial if it took less than this.
_TRIVIAL_MS = 2000


def title(attempt: Details) -> Line:
    number = attempt.attempt and f" attempt {attempt.attempt}"
    return line((attempt.app_id, "strong"), number, attempt.name and f"  {attempt.name}")


def summary(zone: tzinfo | None, attempt: Details) -> Iterator[Line]:
    state = "ended" if attempt.end else f"unfinished, last event {clock(attempt.last_event, zone)}"
    facts = [
        attempt.user and f"user {attempt.user}",
        attempt.queue and f"queue {attempt.queue}",
        attempt.spark_version and f"Spark {attempt.spark_version}",
        state,
        f"exit code {attempt.exit_code}" if attempt.exit_code else None,
        count(attempt.failed_queries, "failed query", "failed queries") if attempt.failed_queries else None,
    ]
    yield line(", ".join(filter(None, facts)))
    yield line(f"{period(attempt.start, attempt.end, zone)} ({zone_label(zone, attempt.start)})")
    yield line((f"tags {listing(attempt.tags, _SHOWN_TAGS)}", "detail") if attempt.tags else None)
    if attempt.possible:
        yield line((f"Something may be missing: {attempt.possible}.", "caution"))


def when(zone: tzinfo | None, query: QueryDetail) -> Iterator[Line]:
    yield line(clock(query.start, zone))
    number = f"job {query.job_id}" if query.job_id is not None else "no plan"
    took = "no end" if query.duration_ms is None else duration(timedelta(milliseconds=query.duration_ms))
    yield line((f"{number if query.execution_id is None else f'#{query.execution_id}'}, {took}", "aside"))


def what(attempt: Details, query: QueryDetail) -> Iterator[Line]:
    yield from touched(query, _SHOWN_TABLES)
    yield from asker(attempt, query)
    yield task_line(query.tags)
    yield statement_line(query.statement) or aside(None if query.tables or query.error else "touched no table")
    yield error_line(query.error)


def touched(query: QueryDetail, most: int | None = None) -> Iterator[Line]:
    touches = sorted(query.tables, key=lambda touch: touch.kind in ("read", "source"))
    for touch in touches[:most]:
        figures = volume(touch.rows, touch.bytes, touch.files)
        yield access_line(touch) + aside(figures and f", {figures}")
    if most and len(touches) > most:
        yield aside(f"and {len(touches) - most} more")
    if query.rows_written is not None and not any(each.kind == "write" and each.rows is not None for each in touches):
        yield line(f"{count(query.rows_written, 'row')} written")


def asker(attempt: Details, query: QueryDetail) -> Iterator[Line]:
    if query.user != attempt.user or (query.session and not query.user):
        yield line((f"by {person(query.user, query.user_inferred, query.session)}", "detail"))


def is_trivial(query: QueryDetail) -> bool:
    """Such as a temporary view, SET or USE."""
    return not (query.tables or query.causes) and query.duration_ms is not None and query.duration_ms < _TRIVIAL_MS


def folded(zone: tzinfo | None, queries: Sequence[QueryDetail]) -> tuple[Line, Line]:
    return aside(clock(queries[0].start, zone)), aside(f"{len(queries):,} short queries that touched no table")


def trouble(each: Trouble) -> Line:
    counted = {
        "task failure": count(each.count, "failed task"),
        "fetch failure": count(each.count, "failed fetch", "failed fetches"),
    }.get(each.kind) or count(each.count, each.kind)
    where = f" {'from' if each.kind == 'fetch failure' else 'on'} {listing(each.hosts)}" if each.hosts else ""
    return line((counted, "warning"), (where, "host"), ": ", short_error(each.error))


def settings(values: dict[str, str]) -> Iterator[Line]:
    return (line(key, (f"={shorten(value, _VALUE_CHARACTERS)}", "detail")) for key, value in values.items())


def causes(query: QueryDetail) -> Iterator[Line]:
    for at, cause in enumerate(query.causes):
        yield line(("caused by " * bool(at), "aside"), (cause, "alarm" if cause is query.causes[-1] else "plain"))


def log_owner(link: LogLink) -> Line:
    owner = "the driver" if link.executor == "driver" else f"executor {link.executor}"
    failed = f", {count(link.failed_tasks, 'failed task')}" * bool(link.failed_tasks)
    return line(owner, link.host and (f" on {link.host}", "host"), (failed, "bad"))
