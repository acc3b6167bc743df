"""Record the YARN log of sample_eventlogs, in cluster mode on the tests' Kerberized cluster."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))

import pyspark
from cluster.hadoop import NAMESERVICE, started
from record import scratch_folder, trimmed
from sample import save_sample

APP_ID = "application_1692500000000_0041"
# 2023-08-21 21:00 in GMT+8.
START = 1692622800000
JOB = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE DATABASE ops")
spark.sql("CREATE TABLE ops.scans USING parquet AS SELECT id, id % 3 AS depot FROM range(100)")
spark.sql("CREATE TABLE ops.depot_load USING parquet AS SELECT depot, count(*) AS scans FROM ops.scans GROUP BY depot")
spark.stop()
"""
SETTINGS = {
    "spark.eventLog.enabled": "true",
    "spark.eventLog.dir": "hdfs:///user/oncall",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
    "spark.sql.warehouse.dir": f"hdfs://{NAMESERVICE}/user/oncall/warehouse",
    "spark.yarn.tags": "nightly",
}


def recorded(folder):
    home = str(Path(pyspark.__file__).parent)
    (folder / "depot_load.py").write_text(JOB)
    with started(folder, sys.executable) as cluster:
        env = cluster.submitting(home, folder / "conf", SETTINGS)
        command = [f"{home}/bin/spark-submit", "--master", "yarn", "--deploy-mode", "cluster", "depot_load.py"]
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        return cluster.ask("-cat", "/user/oncall/application_*").replace(home, "/opt/spark")


if __name__ == "__main__":
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
    with scratch_folder() as folder:
        log = recorded(folder)
    real = next(event["App ID"] for event in map(json.loads, log.splitlines()) if "App ID" in event)
    text = trimmed(log, folder, left_out=()).replace(real.partition("_")[2], APP_ID.partition("_")[2])
    save_sample(re.sub(r"localhost|127\.0\.0\.1", "core-2-1", text), f"{APP_ID}_1", START)
