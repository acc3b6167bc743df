"""Some of the applications that a search went through, to explain why it found nothing."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sparklog.conditions.criteria import Criteria
from sparklog.logs.layouts import Log
from sparklog.runners.reading import Inquiry, Reading
from sparklog.runners.sieve import Sieve

# For each clause. A hint must not cost as much as the search did.
MAX_LOGS = 300
_MAX_BYTES = 128 * 1024 * 1024


class Sample(NamedTuple):
    values: list[Any]
    # For each clause of the criteria: whether every application that could meet it is in the sample.
    is_complete: list[bool]


def sample_logs(
    searched: list[tuple[Log, int]],
    sieve: Sieve,
    read: Callable[[list[Log], Inquiry], Iterable[tuple[Log, Reading]]],
    inquiry: Inquiry,
) -> Sample:
    """The newest logs that could meet each clause, and then the newest of all. Each comes with its tags from pass 1."""

    def could_meet(clause: Criteria) -> list[Log]:
        tags = {each.needles() for each in clause.conditions}
        bits = sum(1 << sieve.tags.index(tag) for tag in tags if tag in sieve.tags)
        return [log for log, seen in searched if seen & bits == bits]

    chosen: dict[Log, None] = {}
    clauses = inquiry.criteria.clauses()
    for clause in (*clauses, Criteria()):
        budget = _MAX_BYTES
        for log in sorted(could_meet(clause), key=lambda log: (-log.mtime, log.path))[:MAX_LOGS]:
            if log.size <= budget:
                chosen[log] = None
                budget -= log.size
    observed = {log: reading.value for log, reading in read(list(chosen), inquiry) if reading.value}
    return Sample(list(observed.values()), [all(log in observed for log in could_meet(each)) for each in clauses])
