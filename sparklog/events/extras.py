"""What a reading takes from a log only when it is asked to."""

from typing import NamedTuple


class Extras(NamedTuple):
    # What --text asks for. By query, each query's first occurrence is wanted, not only the log's.
    words: tuple[str, ...] = ()
    by_query: bool = False
    columns: bool = False
    # Each plan's filters and joins.
    features: bool = False
    # Whole statements and the addresses of the executors' logs; and the text of one query's plans.
    in_full: bool = False
    plans_of: int | None = None
    all_plans: bool = False

    @property
    def need_the_log(self) -> bool:
        """The index does not hold them."""
        return bool(self.words) or self.features or self.in_full


NO_EXTRAS = Extras()
# All that an export holds.
EVERYTHING = Extras(columns=True, features=True, in_full=True, all_plans=True)
