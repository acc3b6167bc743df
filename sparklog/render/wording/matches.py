"""The words for a row of `find`."""

from collections.abc import Iterator
from datetime import tzinfo

from sparklog.conditions.evidence import Match
from sparklog.conditions.host import RAN_ITS_TASKS
from sparklog.questions.rows import QueryRow, Row
from sparklog.render.text import clock, count, duration, listing, period
from sparklog.render.wording.lines import Line, Piece, line
from sparklog.render.wording.queries import access_line, error_line, person, short_error, statement_line, task_line

_SHOWN_QUERIES = 3
_SHOWN_HOSTS = 4
_ON_HOSTS = ("executor", "driver", "task failure", "fetch failure", "lost executor")
_LITERAL = ("text", "tag", "setting")


def status(row: Row) -> Iterator[Line]:
    state: Piece = ("unfinished", "caution")
    if row.end:
        state = f"{'took' if isinstance(row, QueryRow) else 'ended after'} {duration(row.end - row.start)}", "plain"
    if isinstance(row, QueryRow):
        yield line(f"query {row.execution_id}, " if row.execution_id is not None else None, state)
        return
    yield line(state)
    if row.failed_queries:
        yield line((count(row.failed_queries, "failed query", "failed queries"), "bad"))


def task(row: Row) -> Line:
    """An application's line leaves out what its queries' lines say."""
    of_queries = set() if isinstance(row, QueryRow) else {tag for match in row.matches for tag in match.tags}
    return task_line([tag for tag in row.tags if tag not in of_queries])


def why(zone: tzinfo | None, row: Row) -> Iterator[Line]:
    if row.possible:
        yield line(("possible: ", "warning"), row.possible)
    queries: dict[object, list[Match]] = {}
    for match in row.matches:
        if match.kind not in (*_ON_HOSTS, "session", *_LITERAL):
            queries.setdefault((match.execution_id, match.start), []).append(match)
    shown = _most_telling(list(queries.values()))
    for matches in shown:
        yield from _query(zone, matches, with_time=not isinstance(row, QueryRow))
    if hidden := len(queries) - len(shown) + row.matches_omitted:
        yield line((f"and {hidden:,} more; see --by query", "aside"))
    if isinstance(row, QueryRow) and not queries:
        yield from (
            line(row.session and f"in session {row.session}"),
            statement_line(row.statement),
            error_line(row.error),
        )
    hosts = [match for match in row.matches if match.kind in _ON_HOSTS]
    yield from (_host(match, len(queries) + row.matches_omitted) for match in hosts[:_SHOWN_HOSTS])
    if len(hosts) > _SHOWN_HOSTS:
        yield line((f"and {count(len(hosts) - _SHOWN_HOSTS, 'more host')}", "aside"))
    for match in [match for match in row.matches if match.kind == "session" and not queries][:_SHOWN_QUERIES]:
        assert match.start
        yield line(person(match.user, False, match.value), f", {period(match.start, match.end, zone)}")
    yield from (line(f"{match.kind} ", (match.value, "aside")) for match in row.matches if match.kind in _LITERAL)


def in_short(zone: tzinfo | None, row: Row) -> Line:
    """One line in place of `status` and `why`."""
    accesses = [match for match in row.matches if match.kind in ("read", "write", "ddl", "unknown")]
    if row.possible or not accesses:
        first, more = next(filter(None, why(zone, row)), []), 0
    else:
        telling = max(reversed(accesses), key=lambda match: (match.kind == "write", match.failed))
        first, more = access_line(telling), len(accesses) - 1 + row.matches_omitted
    has_failed = bool(row.error) if isinstance(row, QueryRow) else any(match.failed for match in row.matches)
    is_open = not row.end or any(match.end is None and not match.failed for match in accesses)
    marks = [
        line((f"{more:,} more", "aside") if more else None),
        line(("FAILED", "alarm") if has_failed and not (first and first[0][1] == "alarm") else None),
        line(("unfinished", "caution") if is_open else None),
        line((count(row.failed_queries, "failed query", "failed queries"), "bad"))
        if row.failed_queries and not has_failed and not isinstance(row, QueryRow)
        else [],
    ]
    return [piece for each in filter(None, [first, *marks]) for piece in (*line(", "), *each)][1:]


def _most_telling(queries: list[list[Match]]) -> list[list[Match]]:
    """The latest, in time order; but a write or a failure is never hidden behind reads."""
    order = range(len(queries))
    ranked = sorted(order, key=lambda at: (any(match.kind == "write" or match.failed for match in queries[at]), at))
    return [queries[at] for at in sorted(ranked[-_SHOWN_QUERIES:])]


def _query(zone: tzinfo | None, matches: list[Match], with_time: bool) -> Iterator[Line]:
    first = matches[0]
    accesses = [match for match in matches if match.kind not in ("query", "failure")]
    for match in accesses[:_SHOWN_HOSTS]:
        text = access_line(match) + line((" (whole table)", "detail") if match.whole_table else None)
        text += line((f" ({listing(match.columns)})", "detail") if match.columns else None)
        text += line((" (inferred from its location)", "aside") if match.inferred else None)
        yield text + line((f", {count(match.rows, 'row')}", "aside") if match.rows is not None else None)
    if len(accesses) > _SHOWN_HOSTS:
        yield line((f"and {len(accesses) - _SHOWN_HOSTS:,} more", "aside"))
    who = person(first.user, first.user_inferred, first.session if first.user else None)
    when = f"at {clock(first.start, zone)}" if with_time and first.start else ""
    is_open = with_time and accesses and first.end is None and not first.failed
    ending: Piece | None = (", and this query is unfinished", "caution") if is_open else None
    yield line(when, " " * bool(when and who), who and (f"by {who}", "detail"), ending)
    yield task_line(first.tags) if with_time else []
    yield statement_line(first.statement)
    yield error_line(first.error or (first.value if first.kind == "failure" else None))


def _host(match: Match, queries: int) -> Line:
    if match.error:
        trouble = {
            "task failure": f"failed {count(match.failed_tasks or 0, 'task')}",
            "fetch failure": f"could not be fetched from by {count(match.failed_tasks or 0, 'task')}",
        }.get(match.kind, "lost an executor")
        return line((match.value or "a host", "host"), f" {trouble}: ", (short_error(match.error), "bad"))
    if match.kind == "driver":
        role = "was the driver"
    elif match.operation == RAN_ITS_TASKS:
        whose = "the query's" if queries <= 1 else f"those {queries:,} queries'"
        role = (
            f"ran {match.tasks:,} of {whose} {count(match.total_tasks, 'task')}"
            if match.total_tasks
            else f"ran {whose} tasks"
        )
    else:
        role = (match.operation or "").replace("ran tasks", f"ran {count(match.tasks or 0, 'task')}")
    return line(
        (match.value, "host"), f" {role}", (f", {match.failed_tasks:,} failed", "bad") if match.failed_tasks else None
    )
