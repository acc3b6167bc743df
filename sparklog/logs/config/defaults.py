"""A team's defaults for the options that do not change between searches."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sparklog.errors import SparklogError
from sparklog.logs.config import spark_conf_dir
from sparklog.logs.config.files import properties_of

_PREFIX = "spark.sparklog."
_KEYWORDS = ("log_dir", "tz", "history_server", "engine", "no_index", "cache_dir")
_LOOKUP_KEYWORDS = ("lookup", "lookup_table", "on", "add", "separator")
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
# Gives a property of the running Spark session.
Submitted = Callable[[str], str | None]


class Default(NamedTuple):
    value: str
    # For an error's message.
    source: str

    @property
    def is_true(self) -> bool:
        if self.value.lower() not in _BOOLEANS:
            raise SparklogError(f"{self.source} is {self.value!r}. Write true or false.")
        return _BOOLEANS[self.value.lower()]


def default_for(keyword: str, submitted: Submitted | None = None) -> Default | None:
    """For log_dir: SPARKLOG_LOG_DIR, or else spark.sparklog.logDir."""
    variable, key = f"SPARKLOG_{keyword.upper()}", _key(keyword)
    if value := os.environ.get(variable, "").strip():
        return Default(value, variable)
    if submitted and (given := submitted(key)):
        return Default(given, key)
    stored = {_squeezed(name): value for name, value in _settings().items()}.get(_squeezed(key))
    return Default(stored, f"{key} in {_file()}") if stored else None


def unknown_settings() -> list[str]:
    """Notes, not errors: a newer sparklog on the same gateway may know more of them."""
    known = [_key(keyword) for keyword in (*_KEYWORDS, *_LOOKUP_KEYWORDS)]
    endings = ", ".join(key.removeprefix(_PREFIX) for key in known)
    return [
        f"{name} in {_file()} is not a setting of sparklog, and was ignored. It knows {endings}."
        for name in _settings()
        if _squeezed(name) not in map(_squeezed, known)
    ]


def _key(keyword: str) -> str:
    return _PREFIX + re.sub("_(.)", lambda found: found[1].upper(), keyword)


def _file() -> Path:
    return spark_conf_dir() / "spark-defaults.conf"


def _settings() -> dict[str, str]:
    file = _file()
    return _settings_in(file, os.path.exists(file) and os.stat(file).st_ctime_ns)


@lru_cache(maxsize=4)
def _settings_in(file: Path, changed_at: int) -> dict[str, str]:
    return {key: value.strip("'\"") for key, value in properties_of(file).items() if key.startswith(_PREFIX)}


def _squeezed(key: str) -> str:
    """logDir, log-dir, log_dir and log.dir are the same."""
    return re.sub(r"[-_.]", "", key).lower()
