"""Paths as Spark's readers take and return them."""

import re

from sparklog.logs.layouts import Part

# Spark's readers take the other characters for globs or separators, or return them encoded.
_SAFE_PATH = re.compile(r"(?:\w+://[\w.:@-]+)?(?:/[\w.=+@-]+)*/[A-Za-z0-9][\w.=+@-]*", re.A)


def suits_spark_readers(part: Part) -> bool:
    """They also read an open file only up to its listed size, and hide an empty one."""
    return bool(part.size and not (part.open or part.archive or part.copy) and _SAFE_PATH.fullmatch(part.path))


def address(path: str) -> str:
    """A bare path would be looked for on the cluster's default file system."""
    return f"file://{path}" if path.startswith("/") else path


def path_key(path: str) -> str:
    return re.sub(r"^file:/+", "/", path)


def literal_address(path: str) -> str:
    """For a reader that expands wildcards."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", address(path))
