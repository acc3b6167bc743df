"""A result as JSON for an assistant: short, and never without what it cannot tell."""

from typing import Any

from sparklog.model.lengths import shorten
from sparklog.questions.diff import Diff
from sparklog.questions.lineage import Lineage
from sparklog.questions.result import Result
from sparklog.render.records import record
from sparklog.render.wording import notes

_CHARACTERS = 300
_PLAN_CHARACTERS = 6000
_ITEMS = 10
_MATCHES_OF_A_KIND = 3
# The limit is about these, or their positions have a meaning.
_WHOLE = ("queries", "timeline")


def answer(result: Result[Any], limit: int, is_full: bool) -> dict[str, Any]:
    zone, coverage = result.criteria.window.zone, result.coverage
    possible = [{"app_id": row.app_id, "name": row.name, "possible": row.possible} for row in result.possible]
    parts: dict[str, Any] = {
        "possible": possible,
        "unread_logs": [problem._asdict() for problem in result.problems],
        "coverage": record(coverage, zone),
    }
    if isinstance(result, Lineage):
        parts |= {name: getattr(result, name) for name in ("to_rebuild", "partitions_to_rebuild", "cycles")}
    if isinstance(result, Diff):
        parts |= {name: record(getattr(result, name), zone) for name in ("app_id", "other_app_id", "chosen_by")}
    rows = record(result.rows, zone)
    return {
        "rows": rows if is_full else [_compact(row, _ITEMS) for row in rows],
        "has_more": result.has_more,
        "complete": not result.problems,
        "possible": [],
        "unread_logs": [],
        **(parts if is_full else _compact(parts, max(limit, _ITEMS))),
        "notes": list(notes.after_search(result, len(rows), len(rows), zone))[: None if is_full else 2 * _ITEMS],
    }


def _compact(fields: dict[str, Any], most: int) -> dict[str, Any]:
    """A list that is cut is followed by the number of items that it lacks."""
    kept: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, dict) and name == "settings":
            value = [f"{key}={each}" for key, each in value.items()]
        if name == "matches":
            value = _latest_of_each_kind(value)
            if omitted := fields["matches_omitted"] + len(fields[name]) - len(value):
                kept["matches_omitted"] = omitted
        elif isinstance(value, list | tuple) and len(value) > most and name not in _WHOLE:
            kept[f"{name}_omitted"], value = len(value) - most, value[:most]
        if value is not None and value is not False and value not in ([], {}, "") and name not in kept:
            kept[name] = _value(value, _PLAN_CHARACTERS if name == "plan" else _CHARACTERS, most)
    return kept


def _latest_of_each_kind(matches: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """So a write or a failure is never hidden behind reads."""
    by_kind: dict[object, list[int]] = {}
    for at, match in enumerate(matches):
        by_kind.setdefault((match["kind"], match["failed"]), []).append(at)
    return [matches[at] for at in sorted(at for own in by_kind.values() for at in own[-_MATCHES_OF_A_KIND:])]


def _value(value: Any, characters: int, most: int) -> Any:
    if isinstance(value, dict):
        return _compact(value, most)
    if isinstance(value, list | tuple):
        return [_value(each, characters, most) for each in value]
    return shorten(value, characters) if isinstance(value, str) else value
