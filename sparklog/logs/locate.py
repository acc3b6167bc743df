"""From what the user named to the logs that are there. Both engines list through this module."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from sparklog.errors import SparklogError, cause_of
from sparklog.logs.layouts import IN_PROGRESS, Log, Part, group
from sparklog.logs.places import WILDCARD
from sparklog.logs.storage import Storage
from sparklog.logs.stores.base import StoreDown, is_hidden
from sparklog.masking import mask_address

_DEFAULTS = "SPARKLOG_LOG_DIR and spark.history.fs.logDirectory"


class Problem(NamedTuple):
    """A log or folder that could not be read in full."""

    path: str
    message: str


class Outage(Problem):
    """The store was given up."""


class Located(NamedTuple):
    logs: list[Log]
    problems: list[Problem]


class NothingThere(SparklogError):
    """A place names no file or folder."""


def locate(places: Iterable[str], storage: Storage) -> Located:
    files: dict[str, Part] = {}
    problems: list[Problem] = []

    def on_error(path: str, error: Exception) -> None:
        is_outage = isinstance(error, StoreDown)
        problems.append(
            Outage(path, str(error)) if is_outage else Problem(path, f"cannot be listed: {cause_of(error)}")
        )

    for place in places:
        try:
            store = storage.store(place)
            roots = _roots(place, storage)
            for root in roots:
                try:
                    listed = [root] if isinstance(root, Part) else store.walk(root, on_error)
                    files.update({file.path: file for file in listed})
                except Exception as error:
                    if root == place:
                        raise
                    if not isinstance(error, FileNotFoundError):
                        on_error(str(root), error)
        except SparklogError:
            raise
        except Exception as error:  # Each storage backend has exception types of its own.
            advice = "" if isinstance(error, StoreDown) else " Check the address, and your access to it."
            raise SparklogError(f"Cannot list {mask_address(place)}: {cause_of(error)}.{advice}") from error
        if not roots:
            raise NothingThere(
                f"There is nothing at {mask_address(place)}. Check --log-dir or, without it, {_DEFAULTS}."
            )
    for path in [path for path in files if path.endswith((".zip", ".ZIP"))]:
        from sparklog.logs.archives import members

        try:
            listed = members(storage.store(path), files.pop(path))
            files.update({member.path: member for member in listed if not is_hidden(member.path)})
        except Exception as error:
            on_error(path, error)
    return Located(list(group(files.values())), problems)


def relocate(log: Log, storage: Storage) -> Log | None:
    """A log as it is now, after a rename or a compaction; None once it is gone."""
    first = log.parts[0]
    if first.archive or not log.single:
        places = [first.archive or first.path.rpartition("/")[0]]
    else:
        places = [log.path, log.path.removesuffix(IN_PROGRESS)]
    for place in places:
        if storage.store(place).stat(place):
            return next((each for each in locate([place], storage).logs if each.path in (log.path, place)), None)
    return log if os.path.islink(log.path) else None


def _roots(place: str, storage: Storage) -> list[Part | str]:
    """The files and folders that a place names. A name that exists is never taken for a pattern."""
    store = storage.store(place)
    if found := store.stat(place):
        return [found if isinstance(found, Part) else place]
    wildcard = WILDCARD.search(place)
    if not wildcard:
        return []
    if "{" in place:
        import bracex

        if (choices := bracex.expand(place, limit=100_000)) != [place]:
            return [root for choice in choices for root in _roots(choice, storage)]
    start, _, _ = place[: wildcard.start()].rpartition("/")
    matches: list[Part | str] = [start or "/"] if store.stat(start or "/") == "folder" else []
    for pattern in place[len(start) + 1 :].split("/"):
        matches = [child for match in matches if isinstance(match, str) for child in _matching(match, pattern, storage)]
    return matches


def _matching(folder: str, pattern: str, storage: Storage) -> Iterator[Part | str]:
    store = storage.store(folder)
    if pattern == "**":
        yield folder
        for child in store.children(folder).folders:
            yield from _matching(child, pattern, storage)
        return
    files, folders, _ = store.children(folder)
    children: dict[str, Part | str] = {**{file.path: file for file in files}, **{path: path for path in folders}}
    for path, found in children.items():
        name = path.rpartition("/")[2]
        if name == pattern or (fnmatchcase(name, pattern) and not is_hidden(name)):
            yield found
