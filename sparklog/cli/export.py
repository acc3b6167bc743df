"""sparklog export, which is also jobs/export_history.py"""

from contextlib import ExitStack
from typing import Any

import click

from sparklog.cli import options


@click.command(cls=options.GroupedHelp, short_help="Keep the history in a folder that outlives the logs.")
@options.option("To", "--output", metavar="PATH", help="The export's directory or URI; with --database, optional.")
@options.option("To", "--database", metavar="NAME", help="A Hive database for its tables. This needs Spark.")
@options.window
@options.log_dir
@options.engine
@options.history_server
@options.lookup
def export(database: str | None, output: str | None, engine: str | None, **given: Any) -> int:
    """Add the logs that are new or have changed to an export: Parquet tables that every command can search.

    Run it from cron, and give the export to --log-dir. A window picks applications, and each is stored whole.
    Running it again doubles nothing and loses nothing.

    \b
    Examples:
      sparklog export --log-dir hdfs:///spark-history --output hdfs:///data/sparklog
      spark-submit jobs/export_history.py --database spark_history
    """
    from sparklog.cli.invocation import INCOMPLETE, lookup_of
    from sparklog.cli.progress import ProgressBar
    from sparklog.history.export.format import check_pyarrow
    from sparklog.questions.export import export as write
    from sparklog.questions.options import criteria_of, engine_of
    from sparklog.render.text import count, note
    from sparklog.render.wording import notes

    if not database and not output:
        raise click.UsageError("There is nowhere to export to. Give --database, --output, or both.")
    check_pyarrow()
    lookup, spark, progress = lookup_of(given), None, ProgressBar()
    criteria_of(given)
    with ExitStack() as stack:
        stack.callback(progress.close)
        if engine_of({"engine": engine}) == "spark":
            from sparklog.runners.spark.session import session_for_command

            spark = session_for_command(hive=bool(database))
            stack.callback(spark.stop)
        result = write(spark, database=database, output=output, lookup=lookup, progress=progress, **given)
    note(*notes.after_search(result, 0, 0, result.criteria.window.zone))
    note(
        f"Exported to {database or result.place}: {count(result.logs_read, 'log was', 'logs were')} new or had changed."
    )
    return INCOMPLETE if result.problems else 0
