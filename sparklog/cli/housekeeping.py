"""sparklog index and sparklog job"""

from pathlib import Path
from typing import Any

import click

from sparklog.cli import options
from sparklog.render.text import clock, count, note, safe


@click.command(cls=options.GroupedHelp, short_help="Fill, inspect or clear the index.")
@options.log_dir
@options.engine
@options.option("Upkeep", "--status", "show_status", is_flag=True, help="List the indexes and their sizes.")
@options.option("Upkeep", "--clear", is_flag=True, help="Delete your indexes of all directories.")
def index(show_status: bool, clear: bool, **given: Any) -> int:
    """Read the logs that are new or changed, so that the next search need not.

    Searches keep the index up to date by themselves; this does it ahead of time. $SPARKLOG_CACHE_DIR moves it.

    \b
    Examples:
      sparklog index --log-dir hdfs:///spark-history
      sparklog index --status
    """
    from sparklog.cli.invocation import INCOMPLETE, invoked
    from sparklog.conditions.times import to_datetime
    from sparklog.history.coverage import Coverage
    from sparklog.history.index.files import cache_dir, clear_index, index_status
    from sparklog.questions.index import fill_index
    from sparklog.render.wording import notes

    if clear:
        note(f"Deleted {count(clear_index(), 'index', 'indexes')} in {cache_dir()}.")
    if show_status:
        statuses = index_status()
        for each in statuses:
            used = clock(to_datetime(int(each.last_used * 1000)), None)
            stale = "" if each.current else " (by another version of sparklog)"
            click.echo(f"{safe(each.place)}: {count(each.logs, 'log')}, {each.bytes / 1e6:.1f} MB, used {used}{stale}")
        note(f"{count(len(statuses), 'index', 'indexes')} in {cache_dir()}.")
    if clear or show_status:
        return 0
    with invoked(given, Coverage) as run:
        files, result = fill_index(**run.options)
    note(f"Read {count(files, 'new or changed file')}.")
    note(*notes.after_search(result, 0, 0, run.zone))
    return INCOMPLETE if result.problems else 0


@click.command(short_help="Print the path of a script for spark-submit.")
@click.argument("name", type=options.choice("find_apps", "export_history"))
def job(name: str) -> None:
    """Print the path of one of the scripts for spark-submit that come with sparklog.

    \b
    Example:
      spark-submit "$(sparklog job find_apps)" --table dw.events
    """
    package = Path(__file__).parents[1]
    # Inside the package once it is installed, and beside it in a checkout.
    click.echo(next(folder for folder in (package / "jobs", package.parent / "jobs") if folder.is_dir()) / f"{name}.py")
