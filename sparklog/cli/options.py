"""The options that commands share."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import click

from sparklog.conditions.base import Option
from sparklog.conditions.registry import condition_types

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]
_COMMON = "Conditions (all must hold; in a name, a comma means 'either' and * anything)"
_RARER = "More conditions"
# After a command's own headings.
_LAST = (_COMMON, "Time", "Output", "Where", _RARER, "Lookup", "Other")


class Grouped(click.Option):
    def __init__(self, *names: Any, group: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.group = group


class GroupedHelp(click.Command):
    """Thirty options are easier to read under a few headings, with the common ones first."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            extra = super().parse_args(ctx, args)
        except click.MissingParameter as error:
            if isinstance(error.param, click.Argument):
                name = error.param.human_readable_name
                ctx.fail(f"{name} is missing. Give it without an option, as in: sparklog {self.name} {name}")
            raise
        if extra and not ctx.resilient_parsing:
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
        for title in sorted(groups, key=lambda title: _LAST.index(title) if title in _LAST else -1):
            with formatter.section(title):
                formatter.write_dl(groups[title])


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


def _condition(described: Option, group: str, hidden: bool, help: str) -> Decorator:
    declared = partial(option, group, f"--{described.name}", help=help or described.help, hidden=hidden)
    if described.metavar is None:
        return declared(is_flag=True)
    if described.choices:
        return declared(type=choice(*described.choices), multiple=True, callback=_once)
    return declared(metavar=described.metavar, multiple=True)


def _time(name: str, help: str, group: str = "Time", hidden: bool = False) -> Decorator:
    return option(group, name, metavar="TIME", multiple=True, callback=_once, help=help, hidden=hidden)


zone = option(
    "Time", "--tz", metavar="ZONE", help="GMT+8, +08:00, Asia/Shanghai... [default: $SPARKLOG_TZ, or this machine's]"
)
window = _together(
    _time("--since", "'2023-08-21 08:00', 08:00, 'yesterday 08:00', 20230821, epoch time, or an age: 90min, 2h, 7d."),
    _time("--until", "Likewise. A bare date includes that day, and a bare time is the first after --since."),
    zone,
)


def conditions(*common: str, hidden: Sequence[str] = (), **own_help: str) -> Callable[[Command], Command]:
    """Every command takes every condition. Its help has the common ones first, and none that make no sense."""
    described = {name: kind.option for name, kind in condition_types().items()}
    return _together(
        *(
            _condition(described[name], _COMMON if name in common else _RARER, name in hidden, own_help.get(name, ""))
            for name in dict.fromkeys([*common, *described])
        ),
        window,
        _time("--modified-after", "The log's own file time is later.", _RARER, "modified" in hidden),
        _time("--modified-before", "The log's own file time is earlier.", _RARER, "modified" in hidden),
    )


log_dir = option(
    "Where", "--log-dir", metavar="PLACE", multiple=True,
    help="A directory, URI, glob or single log. [default: $SPARKLOG_LOG_DIR, or Spark's own configuration]",
)  # fmt: skip
engine = option("Where", "--engine", type=choice("local", "spark"), help="local needs no JVM. [default: local]")
history_server = option(
    "Where", "--history-server", metavar="URL", help="For links. [default: from Spark's configuration]"
)
no_index = option("Where", "--no-index", is_flag=True, help="Neither read nor write the index.")
where = _together(log_dir, engine, no_index, history_server)


def output(*formats: str, limit: str = "Print at most N rows.") -> Callable[[Command], Command]:
    return _together(
        option(
            "Output",
            "--format",
            type=choice("table", *formats, "html"),
            help="[default: table, or by the ending of --output]",
        ),
        option("Output", "--limit", type=click.IntRange(min=1), metavar="N", help=limit),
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
