"""Build event logs as Spark writes them."""

import gzip
import json
import os
import struct
from datetime import datetime, timezone
from pathlib import Path

import cramjam
import xxhash
import zstandard

SAMPLES = Path(__file__).parents[2] / "sample_eventlogs"
# What the tests of stores and clusters search. Another folder must have MAIN_TABLE too.
HISTORY = Path(os.environ.get("SPARKLOG_TEST_HISTORY") or SAMPLES).resolve()
MAIN_TABLE = "trandw.dwd_log_app_open_di"
SQL = "org.apache.spark.sql.execution.ui.SparkListener"
THRIFT = "org.apache.spark.sql.hive.thriftserver.ui.SparkListenerThriftServer"
MINUTE = 60_000
HOUR = 60 * MINUTE
MIDNIGHT = 1692576000000  # 2023-08-21 00:00 UTC


def at(hours):
    return MIDNIGHT + round(hours * HOUR)


def iso(hours):
    return datetime.fromtimestamp(at(hours) / 1000, timezone.utc).isoformat()


def app_id(number):
    return f"application_1690000000000_{number:04}"


def node(name, text=None, children=(), **metadata):
    return {"nodeName": name, "simpleString": text or name, "children": list(children), "metadata": metadata}


def scan(table="", path=None, filters=""):
    path = path or f"hdfs://nn/warehouse/{table.replace('.', '.db/')}"
    location = f"InMemoryFileIndex(1 paths)[{path}]"
    return node(
        f"Scan parquet {table}", f"FileScan parquet {table}[id#1]", Location=location, PartitionFilters=f"[{filters}]"
    )


def scan_of(table, columns, **more):
    """`columns` are as a plan lists them: "id#1,phone#2"."""
    made = scan(table, **more)
    return made | {"simpleString": made["simpleString"].replace("[id#1]", f"[{columns}]")}


def project(columns, *children):
    return node("Project", f"Project [{columns}]", children)


def insert(table, *sources, mode="Overwrite", partition=None):
    quoted = ".".join(f"`{part}`" for part in table.split("."))
    spec = f"[{partition}], " if partition else ""
    name = "Execute InsertIntoHadoopFsRelationCommand"
    path = f"hdfs://nn/warehouse/{table.replace('.', '.db/')}"
    return node(name, f"{name} {path}, {spec}false, Parquet, [path={path}], {mode}, {quoted}, [id]", sources)


def command(name, arguments):
    """A command's tree and its text, which alone has its arguments."""
    text = f"== Physical Plan ==\nExecute {name} (1)\n   +- {name} (2)\n\n\n(1) Execute {name}\nOutput: []\n\n"
    return node(f"Execute {name}"), f"{text}(2) {name}\nArguments: {arguments}\n\n"


class App:
    """Times are hours after MIDNIGHT."""

    def __init__(self, number=1, start=0, hosts=("node-1",), user="etl", name="job", attempt=None, driver="gateway"):
        self.id, self.attempt, self.events = app_id(number), attempt, []
        self.now, self.ended, self.executors, self._next = start, False, {}, 0
        self.add("SparkListenerLogStart", {"Spark Version": "3.5.1"})
        self.add("SparkListenerEnvironmentUpdate", {"Spark Properties": {"spark.driver.host": driver}})
        fields = {"App Name": name, "App ID": self.id, "Timestamp": at(start), "User": user}
        self.add("SparkListenerApplicationStart", fields | ({"App Attempt ID": attempt} if attempt else {}))
        for host in hosts:
            self.executor(host, start)

    def add(self, event, fields=(), **more):
        self.events.append({"Event": event, **dict(fields), **more})
        return self

    def set(self, properties):
        self.events[1]["Spark Properties"] |= properties
        return self

    def executor(self, host, time):
        self.executors[host] = str(len(self.executors) + 1)
        fields = {"Timestamp": at(time), "Executor ID": self.executors[host], "Executor Info": {"Host": host}}
        return self.add("SparkListenerExecutorAdded", fields)

    def remove(self, host, time, reason="Executor killed by driver."):
        fields = {"Timestamp": at(time), "Executor ID": self.executors[host], "Removed Reason": reason}
        return self.add("SparkListenerExecutorRemoved", fields)

    def query(self, plan, time=None, took=0.1, on=(), error="", sql="collect at job.py:1", properties=None, **more):
        """`on` has a host, or a (host, milliseconds, end reason), for each task. With took=None it never ends."""
        time = self.now if time is None else time
        tree, text = plan if isinstance(plan, tuple) else (plan, "")
        number, self._next = self._next, self._next + 1
        self.add(
            f"{SQL}SQLExecutionStart", executionId=number, rootExecutionId=number, description=sql,
            physicalPlanDescription=text, sparkPlanInfo=tree, time=at(time), **more,
        )  # fmt: skip
        if on or properties:
            given = {"spark.sql.execution.id": str(number), **(properties or {})}
            fields = {"Job ID": number, "Submission Time": at(time), "Stage Infos": [], "Stage IDs": [number]}
            self.add("SparkListenerJobStart", fields, Properties=given)
            for each in on:
                self.task(number, time, *([each] if isinstance(each, str) else each))
        if took is not None:
            self.now = max(self.now, time + took)
            self.add(f"{SQL}SQLExecutionEnd", executionId=number, time=at(time + took), errorMessage=error)
        return self

    def task(self, stage, time, host, millis=1000, reason=None):
        ids = {"Stage ID": stage, "Stage Attempt ID": 0}
        info = {"Task ID": 1, "Index": 0, "Attempt": 0, "Launch Time": at(time)}
        info |= {"Executor ID": self.executors.get(host, "99"), "Host": host, "Locality": "ANY", "Finish Time": 0}
        self.add("SparkListenerTaskStart", ids | {"Task Info": info | {"Accumulables": []}})
        outcome = {"Task Type": "ResultTask", "Task End Reason": reason or {"Reason": "Success"}}
        ended = info | {"Finish Time": at(time) + millis, "Accumulables": []}
        return self.add("SparkListenerTaskEnd", ids | outcome | {"Task Info": ended})

    def statement(self, key, sql, user, session, time):
        fields = {"id": key, "sessionId": session, "statement": sql, "groupId": key, "startTime": at(time)}
        return self.add(f"{THRIFT}OperationStart", fields, userName=user)

    def statement_done(self, key, time):
        return self.add(f"{THRIFT}OperationFinish", id=key, finishTime=at(time))

    def end(self, time=None, **more):
        self.now, self.ended = self.now + 0.1 if time is None else time, True
        return self.add("SparkListenerApplicationEnd", Timestamp=at(self.now), **more)

    def lines(self):
        return [json.dumps(event, separators=(",", ":"), ensure_ascii=False).encode() + b"\n" for event in self.events]

    def bytes(self):
        return b"".join(self.lines())

    @property
    def name(self):
        return self.id + (f"_{self.attempt}" if self.attempt else "")

    def write(self, folder, codec=""):
        path = Path(folder, self.name + f".{codec}" * bool(codec) + ".inprogress" * (not self.ended))
        return save(path, encode(self.bytes(), codec), self.now)

    def roll(self, folder, parts=2, codec="", first=1):
        path, lines = Path(folder, f"eventlog_v2_{self.name}"), self.lines()
        size = -(-len(lines) // parts)
        for number in range(parts):
            content = b"".join(lines[number * size : (number + 1) * size])
            name = f"events_{first + number}_{self.name}" + f".{codec}" * bool(codec)
            save(path / name, encode(content, codec), self.now)
        save(path / (f"appstatus_{self.name}" + ".inprogress" * (not self.ended)), b"", self.now)
        return path


def failure(description="No space left on device"):
    return {"Reason": "ExceptionFailure", "Class Name": "java.io.IOException", "Description": description}


def save(path, content, hours=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if hours is not None:
        os.utime(path, (at(hours) / 1000,) * 2)
    return path


def _lz4_block(data):
    packed = bytes(cramjam.lz4.compress_block(data, store_size=False))
    token, body = (0x25, packed) if len(packed) < len(data) else (0x15, data)
    checksum = xxhash.xxh32_intdigest(data, 0x9747B28C) & 0xFFFFFFF
    return b"LZ4Block" + struct.pack("<BIII", token, len(body), len(data), checksum) + body


def _snappy_block(data):
    packed = bytes(cramjam.snappy.compress_raw(data))
    return struct.pack(">I", len(packed)) + packed


def _lzf_block(data):
    runs = b"".join(bytes([len(data[at : at + 32]) - 1]) + data[at : at + 32] for at in range(0, len(data), 32))
    return b"ZV\1" + struct.pack(">HH", len(runs), len(data)) + runs


# Each codec's opening, block writer and closing.
CODECS = {
    "": (b"", bytes, b""),
    "lz4": (b"", _lz4_block, b"LZ4Block" + struct.pack("<BIII", 0x15, 0, 0, 0)),
    "snappy": (b"\x82SNAPPY\0" + struct.pack(">II", 1, 1), _snappy_block, b""),
    "lzf": (b"", _lzf_block, b""),
    "zstd": (b"", zstandard.compress, b""),
    "gz": (b"", lambda data: gzip.compress(data, mtime=0), b""),
}


def encode(data, codec, block=32_768):
    opening, write, closing = CODECS[codec]
    return opening + b"".join(write(data[at : at + block]) for at in range(0, len(data), block)) + closing
