"""The one gate through which text leaves a log. Readers hand over what they read; here it is masked, then cut."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import fields, replace

from sparklog.events.traces import causes_in, without_frames
from sparklog.masking import MASK, Secrets, is_secrets_key, mask, mask_address
from sparklog.model.causes import CAUSE_CHARACTERS
from sparklog.model.lengths import STATEMENT_CHARACTERS, shorten
from sparklog.model.settings import Pairs

_WHOLE_STATEMENT = 1_000_000
# Of an error without its frames.
_SEARCHED_CHARACTERS = 100_000
# A secret of an earlier statement may recur without its key. Only values this long are worth remembering.
_SHORTEST_REMEMBERED, _LONGEST_REMEMBERED = 6, 1000
_REMEMBERED_VALUES = 64

# In a statement, a key is mostly a column. In a setting it is not: spark.executorEnv.STRIPE_KEY
_ENVIRONMENTS_SECRET = re.compile(r"(?:_KEY|_PAT|\.key)$|(?i:webhook)")
# Beside a column such as token_type, a value is hidden too, but is mostly an ordinary word that later queries need.
_SETS_A_VARIABLE = re.compile(r"(?:--[^\n]*\n\s*|/\*[^*]*\*/\s*)*(?:SET|DECLARE)\b", re.I)
_NUMBERS = (int, int | None, float, bool, dict[int, int], tuple[int, ...])

Record = TypeVar("Record", bound=Struct)


class Gate:
    """For the facts of one file. A field that is not named here is masked as a text."""

    def __init__(self, keeps_whole_statements: bool = False) -> None:
        self._statement_characters = _WHOLE_STATEMENT if keeps_whole_statements else STATEMENT_CHARACTERS
        # The secrets of earlier statements; and those of them that variables hold, which can stand anywhere later.
        self.known: dict[str, None] = {}
        self._in_variables: dict[str, None] = {}
        self._by_field: dict[str, Callable[[Any], Any]] = {
            "description": self._statement,
            "statement": self._statement,
            "error": self._error,
            "removal": self._removal,
            "plan": lambda text: Secrets(text).hidden(also=self.known),
            "filter": self._with_literals,
            "text": self._with_literals,
            "expression": self._with_literals,
            "path": mask_address,
            "warehouse": mask_address,
            "properties": self._settings,
            # A partition is a folder's name.
            "partitions": tuple,
            "clears": tuple,
        }
        self._passed = lru_cache(maxsize=256)(self._value)

    def masked(self, record: Record) -> Record:
        changes = {}
        for name in _fields_with_text(type(record)):
            if (value := getattr(record, name)) and (passed := self._passed(name, value)) != value:
                changes[name] = passed
        return replace(record, **changes) if changes else record

    def close(self) -> None:
        """Its cache refers back to it, and would keep the file's plans until Python looks for cycles."""
        self._passed.cache_clear()

    def _value(self, field: str, value: Any) -> Any:
        if field in self._by_field:
            return self._by_field[field](value)
        if isinstance(value, tuple):
            return tuple(self._passed(field, each) for each in value)
        return self.masked(value) if isinstance(value, Struct) else mask(value) if isinstance(value, str) else value

    def _statement(self, text: str) -> str:
        text = text.strip()
        secrets = Secrets(text)
        if secrets.values:
            if _SETS_A_VARIABLE.match(text):
                self._in_variables = _latest([*self._in_variables, *secrets.spellings])
            self.known = _latest([*self.known, *secrets.values]) | self._in_variables
            self._passed.cache_clear()
        limit = self._statement_characters
        shown = secrets.without(self._in_variables, end=limit)
        return shown if len(text) <= limit else shown[: limit - 1] + "…"

    def _with_literals(self, text: str) -> str:
        """Spark puts a variable's value in place of ${name}, so a plan may have it under no key at all."""
        return Secrets(text).without(self._in_variables)

    def _settings(self, pairs: Pairs) -> Pairs:
        masked = map(_setting, pairs)
        return tuple(((key, self._with_literals(value)) for key, value in masked) if self._in_variables else masked)

    def _error(self, text: str) -> str:
        """One line for each cause."""
        return "\n".join(causes_in(self._hidden(without_frames(text))))

    def _removal(self, text: str) -> str:
        line = " ".join(self._hidden(without_frames(text)).partition("\n\tat ")[0].split())
        return shorten(line, CAUSE_CHARACTERS)

    def _hidden(self, text: str) -> str:
        return Secrets(text).hidden(end=_SEARCHED_CHARACTERS, also=self.known)


def _latest(values: list[str]) -> dict[str, None]:
    fitting = dict.fromkeys(value for value in values if _SHORTEST_REMEMBERED <= len(value) <= _LONGEST_REMEMBERED)
    return dict.fromkeys(list(fitting)[-_REMEMBERED_VALUES:])


@lru_cache(maxsize=4096)
def _setting(pair: tuple[str, str]) -> tuple[str, str]:
    key, value = pair
    is_named_so = is_secrets_key(key) or _ENVIRONMENTS_SECRET.search(key)
    is_secret = is_named_so and value.lower() not in ("", "true", "false") and not value.startswith(MASK)
    return mask(key), MASK if is_secret else mask(value)


@cache
def _fields_with_text(record: type[Struct]) -> list[str]:
    return [field.name for field in fields(record) if field.type not in _NUMBERS]
