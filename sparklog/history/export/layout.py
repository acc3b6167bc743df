"""The files of the four tables: <table>/day=<date>/run=<number>/*.parquet.

Format 1 made a new run for each change, and a killed one may have left two. The highest counts.
"""

import re
from datetime import date, timedelta

from sparklog.history.export.schema import Table
from sparklog.logs.layouts import Part
from sparklog.logs.stores.base import Store

_DATA_FILE = re.compile(r"/day=([\d-]+)/(?:run=(\d+)/)?[^/]+\.parquet$")
# By day, the files of each run, the oldest run first.
Runs = dict[date, list[list[Part]]]


def runs_of(store: Store, root: str, table: Table) -> Runs:
    def fail(path: str, error: Exception) -> None:
        raise error

    folder, found = f"{root}/{table.name}", dict[date, dict[int, list[Part]]]()
    for file in store.walk(folder, fail) if store.stat(folder) else ():
        if named := _DATA_FILE.search(file.path):
            found.setdefault(date.fromisoformat(named[1]), {}).setdefault(int(named[2] or 0), []).append(file)
    return {day: [runs[number] for number in sorted(runs)] for day, runs in sorted(found.items())}


def current_files(store: Store, root: str, table: Table) -> dict[date, list[Part]]:
    return {day: sorted(runs[-1], key=lambda file: file.path) for day, runs in runs_of(store, root, table).items()}


def folder_of(file: Part) -> str:
    return file.path.rpartition("/")[0]


def day_of(millis: int) -> date:
    return date(1970, 1, 1) + timedelta(days=millis // 86_400_000)
