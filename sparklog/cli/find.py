"""sparklog find"""

from functools import partial
from typing import Any

import click

from sparklog.cli import options


@click.command(cls=options.GroupedHelp, short_help="List the applications that meet every condition.")
@options.conditions("table", "reads", "writes", "partition", "host", "user", "failed", "error")
@options.where
@options.option(
    "Output", "--by", type=options.choice("application", "query"), default="application",
    help="By query, --host means that the query's own tasks or its driver ran there. [default: application]",
)  # fmt: skip
@options.option("Output", "--possible", is_flag=True, help="Also list the rows of which the logs cannot tell.")
@options.output("json", "csv", "ids", limit="Only the newest N rows.")
@options.option(
    "Output", "--watch", type=click.FloatRange(min=0, min_open=True, max=86_400), is_flag=False, flag_value=60,
    metavar="[SECONDS]", help="Keep searching, and print each new match once. [default: every 60 s]",
)  # fmt: skip
@options.lookup
def find(by: Any, possible: bool, watch: float | None, **given: Any) -> int:
    """List the application attempts that meet every condition, newest first, and why each matched.

    \b
    Examples:
      sparklog find --writes ads.daily_report --since 2d
      sparklog find --table dw.events --host core-1-7 --host core-1-10 \\
          --since '2023-08-21 08:00' --until '2023-08-21 14:00' --tz GMT+8
      sparklog find --by query --writes dw.events --partition dt=20230819
    """
    from sparklog.cli.invocation import invoked
    from sparklog.questions.find import find as search
    from sparklog.questions.rows import QueryRow, Row

    with invoked(given, QueryRow if by == "query" else Row) as run:
        if watch:
            from sparklog.cli.watching import keep_watching

            return keep_watching(run, watch, by, possible)
        result = search(by=by, limit=run.limit, possible=possible, **run.options)
        is_told = run.format in ("table", "html") or (possible and run.format != "ids" and not result.has_more)
        return run.deliver(result, result.rows, partial(_draw, result, by, possible), tells_possible=not is_told)


def _draw(result: Any, by: str, lists_possible: bool, *drawing: Any) -> None:
    from sparklog.render.terminal.matches import draw_find

    draw_find(result, by, lists_possible, *drawing)
