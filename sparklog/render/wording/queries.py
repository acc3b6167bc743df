"""The words for what a query did, and for who ran it."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparklog.model.causes import without_package
from sparklog.model.datasets import stands_apart
from sparklog.model.lengths import shorten
from sparklog.model.tags import identity
from sparklog.render.text import byte_size, count, listing
from sparklog.render.wording.lines import Line, Tone, aside, line

if TYPE_CHECKING:
    from sparklog.conditions.evidence import Match
    from sparklog.questions.details import Touch

_UNNAMED = "something that the log does not name"
_KIND_VERBS = {"read": "read", "write": "wrote", "source": "derives from"}
_STATEMENT_CHARACTERS = 130
_ERROR_CHARACTERS = 250
_SAYS_NOTHING = re.compile(r"\S+ at (<unknown>|\w+MethodAccessorImpl\.java|DirectMethodHandleAccessor\.java):\d+")
_LEADING_COMMENTS = re.compile(r"\A(?:\s*(?:/\*.*?\*/|--[^\n]*))+\s*", re.S)
_VERBS = {
    "append": "appended to", "overwrite": "overwrote", "truncate": "truncated", "drop": "dropped",
    "rename": "renamed", "create": "created", "replace": "replaced", "merge": "merged into", "update": "updated",
    "delete": "deleted from", "modify": "changed rows of", "stream": "streamed into", "restore": "restored",
    "add partition": "added a partition to", "drop partition": "dropped a partition of",
    "rename partition": "renamed a partition of", "set location": "moved", "repair": "repaired",
    "alter": "altered", "analyze": "analyzed", "optimize": "optimized",
}  # fmt: skip
_TONES: dict[str, Tone] = {"read": "read", "write": "write", "ddl": "ddl"}


def dataset(name: str, system: str | None) -> str:
    """A table outside Spark's catalogs may have the name of one inside them."""
    return f"{name} ({system})" if stands_apart(system) else name


def volume(rows: int | None, size: int | None, files: int | None) -> str:
    figures = (None if rows is None else count(rows, "row"), size and byte_size(size), files and count(files, "file"))
    return ", ".join(each for each in figures if each)


def access_line(access: "Match | Touch") -> Line:
    kind, partitions = access.kind, access.partitions
    verb = _VERBS.get(access.operation or "") or _KIND_VERBS.get(kind, "touched")
    if not access.value:
        return line(("perhaps " * (kind == "unknown") + verb, _TONES.get(kind, "plain")), (f" {_UNNAMED}", "caution"))
    where = listing(partitions)
    name = dataset(access.value, access.system)
    return line(
        "perhaps " * bool(access.doubt),
        (verb, _TONES.get(kind, "plain")),
        f" {name}",
        where and (f" {where}", "detail"),
    )


def task_line(tags: Sequence[str]) -> Line:
    """The scheduler's task that launched it."""
    return line((listing(identity(tags)), "detail"))


def statement_line(statement: str | None, length: int = _STATEMENT_CHARACTERS) -> Line:
    if not statement or says_nothing(statement):
        return []
    sql = _LEADING_COMMENTS.sub("", statement) or statement
    return aside(shorten(" ".join(sql.split()), length))


def says_nothing(statement: str) -> bool:
    """PySpark's calls have Py4J for their call site."""
    return bool(_SAYS_NOTHING.fullmatch(statement))


def short_error(error: str) -> str:
    """Without the advice that Spark adds after the first sentence of its own errors."""
    plain = re.sub(r"(?<=\w\.) [A-Z].*?(?= \((?:under|at File|last tried on) |$)| SQLSTATE: \w{5}", "", error)
    return shorten(without_package(plain if re.search(r"\[[A-Z_.]+\] ", error) else error), _ERROR_CHARACTERS)


def error_line(error: str | None) -> Line:
    return line(("FAILED ", "alarm"), (short_error(error), "bad")) if error else []


def person(user: str | None, inferred: bool, session: str | None) -> str:
    return " ".join(filter(None, [user, "(inferred)" * inferred, session and f"in session {session}"]))
