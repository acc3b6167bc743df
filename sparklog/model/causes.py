"""A failure's chain of causes, from the outermost to the root. Each is one line: a class, if known, and a message."""

import re
from collections.abc import Sequence
from functools import lru_cache

from sparklog.model.lengths import shorten

ERROR_CHARACTERS = 500
# A cause is kept up to this length.
CAUSE_CHARACTERS = 2000
EXECUTOR_LOST = "Executor lost: "
EXITED = "Ended with exit code "
# What follows this in a cause is the piece of the query at which it arose.
CONTEXT = " — in the query at: "
_CLASS = re.compile(
    r"((?:[a-z_][\w$]*\.)+[A-Za-z_][\w$]*|[A-Z]\w*(?:Error|Exception|Warning|Exit|Interrupt|Iteration)|Exception)"
    r"(?:: |:?$)"
)
# These say that something else failed.
_WRAPPER = re.compile(
    r"(?:\[\w+\] )?(?:Job aborted\b|Exception thrown in awaitResult|Writing job (?:aborted|failed)|Error running query"
    r"|Task failed while writing rows|Multiple failures in stage materiali|An error occurred while calling"
    r"|Error operating \w+|Query \[id = |Boxed Error|(?:the job )?failed$)"
)
_PYTHON_FRAME = re.compile(r'File ".*", line \d+.*')
_LAST_TRIED = re.compile(r"Lost task \S+ in stage \S+ \(TID \d+(?:\) \(|, )([^\s,)]+)")
# These classes, and these of Spark's error classes, say nothing of the cause.
_VAGUE_CLASS = re.compile(r"(?:Runtime|(?:Extended)?Analysis|HiveSQL|)Exception|")
_ERROR_CLASS = re.compile(
    r"\[(?!_LEGACY|USER_RAISED|INTERNAL_ERROR|PYTHON_EXC)([A-Z0-9]+_[A-Z0-9_.]+?)(?:\.WITH\w*_SUGGESTION)?\]"
)
# How Spark worded these before they had an error class.
_OLDER_WORDING = {
    "TABLE_OR_VIEW_NOT_FOUND": r"Table or view (?:not found|\S+ not found)",
    "UNRESOLVED_COLUMN": r"cannot resolve \S+ given input columns|Column \S+ does not exist\. Did you mean",
    "DIVIDE_BY_ZERO": r"Division by zero|divide by zero",
    "CAST_INVALID_INPUT": r"The value .* cannot be cast to \S+ because it is malformed|invalid input syntax for type",
    "ARITHMETIC_OVERFLOW": r"(?:integer|long) overflow",
    "PATH_NOT_FOUND": r"Path does not exist",
    "PATH_ALREADY_EXISTS": r"[Pp]ath \S+ already exists",
    "SPARK_JOB_CANCELLED": r"Job \d+ cancelled(?! because SparkContext was shut down)",
    "FAILED_EXECUTE_UDF": r"Failed to execute user defined function",
    "UNABLE_TO_INFER_SCHEMA": r"Unable to infer schema for",
}
_QUOTED = re.compile(
    r"""(?<!\w)'(?:[^']|'(?=\w))*'|"[^"]*"(?::\S+)?|`[^`]*`(?:\.`[^`]*`)*|\{.*\}|\[[^\]]*\]|(?<==)[^\s,;)]+"""
)
_WITH_A_NUMBER = re.compile(r"[^\s(=,]*[/\d][^\s),;]*(?<![.:])")
# These tell causes apart although they have a number in them: a Java class, and an HTTP status.
_TELLING = re.compile(
    r"(?:[a-z]\w*[./]){2,}[A-Z][\w$]*(?=$|[\s.,;)])|(?:(?<=code: )|(?<=Code: )|(?<=status )|(?<=HTTP ))[45]\d\d\b"
)
_ADVICE = re.compile(r"^\[[A-Z0-9_.]+\] | ?SQLSTATE: \w{5}.*| It is possible the underlying files.*|^null$")
# What assert_true quotes is its check, not a value: '(cnt#566 < 0)' is not true!
_ASSERTION = re.compile(r"^'(.*)'(?= is not true!)")
_END_OF_SENTENCE = re.compile(r"(?:(?<=\w\w)|(?<=[…)]))[.;] ")
_OUT_OF_MEMORY = re.compile(
    r"exceeding .{0,30}memory|beyond the .{0,12} memory limit|OOMKilled|(?:code|status):? (?:is )?137\b", re.I
)
_EXIT_CODE = re.compile(r"exit(?:ed with)? (?:code|status):? (?:is )?(-?\d+)", re.I)
_SIGNATURE_CHARACTERS = 120


def split_cause(cause: str) -> tuple[str, str]:
    """Its class, which may be "", and its message."""
    found = _CLASS.match(cause)
    return (found[1], cause[found.end() :]) if found else ("", cause)


def exited(code: int) -> str:
    """The full stop keeps a search for the code 1 from finding 13."""
    return f"{EXITED}{code}."


def is_wrapper(cause: str) -> bool:
    return bool(_WRAPPER.match(split_cause(cause)[1]))


def summary(causes: Sequence[str]) -> str:
    """The root cause, then the nearest one above it that adds anything, then the host."""
    root = causes[-1].partition(CONTEXT)[0]
    message = split_cause(root)[1] or root
    telling = (each for each in causes[-2::-1] if not is_wrapper(each) and split_cause(each)[1] and message not in each)
    above = next(telling, "").partition(CONTEXT)[0] if len(causes) > 1 else ""
    host = f" (last tried on {name})" if (name := last_host(causes[:-1])) else ""
    frame = _PYTHON_FRAME.search(above)
    place = f"at {frame[0]}" if frame else f"under {without_package(above)}"
    rest = (f" ({shorten(place, ERROR_CHARACTERS // 3)})" if above else "") + host
    return shorten(root, ERROR_CHARACTERS - len(rest)) + rest


def last_host(causes: Sequence[str]) -> str | None:
    return next((found[1].lower() for each in causes if (found := _LAST_TRIED.search(each))), None)


def without_package(cause: str) -> str:
    kind, message = split_cause(cause)
    return ": ".join(filter(None, [kind.rpartition(".")[2], message]))


def deepened(outer: Sequence[str], inner: Sequence[str]) -> list[str] | None:
    """A query's chain, continued by its job's or its task's. None if they are about different things."""
    message = split_cause(outer[-1])[1]
    for at, cause in enumerate(inner):
        if message and _pattern(split_cause(cause)[1]) == _pattern(message):
            # Only the task's may have the class.
            return [*outer[:-1], cause if cause.endswith(message) else outer[-1], *inner[at + 1 :]]
    return [*outer, *inner] if is_wrapper(outer[-1]) else None


def signature(causes: Sequence[str]) -> str:
    """What a root cause has in common with its repeats, whatever their values, paths, ids and Spark versions."""
    is_fetch = any(split_cause(each)[0].endswith("FetchFailedException") for each in causes[:-1])
    # A root without a message is told apart by the cause above it.
    telling = (each for each in causes[-2::-1] if not is_wrapper(each) and _pattern(split_cause(each)[1]))
    above = next(telling, "") if len(causes) > 1 and not _pattern(split_cause(causes[-1])[1]) else ""
    under = f" under {_signature(above)}" if above and not _PYTHON_FRAME.search(above) else ""
    return "FetchFailedException: " * is_fetch + _signature(causes[-1]) + under


@lru_cache(maxsize=1024)
def _signature(cause: str) -> str:
    if cause.startswith(EXITED):
        return cause
    if cause.startswith(EXECUTOR_LOST):
        return EXECUTOR_LOST + _loss(cause.removeprefix(EXECUTOR_LOST))
    kind, message = split_cause(cause.partition(CONTEXT)[0])
    # Newer versions throw SparkFileNotFoundException for FileNotFoundException, and so on.
    kind = kind.rpartition(".")[2].removeprefix("Spark")
    if found := _ERROR_CLASS.match(message):
        return found[1]
    if known := next((name for name, words in _OLDER_WORDING.items() if re.match(words, message)), None):
        return known
    return ": ".join(filter(None, ["" if _VAGUE_CLASS.fullmatch(kind) else kind, _pattern(message)])) or kind


def _loss(reason: str) -> str:
    if _OUT_OF_MEMORY.search(reason):
        return "killed for its memory"
    return f"exit code {found[1]}" if (found := _EXIT_CODE.search(reason)) else _pattern(reason)


def _pattern(message: str) -> str:
    """The first sentence of a message, or two where that is short, with … for each value."""
    bare = _ADVICE.sub("", message.partition(CONTEXT)[0][:1000])
    bare = _ASSERTION.sub(lambda found: re.sub(r"#\d+L?", "", found[1]), bare)
    # A message that is all JSON has its words in quotes.
    bare = bare if bare.startswith("{") else _QUOTED.sub("…", bare)
    kept = {found.start() for found in _TELLING.finditer(bare)}
    first, *rest = _END_OF_SENTENCE.split(
        _WITH_A_NUMBER.sub(lambda found: found[0] if found.start() in kept else "…", bare)
    )
    sentence = ". ".join([first, *rest[:1]]) if len(first.split()) < 3 else first
    return shorten(re.sub(r"…(?:[\s,:;|>-]*…)+", "…", sentence).rstrip(" .;:"), _SIGNATURE_CHARACTERS)
