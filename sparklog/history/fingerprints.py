"""Numbers by which a log in a listing is known to be one that was read before, without opening it."""

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from sparklog.logs.layouts import Log, Part, is_sparks_name
from sparklog.logs.storage import Storage

_encode = msgspec.msgpack.Encoder().encode
_STILL_OPEN = "open"


def exact(log: Log) -> int:
    """For the index: all that the listing says of the log."""
    try:
        encoded = _encode((log.path, log.mtime, log.open, log.parts or log.folder_time))
    except UnicodeError:  # A file's name need not be UTF-8.
        encoded = ascii((log.path, log.mtime, log.open, log.parts or log.folder_time)).encode()
    return xxh3_64_intdigest(encoded) >> 1


def of_part(part: Part) -> int:
    """A part is the same once the next has begun."""
    return exact(Log("", (replace(part, open=False),), 0))


def without_versions(log: Log) -> Log:
    """As Hadoop's client lists it, with which Spark fills the index."""
    return replace(log, parts=tuple(replace(part, version=None) for part in log.parts))


def portable(log: Log) -> int:
    """For an export: the same by whichever address and client the log is reached."""
    parts = [(part.name, part.size, part.version == _STILL_OPEN) for part in log.parts]
    name = log.name if is_sparks_name(log.name) else "/".join(log.path.rsplit("/", 2)[1:])
    return xxh3_64_intdigest(ascii((name, log.mtime, log.open, parts or log.folder_time)).encode()) >> 1


def as_folder(log: Log) -> Log:
    """As the listing of the folder above it shows it."""
    return Log(log.path, (), 0, folder_time=log.folder_time)


def measured(log: Log, storage: Storage) -> Log | None:
    """With the true size of a file that may still grow, where the listing's is stale. None if that cannot be had."""
    if not log.parts or not (last := log.parts[-1]).open:
        return log
    store = storage.store(last.path)
    if not store.lists_open_files_stale:
        return log
    try:
        true = store.true_size(last)
    except OSError:
        return None
    if true and not true.closed:
        return replace(log, parts=(*log.parts[:-1], replace(last, size=true.size, version=_STILL_OPEN)))
    return log if true and true.size == last.size else None
