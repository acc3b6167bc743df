"""A lookup for the exported tables, read through Spark's JDBC source."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparklog.errors import SparklogError
from sparklog.lookup.join import Lookup
from sparklog.lookup.source import CONNECT_SECONDS, spelled
from sparklog.runners.spark.failures import SPARK_FAILED
from sparklog.runners.spark.session import java_cause, jvm_of

_DRIVER_CLASSES = {
    "postgresql": ["org.postgresql.Driver"],
    "mysql": ["com.mysql.cj.jdbc.Driver", "org.mariadb.jdbc.Driver", "com.mysql.jdbc.Driver"],
}


class JdbcLookup:
    """Building it checks the login, the table and the columns."""

    def __init__(self, spark: SparkSession, lookup: Lookup) -> None:
        self._spark, self._lookup = spark, lookup
        self._frame = self._columns([lookup.key_column, *lookup.columns])

    def rows(self) -> Iterable[Sequence[Any]]:
        return self._frame.toLocalIterator()

    def _columns(self, wanted: list[str]) -> DataFrame:
        """It names them to the database, since Spark's own SELECT * needs rights on every column."""
        source = self._lookup.source
        quote = '"' if source.backend == "postgresql" else "`"

        def quoted(name: str) -> str:
            return quote + name.replace(quote, 2 * quote) + quote

        table = ".".join(map(quoted, filter(None, (source.schema, source.table))))
        try:
            known = self._load(table).columns
        except SparklogError:
            if not (known := self._permitted_columns()):
                raise
        names = [spelled(name, known, f"{source.table} has no column") for name in wanted]
        fields = ", ".join(f"{quoted(name)} AS c{at}" for at, name in enumerate(names))
        return self._load(f"(SELECT {fields} FROM {table}) wanted")

    def _permitted_columns(self) -> list[str]:
        source = self._lookup.source
        fields = "column_name AS name, table_name AS of_table, table_schema AS of_schema"
        current = "current_schema()" if source.backend == "postgresql" else "database()"
        catalog = self._load(f"(SELECT {fields}, {current} AS in_use FROM information_schema.columns) known")
        in_schema = F.col("of_schema") == (source.schema or F.col("in_use"))
        return [row.name for row in catalog.where((F.col("of_table") == source.table) & in_schema).collect()]

    def _load(self, table: str) -> DataFrame:
        source = self._lookup.source
        url, backend = source.url, source.backend
        # With jdbc:mariadb Spark would quote columns with ", and get their names back in place of their values.
        without_hosts = sa.URL.create(f"jdbc:{backend}", database=url.database, query=url.query).render_as_string()
        options = {
            "url": without_hosts.replace("://", f"://{source.address.hosts}", 1),
            "driver": self._driver(backend),
            "dbtable": table,
            "fetchsize": "10000",
            **{key: value for key, value in (("user", url.username), ("password", url.password)) if value},
            **(
                {"loginTimeout": str(CONNECT_SECONDS)}
                if backend == "postgresql"
                else {"connectTimeout": str(CONNECT_SECONDS * 1000)}
            ),
        }
        if options["driver"].startswith("org.mariadb"):
            options["url"] += f"{'&' if url.query else '?'}permitMysqlScheme"
        try:
            return self._spark.read.format("jdbc").options(**options).load()
        except SPARK_FAILED as error:
            raise source.failure(java_cause(error)) from None

    def _driver(self, backend: str) -> str:
        loader = jvm_of(self._spark).org.apache.spark.util.Utils.getContextOrSparkClassLoader()
        for name in _DRIVER_CLASSES[backend]:
            if loader.getResource(f"{name.replace('.', '/')}.class") is not None:
                return name
        raise SparklogError(f"Spark has no JDBC driver for {backend}. Give spark-submit its jar with --jars.")
