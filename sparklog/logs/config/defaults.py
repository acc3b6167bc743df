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
    variable, key = f"SPARKLOG_{keyword.upper()}", _PREFIX + re.sub("_(.)", lambda found: found[1].upper(), keyword)
    if value := os.environ.get(variable, "").strip():
        return Default(value, variable)
    if submitted and (given := submitted(key)):
        return Default(given, key)
    file = spark_conf_dir() / "spark-defaults.conf"
    stored = _settings(file, os.path.exists(file) and os.stat(file).st_ctime_ns).get(_squeezed(key))
    return Default(stored, f"{key} in {file}") if stored else None


@lru_cache(maxsize=4)
def _settings(file: Path, changed_at: int) -> dict[str, str]:
    return {_squeezed(key): value.strip("'\"") for key, value in properties_of(file).items() if key.startswith(_PREFIX)}


def _squeezed(key: str) -> str:
    """logDir, log-dir, log_dir and log.dir are the same."""
    return re.sub(r"[-_.]", "", key).lower()
