"""Where and how to search, and the Source that this opens."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from sparklog.conditions.accesses import AccessCondition
from sparklog.conditions.criteria import Criteria, parse_criteria
from sparklog.conditions.path import Path
from sparklog.conditions.table import Table
from sparklog.errors import SparklogError
from sparklog.history.kept.source import KeptSource
from sparklog.logs.config import Configuration
from sparklog.logs.places import places_of
from sparklog.logs.storage import Storage
from sparklog.runners.base import Runner
from sparklog.runners.local import LocalRunner

# The keywords that say where and how to search. All others are conditions.
#   log_dir         a place, or several
#   history_server  for links
#   engine          "local" or "spark"
#   spark           a SparkSession to search with; it implies that engine, and is left running
#   index           False is --no-index
#   progress        a function of a stage's name, the logs done and their total
_WHERE = ("log_dir", "history_server", "engine", "spark", "index", "progress")
Options = dict[str, Any]


class Opened(NamedTuple):
    source: KeptSource
    criteria: Criteria
    history_server: str | None


def criteria_of(options: Options) -> Criteria:
    """A generator among the options is replaced by a list, since they may be read again."""
    options.update({key: list(value) for key, value in options.items() if isinstance(value, Iterator)})
    return parse_criteria(**{key: value for key, value in options.items() if key not in _WHERE})


@contextmanager
def open_source(
    options: Options, runner: Runner | None = None, index: bool = False, also: Sequence[str] = ()
) -> Iterator[Opened]:
    """`runner` and `index` overrule the options. Unless told otherwise, only the local engine uses the index.

    `also` has further places that the runner's storage must reach.
    """
    criteria, given = criteria_of(options), options.get("log_dir") or ()
    criteria.check()
    log_dirs = [os.fspath(given)] if isinstance(given, str | os.PathLike) else [os.fspath(each) for each in given]
    if options.get("engine", "local") not in ("local", "spark"):
        raise SparklogError(f"The engine {options['engine']!r} is unknown. Give local or spark.")
    if runner is None and (options.get("engine") == "spark" or options.get("spark") is not None):
        from sparklog.runners.spark import start_runner

        runner = start_runner(options.get("spark"))
    on_spark = runner is not None
    with closing(runner or LocalRunner(Storage())) as runner:
        configuration = Configuration(runner.submitted_settings())
        places = places_of(log_dirs, configuration)
        if not on_spark and not all(place.startswith("/") for place in (*places.addresses, *also)):
            runner.storage = Storage(configuration.main.hadoop, tuple(map(str, configuration.main.class_path)))
        uses_index = index or (options.get("index", True) and not on_spark)
        with closing(KeptSource(runner, places, options.get("progress"), uses_index)) as source:
            yield Opened(source, criteria, options.get("history_server") or configuration.history_server)


def parse_dataset(name: str) -> AccessCondition:
    """A command's argument, which is a table or a path."""
    return Path.parse(name) if "/" in name else Table.parse(name)
