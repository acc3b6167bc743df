"""--failed"""

from sparklog.conditions.accesses import AccessCondition
from sparklog.conditions.base import Asker, Case, Condition, Option
from sparklog.conditions.evidence import Finding, Hit, Match, best, span
from sparklog.conditions.terms import HAS_FAILED, Lookup
from sparklog.model.answers import NO, NOT_IN_SKETCH, YES, Answer, all_of, any_of, yes_if
from sparklog.model.application import Application, Execution


class Failed(Condition, frozen=True):
    option = Option(
        "failed",
        "A matching query failed; with no table or path, any query or job did. Retried tasks do not count.",
        metavar=None,
    )
    rank = 70

    @classmethod
    def parse(cls, value: str) -> "Failed":
        return cls()

    def __str__(self) -> str:
        return "had a failed query or job"

    @classmethod
    def terms_of(cls, app: Application) -> list[str]:
        has_failed = app.exit_code or any(each.error or each.job_error for each in app.executions)
        return [HAS_FAILED] if has_failed or _unkept(app) else []

    def lookup(self) -> Lookup:
        return Lookup((HAS_FAILED,))

    def in_application(self, case: Case) -> Finding:
        app, queries = case.app, case.queries(*case.people)
        if subjects := case.conditions(AccessCondition):
            failed = [(each, when) for each, when in queries if each.error]
            return best([hit for query in failed for each in subjects for hit in each.hits(case, *query)], case.lost)
        failures = [
            Hit(each, "failure", each.error or each.job_error or "", None, when)
            for each, when in queries
            if each.error or each.job_error
        ]
        is_owners = all(asker.owns(app) for asker in case.conditions(Asker))
        if app.exit_code and app.end and is_owners and case.during(app.start, app.end):
            exited = Match("failure", f"exit code {app.exit_code}", *span(app.end, app.end), failed=True)
            return best(failures, YES)._replace(others=[exited])
        return best(failures, any_of(case.lost, all_of(_unkept(app), case.during(app.start, app.end))))

    def in_query(self, case: Case, execution: Execution, when: Answer) -> Finding:
        if execution.error or case.has_subject:
            return Finding(yes_if(execution.error))
        return Finding(YES if execution.job_error else _unkept(case.app))


def _unkept(app: Application) -> Answer:
    """A job may have failed inside a query that went on."""
    return NOT_IN_SKETCH if app.is_sketch and app.has_failed_tasks else NO
