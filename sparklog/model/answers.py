"""An answer can be yes, no, or "the log cannot tell"."""

from enum import IntEnum
from typing import NamedTuple


class Verdict(IntEnum):
    NO = 0
    POSSIBLE = 1
    YES = 2


class Answer(NamedTuple):
    verdict: Verdict
    doubt: str | None = None
    # A partition was asked for, and the access was to all of the table.
    is_whole_table: bool = False

    def __bool__(self) -> bool:
        return self.verdict > Verdict.NO


YES = Answer(Verdict.YES)
NO = Answer(Verdict.NO)


def possibly(doubt: str) -> Answer:
    return Answer(Verdict.POSSIBLE, doubt)


NOT_IN_SKETCH = possibly("it was exported in format 1, which did not keep that")


def yes_if(holds: object) -> Answer:
    return YES if holds else NO


def all_of(*answers: Answer) -> Answer:
    return min(answers, key=lambda answer: (answer.verdict, not answer.is_whole_table), default=YES)


def any_of(*answers: Answer) -> Answer:
    return max(answers, key=lambda answer: answer.verdict, default=NO)
