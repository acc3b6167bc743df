"""Some of the applications on a shelf, to explain why a search found nothing."""

from functools import partial

from sparklog.conditions.criteria import Criteria
from sparklog.conditions.table import Table
from sparklog.history.kept.asking import Read
from sparklog.history.kept.narrowing import Narrower
from sparklog.history.kept.shelf import Row, Shelf
from sparklog.history.kept.views import View
from sparklog.history.sampling import MAX_LOGS, Sample
from sparklog.runners.reading import Inquiry
from sparklog.threads import in_threads

_MAX_BYTES = 4 * 1024 * 1024


def sample_shelf(shelf: Shelf, read: Read, inquiry: Inquiry) -> Sample:
    """The newest that could meet each clause, and then the newest of all."""
    views = sorted((view for view in shelf.views.values() if view.spans), key=_newest_mtime, reverse=True)
    chosen: dict[Row, None] = {}
    is_complete = []
    for clause in (*inquiry.criteria.clauses(), Criteria()):
        # Any use of a table may explain why there is no read or no write.
        conditions = tuple(Table(each.tables) if isinstance(each, Table) else each for each in clause.conditions)
        narrower = Narrower(Criteria(conditions), inquiry.resolver, inquiry.resolver)
        found = in_threads(partial(_candidates, narrower), views, shelf.threads)
        rows = [
            Row(view.shard, row) for view, own in zip(views, found, strict=True) for row in own[: -MAX_LOGS - 2 : -1]
        ]
        budget = _MAX_BYTES
        for row in rows[:MAX_LOGS]:
            if (size := row.shard.size_of(row.number)) <= budget:
                chosen[row] = None
                budget -= size
        is_complete.append(all(row in chosen for row in rows))
    return Sample([each.value for each in read(list(chosen), inquiry).values() if each.value], is_complete)


def _candidates(narrower: Narrower, view: View) -> list[int]:
    return [row for row in narrower.candidates(view, view.searched) if row not in view.strays]


def _newest_mtime(view: View) -> int:
    return max(span.newest_mtime for span in view.spans)
