"""The files of an export: <table>/day=<date>/run=<number>/ holds one Parquet file, and the highest run counts.

A file is never changed. A run stages its files, moves each into place, and only then deletes the one before it.
"""

import re
import uuid
from collections.abc import Iterable
from datetime import date
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sparklog.errors import SparklogError
from sparklog.history.export.days import with_day
from sparklog.history.export.schema import FORMAT, Table
from sparklog.logs.layouts import Part
from sparklog.logs.stores.hadoop import HadoopClient, java_errors
from sparklog.logs.stores.remote import RemoteStore
from sparklog.runners.spark.session import hadoop_configuration, jvm_of
from sparklog.runners.spark.storage import write_file

MARKER = "_sparklog_format_"
_DATA_FILE = re.compile(r"/day=([\d-]+)/(?:run=(\d+)/)?[^/]+\.parquet$")
# By day, the files of each run, oldest first.
Files = dict[date, list[str]]


class ExportFolder:
    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark = spark
        configuration = hadoop_configuration(spark)
        self._path: Any = jvm_of(spark).org.apache.hadoop.fs.Path
        with java_errors():
            self._fs = self._path(path).getFileSystem(configuration)
            self.root = re.sub(r"^file:/+", "file:///", self._fs.makeQualified(self._path(path)).toString()).rstrip("/")
        self._store = RemoteStore(HadoopClient(jvm_of(spark), configuration))
        self._staging = f"{self.root}/_staging/{uuid.uuid4().hex}"

    def check(self) -> bool:
        """Whether it holds an export. Anything else in it is an error."""
        found = self._store.stat(self.root)
        if found is None:
            return False
        files, folders = ([found], []) if isinstance(found, Part) else self._store.children(self.root)[:2]
        formats = [file.name.removeprefix(MARKER) for file in files if file.name.startswith(MARKER)]
        if not formats and (folders or any(not file.name.startswith(".") for file in files)):
            raise SparklogError(f"{self.root} holds files that are not sparklog's. Give --output a new directory.")
        for each in formats:
            check_format(each, self.root)
        return bool(formats)

    def take_over(self) -> None:
        """No lock, which a killed run would leave behind: the latest run deletes the others' staging, and they stop."""
        if not self.check():
            write_file(self._spark, f"{self.root}/{MARKER}{FORMAT}", b"")
        write_file(self._spark, f"{self._staging}/owner", b"")
        for other in self._store.children(f"{self.root}/_staging").folders:
            if other != self._staging:
                self.delete(f"{other}/owner")
                self.delete(other)

    def files(self, table: Table) -> Files:
        return self._files_in(f"{self.root}/{table.name}")

    def read(self, table: Table, days: Iterable[date] | None = None) -> DataFrame:
        files = self.files(table)
        paths = [files[day][-1] for day in (files if days is None else days) if day in files]
        if not paths:
            return with_day(self._spark.createDataFrame([], table.definition))
        options = {"mergeSchema": "true", "recursiveFileLookup": "true"}
        for name in ("ignoreCorruptFiles", "ignoreMissingFiles"):
            options[name], setting = "false", f"spark.sql.files.{name}"
            if self._spark.version.startswith("3.3.") and str(self._spark.conf.get(setting)).lower() == "true":
                raise SparklogError(f"With {setting}, Spark 3.3 could lose stored rows unnoticed. Turn it off.")
        escaped = [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path) for path in paths]
        return with_day(self._spark.read.options(**options).parquet(*escaped))

    def stage(self, table: Table, rows: DataFrame) -> dict[date, str]:
        folder = f"{self._staging}/{table.name}"
        writer = rows.repartition("day").sortWithinPartitions("day", "app_key", "start_time").write
        writer.option("maxRecordsPerFile", 0).partitionBy("day").parquet(folder)
        staged = self._files_in(folder)
        self._check_owner()
        if any(len(files) != 1 for files in staged.values()):
            raise SparklogError("Spark wrote several files for one day. Turn off any setting that splits output files.")
        return {day: files[0] for day, files in staged.items()}

    def publish(self, table: Table, day: date, staged: str, before: list[str]) -> str:
        """Moving one file is the one step that is whole or not at all on every file system."""
        run = max((_run(path) for path in before), default=0) + 1
        folder = f"{self.root}/{table.name}/day={day}/run={run}"
        target = f"{folder}/{staged.rpartition('/')[2]}"
        self._check_owner()
        with java_errors():
            self._fs.mkdirs(self._path(folder))
            if not self._fs.rename(self._path(staged), self._path(target)):
                raise OSError(f"{staged} could not be moved to {folder}")
        return target

    def retire(self, file: str) -> None:
        self._check_owner()
        self.delete(file.rpartition("/")[0])

    def finish(self) -> None:
        self.delete(self._staging)

    def delete(self, path: str) -> None:
        with java_errors():
            self._fs.delete(self._path(path), True)

    def _check_owner(self) -> None:
        if self._store.stat(f"{self._staging}/owner") is None:
            raise SparklogError(
                f"Another export to {self.root} started meanwhile. Run this one again once it has ended."
            )

    def _files_in(self, folder: str) -> Files:
        def fail(path: str, error: Exception) -> None:
            raise error

        files: Files = {}
        paths = [file.path for file in self._store.walk(folder, fail)] if self._store.stat(folder) else []
        for path in paths:
            if found := _DATA_FILE.search(path):
                files.setdefault(date.fromisoformat(found[1]), []).append(path)
        return {day: sorted(paths, key=_run) for day, paths in files.items()}


def _run(path: str) -> int:
    found = _DATA_FILE.search(path)
    return int(found[2] or 0) if found else 0


def check_format(found: str, where: str) -> None:
    if found != str(FORMAT):
        raise SparklogError(f"{where} has format {found}, and this sparklog knows format {FORMAT}. Upgrade sparklog.")
