"""--host"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from sparklog.conditions.base import Case, Condition, Option
from sparklog.conditions.evidence import Finding, Match, span
from sparklog.conditions.needles import Needles, literal, one_of
from sparklog.conditions.terms import Lookup, by_glob
from sparklog.conditions.typed import either, tidy
from sparklog.errors import SparklogError
from sparklog.model.answers import NO, NOT_IN_SKETCH, YES, Answer, any_of
from sparklog.model.application import Application, Execution, HostRun, TaskFailures, task_counts
from sparklog.model.causes import last_host, summary
from sparklog.model.names import host_name, is_address, wildcard_match

RAN_ITS_TASKS = "ran the query's tasks"


def parse_host(value: str) -> str:
    """Without the scheme, port or path that come along when a host is copied."""
    host = re.sub(r"^\w+://|/.*", "", tidy(value).strip("`"))
    host = re.sub(r"(?<=\]):\d*$|(^[^:]*):\d*$", r"\1", host)
    if not host or re.search(r"\s", host):
        raise SparklogError(f"{value!r} is not a host name. Write a,b for either host, or repeat --host for both.")
    return host_name(host)


@lru_cache(maxsize=4096)
def same_host(asked: str, logged: str) -> bool:
    if wildcard_match(asked, logged):
        return True
    if is_address(logged) or is_address(asked) or asked.startswith("*."):
        return False
    return all(map(wildcard_match, asked.split("."), logged.split(".")))


class Host(Condition, frozen=True):
    hosts: tuple[str, ...]

    option = Option("host", "An executor or the driver ran on it, or fetches from it failed. Repeat for both.", "HOST")
    rank = 45

    @classmethod
    def parse(cls, value: str) -> "Host":
        return cls(tuple(map(parse_host, either(value))))

    def __str__(self) -> str:
        return f"ran on {' or '.join(self.hosts)}"

    def needles(self) -> Needles | None:
        texts = []
        for host in self.hosts:
            label = host if is_address(host) or host.startswith("*.") else host.partition(".")[0]
            # A host is always a whole JSON string, which keeps core-1-70 out of a search for core-1-7.
            texts += [f'"{label}"', f'"{label}.'] if literal(label) == label else [literal(label)]
        return one_of(texts, "hosts")

    @classmethod
    def terms_of(cls, app: Application) -> Iterator[str]:
        blamed = [
            *(each.host for each in app.failures),
            *(last_host(each.causes) for each in app.executions if each.causes),
        ]
        return (f"host {host}" for host in (*(run.host for run in app.host_runs), *blamed) if host)

    def lookup(self) -> Lookup:
        return by_glob("host", (host.partition(".")[0] for host in self.hosts), self.holds)

    def names_asked(self) -> tuple[str, ...]:
        return self.hosts

    def names_in(self, app: Application) -> Iterator[str]:
        return (run.host for run in app.host_runs)

    def holds(self, host: str) -> bool:
        return any(same_host(asked, host) for asked in self.hosts)

    def in_application(self, case: Case) -> Finding:
        app = case.app
        stays: dict[tuple[str, str], list[tuple[HostRun, Answer]]] = {}
        for run in app.host_runs:
            if self.holds(run.host) and (when := case.during(run.start, run.end)):
                stays.setdefault((run.role, run.host), []).append((run, when))
        fetches = self._failed_fetches(case, app.failures, but={host for _, host in stays})
        if not stays:
            return Finding(YES, [], fetches) if fetches else Finding(any_of(case.lost, self._unkept_fetches(case)))
        matching = {id(hit.execution): hit.execution for hit in case.hits}.values()
        of_matching = task_counts((tasks for each in matching for tasks in each.tasks), lambda tasks: tasks.host)
        of_all = task_counts(app.tasks, lambda tasks: tasks.host)
        answers, matches = [], []
        for (role, host), runs in stays.items():
            answers.append(any_of(*(when for _, when in runs)))
            ends = [run.end or app.end for run, _ in runs]
            times = span(min(run.start for run, _ in runs), max(filter(None, ends)) if all(ends) else None)
            match = Match(role, host, *times, doubt=answers[-1].doubt)
            if role == "executor":
                match.tasks, match.failed_tasks = of_matching.get(host) or of_all.get(host) or (0, 0)
                served = "ran other tasks" if matching else "ran tasks"
                match.operation = RAN_ITS_TASKS if host in of_matching else served if match.tasks else "ran no task"
                if host in of_matching:
                    _set_total(match, of_matching, app)
            matches.append(match)
        return Finding(YES if fetches else any_of(*answers), [], matches + fetches)

    def in_query(self, case: Case, execution: Execution, when: Answer) -> Finding:
        times = span(execution.start, execution.end)
        counts = task_counts(execution.tasks, lambda tasks: tasks.host)
        matches = [
            Match("executor", host, *times, execution.id, RAN_ITS_TASKS, tasks=ran, failed_tasks=failed)
            for host, (ran, failed) in counts.items()
            if self.holds(host)
        ]
        for match in matches:
            _set_total(match, counts, case.app)
        for run in case.app.host_runs:
            if run.role != "driver":  # Drivers come first.
                break
            if self.holds(run.host):
                matches.append(Match("driver", run.host, *times, execution.id))
        matches += self._failed_fetches(case, execution.failures, but={match.value for match in matches})
        return Finding(YES if matches else self._unkept_fetches(case), [], matches)

    def _unkept_fetches(self, case: Case) -> Answer:
        app = case.app
        may_have_failed = app.is_sketch and app.has_failed_tasks and case.during(app.start, app.end)
        return NOT_IN_SKETCH if may_have_failed and any(self.holds(run.host) for run in app.host_runs) else NO

    def _failed_fetches(self, case: Case, failures: Sequence[TaskFailures], but: set[str]) -> list[Match]:
        """A host serves its shuffle files after its executors have left. A remote shuffle service makes up its name."""
        by_host: dict[str, list[TaskFailures]] = {}
        for each in failures:
            if each.cause == "fetch" and each.host not in but and self.holds(each.host):
                by_host.setdefault(each.host, []).extend([each] if case.during(each.first, each.last) else [])
        known = {run.host for run in case.app.host_runs} if by_host else ()
        return [
            Match(
                "fetch failure",
                host,
                *span(min(each.first for each in some), max(each.last for each in some)),
                failed_tasks=sum(each.count for each in some),
                error=summary(some[0].causes),
            )
            for host, some in by_host.items()
            if some and host in known
        ]


def _set_total(match: Match, by_host: dict[str, tuple[int, int]], app: Application) -> None:
    """A sketch knows a query's hosts, but not how many tasks each ran."""
    match.total_tasks = sum(ran for ran, _ in by_host.values())
    if app.is_sketch:
        match.tasks = match.failed_tasks = match.total_tasks = None
