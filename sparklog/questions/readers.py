"""Who read a table, or one that was built from it, after the data had arrived there."""

import math
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from msgspec import Struct

from sparklog.conditions.criteria import Criteria
from sparklog.conditions.times import to_datetime
from sparklog.history.kept.source import KeptSource
from sparklog.model.answers import Verdict
from sparklog.model.application import Application
from sparklog.model.links import link
from sparklog.questions.flows import feeding, key_of
from sparklog.questions.result import Result, newest_first
from sparklog.questions.rows import Row, row_fields
from sparklog.runners.reading import Inquiry


class Reader(Struct):
    """One person's reads in one application."""

    user: str | None
    app_id: str
    name: str | None
    # Of the latest.
    url: str | None
    last: datetime
    queries: int = 0
    read: list[str] = []
    # What those queries wrote. Where it is empty, no lineage leads to this reader.
    wrote: list[str] = []


def readers(
    source: KeptSource, criteria: Criteria, server: str | None, arrivals: Mapping[str, float] | None
) -> Result[Reader]:
    """Of what the criteria name. With `arrivals`, only of those tables, each from its time on."""
    findings = source.ask(Inquiry(criteria, partial(_reads, server, arrivals), by_query=True))
    rows = [reader for own, _ in findings.values for reader in own]
    possible = newest_first(row for _, doubted in findings.values for row in doubted)
    return Result(rows, possible, criteria, findings.coverage, findings.problems)


def together(*several: Result[Reader]) -> list[Reader]:
    """The latest first. A query may be in more than one of them, so the larger count stands."""
    merged: dict[tuple[str | None, str], Reader] = {}
    for each in sorted((reader for result in several for reader in result), key=lambda each: each.last, reverse=True):
        known = merged.setdefault((each.user, each.app_id), each)
        known.queries = max(known.queries, each.queries)
        known.read, known.wrote = sorted({*known.read, *each.read}), sorted({*known.wrote, *each.wrote})
    return list(merged.values())


def _reads(
    server: str | None, arrivals: Mapping[str, float] | None, criteria: Criteria, app: Application
) -> tuple[Verdict, tuple[list[Reader], list[Row]]]:
    found: dict[str | None, Reader] = {}
    doubt = None
    for execution, finding in criteria.match_queries(app):
        end = (execution and execution.end) or app.end or math.inf
        hits = [hit for hit in finding.hits if hit.access and hit.kind in ("read", "unknown")]
        if arrivals is not None:
            hits = [
                hit for hit in hits if (hit.value in arrivals or hit.answer.doubt) and end >= arrivals.get(hit.value, 0)
            ]
        if execution is None or (hits and finding.answer.doubt):
            doubt = finding.answer.doubt
        elif hits:
            user, url, start = execution.user or app.user, link(app, server, execution), to_datetime(execution.start)
            reader = found.setdefault(user, Reader(user, app.app_id, app.name, url, start))
            reader.url, reader.last, reader.queries = url, start, reader.queries + 1
            reader.read = sorted({*reader.read, *(key_of(hit.access).name for hit in hits if hit.access)})
            written = (write for write, _ in feeding(execution.accesses) if not write.doubt)
            reader.wrote = sorted({*reader.wrote, *(key_of(each).name or "something unnamed" for each in written)})
    possible = [Row(**row_fields(app, server), possible=doubt)] if doubt else []
    return Verdict.YES if found else Verdict.POSSIBLE if doubt else Verdict.NO, (list(found.values()), possible)
