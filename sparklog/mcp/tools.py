"""Each tool is a question's function. Its arguments are that function's keywords, and the conditions."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import sparklog
from sparklog.conditions.base import Option
from sparklog.conditions.registry import condition_types
from sparklog.conditions.window import BOUNDS
from sparklog.questions.result import Result

DEFAULT_LIMIT = 20
Schema = dict[str, Any]
_TIME = "'2023-08-21 08:00', 08:00, 'yesterday 08:00', epoch time, or an age such as 2h or 7d."
_APP = "An application's id, the end of its id, or its History Server address."
_QUERY = {"type": ["integer", "string"], "description": "A query's number, or job3 for an RDD job."}
# A keyword that is not here is not offered.
_KEYWORDS: dict[str, Schema] = {
    "app": {"type": "string", "description": _APP},
    "other": {"type": "string", "description": f"{_APP} By default, the previous run of the same job."},
    "query": _QUERY,
    "other_query": _QUERY,
    "of": {"type": "string", "description": "A table, or a path."},
    "pattern": {"type": "string", "description": "Only the tables of this name, in which * is a wildcard."},
    "unread": {
        "type": "string",
        "description": "An age such as 30d: only the tables written but not read in that time.",
    },
    "by": {"type": "string", "enum": ["application", "query"], "description": "What a row stands for."},
    "possible": {"type": "boolean", "description": "Also list the possible matches as rows."},
    "upstream": {"type": "boolean", "description": "Only what feeds it."},
    "downstream": {"type": "boolean", "description": "Only what it feeds."},
    "depth": {"type": "integer", "minimum": 1, "description": "At most so many steps away."},
    "limit": {"type": "integer", "minimum": 1, "default": DEFAULT_LIMIT, "description": "At most so many rows."},
}
_SHARED: dict[str, Schema] = {
    **{name: {"type": "string", "description": _TIME} for name in BOUNDS[:2]},
    **{name: {"type": "string", "description": "A bound on the time of the log's own file."} for name in BOUNDS[2:]},
    "tz": {"type": "string", "description": "The zone of the times, such as GMT+8 or Asia/Shanghai."},
    "full": {
        "type": "boolean",
        "description": "Give each row whole. Otherwise empty fields are left out and long ones cut.",
    },
}


class Tool(NamedTuple):
    function: Callable[..., Result[Any]]
    description: str
    schema: Schema


def tools() -> dict[str, Tool]:
    return {name: _tool(name) for name in ("find", "show", "tables", "columns", "lineage", "hosts", "failures", "diff")}


def _tool(name: str) -> Tool:
    function = getattr(sparklog, name)
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name in _KEYWORDS]
    conditions = {key: _condition(kind.option) for key, kind in condition_types().items() if name != "diff"}
    schema = {
        "type": "object",
        "properties": {each.name: _KEYWORDS[each.name] for each in parameters} | conditions | _SHARED,
        "required": [each.name for each in parameters if each.default is each.empty],
        "additionalProperties": False,
    }
    return Tool(function, inspect.getdoc(function) or "", schema)


def _condition(option: Option) -> Schema:
    if option.metavar is None:
        return {"type": "boolean", "description": option.help}
    if option.choices:
        return {"type": "string", "enum": list(option.choices), "description": option.help}
    return {"type": ["string", "array"], "items": {"type": "string"}, "description": f"{option.metavar}: {option.help}"}
