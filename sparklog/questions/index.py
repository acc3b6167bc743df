"""Fill the index ahead of a search."""

from typing import Any

from sparklog.errors import SparklogError
from sparklog.history.index.files import cache_dir
from sparklog.questions.options import open_source
from sparklog.questions.result import Result, warn_of_problems


def fill_index(**options: Any) -> tuple[int, Result[None]]:
    """Summarise what is new or changed. Returns the number of files read, and what was covered."""
    with open_source(options, index=True) as (source, criteria, _):
        findings = source.fill()
    if source.update.fault:
        raise SparklogError(f"Cannot write the index in {cache_dir()}: {source.update.fault}. Set SPARKLOG_CACHE_DIR.")
    warn_of_problems(findings)
    return source.update.reader.files_read, Result([], [], criteria, findings.coverage, findings.problems)
