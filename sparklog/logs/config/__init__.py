"""Read Spark's and Hadoop's own configuration, so that a gateway host needs no options."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from sparklog.logs.config.installation import SYSTEM_CONF, Installation


class Configuration:
    """`submitted` holds what spark-submit passed to a running driver."""

    def __init__(self, submitted: Mapping[str, str] | None = None) -> None:
        self.main = Installation(spark_conf_dir(), submitted or {})

    @cached_property
    def installations(self) -> list[Installation]:
        """CDP has /etc/spark3/conf beside /etc/spark/conf, each with a History Server of its own."""
        installed, main = {folder.resolve(): folder for folder in _installed()}, self.main.folder.resolve()
        if main not in installed or self._is_chosen():
            return [self.main]
        return [self.main, *(Installation(folder, {}) for real, folder in installed.items() if real != main)]

    @property
    def history_server(self) -> str | None:
        """Where there are several, each log names its own."""
        addresses = {each.history_server for each in self.installations} - {None}
        return addresses.pop() if len(addresses) == 1 else None

    def _is_chosen(self) -> bool:
        """Whether the user asked for this one. spark-submit always sets SPARK_CONF_DIR, so there that says nothing."""
        is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        return self.main.is_overruled or (bool(os.environ.get("SPARK_CONF_DIR")) and not is_submitted)


def _installed() -> list[Path]:
    folders = sorted(SYSTEM_CONF.glob("spark[0-9]/conf"), reverse=True)
    return [folder for folder in (*folders, SYSTEM_CONF / "spark/conf") if _has_files(folder)]


def _has_files(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in ("spark-defaults.conf", "spark-env.sh"))


def spark_conf_dir() -> Path:
    if named := os.environ.get("SPARK_CONF_DIR"):
        return Path(named)
    home = os.environ.get("SPARK_HOME")
    if home and _has_files(Path(home, "conf")):
        return Path(home, "conf")
    return next(iter(_installed()), SYSTEM_CONF / "spark/conf")
