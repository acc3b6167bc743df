"""sparklog find --watch"""

from collections.abc import Sequence
from typing import Any

from sparklog.cli.invocation import FOUND, Invocation
from sparklog.errors import SparklogError
from sparklog.questions.find import By
from sparklog.questions.rows import Row
from sparklog.questions.watch import watch
from sparklog.render import records
from sparklog.render.records import Record
from sparklog.render.text import note
from sparklog.render.wording import notes


class _Troubles:
    """Says each trouble when it begins, and says when all are over."""

    def __init__(self, all_well: str) -> None:
        self._all_well = all_well
        self._current: Sequence[str] = ()

    def are(self, troubles: Sequence[str]) -> None:
        for trouble in troubles:
            if trouble not in self._current:
                note(f"Error: {trouble} Still watching.")
        if self._current and not troubles:
            note(self._all_well)
        self._current = troubles


class _Enricher:
    def __init__(self, run: Invocation) -> None:
        self._run = run
        self._troubles = _Troubles("The lookup answers again.")
        self._last: dict[tuple[Any, ...], Record] = {}

    def records(self, new: list[Row], all_rows: list[Row]) -> list[Record]:
        """A change to the added columns of a row that was already printed is reported too."""
        run = self._run
        if not run.lookup:
            return run.records(new)
        try:
            enriched = dict(zip((row.key for row in all_rows), run.records(all_rows), strict=True))
        except SparklogError as error:
            self._troubles.are([str(error)])
            empty = dict.fromkeys(run.added, "")
            self._last |= {row.key: empty for row in new}
            return [records.record(row, run.zone) | empty for row in new]
        self._troubles.are([])
        now = {key: {name: each[name] for name in run.added} for key, each in enriched.items()}
        for key, columns in now.items():
            for name, value in columns.items():
                if (before := self._last.get(key, columns)[name]) != value:
                    note(f"The lookup changed for {key[0]}: {name} was {before!r}, and is now {value!r}.")
        self._last = now
        return [enriched[row.key] for row in new]


def keep_watching(run: Invocation, seconds: float, by: By, possible: bool) -> int:
    if run.destination.path:
        raise SparklogError("--watch prints as it goes, so it cannot take --output. Redirect it with >.")
    if run.format == "html":
        raise SparklogError("--watch prints as it goes, so it cannot make a page. Give another --format.")
    troubles, enricher = _Troubles("All logs can be read again."), _Enricher(run)
    possible_count = 0
    for number, (new, result, outage) in enumerate(
        watch(seconds, by=by, possible=possible, limit=run.limit, **run.options)
    ):
        run.progress.close()
        if result is None:
            troubles.are([outage or ""])
            continue
        troubles.are([f"{problem.path}: {problem.message}." for problem in result.problems])
        if not number:
            for line in (*notes.coverage(result, run.zone), f"Watching every {seconds:g} s; Ctrl-C ends it."):
                note(line)
        if len(result.possible) > possible_count and not possible:
            note(*notes.possible_matches(result.possible))
        possible_count = len(result.possible)
        try:
            _print(run, new, enricher.records(new, [*result.rows, *result.possible]), is_first=not number)
        except BrokenPipeError:
            run.destination.abandon()
            break
    return FOUND


def _print(run: Invocation, rows: list[Row], plain: list[Record], is_first: bool) -> None:
    if run.format == "json":
        run.destination.write("".join(records.as_json(each, indent=None) for each in plain))
    elif run.format == "csv":
        run.destination.write(records.as_csv(plain, [*run.fields, *run.added], header=is_first))
    elif run.format == "ids":
        run.destination.write(records.as_ids(plain, run.added))
    elif rows:
        from sparklog.render.terminal.matches import draw_rows

        run.draw(lambda canvas: draw_rows(canvas, rows, [{name: each[name] for name in run.added} for each in plain]))
