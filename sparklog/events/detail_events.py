"""A second reading of some events, for the questions that look closely at one or two applications."""

from collections.abc import Iterator

import msgspec
from msgspec import field

from sparklog.events import facts
from sparklog.events.extras import Extras
from sparklog.events.facts import Fact
from sparklog.events.registry import CoreEvent
from sparklog.events.settings import pairs_of
from sparklog.events.sql_events import ExecutionUpdate
from sparklog.plans.features import filters_in, is_bookkeeping, joins_in
from sparklog.plans.reading import ByNode, read_plan
from sparklog.plans.tree import Node

# A stream repeats one plan millions of times.
MAX_KEPT_PLANS = 1000
_NOT_KEPT = f"(An export keeps only the first {MAX_KEPT_PLANS:,} plans of each file. The log itself has this one.)"


class _Plan(ExecutionUpdate):
    root_execution_id: int | None = None


class _Info(CoreEvent):
    log_urls: dict[str, str | None] | None = None


class _Added(CoreEvent):
    executor_id: str = "driver"
    executor_info: _Info = field(default_factory=_Info)
    driver_logs: dict[str, str | None] | None = None


class DetailReader:
    """For one file."""

    def __init__(self, extras: Extras) -> None:
        self._extras = extras
        # The query whose plans are wanted, and the executions that are nested in it.
        self._wanted = {extras.plans_of} - {None}

    def read(self, name: str, line: bytes) -> Iterator[Fact]:
        if name in ("SparkListenerSQLExecutionStart", "SparkListenerSQLAdaptiveExecutionUpdate"):
            yield from self._plan(msgspec.json.decode(line, type=_Plan, strict=False), name.endswith("Start"))
        elif self._extras.in_full and name in ("SparkListenerExecutorAdded", "SparkListenerApplicationStart"):
            event = msgspec.json.decode(line, type=_Added, strict=False)
            if addresses := pairs_of(event.executor_info.log_urls or event.driver_logs):
                yield facts.LogsLinked(event.executor_id, addresses)

    def _plan(self, event: _Plan, is_first: bool) -> Iterator[Fact]:
        if event.root_execution_id in self._wanted:
            self._wanted.add(event.execution_id)
        if self._extras.all_plans and len(self._wanted) < MAX_KEPT_PLANS:
            self._wanted.add(event.execution_id)
        text = event.physical_plan_description if event.execution_id in self._wanted else None
        if self._extras.all_plans and is_first and event.execution_id not in self._wanted:
            text = _NOT_KEPT
        root, by_node = event.spark_plan_info or Node(), ByNode()
        if self._extras.features:
            read_plan(root, "", is_first, by_node)
        is_work = not is_bookkeeping(by_node)
        if text or is_work:
            filters = tuple(filters_in(root, by_node)) if is_first and by_node and is_work else ()
            yield facts.PlanDetailed(event.execution_id, filters, tuple(joins_in(root)) if is_work else (), text)
