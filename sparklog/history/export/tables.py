"""Bring the files of one of the four tables up to date, so that a plain reader sees each row once at every moment.

A row that is new goes into a new file. A row that has changed is replaced inside its own file, which keeps its name.
No file grows by much: Spark silently skips one that has doubled since it was listed.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sparklog.history.export.folder import ExportFolder
from sparklog.history.export.layout import current_files, folder_of
from sparklog.history.export.parquet import opened, read_rows, table_of, with_columns, write_rows
from sparklog.history.export.schema import Table
from sparklog.logs.layouts import Part

Row = dict[str, Any]
_Groups = dict[tuple[Any, ...], list[Row]]


class TableFiles:
    """`added` are the columns from lookups. One from format 1 keeps its name, even if format 2 has that name too."""

    def __init__(self, folder: ExportFolder, table: Table, added: list[str]) -> None:
        self.table, self._folder, self._added = table, folder, added
        self.columns = table.columns | dict.fromkeys(added, "string")
        self.files = current_files(folder.store, folder.root, table)

    def conform(self) -> None:
        """Give every file every column. Readers take the columns from the first file, so that comes last."""
        for day in sorted(self.files, reverse=True):
            for file in self.files[day][::-1]:
                if stored_columns(self._folder, file) != list(self.columns):
                    self._write(day, self._read(file), file.path)

    def update(self, day: date, app_keys: set[str], rows: Iterable[Row], stays: Callable[[Row], bool]) -> None:
        """Those applications now have these rows on that day, and of their stored rows those that `stays` picks."""
        added = dict.fromkeys(self._added)
        table = table_of([row | added for row in rows] if added else list(rows), self.columns)
        keys, new = pa.array(app_keys, pa.string()), None
        for file in list(self.files.get(day, ())):
            with opened(self._folder.store, file) as parquet:
                is_theirs = pc.is_in(parquet.read(["app_key"], use_threads=False)["app_key"], keys)
            if not pc.any(is_theirs).as_py():
                continue
            new = self._grouped(table.to_pylist()) if new is None else new
            stored = self._read(file)
            before = stored.filter(is_theirs).to_pylist()
            after = [
                row
                for key, old in self._grouped(before).items()
                for row in self._successors(old, new.pop(key, []), stays)
            ]
            if self._grouped(after) != self._grouped(before):
                self._write(
                    day,
                    pa.concat_tables([stored.filter(pc.invert(is_theirs)), table_of(after, self.columns)]),
                    file.path,
                )
        table = table if new is None else table_of([row for group in new.values() for row in group], self.columns)
        if len(table):
            files = self.files.get(day)
            folder = folder_of(files[0]) if files else f"{self._folder.root}/{self.table.name}/day={day}/run=1"
            self._write(day, table, f"{folder}/part-{uuid.uuid4().hex}.snappy.parquet")

    def values(self, days: Iterable[date], app_keys: set[str], field: str) -> set[str]:
        texts = (
            pc.unique(rows[field].filter(is_theirs).cast(pa.string()))
            for _, _, rows, is_theirs in self._of(days, app_keys)
        )
        return {value for each in texts for value in each.to_pylist() if value is not None}

    def fill(self, days: Iterable[date], app_keys: set[str], field: str, cells: dict[str, dict[str, str]]) -> None:
        """For each added column, `cells` has its text by the field's value."""
        for day, file, rows, is_theirs in self._of(days, app_keys):
            values, filled = rows[field].cast(pa.string()).to_pylist(), rows
            for name, by_value in cells.items():
                column = pc.if_else(
                    is_theirs, pa.array([by_value.get(value, "") for value in values], pa.string()), rows[name]
                )
                filled = filled.set_column(filled.column_names.index(name), name, column)
            if not filled.equals(rows):
                self._write(day, filled, file.path)

    def _of(self, days: Iterable[date], app_keys: set[str]) -> Iterator[tuple[date, Part, Any, Any]]:
        keys = pa.array(app_keys, pa.string())
        for day in days:
            for file in self.files.get(day, ()):
                rows = self._read(file)
                yield day, file, rows, pc.is_in(rows["app_key"], keys)

    def _successors(self, old: list[Row], new: list[Row], stays: Callable[[Row], bool]) -> list[Row]:
        """What a lookup added stays, until that lookup is made again."""
        if not new:
            return [row for row in old if stays(row)]
        return [row | {name: old[0][name] for name in self._added} for row in new]

    def _grouped(self, rows: Iterable[Row]) -> _Groups:
        groups: _Groups = {}
        for row in rows:
            groups.setdefault(tuple(row[name] for name in ("app_key", *self.table.key)), []).append(row)
        return groups

    def _read(self, file: Part) -> Any:
        return with_columns(read_rows(self._folder.store, file), self.columns)

    def _write(self, day: date, rows: Any, path: str) -> None:
        write_rows(rows, self.columns, local := self._folder.scratch_file())
        written = self._folder.publish(local, path)
        others = (file for file in self.files.get(day, ()) if file.path != path)
        self.files[day] = sorted([*others, written], key=lambda file: file.path)


def stored_columns(folder: ExportFolder, file: Part) -> list[str]:
    with opened(folder.store, file) as parquet:
        return list(parquet.schema_arrow.names)
