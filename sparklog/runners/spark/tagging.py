"""Pass 1 for plain logs. The lines never leave the JVM: they are tagged there, and the tags aggregated.

Texts are searched with `rlike`: Java skips ahead to a pattern's first literal, where `contains` tries every byte.
"""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from sparklog.conditions.needles import Needles
from sparklog.events.task_events import TASK_PREFIX
from sparklog.logs.layouts import Log
from sparklog.logs.lines import EVENT_START
from sparklog.plans.ordinary import signs_of_hiding
from sparklog.runners.sieve import APPLICATION_PREFIX, Sieve, Skim, skim_boundary
from sparklog.runners.spark.paths import path_key
from sparklog.runners.spark.text_files import plain_lines


def tag_logs(spark: SparkSession, logs: Sequence[tuple[int, Log]], sieve: Sieve) -> Iterator[tuple[int, Skim]]:
    """A log's skim is returned only if all its bytes were seen."""
    paths = [part.path for _, log in logs for part in log.parts]
    # The first part of a rolling log can be days older than the match.
    all_single = all(log.single for _, log in logs)
    lines = plain_lines(spark, paths, *((sieve.modified_after, sieve.modified_before) if all_single else (None, None)))
    line = F.col("value")
    has_hosts = any(tag.scope == "hosts" for tag in sieve.tags)
    host_field = F.substring_index(F.substring_index(line, '"Locality"', 1), '"Host"', -1)
    of_task = host_field if has_hosts else F.lit("")
    # A column of its own, so that it is computed once for all needles.
    searched = F.lower(F.when(line.startswith(TASK_PREFIX.decode()), of_task).otherwise(line))
    lines = lines.select(line, searched.alias("searched"), F.col("_metadata.file_path").alias("file"))
    tags = [F.when(_holds(tag), 1 << bit).otherwise(0) for bit, tag in enumerate(sieve.tags)]
    hides = 1 << len(sieve.tags)
    tags += [F.when(_has_sign_of_hiding(line), hides).otherwise(0)] if sieve.subjects else []
    is_boundary = line.startswith(APPLICATION_PREFIX.decode())
    # The few boundary lines are keys, not aggregates, which keeps this a plain hash aggregation.
    lines = lines.withColumn("tags", reduce(Column.bitwiseOR, tags, F.lit(0).cast("long")))
    all_tags = F.expr("bit_or(tags)").alias("tags")
    per_file = lines.groupBy("file", F.when(is_boundary, line.cast("binary")).alias("boundary")).agg(
        all_tags,
        # A damaged line goes uncounted, as does one that the reader skips or never reaches.
        F.sum(F.when(_is_sound(line), F.octet_length(line) + 1)).alias("bytes"),
    )
    # eventlog_v2_ID/events_1_ID and its siblings are one application.
    application = F.regexp_replace("file", r"/events_\d+_([^/]+)$", "/events_*_$1")
    per_log = per_file.groupBy(application.alias("log")).agg(
        all_tags, F.sum("bytes").alias("bytes"), F.collect_list("boundary").alias("boundaries")
    )
    rows = {path_key(row.log): row for row in per_log.collect()}
    for at, log in logs:
        row = rows.get(path_key(re.sub(r"/events_\d+_([^/]+)$", r"/events_*_\1", log.parts[0].path)))
        if row and row.bytes == log.size:
            tagged = Skim(row.tags & ~hides, may_hide=bool(row.tags & hides))
            yield at, reduce(Skim.add, (skim_boundary(bytes(each)) for each in row.boundaries), tagged)


def _has_sign_of_hiding(line: Column) -> Column:
    signs = (line.rlike(re.escape(text) + followed_by) for text, followed_by in signs_of_hiding())
    return ~line.startswith(TASK_PREFIX.decode()) & reduce(or_, signs)


def _is_sound(line: Column) -> Column:
    """Only a task's line, which names no table, is taken on trust without parsing it."""
    start = re.escape(EVENT_START.decode())
    has_no_other_event = ~line.rlike(f"{start}(?<!^{start})")
    is_whole_task = line.startswith(TASK_PREFIX.decode()) & line.endswith("}") & ~line.contains("\0")
    return has_no_other_event & F.when(is_whole_task, True).otherwise(F.get_json_object(line, "$.Event").isNotNull())


def _holds(tag: Needles) -> Column:
    text = F.col("value" if tag.scope == "anywhere" else "searched")
    return reduce(or_, (text.rlike(re.escape(needle)) for needle in tag.texts))
