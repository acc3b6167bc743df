"""Explain a search that found nothing: which condition nothing met."""

from collections.abc import Iterator
from typing import NamedTuple

from sparklog.conditions.accesses import AccessCondition
from sparklog.conditions.base import Condition
from sparklog.conditions.column import Column
from sparklog.conditions.criteria import Criteria
from sparklog.conditions.error import Error
from sparklog.conditions.failed import Failed
from sparklog.conditions.table import Table
from sparklog.history.sampling import Sample
from sparklog.history.source import Findings
from sparklog.logs.locate import Outage
from sparklog.model.answers import YES, Verdict
from sparklog.model.application import Application
from sparklog.model.sameness import table_answer
from sparklog.questions.close_names import close_names, unknown_columns
from sparklog.questions.views import views_asked
from sparklog.runners.reading import Inquiry

VIEWS = "Plans name the tables under a view, not the view. If this is a view, search for its tables."


class Observation(NamedTuple):
    """For each clause: whether the application meets it, the names of that kind which it has, and their columns."""

    verdicts: list[Verdict]
    names: list[set[str]]
    columns: list[set[str]]


def why_nothing(findings: Findings, criteria: Criteria) -> list[str]:
    if not findings.sample or not findings.coverage.logs or any(isinstance(each, Outage) for each in findings.problems):
        return []
    inquiry = Inquiry(criteria, _observe, resolver=findings.resolver)
    return list(_explain(findings, criteria, findings.sample(inquiry) if criteria.conditions else Sample([], [])))


def _observe(criteria: Criteria, app: Application) -> tuple[Verdict, Observation]:
    clauses = criteria.clauses()
    names = [set(filter(None, clause.conditions[0].names_in(app))) for clause in clauses]
    columns = [set(_columns_in(app, clause)) for clause in clauses]
    return Verdict.YES, Observation([clause.match(app).answer.verdict for clause in clauses], names, columns)


def _columns_in(app: Application, clause: Criteria) -> Iterator[str]:
    for subject in clause.of(AccessCondition) if clause.of(Column) else ():
        for access in {access for execution in app.executions for access in execution.accesses}:
            if access.columns and subject.names(access) == YES:
                yield from (*access.columns.names, *access.columns.unread)


def _explain(findings: Findings, criteria: Criteria, sample: Sample) -> Iterator[str]:
    observed: list[Observation] = sample.values
    in_window = " in this window" if criteria.window.since is not None or criteria.window.until is not None else ""
    is_each_met = True
    for at, clause in enumerate(criteria.clauses()):
        verdict = max((observation.verdicts[at] for observation in observed), default=Verdict.NO)
        if verdict == Verdict.YES:
            continue
        is_each_met, apart = False, " (possible matches aside)" * bool(verdict)
        if views_asked(findings, clause):
            continue
        if sample.is_complete[at]:
            yield f"No application {clause}{in_window}{apart}."
        else:
            yield f"In a sample of {len(observed):,} logs, none {clause}{in_window}{apart}."
        subject, asked = clause.conditions[0], [name for each in clause.of(Column) for name in each.columns]
        if columns := {name for each in observed for name in each.columns[at]}:
            yield from unknown_columns(" or ".join(subject.names_asked()), asked, columns)
        else:
            yield from _about_names(subject, {name for each in observed for name in each.names[at]})
    if is_each_met:
        yield (
            "Each condition is met somewhere, but not all together."
            if criteria.conditions
            else f"The logs show nothing that ran{in_window}."
        )


def _about_names(condition: Condition, known: set[str]) -> Iterator[str]:
    asked, is_table = condition.names_asked(), isinstance(condition, Table)
    if is_table and any(table_answer(name, each) == YES for name in asked for each in known):
        yield f"The logs do show other uses of {' or '.join(asked)}: search with --table alone."
        return
    if close := close_names(asked, known):
        yield f"Close names: {', '.join(close)}."
    if is_table:
        yield VIEWS
    elif isinstance(condition, Failed):
        yield "--failed leaves out tasks that were retried with success. `sparklog failures` lists those too."
    elif isinstance(condition, Error):
        yield "--error does not look in stack frames or plans. --text does."
