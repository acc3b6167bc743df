"""All conditions of one question, and how they are held against an application or each of its queries."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from sparklog.conditions.accesses import AccessCondition, Narrowing
from sparklog.conditions.base import Case, Condition, Kind
from sparklog.conditions.evidence import Finding, together
from sparklog.conditions.registry import condition_types
from sparklog.conditions.typed import checked
from sparklog.conditions.window import BOUNDS, Window, parse_window
from sparklog.events.extras import Extras
from sparklog.model.answers import NO
from sparklog.model.application import Application, Execution


class Criteria(Struct, frozen=True):
    conditions: tuple[Condition, ...] = ()
    window: Window = Window()

    def of(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.conditions if isinstance(each, kind)]

    def without(self, *kinds: type[Condition]) -> "Criteria":
        return Criteria(tuple(each for each in self.conditions if not isinstance(each, kinds)), self.window)

    def adding(self, *conditions: Condition) -> "Criteria":
        return Criteria(tuple(sorted((*self.conditions, *conditions), key=lambda each: each.rank)), self.window)

    def check(self) -> None:
        for each in self.conditions:
            each.check(self.conditions)

    def extras(self, by_query: bool) -> Extras:
        words = tuple(text for each in self.conditions for text in each.raw_texts())
        return Extras(words, by_query and bool(words), any(each.needs_columns for each in self.conditions))

    def clauses(self) -> list["Criteria"]:
        """Each condition by itself, with those that narrow it after it."""
        return [
            Criteria(
                (each, *(each.narrowed_by(self.conditions) if isinstance(each, AccessCondition) else ())), self.window
            )
            for each in self.conditions
            if not isinstance(each, Narrowing)
        ]

    def __str__(self) -> str:
        return " and ".join(" ".join(map(str, clause.conditions)) for clause in self.clauses())

    def match(self, app: Application) -> Finding:
        case, findings = Case(app, self.conditions, self.window), []
        for condition in self.conditions:
            if not (finding := condition.in_application(case)).answer:
                return Finding(NO)
            findings.append(finding)
            case.hits += finding.hits
        if not any(each.is_timed for each in self.conditions):
            findings.append(Finding(case.during(app.start, app.end)))
        return together(findings)

    def match_queries(self, app: Application) -> Iterator[tuple[Execution | None, Finding]]:
        """Each query that meets all conditions by itself. None stands for those that compaction removed."""
        case = Case(app, self.conditions, self.window)
        for execution, when in case.queries():
            findings = [Finding(when)]
            for condition in self.conditions:
                findings.append(condition.in_query(case, execution, when))
                if not findings[-1].answer:
                    break
            else:
                yield execution, together(findings)
        if case.lost and all(each.in_lost_queries(case) for each in self.conditions):
            yield None, Finding(case.lost)

    def unnamed_kinds(self) -> set[str]:
        asked = {kind for each in self.of(AccessCondition) for kind in each.kinds}
        return (asked or {*AccessCondition.kinds}) - {"ddl"}

    def unnamed_in(self, app: Application) -> dict[str, int]:
        """By kind, the accesses without a name that could be the ones asked for."""
        if all(access.is_named for execution in app.executions for access in execution.accesses):
            return {}
        others = self.without(AccessCondition, Narrowing)
        if not others.match(app).answer:
            return {}
        kinds = self.unnamed_kinds()
        case = Case(app, others.conditions, self.window)
        accesses = (access for execution, _ in case.queries(*case.people) for access in execution.accesses)
        return dict(Counter(access.kind for access in accesses if not access.is_named and access.kind in kinds))


def parse_criteria(**given: Any) -> Criteria:
    """From the options of `sparklog find`, as keywords. Each item of a list must hold."""
    window = parse_window(**{name: given.pop(name) for name in (*BOUNDS, "tz") if name in given})
    if unknown := given.keys() - condition_types().keys():
        raise TypeError(f"unknown condition: {', '.join(sorted(unknown))}")
    conditions = []
    for name, kind in condition_types().items():
        values = given.get(name)
        if kind.option.metavar is None:
            conditions += [kind.parse("")] if values else []
        else:
            listed = [values] if isinstance(values, str) else values or ()
            conditions += [kind.parse(checked(value, f"--{name}", kind.option.is_literal)) for value in listed]
    return Criteria(tuple(conditions), window)
