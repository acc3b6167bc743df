"""Hive tables over an export's files. Each day's partition points at that day's latest run."""

import re
from datetime import date
from typing import Any

from pyspark.sql import SparkSession

from sparklog.errors import SparklogError
from sparklog.history.export.format import FORMAT, check_format
from sparklog.history.export.layout import folder_of
from sparklog.history.export.schema import TABLES, Table
from sparklog.history.export.tables import TableFiles
from sparklog.runners.spark.paths import address
from sparklog.runners.spark.session import jvm_of

_FORMAT_PROPERTY = "sparklog.format"
_ROOT_PROPERTY = "sparklog.root"


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


class HiveDatabase:
    def __init__(self, spark: SparkSession, name: str) -> None:
        self._spark = spark
        # The tables that format 1 made, whose partitions may point at a run that has gone.
        self._unmigrated: set[Table] = set()
        self.name = name.strip().replace("`", "").lower().removeprefix("spark_catalog.")
        if not re.fullmatch(r"\w+", self.name, re.A):
            raise SparklogError(f"{name!r} is not a database name. Use letters, digits and underscores.")
        if spark.conf.get("spark.sql.catalogImplementation") != "hive":
            raise SparklogError("This session has no Hive metastore. Build it with enableHiveSupport().")

    def root(self, output: str | None) -> str:
        """Where the files are, or are to be. It refuses tables that are not sparklog's."""
        roots = set()
        for table in TABLES:
            if self._exists(table):
                rows = self._spark.sql(f"SHOW TBLPROPERTIES {self._full_name(table)}").collect()
                properties = {row.key: row.value for row in rows}
                if _FORMAT_PROPERTY not in properties:
                    raise SparklogError(f"{self.name}.{table.name} is not sparklog's table. Give another --database.")
                if check_format(properties[_FORMAT_PROPERTY], f"{self.name}.{table.name}") < FORMAT:
                    self._unmigrated.add(table)
                roots.add(properties[_ROOT_PROPERTY])
        if roots:
            return str(roots.pop())
        if output:
            return output
        self._create_database()
        # The public ways to ask give it with escapes on some versions, and without on others.
        session: Any = self._spark._jsparkSession
        location = session.sessionState().catalog().getDatabaseMetadata(self.name).locationUri()
        return f"{jvm_of(self._spark).org.apache.hadoop.fs.Path(location).toString()}/sparklog_history"

    def update(self, files: TableFiles, root: str) -> None:
        """Make the table, or give it the columns and the days that it lacks."""
        table, name, root = files.table, self._full_name(files.table), address(root)
        self._create_database()
        columns = ", ".join(f"`{column}` {kind}" for column, kind in files.columns.items())
        self._spark.sql(
            f"CREATE EXTERNAL TABLE IF NOT EXISTS {name} ({columns}) PARTITIONED BY (day date)"
            f" STORED AS PARQUET LOCATION {_literal(f'{root}/{table.name}')}"
            f" TBLPROPERTIES ('{_FORMAT_PROPERTY}' = '{FORMAT}', '{_ROOT_PROPERTY}' = {_literal(root)})"
        )
        present = self._spark.table(name).columns
        if missing := [f"`{column}` {kind}" for column, kind in files.columns.items() if column not in present]:
            self._spark.sql(f"ALTER TABLE {name} ADD COLUMNS ({', '.join(missing)})")
        known, folders = self._days(table), {day: folder_of(own[0]) for day, own in files.files.items()}
        if new := [
            f"PARTITION (day = '{day}') LOCATION {_literal(address(folders[day]))}" for day in folders.keys() - known
        ]:
            self._spark.sql(f"ALTER TABLE {name} ADD IF NOT EXISTS {' '.join(new)}")
        if table in self._unmigrated:
            for day in known & folders.keys():
                self._set_location(table, day, folders[day])
            self._spark.sql(f"ALTER TABLE {name} SET TBLPROPERTIES ('{_FORMAT_PROPERTY}' = '{FORMAT}')")
        self._spark.sql(f"REFRESH TABLE {name}")

    def point(self, table: Table, day: date, folder: str) -> None:
        """If it has that day."""
        if self._exists(table) and day in self._days(table):
            self._set_location(table, day, folder)

    def _set_location(self, table: Table, day: date, folder: str) -> None:
        location = _literal(address(folder))
        self._spark.sql(f"ALTER TABLE {self._full_name(table)} PARTITION (day = '{day}') SET LOCATION {location}")

    def _days(self, table: Table) -> set[date]:
        partitions = self._spark.sql(f"SHOW PARTITIONS {self._full_name(table)}").collect()
        return {date.fromisoformat(row[0].removeprefix("day=")) for row in partitions}

    def _exists(self, table: Table) -> bool:
        if not self._spark.catalog.databaseExists(self.name):
            return False
        listed = self._spark.sql(f"SHOW TABLES IN spark_catalog.`{self.name}` LIKE '{table.name}'").collect()
        return any(not row.isTemporary for row in listed)

    def _create_database(self) -> None:
        if not self._spark.catalog.databaseExists(self.name):
            self._spark.sql(f"CREATE DATABASE IF NOT EXISTS `{self.name}`")

    def _full_name(self, table: Table) -> str:
        return f"spark_catalog.`{self.name}`.{table.name}"
