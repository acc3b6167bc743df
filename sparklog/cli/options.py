"""The options that commands share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from sparklog.conditions.base import Option
from sparklog.conditions.registry import condition_types

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]


class Grouped(click.Option):
    def __init__(self, *names: Any, group: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.group = group


class GroupedHelp(click.Command):
    """Thirty options are easier to read under four headings."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if (extra := super().parse_args(ctx, args)) and not ctx.resilient_parsing:
            is_clock = re.fullmatch(r"\d+:[\d:]+", extra[0])
            remedy = (
                "Put quotes around a date and its time."
                if is_clock
                else "Put an option such as --table or --host before it, or quote it."
            )
            ctx.fail(f"{extra[0]!r} belongs to no option. {remedy}")
        return extra

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", "Other"), []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


def option(group: str, *names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, cls=Grouped, group=group, help=help, **settings)


def _together(*decorators: Decorator) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _once(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Every condition must hold, so a repeat cannot silently replace the one before it."""
    if len(set(values)) > 1:
        raise click.UsageError(f"{parameter.opts[0]} is given twice. Keep one.", context)
    return values[0] if values else None


class _Choice(click.Choice):  # type: ignore[type-arg]
    def __init__(self, *choices: str) -> None:
        super().__init__(choices, case_sensitive=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value.strip(), param, ctx)


choice = _Choice
_IF = "Conditions (all must hold; in a table, host or user, a comma means 'either' and * is a wildcard)"


def _condition(described: Option) -> Decorator:
    name, help = f"--{described.name}", described.help
    if described.metavar is None:
        return option(_IF, name, is_flag=True, help=help)
    if described.choices:
        return option(_IF, name, type=choice(*described.choices), multiple=True, callback=_once, help=help)
    return option(_IF, name, metavar=described.metavar, multiple=True, help=help)


def _time(name: str, help: str) -> Decorator:
    return option("Time", name, metavar="TIME", multiple=True, callback=_once, help=help)


zone = option(
    "Time", "--tz", metavar="ZONE", help="GMT+8, +08:00, Asia/Shanghai... [default: $SPARKLOG_TZ, or this machine's]"
)
window = _together(
    _time("--since", "'2023-08-21 08:00', 08:00, 'yesterday 08:00', 20230821, epoch time, or an age: 90min, 2h, 7d."),
    _time("--until", "Likewise. A bare date includes that day, and a bare time is on the day of --since."),
    zone,
)
conditions = _together(
    *(_condition(kind.option) for kind in condition_types().values()),
    window,
    _time("--modified-after", "The log's own file time is later."),
    _time("--modified-before", "The log's own file time is earlier."),
)  # fmt: skip

log_dir = option(
    "Where", "--log-dir", metavar="PLACE", multiple=True,
    help="A directory, URI, glob or single log. [default: $SPARKLOG_LOG_DIR, or Spark's own configuration]",
)  # fmt: skip
engine = option("Where", "--engine", type=choice("local", "spark"), help="local needs no JVM. [default: local]")
history_server = option(
    "Where", "--history-server", metavar="URL", help="For links. [default: from Spark's configuration]"
)
where = _together(
    log_dir,
    engine,
    option("Where", "--no-index", is_flag=True, help="Neither read nor write the index."),
    history_server,
)


def output(*formats: str) -> Callable[[Command], Command]:
    return _together(
        option(
            "Output", "--format", type=choice("table", *formats), help="[default: table, or by the ending of --output]"
        ),
        option("Output", "--limit", type=click.IntRange(min=1), metavar="N", help="Print at most N rows."),
        option("Output", "--output", metavar="PATH", help="Save the result there; with Spark, any URI will do."),
    )


lookup = _together(
    option(
        "Lookup", "--lookup", metavar="URL",
        help="A postgresql://, mysql://, sqlite:// or jdbc: address. The password may be in $SPARKLOG_LOOKUP_PASSWORD.",
    ),
    option("Lookup", "--lookup-table", metavar="TABLE", help="The table to join."),
    option("Lookup", "--on", metavar="FIELD=COLUMN", help="A result field, or table or host, and its column."),
    option("Lookup", "--add", metavar="COLUMN", multiple=True, help="A column to add to the results."),
    option("Lookup", "--separator", metavar="TEXT", help="Between several values. [default: ,]"),
)  # fmt: skip
