"""sparklog show, tables, columns, lineage and hosts"""

from functools import partial
from typing import Any

import click

from sparklog.cli import options


@click.command(cls=options.GroupedHelp, short_help="Show one application's queries and hosts.")
@click.argument("app")
@options.option("One query", "--query", metavar="N", help="One query in full: causes, statement, settings, logs, plan.")
@options.conditions("table", "user", "failed", hidden=["name", "queue", "status", "modified"])
@options.where
@options.output("json", "csv", "ids", limit="Only the latest N queries. [default: 50 in the table]")
def show(app: str, query: str | None, **given: Any) -> int:
    """Show each attempt of one application: what failed, its queries, its hosts and its settings.

    APP is an id, the tail of an id, a History Server address, or the path of a log. Conditions narrow down the
    queries.

    \b
    Examples:
      sparklog show 0028
      sparklog show 0028 --query 97
      sparklog show application_1692500000000_0028 --user lina --since 20230821
    """
    from sparklog.cli.invocation import invoked
    from sparklog.questions.details import Details
    from sparklog.questions.show import show as search
    from sparklog.render import records
    from sparklog.render.terminal.details import draw_details, draw_query, query_records

    limit = given.pop("limit")
    with invoked(given, Details) as run:
        result = search(app, query=query, limit=None if run.format in ("table", "html") else limit, **run.options)

        def as_csv(attempts: list[records.Record]) -> str:
            return records.as_csv(*query_records(attempts))

        draw = partial(
            draw_details,
            limit,
            bool(result.criteria.conditions or result.criteria.window.since or result.criteria.window.until),
        )
        return run.deliver(
            result, result.rows, draw if query is None else draw_query, as_csv if run.format == "csv" else None
        )


@click.command(cls=options.GroupedHelp, short_help="List tables with their readers and writers.")
@click.argument("glob", required=False)
@options.option(
    "Unused tables", "--unread", metavar="AGE", help="Only the tables written but not read in that time, as 30d."
)
@options.conditions("host", "user", hidden=["table"])
@options.where
@options.output("json", "csv")
@options.lookup
def tables(glob: str | None, unread: str | None, **given: Any) -> int:
    """List each table with how many applications read and wrote it, and when they last did.

    GLOB picks tables by name. Conditions pick the queries that count, as in `find --by query`.

    \b
    Examples:
      sparklog tables 'dw.dwd_*' --since 7d
      sparklog tables --host core-1-7 --since 2h
      sparklog tables --unread 30d
    """
    from sparklog.cli.invocation import invoked
    from sparklog.questions.table_uses import TableRow
    from sparklog.questions.tables import tables as search
    from sparklog.render.terminal.overview import draw_tables

    with invoked(given, TableRow) as run:
        result = search(glob, unread=unread, **run.options)
        return run.deliver(result, result.rows, partial(draw_tables, result, unread is not None))


@click.command(cls=options.GroupedHelp, short_help="List a table's columns with their readers and writers.")
@click.argument("of", metavar="TABLE")
@options.conditions(
    "column", "partition", "user", hidden=["table", "path"], column="Only these columns. a.b is a nested field."
)
@options.where
@options.output("json", "csv")
@options.lookup
def columns(of: str, **given: Any) -> int:
    """List each column of a table or path that the logs know, with who read and wrote it, and when they last did.

    --column picks the rows. The other conditions pick the queries that count, as in `find --by query`.

    \b
    Examples:
      sparklog columns crm.users --since 30d
      sparklog columns crm.users --column 'address.*' --user lina
    """
    from sparklog.cli.invocation import invoked
    from sparklog.questions.columns import ColumnRow
    from sparklog.questions.columns import columns as search
    from sparklog.render.terminal.overview import draw_columns
    from sparklog.render.wording.overview import reads_of_all

    with invoked(given, ColumnRow) as run:
        result = search(of, **run.options)
        result.hints[:0] = [] if run.format in ("table", "html") else reads_of_all(result)
        return run.deliver(result, result.rows, partial(draw_columns, result))


@click.command(cls=options.GroupedHelp, short_help="Show what feeds a table, and what it feeds.")
@click.argument("of", metavar="TABLE")
@options.option("Direction", "--upstream", is_flag=True, help="Only what feeds it.")
@options.option("Direction", "--downstream", is_flag=True, help="Only what it feeds.")
@options.option("Direction", "--depth", type=click.IntRange(min=1), metavar="N", help="At most N steps away.")
@options.conditions(
    "column", "partition", hidden=["table", "reads", "writes", "path"],
    column="Follow the values of this column of TABLE.",
    partition="Leave out the queries that used only other partitions of TABLE.",
)  # fmt: skip
@options.where
@options.output("json", "csv", "ids", "mermaid")
def lineage(of: str, upstream: bool, downstream: bool, depth: int | None, **given: Any) -> int:
    """Show what feeds a table or path and what it feeds, with the application behind each edge.

    With --since, downstream follows time: it lists only what ran after the data of that time reached it, which is
    the list of tables to rebuild. --column follows the values of one column. It and --partition are about TABLE
    alone; other conditions pick the queries of every edge.

    \b
    Examples:
      sparklog lineage dw.events --depth 2
      sparklog lineage dw.events --downstream --since '2023-08-21 09:00'
      sparklog lineage dw.orders --column amount --downstream
    """
    from sparklog.cli.invocation import invoked
    from sparklog.questions.column_graph import ColumnEdge
    from sparklog.questions.graph import Edge
    from sparklog.questions.lineage import lineage as search
    from sparklog.render import records
    from sparklog.render.terminal.lineage import draw_lineage

    with invoked(given, ColumnEdge if given["column"] else Edge) as run:
        result = search(of, upstream=upstream, downstream=downstream, depth=depth, **run.options)
        order = {name: getattr(result, name) for name in ("to_rebuild", "partitions_to_rebuild", "cycles")}
        writers = {
            "json": lambda edges: records.as_json({"edges": edges, **order}),
            "ids": records.as_all_ids,
            "mermaid": records.as_mermaid,
        }
        return run.deliver(result, result.rows, partial(draw_lineage, result), writers.get(run.format))


@click.command(cls=options.GroupedHelp, short_help="Say which hosts are failing or slow.")
@options.conditions(
    "host",
    "table",
    "user",
    hidden=["column", "partition"],
    host="Only these hosts. Each is still judged against all its peers.",
)
@options.where
@options.option("Output", "--all", "every", is_flag=True, help="In the table, list every healthy host too.")
@options.output("json", "csv")
@options.lookup
def hosts(every: bool, **given: Any) -> int:
    """Say which hosts are to blame, by comparing each with the other hosts of the same stages.

    --host picks the rows. The other conditions pick the applications that count, as in `find`.

    \b
    Examples:
      sparklog hosts --since 6h
      sparklog hosts --host core-1-7,core-1-10 --since 2d
    """
    from sparklog.cli.invocation import invoked
    from sparklog.questions.host_verdicts import HostRow
    from sparklog.questions.hosts import hosts as search
    from sparklog.render.terminal.overview import draw_hosts

    with invoked(given, HostRow) as run:
        result = search(**run.options)
        return run.deliver(result, result.rows, partial(draw_hosts, result, every or bool(run.limit)))
