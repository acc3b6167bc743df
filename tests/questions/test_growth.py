"""Four times the input costs about four times the work. Calls are counted, since a clock would be unsteady."""

import cProfile
import pstats
import tracemalloc

import pytest
from logs import App, at, scan
from shapes import SHAPES

import sparklog


def calls(make, folder, count, column):
    folder.mkdir()
    make(folder, count)
    with cProfile.Profile() as profile:
        result = sparklog.lineage("db.t", column=column, log_dir=folder, index=False)
    assert result.coverage.logs and (result.roots or column) and not result.problems
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("column", [None, "*"])
@pytest.mark.parametrize("make", SHAPES)
def test_work_grows_no_faster_than_the_job(make, column, tmp_path, monkeypatch):
    monkeypatch.setattr("sparklog.runners.workers.MIN_PARALLEL_WORK", 10**15)
    _, small, large = (calls(make, tmp_path / str(count), count, column) for count in (1, 150, 600))
    assert large < 5 * small


@pytest.mark.parametrize("filler", ["x", "\\'"])
def test_a_huge_string_takes_memory_like_its_own_size(logs, filler):
    size = 2_000_000
    sql = f"SELECT '{filler * (size // len(filler))}' FROM db.view"
    connect = "org.apache.spark.sql.connect.service.SparkListenerConnectOperationStarted"
    app = App().query(scan("db.t"), sql=sql).add(connect, eventTime=at(0), jobTag="t", statementText=f'query: "{sql}"')
    app.end().write(logs)
    tracemalloc.start()
    try:
        assert sparklog.find(log_dir=logs, table="db.view", index=False, explain=False).possible
        assert tracemalloc.get_traced_memory()[1] < 25 * size
    finally:
        tracemalloc.stop()
