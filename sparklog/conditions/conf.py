"""--conf"""

import re
from collections.abc import Iterable, Iterator

from sparklog.conditions.base import Case, Condition, Option
from sparklog.conditions.evidence import Finding, Hit, Match, best
from sparklog.conditions.needles import Needles, literal
from sparklog.conditions.typed import fits_glob, tidy
from sparklog.errors import SparklogError
from sparklog.masking import MASK
from sparklog.model.answers import NO, NOT_IN_SKETCH, YES, Answer, all_of, any_of, possibly
from sparklog.model.application import Application, Execution
from sparklog.model.settings import Pairs

_MASKED = possibly("the setting's value is masked")


class Conf(Condition, frozen=True):
    key: str
    pattern: str

    option = Option("conf", "A Spark property of the application, or a setting that the query ran with.", "KEY=GLOB")
    rank = 55

    @classmethod
    def parse(cls, value: str) -> "Conf":
        # In spark-defaults.conf, a space stands between the two.
        if not (found := re.fullmatch(r"([^\s=]+)\s*[=\s]\s*(.*)", tidy(value), re.S)):
            raise SparklogError(f"--conf {tidy(value)!r} has no value. Write KEY=VALUE, or KEY=* for any value.")
        return cls(tidy(found[1]), tidy(found[2]))

    def __str__(self) -> str:
        return f"ran with {self.key}={self.pattern}"

    def needles(self) -> Needles | None:
        word = "" if "[" in self.key else literal(self.key)
        return Needles((word,)) if word else None

    def names_asked(self) -> tuple[str, ...]:
        return (f"{self.key}={self.pattern}",)

    def names_in(self, app: Application) -> Iterator[str]:
        settings = {app.settings, *(each.settings for each in app.executions)}
        return (f"{key}={value}"[:200] for pairs in settings for key, value in pairs)

    def in_application(self, case: Case) -> Finding:
        app = case.app
        if app.is_sketch:
            return Finding(all_of(NOT_IN_SKETCH, case.during(app.start, app.end)))
        if case.has_subject and case.hits:
            return self._in_touching(case)
        own = self._among(app.settings, case.during(app.start, app.end))
        queries = [] if case.has_subject else list(case.queries(*case.people))
        judged = {pairs: self._among(pairs, YES) for pairs in dict.fromkeys(each.settings for each, _ in queries)}
        hits = [
            Hit(execution, "query", execution.user or "", None, all_of(judged[execution.settings].answer, when))
            for execution, when in queries
            if judged[execution.settings].answer and own.answer != YES
        ]
        return best(hits, any_of(own.answer, case.lost))._replace(others=_shown([own, *judged.values()]))

    def in_query(self, case: Case, execution: Execution, when: Answer) -> Finding:
        return Finding(NOT_IN_SKETCH) if case.app.is_sketch else self._in_effect(case.app, execution.settings)

    def _in_touching(self, case: Case) -> Finding:
        """Beside a table, it is the query that touched the table which counts."""
        judged = {pairs: self._in_effect(case.app, pairs) for pairs in {hit.execution.settings for hit in case.hits}}
        answers = (all_of(judged[hit.execution.settings].answer, hit.answer) for hit in case.hits)
        return Finding(any_of(*answers, case.lost), [], _shown(judged[pairs] for pairs in sorted(judged)))

    def _in_effect(self, app: Application, changed: Pairs) -> Finding:
        return self._among(tuple((dict(app.settings) | dict(changed)).items()), YES)

    def _among(self, settings: Pairs, when: Answer) -> Finding:
        named = [(key, value) for key, value in settings if fits_glob(self.key, key)]
        answers = {
            f"{key}={value}": all_of(YES if fits_glob(self.pattern, value) else _MASKED if MASK in value else NO, when)
            for key, value in named
        }
        matches = [Match("setting", text, doubt=answer.doubt) for text, answer in answers.items() if answer]
        return Finding(any_of(*answers.values()), [], matches)


def _shown(findings: Iterable[Finding]) -> list[Match]:
    return list({match.value: match for each in findings for match in each.others}.values())
