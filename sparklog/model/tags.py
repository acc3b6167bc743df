"""Tags say who launched an application or a query. A scheduler's have the form key=value."""

import re
from collections.abc import Iterable

# These are the same in each run of one task, and in no other task.
_OF_A_TASK = ("task_id", "parent_job", "node_id")
# These are the same in each run of one workflow, or only narrow it down.
_OF_A_WORKFLOW = ("dag_id", "map_index", "job_id", "notebook", "workflow_code", "oozie_action")
# In place of a tag, or of its value. Spark redacts each property whose key or value has a word like "token".
REDACTED = "(redacted by Spark)"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def is_random(tag: str) -> bool:
    """Servers give each statement such a job group, and Spark each broadcast."""
    return len(tag) == 36 and bool(re.fullmatch(UUID, tag))


def identity(tags: Iterable[str]) -> tuple[str, ...]:
    """Those that name the job, and not its run."""
    order = {key: at for at, key in enumerate((*_OF_A_WORKFLOW, *_OF_A_TASK))}
    legible = (tag for tag in tags if "=" in tag and not tag.endswith(REDACTED))
    named = {tag: key for tag in legible if (key := tag.partition("=")[0].lower()) in order}
    if "task_id" in named.values():  # A parent job then only repeats it.
        named = {tag: key for tag, key in named.items() if key != "parent_job"}
    return tuple(sorted(named, key=lambda tag: (order[named[tag]], tag)))


def names_one_task(tags: Iterable[str]) -> bool:
    return any(tag.partition("=")[0].lower() in _OF_A_TASK for tag in tags)
