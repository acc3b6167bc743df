"""What the conditions about tables and paths share."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from sparklog.conditions.base import Case, Condition
from sparklog.conditions.evidence import Finding, Hit, best, together
from sparklog.conditions.people import presence
from sparklog.errors import SparklogError
from sparklog.model.answers import NO, YES, Answer, all_of, possibly
from sparklog.model.application import Execution
from sparklog.model.datasets import Access


class AccessCondition(Condition, frozen=True):
    is_subject = True
    kinds: ClassVar[tuple[str, ...]] = ("read", "write", "ddl", "unknown")

    def names(self, access: Access) -> Answer:
        """Whether the access is to what was asked for, of whatever kind it is."""
        raise NotImplementedError

    def learns_from(self, mention: Access) -> bool:
        """Whether it may tell another name or place of what was asked for. Its log must hold one of the needles."""
        raise NotImplementedError

    def prefixes(self) -> list[str]:
        """Of the terms of all accesses that it names or learns from."""
        raise NotImplementedError

    def value(self, access: Access) -> str:
        raise NotImplementedError

    def answer(self, access: Access) -> Answer:
        if access.kind not in self.kinds or not (named := self.names(access)):
            return NO
        return all_of(possibly(access.doubt), named) if access.doubt else named

    def narrowed_by(self, conditions: Sequence[Condition]) -> list["Narrowing"]:
        """They are about the tables that were asked for; only where there is none, about the paths."""
        is_first_kind = self.rank == min(each.rank for each in (self, *conditions) if each.is_subject)
        return [each for each in conditions if isinstance(each, Narrowing) and is_first_kind]

    def hits(self, case: Case, execution: Execution, when: Answer) -> Iterator[Hit]:
        for access in execution.accesses:
            if answer := self.answer(access):
                narrowings = self.narrowed_by(case.conditions(Condition))
                if answer := all_of(answer, when, *(each.admits(access) for each in narrowings)):
                    columns = tuple(dict.fromkeys(name for each in narrowings for name in each.columns_of(access)))
                    yield Hit(execution, access.kind, self.value(access), access, answer, columns)

    def in_application(self, case: Case) -> Finding:
        findings = []
        for person in case.people:
            hits = [hit for execution, when in case.queries(person) for hit in self.hits(case, execution, when)]
            findings.append(best(hits, case.lost if case.lost and presence(case, person).answer else NO))
        return together(findings)

    def in_query(self, case: Case, execution: Execution, when: Answer) -> Finding:
        return best(list(self.hits(case, execution, when)))


class Narrowing(Condition, frozen=True):
    """One that stands beside a table, and says which accesses to it count. Its words follow the table's."""

    is_timed = False

    def admits(self, access: Access) -> Answer:
        raise NotImplementedError

    def columns_of(self, access: Access) -> tuple[str, ...]:
        """Those that the evidence names."""
        return ()

    def check(self, others: Sequence[Condition]) -> None:
        if not any(each.is_subject for each in others):
            raise SparklogError(f"--{self.option.name} needs a table. Add --table, --reads, --writes or --path.")

    def in_application(self, case: Case) -> Finding:
        return Finding(YES)

    def in_query(self, case: Case, execution: Execution, when: Answer) -> Finding:
        return Finding(YES)
