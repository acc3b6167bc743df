"""An export, opened for reading."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property, partial

import msgspec
from msgspec import Struct

from sparklog.conditions.window import Window
from sparklog.errors import SparklogError, cause_of
from sparklog.history.export.documents import DOCUMENTS, Day
from sparklog.history.export.format import FORMAT, check_format
from sparklog.history.export.layout import day_of
from sparklog.history.kept.shards import LooseShard, Shard
from sparklog.logs.layouts import Log, Part, id_in_name
from sparklog.logs.locate import Loss
from sparklog.logs.stores.base import EXPORT_MARKER, REMOTE_READS, Store, is_hidden
from sparklog.masking import mask_address
from sparklog.runners.base import Outdated
from sparklog.threads import in_threads


class Unread(Struct):
    log: str
    problem: str
    mtime: int = 0
    is_open: bool = True

    @property
    def app_id(self) -> str | None:
        named = id_in_name(Log(self.log, (), 0))
        return named[0] if named else None

    def as_loss(self) -> Loss:
        return Loss(self.log, self.problem)


class Extent(Struct, array_like=True):
    """Of the documents of one day. It only grows, so a file that has less has lost something."""

    applications: int = 0
    last_event: int = 0
    # One of them was unfinished, and so bears on any later time.
    is_open: bool = False


class State(Struct):
    """The content of the marker file."""

    # When the last run that finished had listed the logs.
    updated: int | None = None
    # What no run could read so far.
    unread: list[Unread] = []
    # By table: the columns that lookups added; and the columns that all of its files have.
    added: dict[str, list[str]] = {}
    columns: dict[str, list[str]] = {}
    days: dict[str, Extent] = {}


class StoredExport:
    """With no marker, its format is None."""

    def __init__(self, root: str, store: Store) -> None:
        self.root, self.store = root, store
        listing = files_and_folders(store, root)
        self.names = [path.rpartition("/")[2] for path in (*(file.path for file in listing[0]), *listing[1])]
        markers = {
            file.name.removeprefix(EXPORT_MARKER): file for file in listing[0] if file.name.startswith(EXPORT_MARKER)
        }
        self.format = max((check_format(each, mask_address(root)) for each in markers), default=None)
        self._marker = markers.get(str(self.format))

    @cached_property
    def state(self) -> State:
        if self.format != FORMAT or not self._marker:
            from sparklog.history.export.format_1 import last_change

            return State(last_change(self.store, self.root) if self.format else None)
        marker = self._marker
        while True:
            try:
                return msgspec.json.decode(self.store.read_range(marker.path, 0, marker.size), type=State)
            except (OSError, msgspec.DecodeError) as error:
                # A run may have replaced it since the listing.
                now = self.store.stat(marker.path) if isinstance(error, msgspec.DecodeError) else None
                if not isinstance(now, Part) or now.size == marker.size:
                    raise Outdated(f"{marker.name}: {cause_of(error)}") from error
                marker = now

    @cached_property
    def days(self) -> list[Day]:
        if self.format != FORMAT:
            return []
        # A run saves the state last. Read first, it cannot tell of more than the listing then finds.
        _ = self.state
        files = files_and_folders(self.store, f"{self.root}/{DOCUMENTS}")[0]
        files = sorted(
            (each for each in files if each.name.endswith(".parquet") and not is_hidden(each.path)),
            key=lambda each: each.path,
        )
        return in_threads(partial(Day, self.root, self.store), files, 1 if self.root.startswith("/") else REMOTE_READS)

    @cached_property
    def shards(self) -> Sequence[Shard]:
        if self.format == FORMAT:
            return self.days
        from sparklog.history.export.format_1 import sketches

        return [LooseShard(records, is_exported=True) for records in sketches(self.store, self.root)]

    def losses(self, window: Window) -> list[Unread]:
        return losses_among(self.days, self.state.days, self.root, window) if self.format == FORMAT else []


def losses_among(days: Iterable[Day], extents: dict[str, Extent], root: str, window: Window) -> list[Unread]:
    """The days that bear on the window, and whose file was deleted or replaced by an older one."""
    lengths, losses = {day.name: day.length for day in days}, []
    for name, extent in extents.items():
        is_later = window.until is not None and date.fromisoformat(name) > day_of(window.until)
        is_earlier = window.since is not None and extent.last_event < window.since and not extent.is_open
        if (lost := extent.applications - lengths.get(name, 0)) > 0 and not (is_later or is_earlier):
            path = mask_address(f"{root}/{DOCUMENTS}/{name}.parquet")
            message = f"it has lost {lost:,} of that day's applications, so the result may be incomplete"
            losses.append(Unread(path, message, extent.last_event, extent.is_open))
    return losses


def files_and_folders(store: Store, folder: str) -> tuple[list[Part], list[str]]:
    try:
        return store.children(folder)[:2]
    except FileNotFoundError:
        return [], []
    except SparklogError:
        raise
    except Exception as error:  # Each storage backend has exception types of its own.
        raise SparklogError(
            f"Cannot list {mask_address(folder)}: {cause_of(error)}. Check the address, and your access to it."
        ) from error
