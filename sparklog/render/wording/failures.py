"""The words for a row of `failures`."""

from collections.abc import Iterator
from datetime import tzinfo

from sparklog.model.causes import EXITED
from sparklog.questions.failures import FailureRow
from sparklog.render.text import count, listing
from sparklog.render.wording.lines import Line, aside, line
from sparklog.render.wording.overview import minute
from sparklog.render.wording.queries import short_error


def extent(zone: tzinfo | None, row: FailureRow) -> Iterator[Line]:
    yield line((count(len(row.app_ids), "application"), "strong"))
    yield line((count(row.failed_queries, "failed query", "failed queries"), "bad") if row.failed_queries else None)
    yield line(count(row.failed_tasks, "failed task") if row.failed_tasks else None)
    yield line(count(row.lost_executors, "lost executor") if row.lost_executors else None)
    first, last = minute(zone, row.first), minute(zone, row.last)
    yield from [aside(f"at {first}")] if first == last else [aside(f"first {first}"), aside(f"last  {last}")]


def cause(row: FailureRow) -> Iterator[Line]:
    yield line((row.signature, "alarm" if row.is_fatal else "warning"))
    yield aside(None if row.is_fatal else "It made no query fail.")
    most = "most had the " if len(row.app_ids) > 1 else ""
    yield line(f"{most}table{'s' * (len(row.tables) > 1)} ", (listing(row.tables), "detail")) if row.tables else []
    yield line(f"{most}host{'s' * (len(row.hosts) > 1)} ", (listing(row.hosts), "host")) if row.hosts else []
    query = "" if row.example_execution_id is None else f", query {row.example_execution_id}"
    if row.signature.startswith(EXITED):
        yield line(f"as in {row.example_app_id}")
        yield aside("Its last query did not fail, so look for the cause in the driver's own log.")
    else:
        yield from (line(f"as in {row.example_app_id}{query}:"), aside(short_error(row.example)))
