"""Run sparklog's code on executors whose Python has nothing installed."""

import importlib.util
import os
import pickle
import sys
import sysconfig
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark import SparkContext

_PACKAGES = ["sparklog", "msgspec", "cramjam", "lzf", "stringzilla", "xxhash", "zstandard"]
# By application id.
_shipped: dict[str, str] = {}


def _ship(context: "SparkContext") -> str:
    """--py-files cannot carry compiled modules. An archive is unpacked, so it can. Returns its name."""
    # Spark deletes that folder when it stops.
    path = Path(context._temp_dir, f"sparklog-{uuid.uuid4().hex}.zip")
    with zipfile.ZipFile(path, "w") as archive:
        for package in _PACKAGES:
            spec = importlib.util.find_spec(package)
            assert spec and spec.origin
            home = Path(spec.origin).parent
            is_package = spec.submodule_search_locations is not None
            top = home.parent if is_package else home
            files = home.rglob("*") if is_package else [Path(spec.origin)]
            # A wheel keeps the shared libraries that it bundles in a folder beside the package.
            for file in (*files, *top.glob(f"{package}.libs/*")):
                # zstandard's second backend is for PyPy, and takes 12 MB.
                if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith("_cffi"):
                    archive.write(file, file.relative_to(top))
    context.addArchive(str(path))
    return path.name


def on_executors(context: "SparkContext", function: Callable[[Any], Iterable[Any]]) -> Callable[[Any], Iterator[bytes]]:
    """Wrap a function of a partition. Its results come pickled, for the driver or the next function to load.

    Nothing of sparklog's may be unpickled before the archive is on the path, so the function travels as bytes too.
    """
    name = _shipped[context.applicationId] = _shipped.get(context.applicationId) or _ship(context)
    payload, platform = pickle.dumps(function), sysconfig.get_config_var("SOABI")

    def run(partition: Any) -> Iterator[Any]:
        from pyspark import SparkFiles

        folder = os.path.abspath(SparkFiles.get(name))
        if folder not in sys.path:
            # Built for another processor, the shipped codecs are useless, and only installed ones will do.
            is_same = sysconfig.get_config_var("SOABI") == platform
            sys.path.insert(0 if is_same else len(sys.path), folder)
        yield from pickle.loads(payload)(partition)

    return run
