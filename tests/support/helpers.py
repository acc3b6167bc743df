import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
from logs import App, scan

import sparklog

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "sparklog"]
TABLES = ["applications", "queries", "table_accesses", "host_runs"]


def numbers(rows):
    """The tails of the rows' application ids, sorted."""
    return sorted(int((row["app_id"] if isinstance(row, dict) else row.app_id)[-4:]) for row in rows)


def run(*arguments, env=None, **settings):
    command = [*COMMAND, *map(str, arguments)]
    settings = {"capture_output": True, "encoding": "utf-8", "timeout": 300, **settings}
    return subprocess.run(command, env={**os.environ, **(env or {})}, **settings)


def run_json(*arguments, **settings):
    return json.loads(run(*arguments, "--format", "json", **settings).stdout)


def all_queries(place, **settings):
    done = run("find", "--by", "query", "--format", "json", "--log-dir", place, **settings)
    assert done.returncode == 0, done.stderr
    return without_log(json.loads(done.stdout))


def comparable(result, root=""):
    """All of a result that must not depend on the engine, the index or the store."""
    coverage = result.coverage
    parts = result.rows, result.possible, result.problems, result.hints, coverage.logs, coverage.start, coverage.end
    parts += (coverage.unnamed,)
    return json.loads(msgspec.json.encode(parts).decode().replace(str(root), ""))


def without_log(rows):
    """Rows as JSON gives them, without the place of each log."""
    return [{**row, "log": row["log"].rpartition("/")[2]} for row in rows]


def contents(frames, without="run"):
    """The rows of each exported table, in a form that can be compared."""
    columns = {name: sorted(set(frames[name].columns) - {"run", without}) for name in TABLES}
    rows = {name: frames[name].select(*columns[name]).collect() for name in TABLES}
    return {
        name: sorted(json.dumps(row.asDict(), sort_keys=True, default=str) for row in rows[name]) for name in TABLES
    }


def export_twice(logs, output, **options):
    """The second run replaces a file in each place where one can be replaced. Returns what a search then finds."""
    server = App(1).query(scan("db.t"), took=None)
    running = server.write(logs)
    sparklog.export(log_dir=logs, output=output, **options)
    running.unlink()
    server.query(scan("db.late")).end().write(logs)
    App(2).query(scan("db.late")).end().write(logs)
    sparklog.export(log_dir=logs, output=output, **options)
    return numbers(sparklog.find(log_dir=output, table="db.late", status="ended", **options))
