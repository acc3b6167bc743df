"""--partition"""

import re
from urllib.parse import unquote

from sparklog.conditions.accesses import Narrowing
from sparklog.conditions.base import Option
from sparklog.conditions.filters import Judgement, Values, judge, pins, same_value
from sparklog.conditions.typed import tidy
from sparklog.errors import SparklogError
from sparklog.model.answers import NO, YES, Answer, Verdict, all_of, any_of, possibly
from sparklog.model.datasets import WHOLE_TABLE, Access
from sparklog.model.names import partition_in, partition_values

AS_A_WHOLE = Answer(Verdict.YES, is_whole_table=True)
_AT_RUN_TIME = possibly("its partitions were chosen at run time")
_OTHER_COLUMNS = possibly("the log shows only other partition columns")
_BY_JUDGEMENT = {
    Judgement.ADMITS: YES,
    Judgement.EXCLUDES: NO,
    Judgement.TRIVIAL: AS_A_WHOLE,
    Judgement.SILENT: possibly("it filtered on other columns"),
    Judgement.UNCLEAR: possibly("its partition filter cannot be judged"),
    Judgement.OTHER_FORM: possibly("the log has the partition's value in another form"),
    Judgement.AT_RUN_TIME: _AT_RUN_TIME,
}


class Partition(Narrowing, frozen=True):
    values: tuple[tuple[str, str], ...]

    option = Option("partition", "With a table or a path: the query wrote it, or its filter admits it.", "COL=VALUE")
    rank = 20

    @classmethod
    def parse(cls, value: str) -> "Partition":
        text = tidy(value)
        text = (text[1:-1] if text.startswith("(") and text.endswith(")") else text).strip("/")
        pairs = [pair.partition("=") for pair in re.split(r"[/,](?=\s*`?\w+`?\s*=)", text)]
        # dt=1,2 is a list, but a comma and a space can be part of a name.
        if not all(column.strip() and tidy(text) and not re.search(r",(?! \D)", text) for column, _, text in pairs):
            raise SparklogError(
                f"--partition {value!r} is not one partition. Write dt=20230819, or dt=20230819/hour=08."
            )
        return cls(tuple((column.strip("` ").lower(), unquote(tidy(text))) for column, _, text in pairs))

    def __str__(self) -> str:
        return "in partition " + "/".join(f"{column}={value}" for column, value in self.values)

    def admits(self, access: Access) -> Answer:
        return concerns(access, dict(self.values))


def concerns(access: Access, values: Values) -> Answer:
    """Whether a read or a write was of the partition with these values."""
    folder = partition_values(partition_in(access.path or "")) if access.inferred or not access.table else {}
    in_folder = _agrees(folder, values)
    values = {column: value for column, value in values.items() if column not in folder}
    if not in_folder or not values:
        return in_folder
    answer = _was_read(access, values) if access.kind in ("read", "source") else _was_changed(access, values)
    return all_of(YES if folder and answer == AS_A_WHOLE else answer, in_folder)


def _was_read(access: Access, values: Values) -> Answer:
    judgement = judge(access.filter, values) if access.filter is not None else None
    answer = _BY_JUDGEMENT[judgement] if judgement else possibly("the log does not show its partitions")
    if not access.partitions or answer.verdict == Verdict.YES:
        return answer
    listed = _listed(access, values, answer)
    if judgement is Judgement.AT_RUN_TIME:  # The list is made before a subquery or a join prunes it further.
        return all_of(listed, answer)
    # What the scan lists, it read, however its filter was understood.
    return listed if listed.verdict == Verdict.YES or answer else NO


def _was_changed(access: Access, values: Values) -> Answer:
    if access.clears == WHOLE_TABLE:
        return AS_A_WHOLE
    cleared = any_of(*(_agrees(partition_values(spec), values) for spec in access.clears))
    # All below a partition was replaced, but a column that the log never shows may be a slip of the hand.
    if cleared and not _shows_any(access.clears + access.partitions, values):
        return _OTHER_COLUMNS
    judgement = judge(access.filter, values) if access.filter else None
    if cleared.verdict == Verdict.YES or judgement is Judgement.EXCLUDES:
        return cleared
    if access.filter and judgement is Judgement.ADMITS and pins(access.filter, values):
        return YES
    unknown = _AT_RUN_TIME if _shows_any(access.partitions, values) else _OTHER_COLUMNS
    return any_of(cleared, _listed(access, values, unknown) if access.partitions else _AT_RUN_TIME)


def _shows_any(specs: tuple[str, ...], values: Values) -> bool:
    """Of the columns that were asked for."""
    return any(values.keys() & partition_values(spec).keys() for spec in specs)


def _listed(access: Access, values: Values, otherwise: Answer) -> Answer:
    answers = [possibly("the log lists only some of its partitions") if access.more_partitions else NO]
    for spec in map(partition_values, access.partitions):
        answers.append(all_of(_agrees(spec, values), YES if values.keys() <= spec.keys() else otherwise))
    return any_of(*answers)


def _agrees(spec: Values, values: Values) -> Answer:
    """In the columns that both have."""
    return all_of(
        *(_BY_JUDGEMENT[same_value(value, spec[column])] for column, value in values.items() if column in spec)
    )
