"""The writes of one table, and those among them that stand out."""

from collections.abc import Sequence
from statistics import median, median_high, median_low

from msgspec import Struct

from sparklog.model.datasets import BRINGS_ROWS
from sparklog.model.tags import identity
from sparklog.questions.rows import QueryRow, Row
from sparklog.questions.runs import without_numbers

# Against the median of the other writes.
ODD_RATIO = 2
_MIN_PEERS = 2


class Write(Struct):
    query: QueryRow
    rows: int | None
    # It came before the writes that were asked for, and is there to compare them with.
    is_earlier: bool
    # The median of the rows that its peers wrote: the other runs of its job, or else the other writes.
    usual_rows: float | None = None
    # Why it stands out: failed, unfinished, emptied, no rows, few rows or many rows.
    oddity: str | None = None


def writes_among(earlier: Sequence[Row], asked: Sequence[Row]) -> list[Write]:
    """Oldest first."""
    writes = [
        Write(row, _rows(row), is_earlier)
        for rows, is_earlier in ((earlier, True), (asked, False))
        for row in rows
        if isinstance(row, QueryRow) and any(match.kind == "write" for match in row.matches)
    ]
    counted = [(each, _job(each.query)) for each in writes if each.rows is not None and _has_succeeded(each.query)]
    for write in writes:
        others, job = [(each.rows or 0, own) for each, own in counted if each is not write], _job(write.query)
        peers = [rows for rows, own in others if own == job]
        peers = peers if len(peers) >= _MIN_PEERS else [rows for rows, _ in others]
        write.usual_rows = median(peers) if len(peers) >= _MIN_PEERS else None
        write.oddity = _oddity(write, peers)
    return sorted(writes, key=lambda write: write.query.start)


def in_question(writes: Sequence[Write]) -> Write | None:
    """The latest that stands out, one that succeeded before any other; or else the latest that wrote rows."""

    def weight(write: Write) -> tuple[bool, ...]:
        is_odd = bool(write.oddity)
        return is_odd and _has_succeeded(write.query), is_odd, not is_odd and _brings_rows(write)

    asked = (write for write in reversed(writes) if not write.is_earlier)
    return max(asked, key=weight, default=None)


def _has_succeeded(query: QueryRow) -> bool:
    return query.end is not None and not query.error


def _rows(row: Row) -> int | None:
    return next((match.rows for match in row.matches if match.kind == "write" and match.rows is not None), None)


def _brings_rows(write: Write) -> bool:
    return any(match.kind == "write" and match.operation in (*BRINGS_ROWS, "stream") for match in write.query.matches)


def _job(row: QueryRow) -> tuple[object, ...]:
    return identity(row.tags) or (row.user, without_numbers(row.name or ""))


def _oddity(write: Write, peers: list[int]) -> str | None:
    operations = {match.operation for match in write.query.matches if match.kind == "write"}
    if write.query.error:
        return "failed"
    if write.query.end is None:
        return "unfinished"
    if operations & {"truncate", "drop"}:
        return "emptied"
    if write.rows is None or not _brings_rows(write):
        return None
    if not write.rows:
        return None if write.usual_rows == 0 else "no rows"
    if not write.usual_rows:
        return None
    # Of two peers, the median would be halfway to an odd one, and so make each of three look odd.
    low, high = median_low(peers), median_high(peers)
    return "few rows" if write.rows * ODD_RATIO <= low else "many rows" if write.rows >= high * ODD_RATIO else None
