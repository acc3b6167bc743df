"""One run of a command: its options turned into the API's, and its result delivered."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from sparklog.cli.destination import Destination
from sparklog.cli.progress import ProgressBar
from sparklog.errors import SparklogError
from sparklog.logs.config.defaults import default_for, unknown_settings
from sparklog.questions.options import criteria_of, engine_of
from sparklog.questions.result import Result
from sparklog.render import records
from sparklog.render.records import Record
from sparklog.render.text import note
from sparklog.render.wording import notes

if TYPE_CHECKING:
    from sparklog.lookup.join import Lookup
    from sparklog.render.terminal.canvas import Canvas

FOUND, NOT_FOUND, INCOMPLETE = 0, 1, 2
_BY_ENDING = {"csv": "csv", "json": "json", "html": "html", "htm": "html"}
_LOOKUP_OPTIONS = ("lookup", "lookup_table", "on", "add")


def lookup_of(given: dict[str, Any], fields: Sequence[str] = ()) -> "Lookup | None":
    """Takes the lookup's options out of those given. A whole lookup from the defaults is for results with its field."""
    typed = {name: given.pop(name, None) for name in (*_LOOKUP_OPTIONS, "separator") if name in given}
    values = {name: value or (default_for(name) or (None,))[0] for name, value in typed.items()}
    if not any(typed.get(name) for name in _LOOKUP_OPTIONS):
        known = [*fields, *(["table", "host"] if "matches" in fields else [])]
        if not all(map(values.get, _LOOKUP_OPTIONS)) or str(values["on"]).partition("=")[0].strip() not in known:
            return None
    if missing := [name for name in _LOOKUP_OPTIONS if not values[name]]:
        raise SparklogError(f"A lookup also needs --{' and --'.join(missing).replace('_', '-')}.")
    from sparklog.lookup.join import Lookup

    url, table, on, add = (values[name] or "" for name in _LOOKUP_OPTIONS)
    return Lookup(url, table, on, add, "" if typed["separator"] == "" else values["separator"] or ",")


class Invocation:
    def __init__(self, given: dict[str, Any], row_type: type[Struct]) -> None:
        by_ending = _BY_ENDING.get((given.get("output") or "").lower().rpartition(".")[2], "table")
        self.format: str = given.pop("format", None) or by_ending
        self.limit: int | None = given.pop("limit", None)
        self.destination = Destination(given.pop("output", None), self.format)
        self.progress = ProgressBar()
        self.fields = list(row_type.__struct_encode_fields__)
        # A script that reads ids would not expect a team's columns after them.
        self.lookup = lookup_of(given, self.fields if self.format != "ids" else ())
        self.added = self.lookup.added_names(self.fields) if self.lookup else []
        given["index"], given["progress"] = False if given.pop("no_index", False) else None, self.progress
        self.options = given
        self.zone = criteria_of(self.options).window.zone

    def records(self, rows: Iterable[Struct]) -> list[Record]:
        plain = [records.record(row, self.zone) for row in rows]
        return self.lookup.apply(plain) if self.lookup else plain

    def deliver(
        self,
        result: Result[Any],
        rows: Sequence[Struct],
        draw: Callable[["Canvas", Sequence[Any], list[dict[str, str]]], None],
        as_text: Callable[[list[Record]], str] | None = None,
        tells_possible: bool = True,
    ) -> int:
        """Print the rows and then the notes, and return the exit status."""
        self.progress.close()
        shown = rows[: self.limit]
        said = list(notes.after_search(result, len(shown), len(rows), self.zone, tells_possible))
        try:
            self.destination.gaps = [f"{problem.path}: {problem.message}" for problem in result.problems]
            self.print(shown, draw, as_text, said)
        except BrokenPipeError:  # The reader has seen enough, but the status must still tell of unread logs.
            self.destination.abandon()
            return INCOMPLETE if result.problems else FOUND
        note(*said)
        if result.problems:
            return INCOMPLETE
        # A cluster manager takes any other status than 0 for a crash, and runs the job again.
        return FOUND if rows or self.destination.on_cluster else NOT_FOUND

    def print(
        self,
        rows: Sequence[Struct],
        draw: Callable[["Canvas", Sequence[Any], list[dict[str, str]]], None],
        as_text: Callable[[list[Record]], str] | None,
        said: list[str],
    ) -> None:
        if self.format in ("table", "html"):
            added = [{name: each[name] for name in self.added} for each in self.records(rows)] if self.lookup else []
            self.draw(lambda canvas: draw(canvas, rows, added or [{}] * len(rows)), said)
        elif self.format == "ids" and not self.lookup and not as_text:
            self.destination.write(records.as_ids([{"app_id": getattr(row, "app_id", "")} for row in rows], []))
        elif as_text:
            self.destination.write(as_text(self.records(rows)))
        else:
            self.destination.write(records.as_text(self.format, self.records(rows), self.fields, self.added))

    def draw(self, drawing: Callable[["Canvas"], None], said: Sequence[str] = ()) -> None:
        """A page is read without the terminal, so it holds the notes too."""
        if self.format == "html":
            from sparklog.render.html.pages import table_page

            self.destination.write(table_page(drawing, self.zone, said, self.destination.gaps))
            return
        from sparklog.render.terminal.canvas import Canvas

        buffer = io.StringIO()
        drawing(Canvas(buffer, self.zone, self.destination.is_terminal))
        self.destination.write(
            "".join(f"{line.rstrip()}\n" for line in buffer.getvalue().splitlines()), for_people=True
        )


@contextmanager
def invoked(given: dict[str, Any], row_type: type[Struct]) -> Iterator[Invocation]:
    """All that can be wrong with the options is found before Spark starts or a log is read."""
    note(*unknown_settings())
    run = Invocation(given, row_type)
    if run.lookup:
        run.lookup.check(run.fields)
    with ExitStack() as stack:
        stack.callback(run.progress.close)
        if engine_of(given) == "spark":
            from sparklog.runners.spark.session import session_for_command

            spark = session_for_command()
            stack.callback(spark.stop)
            run.options["spark"] = run.destination.spark = spark
            run.zone = criteria_of(run.options).window.zone
        run.destination.check()
        yield run
