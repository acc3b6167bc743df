"""The sentences of a report."""

import os
import shlex
from collections.abc import Iterator
from datetime import tzinfo

from sparklog.conditions.times import to_datetime
from sparklog.masking import mask, mask_address
from sparklog.model.tags import identity
from sparklog.questions.report import Report
from sparklog.questions.writes import Write
from sparklog.render.text import clock, count, listing
from sparklog.render.wording.lines import Line, line
from sparklog.render.wording.overview import minute
from sparklog.render.wording.queries import access_line, person, short_error, statement_line, task_line


def subject(report: Report) -> str:
    return mask(" ".join([mask_address(report.of), *report.partitions]))


def oddity(write: Write) -> str:
    usual = f", where {write.usual_rows:,.0f} is usual" if write.usual_rows is not None else ""
    if write.oddity == "failed":
        return "It failed."
    if write.oddity == "unfinished":
        return "Its log shows no end, so it is still running or was cut off."
    if write.oddity == "emptied":
        return "It removed the rows."
    return f"It wrote {count(write.rows, 'row') if write.rows else 'no rows'}{usual}." if write.oddity else ""


def in_brief(zone: tzinfo | None, report: Report) -> Iterator[str]:
    if not report.is_known:
        yield "The logs do not show this table at all, so this report can say nothing about it."
        yield from report.hints
        return
    asked = [write for write in report if not write.is_earlier]
    if write := report.write:
        query, odd = write.query, sum(bool(each.oddity) for each in asked)
        which = f"on {minute(zone, query.start)}, by {query.user or 'an unknown user'} in {query.name or query.app_id}"
        times = f"It was written {'more than ' * report.has_more}{len(asked):,} times."
        if len(asked) == 1:
            yield f"It was written once, {which}. {oddity(write)}".strip()
        elif odd:
            stand = f"{odd:,} writes stand out. One was" if odd > 1 else "The write that stands out was"
            yield f"{times} {stand} {which}. {oddity(write)}"
        else:
            yield f"{times} No write stands out by its rows, so this report looks into the one {which}."
    else:
        yield f"The logs show no write of it{' in this time' * report.criteria.window.has_bounds}."
    if report.changes and (
        changed := list(dict.fromkeys(each.what for each in report.changes if each.what != "duration"))
    ):
        yield f"Against the run before, these differ: {listing(changed, 6)}."
    if report.failures:
        yield f"Queries or tasks that touched it failed, with {count(len(report.failures), 'root cause')}."
    if report.suspects:
        yield f"Suspect hosts: {listing([row.host for row in report.suspects])}."
    people, rebuilt = {reader.user for reader in report.readers}, len(report.lineage.to_rebuild)
    users = count(len(people), "user") if people else "nobody"
    if report.write:
        tables = count(rebuilt, "table has", "tables have") if rebuilt else "No table has"
        yield f"{tables} to be rebuilt, and {users} read the data afterwards."
    else:
        yield f"In the logs, {count(rebuilt, 'table was', 'tables were')} built from it, and {users} read it or those."
    if report.possible:
        doubted = count(len({row.app_id for row in report.possible}), "application")
        yield f"The logs cannot tell about {doubted}; see the end."


def what_it_did(write: Write) -> Iterator[Line]:
    yield from (access_line(match) for match in write.query.matches if match.kind == "write")
    yield line((oddity(write), "alarm")) if not write.is_earlier else []


def who(zone: tzinfo | None, write: Write) -> Iterator[tuple[str, Line]]:
    query = write.query
    is_inferred = any(match.user_inferred for match in query.matches)
    facts = {
        "When": line(clock(query.start, zone), f" to {clock(query.end, zone, '%H:%M:%S')}" if query.end else None),
        "User": line(person(query.user, is_inferred, query.session)),
        "Task": task_line(query.tags) or line(("No scheduler left its task in the log.", "aside")),
        "Tags": line(listing([tag for tag in query.tags if tag not in identity(query.tags)], 12)),
        "Queue": line(query.queue),
        "Statement": statement_line(query.statement, 1500),
        "Error": line((short_error(query.error), "bad") if query.error else None),
    }
    return ((name, said) for name, said in facts.items() if said)


def command(report: Report) -> str:
    """With its times as they were read, so that an age means the same tomorrow."""
    window, given = report.criteria.window, report.where["log_dir"]
    zone = window.zone
    places = [given] if isinstance(given, str | os.PathLike) else list(given or report.coverage.places)
    words = [
        "sparklog",
        "report",
        mask_address(report.of),
        *(word for each in report.partitions for word in ("--partition", each)),
    ]
    for option, millis in (("--since", window.since), ("--until", window.until)):
        if millis is not None:
            moment = to_datetime(millis).astimezone(zone)
            words += [option, moment.isoformat(timespec="milliseconds" if millis % 1000 else "seconds")]
    offset = clock(report.coverage.end or to_datetime(window.since or 0), zone, "%z")
    words += ["--tz", window.tz or f"{offset[:3]}:{offset[3:5]}"]
    words += [word for place in places for word in ("--log-dir", mask_address(os.fspath(place)))]
    words += ["--history-server", mask_address(server)] if (server := report.where["history_server"]) else []
    return shlex.join([*words, "--output", "incident.html"])
