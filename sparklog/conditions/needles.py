"""What pass 1 may look for, in a log's bytes."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct


class Needles(Struct, frozen=True):
    """Texts of which every log that meets a condition holds at least one."""

    texts: tuple[str, ...]
    # Names are lower case and stand outside task events; hosts also stand in their heads; "anywhere" is exact.
    scope: Literal["names", "hosts", "anywhere"] = "names"


def literal(pattern: str) -> str:
    """The longest run of characters that no JSON or URL writer escapes."""
    return str(max(re.findall(r"[a-z0-9_.-]*", pattern.lower()), key=len))


def one_of(texts: Iterable[str], scope: Literal["names", "hosts"] = "names") -> Needles | None:
    """None where one of the choices has no text that is safe to look for."""
    choices = tuple(dict.fromkeys(texts))
    return Needles(choices, scope) if choices and all(choices) else None
