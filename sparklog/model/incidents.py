"""Everything that failed in an application, in one form."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sparklog.model.application import Application, Execution, TaskFailures
from sparklog.model.causes import EXECUTOR_LOST, exited, last_host
from sparklog.model.removals import is_loss

# A job's failure counts as its query's, even where the query went on.
IncidentKind = Literal["failure", "task failure", "fetch failure", "lost executor", "exit"]


class Incident(NamedTuple):
    kind: IncidentKind
    causes: Sequence[str]
    start: int
    end: int | None
    # Where it happened. For a fetch, the host that it was from.
    host: str | None
    times: int = 1


def in_query(execution: Execution) -> Iterator[Incident]:
    if execution.causes:
        yield Incident("failure", execution.causes, execution.start, execution.end, last_host(execution.causes))
    yield from map(_of_tasks, execution.failures)


def outside_queries(app: Application) -> Iterator[Incident]:
    """The lost executors, and the tasks of stages whose query the log does not show."""
    known = {id(each) for execution in app.executions for each in execution.failures} if app.failures else ()
    yield from (_of_tasks(each) for each in app.failures if id(each) not in known)
    for run in app.host_runs:
        if run.end and is_loss(run.removed_reason):
            yield Incident("lost executor", [f"{EXECUTOR_LOST}{run.removed_reason}"], run.end, run.end, run.host)


def of_exit(app: Application) -> list[Incident]:
    return [Incident("exit", [exited(app.exit_code)], app.end, app.end, None)] if app.exit_code and app.end else []


def _of_tasks(tasks: TaskFailures) -> Incident:
    kind: IncidentKind = "fetch failure" if tasks.cause == "fetch" else "task failure"
    return Incident(kind, tasks.causes, tasks.first, tasks.last, tasks.host or None, tasks.count)
