"""sparklog failures and sparklog diff"""

from functools import partial
from typing import Any

import click

from sparklog.cli import options


@click.command(cls=options.GroupedHelp, short_help="Group what failed by its root cause.")
@options.conditions(
    "table", "host", "error", "user", hidden=["failed", "status"], host="Only the failures on this host.",
    error="Only the failures with this text in a cause, in any letter case.",
)  # fmt: skip
@options.where
@options.output("json", "csv", "ids")
def failures(**given: Any) -> int:
    """List the root causes of failed queries, jobs and tasks and of lost executors, each with its applications.

    Causes that made a query fail come first, and then those that struck most applications. --error and --host pick
    the failures. The other conditions pick the queries that count, as in `find --by query`.

    \b
    Examples:
      sparklog failures --since 6h
      sparklog failures --table dw.events --since 7d
    """
    from sparklog.cli.invocation import invoked
    from sparklog.questions.failures import FailureRow
    from sparklog.questions.failures import failures as search
    from sparklog.render import records
    from sparklog.render.terminal.failures import draw_failures

    with invoked(given, FailureRow) as run:
        result = search(**run.options)
        as_ids = records.as_all_ids if run.format == "ids" else None
        return run.deliver(result, result.rows, partial(draw_failures, result), as_ids)


@click.command(cls=options.GroupedHelp, short_help="Show what changed since a job's previous run.")
@click.argument("app")
@click.argument("other", required=False)
@options.option("On a shared server", "--query", metavar="N", help="Compare only this query of APP.")
@options.option(
    "On a shared server", "--other-query", metavar="N", help="With this one. [default: the previous like it]"
)
@options.window
@options.where
@options.output("json", "csv")
def diff(app: str, other: str | None, query: str | None, other_query: str | None, **given: Any) -> int:
    """Show what differs in APP from OTHER: volumes, filters, inputs, joins, settings, version and duration.

    Each is an id, the tail of an id, a History Server address, or the path of a log. Without OTHER, it is the previous
    run of the same job, and --since and --until bound the search for that.

    \b
    Examples:
      sparklog diff 0031
      sparklog diff 0027 0002
      sparklog diff 0028 --query 97
    """
    from sparklog.cli.invocation import invoked
    from sparklog.questions.diff import Change
    from sparklog.questions.diff import diff as search
    from sparklog.render import records
    from sparklog.render.terminal.changes import draw_diff

    with invoked(given, Change) as run:
        result = search(app, other, query=query, other_query=other_query, **run.options)
        fields = ("app_id", "other_app_id", "chosen_by", "after", "before", "volumes", "plans", "settings")

        def as_json(rows: object) -> str:
            return records.as_json({name: records.record(getattr(result, name), run.zone) for name in fields})

        return run.deliver(result, result.rows, partial(draw_diff, result), as_json if run.format == "json" else None)
