"""sparklog report and sparklog mcp"""

from typing import Any

import click

from sparklog.cli import options
from sparklog.errors import SparklogError


@click.command(cls=options.GroupedHelp, short_help="Write one incident up as a page for colleagues.")
@click.argument("of", metavar="TABLE")
@options.option("Incident", "--output", metavar="FILE", required=True, help="The page, such as incident.html.")
@options.option(
    "Incident", "--partition", metavar="COL=VALUE", multiple=True, help="Only the writes of this partition."
)
@options.window
@options.where
def report(of: str, **given: Any) -> int:
    """Tell the story of a table or path in one HTML file that opens offline.

    It has the writes in the window, who made the odd one and what changed, failures and suspect hosts, what to
    rebuild, and who read the data afterwards.

    \b
    Examples:
      sparklog report dw.events --since 'yesterday 08:00' --output incident.html
      sparklog report dw.events --partition dt=20230820 --output incident.html
    """
    from sparklog.cli.invocation import FOUND, INCOMPLETE, NOT_FOUND, invoked
    from sparklog.questions.report import report as tell
    from sparklog.questions.writes import Write
    from sparklog.render.text import note
    from sparklog.render.wording import notes

    if (ending := given["output"].lower().rpartition(".")[2]) in ("json", "csv", "pdf"):
        raise SparklogError(
            f"A report is a web page, and not {ending.upper()}. Give --output a name that ends in .html."
        )
    given["format"] = "html"
    with invoked(given, Write) as run:
        result = tell(of, **run.options)
        run.progress.close()
        # A page that finds nothing wrong with a mistyped table would be taken for an all-clear.
        is_written = result.is_known or run.destination.on_cluster
        if is_written:
            run.destination.write(result.to_html())
    note(*result.hints, *notes.coverage(result, run.zone), *notes.problems(result))
    note(f"Wrote {run.destination.shown}." if is_written else "The logs do not show it, so no report was written.")
    return INCOMPLETE if result.problems else FOUND if is_written else NOT_FOUND


@click.command(cls=options.GroupedHelp, short_help="Serve the questions to an assistant, over MCP.")
@options.log_dir
@options.no_index
@options.history_server
@options.zone
def mcp(no_index: bool, **given: Any) -> int:
    """Offer the questions as read-only tools of the Model Context Protocol, on standard input and output.

    The assistant can search only the places that are given here, or that the defaults name.

    \b
    Example:
      sparklog mcp --log-dir hdfs:///spark-history --tz GMT+8
    """
    from importlib.util import find_spec

    if not find_spec("mcp"):
        raise SparklogError("This needs the MCP SDK. Install sparklog with its [mcp] extra.")
    from sparklog.mcp.server import serve

    serve({**given, "engine": "local", "index": False if no_index else None})
    return 0
