"""Where the indexes are, and their upkeep."""

import os
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import xxhash

from sparklog.errors import SparklogError, cause_of
from sparklog.logs.config.defaults import default_for
from sparklog.logs.stores.base import without_keys

UNUSED_DAYS = 30
# All code that decides what is stored.
_SOURCES = ("masking", "model", "logs", "plans", "events", "conditions", "runners", "history", "questions")


class IndexStatus(NamedTuple):
    place: str
    logs: int
    bytes: int
    last_used: float
    # False for one that another version of sparklog wrote.
    current: bool


def cache_dir() -> Path:
    if named := default_for("cache_dir"):
        return Path(named.value).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("sparklog")


@cache
def code_version() -> str:
    """A hash of the code, so that no change to it can meet an old index."""
    package, digest = Path(__file__).parents[2], xxhash.xxh3_64()
    walked = (each for source in _SOURCES for each in os.walk(package / source))
    for path in sorted(f"{folder}/{name}" for folder, _, names in walked for name in names if name.endswith(".py")):
        with open(path, "rb", buffering=0) as file:
            digest.update(file.read())
    return digest.hexdigest()


def index_file(place: str) -> Path:
    return cache_dir() / f"{_prefix(place)}-{code_version()}.sqlite"


def drop_unused(places: Iterable[str]) -> None:
    """Call it once the indexes of these places have been opened."""
    prefixes = tuple(map(_prefix, places))
    with suppress(OSError):
        for file, status in _files().items():
            # Another version's index of such a place gets a day's grace, in case both versions are in use.
            days = 1 if file.name.startswith(prefixes) else UNUSED_DAYS
            if time.time() - status.st_mtime > days * 86_400:
                delete(file)


def delete(file: Path) -> None:
    for each in (file, Path(f"{file}-journal")):
        each.unlink(missing_ok=True)


def index_status() -> list[IndexStatus]:
    statuses = []
    for file, status in _files().items():
        place, count = "(unreadable; the next search rebuilds it)", 0
        with (
            suppress(sqlite3.Error, TypeError),
            closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as connection,
        ):
            place = os.fsdecode(connection.execute("SELECT name FROM place").fetchone()[0])
            count = int(connection.execute("SELECT total(length) FROM shards").fetchone()[0])
        statuses.append(IndexStatus(place, count, status.st_size, status.st_mtime, code_version() in file.name))
    return statuses


def clear_index() -> int:
    """Delete each of this user's indexes, and return how many there were."""
    files = _files()
    for file in files:
        try:
            delete(file)
        except OSError as error:
            raise SparklogError(f"Cannot delete {file}: {cause_of(error)}. Check your rights to its folder.") from error
    return len(files)


def _prefix(place: str) -> str:
    return f"index-{os.geteuid()}-{xxhash.xxh3_64_hexdigest(os.fsencode(without_keys(place)))}"


def _files() -> dict[Path, os.stat_result]:
    """This user's alone, since a team may share the folder."""
    found = {}
    for file in sorted(cache_dir().glob("index-*.sqlite")):
        with suppress(FileNotFoundError):
            found[file] = file.lstat()
    return {file: status for file, status in found.items() if status.st_uid == os.geteuid()}
