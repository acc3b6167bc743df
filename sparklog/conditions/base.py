"""What a condition is: its option, its parsing, its wording, what pass 1 may look for, and its matching."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import ClassVar, NamedTuple, TypeVar

from msgspec import Struct

from sparklog.conditions.evidence import Finding, Hit
from sparklog.conditions.needles import Needles
from sparklog.conditions.terms import Lookup
from sparklog.conditions.window import Window
from sparklog.model.answers import NO, YES, Answer, possibly
from sparklog.model.application import Application, Execution, Session

COMPACTED = "compaction removed events of this time from its log"


class Option(NamedTuple):
    """The keyword in Python, and after two dashes the option on the command line."""

    name: str
    help: str
    # None for a flag.
    metavar: str | None
    # With these, it may be given only once.
    choices: tuple[str, ...] = ()
    # Quotes and spaces around its value are part of it.
    is_literal: bool = False


class Condition(Struct, frozen=True):
    option: ClassVar[Option]
    # Conditions are listed and judged in this order, so a later one sees the hits of the earlier ones.
    rank: ClassVar[int] = 100
    # Its evidence has a time of its own. Without any such condition, the application's run must overlap the window.
    is_timed: ClassVar[bool] = True
    # It names what a query worked on: a table or a path.
    is_subject: ClassVar[bool] = False
    # Accesses have their columns only where something asks for them.
    needs_columns: ClassVar[bool] = False

    @classmethod
    def parse(cls, value: str) -> "Condition":
        raise NotImplementedError

    def check(self, others: Sequence["Condition"]) -> None:
        """Raise if it makes no sense beside these."""

    def __str__(self) -> str:
        """Completes "applications that"."""
        raise NotImplementedError

    def needles(self) -> Needles | None:
        return None

    @classmethod
    def terms_of(cls, app: Application) -> Iterable[str]:
        """Those under which the index and an export list it, for `lookup` to find."""
        return ()

    def lookup(self) -> Lookup | None:
        return None

    def raw_texts(self) -> tuple[str, ...]:
        """Texts to look for in the lines themselves. The index cannot answer a question that has any."""
        return ()

    def names_asked(self) -> tuple[str, ...]:
        """With `names_in`, it gives the close names of a search that finds nothing."""
        return ()

    def names_in(self, app: Application) -> Iterable[str | None]:
        return ()

    def in_application(self, case: "Case") -> Finding:
        raise NotImplementedError

    def in_query(self, case: "Case", execution: Execution, when: Answer) -> Finding:
        raise NotImplementedError

    def in_lost_queries(self, case: "Case") -> Answer:
        """Whether it could hold for a query that compaction removed."""
        return YES


class ApplicationCondition(Condition, frozen=True):
    """One that holds for an application as a whole, and so for each of its queries."""

    is_timed = False

    def holds_for(self, app: Application) -> Answer:
        raise NotImplementedError

    def in_application(self, case: "Case") -> Finding:
        return Finding(self.holds_for(case.app))

    def in_query(self, case: "Case", execution: Execution, when: Answer) -> Finding:
        return self.in_application(case)

    def in_lost_queries(self, case: "Case") -> Answer:
        return self.holds_for(case.app)


class Asker(Condition, frozen=True):
    """One that says whose queries count for the other conditions."""

    # Compaction leaves a trace of them: it keeps the sessions.
    outlasts_compaction: ClassVar[bool] = True

    def owns(self, app: Application) -> bool:
        """Whether all of the application is theirs."""
        return False

    def asked(self, execution: Execution) -> bool:
        raise NotImplementedError

    def opened(self, session: Session) -> bool:
        raise NotImplementedError


# One Asker of each kind that was given, such as a user and a session. All must hold for the same query.
Person = tuple[Asker, ...]
Kind = TypeVar("Kind", bound=Condition)


class Case:
    """One application, held against all conditions of a question."""

    def __init__(self, app: Application, conditions: Sequence[Condition], window: Window) -> None:
        self.app, self.window = app, window
        self._conditions = conditions
        self.has_subject = any(each.is_subject for each in conditions)
        # Of the conditions that have been judged so far.
        self.hits: list[Hit] = []

    def conditions(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self._conditions if isinstance(each, kind)]

    def during(self, start: int, end: int | None) -> Answer:
        return self.window.during(start, end, self.app)

    @cached_property
    def lost(self) -> Answer:
        """What remains of a condition that nothing in the log meets."""
        until = self.app.compacted_until
        return possibly(COMPACTED) if until is not None and self.during(self.app.start, until) else NO

    @cached_property
    def people(self) -> list[Person]:
        by_kind: dict[type, list[Asker]] = {}
        for asker in self.conditions(Asker):
            by_kind.setdefault(type(asker), []).append(asker)
        return list(product(*by_kind.values()))

    def queries(self, *people: Person) -> Iterator[tuple[Execution, Answer]]:
        """Those in the window that are any of these people's."""
        strangers = [[asker for asker in person if not asker.owns(self.app)] for person in people or [()]]
        is_anyones = not all(strangers)
        for execution in self.app.executions:
            is_theirs = is_anyones or any(all(asker.asked(execution) for asker in person) for person in strangers)
            if is_theirs and (when := self.during(execution.start, execution.end)):
                yield execution, when
