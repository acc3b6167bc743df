"""An export, opened for writing. Each file is staged and then moved into place, so it is there whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from tempfile import TemporaryDirectory

import msgspec

from sparklog.errors import SparklogError
from sparklog.history.export.format import FORMAT
from sparklog.history.export.stored import State, StoredExport, files_and_folders
from sparklog.logs.layouts import Part
from sparklog.logs.stores.base import EXPORT_MARKER, Store, is_hidden
from sparklog.masking import mask_address

_STAGING = "_staging"


class ExportFolder:
    def __init__(self, root: str, store: Store) -> None:
        self.root, self.store = root, store
        self._staging = self._scratch = ""
        self._numbers = count()

    def open(self) -> StoredExport:
        """It refuses a folder that holds anything else."""
        is_file = isinstance(self.store.stat(self.root), Part)
        stored = None if is_file else StoredExport(self.root, self.store)
        if not stored or (not stored.format and any(name != _STAGING and not is_hidden(name) for name in stored.names)):
            raise SparklogError(
                f"{mask_address(self.root)} holds files that are not sparklog's. Give --output a new directory."
            )
        return stored

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """There is no lock, which a killed run would leave behind.

        Each run takes a number above all that it sees. The highest deletes the others' staging, and they can then move
        nothing into place.
        """
        number = max((int(name.partition("-")[0]) for name in self._claims() if "-" in name), default=0) + 1
        own = f"{number:012}-{uuid.uuid4().hex}"
        self._staging = f"{self.root}/{_STAGING}/{own}"
        with TemporaryDirectory(prefix="sparklog-") as self._scratch:
            try:
                self.store.upload(self._saved(b"-"), f"{self._staging}/owner")
                others = [name for name in self._claims() if name != own]
                if any("-" in name and name > own for name in others):
                    raise self._overtaken()
                for name in others:
                    self.store.delete(f"{self.root}/{_STAGING}/{name}/owner")
                    self._clear(f"{self.root}/{_STAGING}/{name}")
                yield
            except OSError:
                if self._claims() and max(self._claims()) > own:
                    raise self._overtaken() from None
                raise
            finally:
                with suppress(OSError):
                    self.store.delete(self._staging)

    def scratch_file(self) -> str:
        return f"{self._scratch}/{next(self._numbers)}"

    def publish(self, local: str, path: str) -> Part:
        """It takes the local file away."""
        staged, size = f"{self._staging}/{next(self._numbers)}", os.path.getsize(local)
        self.store.upload(local, staged)
        os.unlink(local)
        self._check_owner()
        self.store.move(staged, path)
        return Part(path, size, 0)

    def put(self, name: str, content: bytes) -> None:
        self.publish(self._saved(content), f"{self.root}/{name}")

    def get(self, name: str) -> bytes | None:
        file = self.store.stat(f"{self.root}/{name}")
        return self.store.read_range(file.path, 0, file.size) if isinstance(file, Part) else None

    def save_state(self, state: State) -> None:
        self.put(f"{EXPORT_MARKER}{FORMAT}", msgspec.json.encode(state))

    def delete(self, path: str) -> None:
        self._check_owner()
        self.store.delete(path)

    def _saved(self, content: bytes) -> str:
        with open(path := self.scratch_file(), "wb") as file:
            file.write(content)
        return path

    def _claims(self) -> list[str]:
        return [path.rpartition("/")[2] for path in files_and_folders(self.store, f"{self.root}/{_STAGING}")[1]]

    def _clear(self, staging: str) -> None:
        """Its run may just then be staging one more file, which it will not move."""
        try:
            self.store.delete(staging)
        except OSError:
            self.store.delete(staging)

    def _check_owner(self) -> None:
        if self.store.stat(f"{self._staging}/owner") is None:
            raise self._overtaken()

    def _overtaken(self) -> SparklogError:
        return SparklogError(
            f"Another export to {mask_address(self.root)} has taken over. It will complete this one's work."
        )
