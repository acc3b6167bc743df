"""The four tables as Spark's DataFrames."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparklog.errors import SparklogError
from sparklog.history.export.layout import current_files
from sparklog.history.export.schema import Table
from sparklog.logs.stores.base import Store
from sparklog.logs.stores.hadoop import java_errors
from sparklog.runners.spark.paths import literal_address, path_key
from sparklog.runners.spark.session import hadoop_configuration, jvm_of


def with_day(frame: DataFrame) -> DataFrame:
    """The UTC date, whatever the session's zone."""
    return frame.withColumn("day", F.expr("date_from_unix_date(cast(unix_seconds(start_time) div 86400 as int))"))


def qualified(spark: SparkSession, path: str) -> str:
    """As Spark understands it: a bare path is on the default file system."""
    location: Any = jvm_of(spark).org.apache.hadoop.fs.Path(path)
    with java_errors():
        return path_key(location.getFileSystem(hadoop_configuration(spark)).makeQualified(location).toString()).rstrip(
            "/"
        )


def read_table(spark: SparkSession, store: Store, root: str, table: Table) -> DataFrame:
    paths = [literal_address(file.path) for files in current_files(store, root, table).values() for file in files]
    if not paths:
        return with_day(spark.createDataFrame([], table.definition))
    options = {"mergeSchema": "true", "recursiveFileLookup": "true"}
    for name in ("ignoreCorruptFiles", "ignoreMissingFiles"):
        options[name], setting = "false", f"spark.sql.files.{name}"
        if spark.version.startswith("3.3.") and str(spark.conf.get(setting)).lower() == "true":
            raise SparklogError(f"With {setting}, Spark 3.3 could lose stored rows unnoticed. Turn it off.")
    return with_day(spark.read.options(**options).parquet(*paths))
