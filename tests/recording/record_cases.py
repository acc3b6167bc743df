"""Record the workloads about columns and about incidents, each on two Sparks with Hive and Iceberg.

python tests/recording/record_cases.py columns|incidents
"""

import json
import sys
from importlib import import_module

import zstandard
from record import RECORDED, run, scratch_folder, trimmed
from stacks import HIVE, STACKS
from steps import setup

SPARKS = ("3.5.10", "4.1.4")
# Volumes are in the stages' events, and a root cause may be only in a task's.
_LEFT_OUT = {
    "columns": ("SparkListenerTask", "SparkListenerStageCompleted", "SparkListenerBlockUpdated"),
    "incidents": ("SparkListenerTaskStart", "SparkListenerBlockUpdated"),
}


def log_of(name, spark):
    return RECORDED / f"{name}-spark-{spark}/log.zstd"


def record(name, spark):
    workload = import_module(f"workloads.{name}")
    codes = [*workload.SETUP, *(case.code.replace("$OUT", f"out.{case.name}") for case in workload.CASES)]
    stack = next(each for each in STACKS if (each.connector, each.spark) == ("Iceberg", spark))
    stack = stack._replace(workload=lambda: list(map(setup, codes)), settings=stack.settings | HIVE)
    with scratch_folder() as folder:
        log, runs = run(stack, folder, more_settings={"spark.app.name": name, **getattr(workload, "SETTINGS", {})})
    must_fail = [False] * len(workload.SETUP) + [bool(getattr(case, "signature", None)) for case in workload.CASES]
    for code, ran, fails in zip(codes, runs, must_fail, strict=True):
        if bool(ran["error"]) != fails:
            print(f"{code[:80]}: {ran['error'] or 'it did not fail'}")
    cases = zip(workload.CASES, runs[len(workload.SETUP) :], strict=True)
    spans = json.dumps({case.name: [ran["start"], ran["end"]] for case, ran in cases})
    log_of(name, spark).parent.mkdir(exist_ok=True)
    log_of(name, spark).write_bytes(zstandard.compress(trimmed(log, folder, _LEFT_OUT[name]).encode(), 19))
    log_of(name, spark).with_name("steps.json").write_text(spans.replace("], ", "],\n ") + "\n")


if __name__ == "__main__":
    for each in SPARKS:
        record(sys.argv[1], each)
