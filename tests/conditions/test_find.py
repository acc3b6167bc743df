"""What each condition means."""

import pytest
from helpers import numbers
from logs import MAIN_TABLE, SAMPLES, SQL, THRIFT, App, at, command, failure, insert, iso, node, scan

import sparklog


def samples(**options):
    return sparklog.find(log_dir=SAMPLES, **options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"writes": MAIN_TABLE}, [3, 11]),
        ({"reads": MAIN_TABLE}, [2, 4, 5, 8, 18, 24, 27, 28, 29, 31, 36]),
        ({"table": "dwd_log_app_open_di", "user": "wangfang"}, [6, 24]),
        ({"table": "trandw.*_bak"}, [6, 29, 31]),
        ({"table": MAIN_TABLE, "host": ["core-1-7", "core-1-70"]}, [5, 28, 29]),
        ({"table": "shop.t_refund"}, [21]),
        ({"table": "trandw.dim_city_cn,shop.rpt_dau"}, [18, 21]),
        ({"path": "/data/landing"}, [19]),
        ({"path": "hdfs://other/data/landing"}, []),
        ({"name": "DAU_*"}, [31, 31]),
        ({"status": "unfinished"}, [36]),
        ({"failed": True}, [24, 31]),
        ({"text": "统计深圳用户 📊"}, [18]),
        ({"user": "lina", "writes": "ads.ads_dau_report"}, []),
        ({"user": "bi_report", "writes": "ads.ads_dau_report"}, [28]),
        ({"session": "156dfa70-ff38-4e02-b0d1-49dda503da8f", "table": "dwd_log_app_open_di_bak"}, [29]),
    ],
)
def test_the_samples_give_their_known_answers(find, options, expected):
    assert numbers(find(log_dir=SAMPLES, **options)) == expected


def test_rows_come_newest_first_with_their_evidence():
    newest, oldest = samples(writes=MAIN_TABLE, history_server="history:18080")
    [match] = oldest.matches
    assert newest.start > oldest.start
    assert (match.kind, match.operation, match.partitions) == ("write", "overwrite", ("dt=20230820",))
    assert (oldest.name, oldest.user, oldest.spark_version) == ("ods2dwd_app_open", "etl", "4.3.0")
    assert oldest.url == "http://history:18080/history/application_1692500000000_0003/jobs/"


def test_writes_finds_a_truncate_but_not_an_analyze():
    [row] = samples(writes="ads.ads_dau_report", name="table_maintenance*")
    assert [match.operation for match in row.matches] == ["truncate"]
    assert not samples(writes="trandw.dim_user_df")
    assert numbers(samples(table="trandw.dim_user_df", name="table_maintenance*")) == [11]


@pytest.mark.parametrize(
    "options",
    [
        {"table": "  DB.Orders "},
        {"table": "`db`.`orders`"},
        {"table": "`db.orders`;"},
        {"table": "spark_catalog.db.orders"},
        {"table": "db.other，db.orders"},
        {"table": "ｄｂ．orders"},
        {"host": "NODE-1:8042"},
        {"host": "node-1：8042"},
        {"host": "http://node-1.example.com:8042/node"},
        {"host": "node-1.example.com."},
        {"host": "node-9, node-1"},
        {"user": " Etl "},
        {"path": "hdfs://nn:8020/warehouse/db.db/orders/"},
        {"path": "/warehouse/db.db/*"},
    ],
)
def test_values_work_as_people_paste_them(find, logs, options):
    App(1, hosts=["node-1.example.com"]).query(scan("db.orders")).end().write(logs)
    App(2, hosts=["node-10.example.com"], user="bi").query(scan("other.orders_bak")).end().write(logs)
    assert numbers(find(**options)) == [1]


@pytest.mark.parametrize(
    ("asked", "logged", "matches"),
    [
        ("node-1", "Node-1.A.example", True),
        ("node-1.a.example", "node-1", True),
        ("node-1.a.example", "node-1.b.example", False),
        ("node-1", "node-10", False),
        ("node-*", "node-10.a.example", True),
        ("*.a.example", "node-1.a.example", True),
        ("*.a.example", "node-1", False),
        ("10", "10.0.0.1", False),
        ("10.0.0.1", "10.0.0.11", False),
        ("10.0.0.*", "10.0.0.11", True),
        ("[fe80::1]:7337", "[FE80::1]", True),
    ],
)
def test_hosts_match_whole_or_by_first_label(find, logs, asked, logged, matches):
    App(hosts=[logged]).end().write(logs)
    assert bool(find(host=asked)) == matches


def test_a_host_with_a_window_is_the_executors_time_there(find, logs):
    App(hosts=["early"]).remove("early", 2).executor("late", 5).end(9).write(logs)
    assert find(host="early", since=iso(1), until=iso(3))
    assert not find(host="early", since=iso(3))
    assert not find(host="late", until=iso(4))
    assert find(host="late", since=iso(8))
    assert find(host="gateway", since=iso(3), until=iso(4))


def test_host_evidence_tells_how_the_host_took_part(find, logs):
    app = App(hosts=["a", "b", "c"]).query(scan("db.t"), on=["a", "a"]).query(scan("db.u"), on=["b"])
    app.end().write(logs)
    [row] = find(table="db.t", host="a,b,c,gateway")
    assert {(m.value, m.kind, m.operation, m.tasks) for m in row.matches if m.kind != "read"} == {
        ("a", "executor", "ran the query's tasks", 2),
        ("b", "executor", "ran other tasks", 1),
        ("c", "executor", "ran no task", 0),
        ("gateway", "driver", None, None),
    }


def test_a_host_counts_when_spark_dropped_all_events_but_a_tasks_end(find, logs):
    app = App().query(scan("db.t"), on=[("Lone", 5, {"Reason": "ExceptionFailure", "Description": "x" * 5000})]).end()
    app.events = [event for event in app.events if event["Event"] != "SparkListenerTaskStart"]
    app.write(logs)
    assert find(host="lone")


def test_a_window_holds_for_the_query_not_for_the_file_time(find, logs):
    App().query(scan("db.t"), time=1).end(20).write(logs)
    assert find(table="db.t", since=iso(0.5), until=iso(2))
    assert not find(table="db.t", since=iso(2))
    assert find(since=iso(2), until=iso(3))
    assert not find(modified_before=iso(19))
    assert find(modified_after=iso(19), modified_before=iso(21))


def test_failed_is_about_the_matching_query(find, logs):
    App(1).query(scan("db.t")).query(insert("db.u"), error="boom").end().write(logs)
    App(2).query(scan("db.t")).end(ExitCode=3).write(logs)
    App(3).query(scan("db.t")).end(ExitCode=0).write(logs)
    assert numbers(find(failed=True)) == [1, 2]
    assert not find(failed=True, table="db.t")
    [row] = find(failed=True, writes="db.u")
    assert (row.failed_queries, row.matches[0].failed, row.matches[0].error) == (1, True, "boom")


@pytest.mark.parametrize(
    ("execution_error", "job_error", "query_failed", "anything_failed"),
    [("", "Job 0 cancelled", False, False), ("", "boom", False, True), (None, "boom", True, True)],
)
def test_a_failed_job_fails_its_query_only_where_spark_does_not_say_otherwise(
    find, logs, execution_error, job_error, query_failed, anything_failed
):
    app = App().query(scan("db.t"), on=["node-1"], took=None)
    result = {"Result": "JobFailed", "Exception": {"Message": job_error}}
    app.add("SparkListenerJobEnd", {"Job ID": 0, "Completion Time": at(1), "Job Result": result})
    app.add(f"{SQL}SQLExecutionEnd", executionId=0, time=at(1), errorMessage=execution_error).end(2).write(logs)
    assert (bool(find(failed=True, table="db.t")), bool(find(failed=True))) == (query_failed, anything_failed)


some_paths = node("Scan json ", Location="InMemoryFileIndex(48 paths)[hdfs://nn/data/2023/08/20/00, ...]")


def read_as_rdd(app, path):
    stage = {"Stage ID": 0, "RDD Info": [{"Name": path, "Scope": '{"id":"0","name":"textFile"}'}]}
    return app.add("SparkListenerJobStart", {"Job ID": 0, "Submission Time": at(0), "Stage Infos": [stage]}).end()


def dropped_database(app):
    return app.add("org.apache.spark.sql.catalyst.catalog.DropDatabaseEvent", database="db").end()


@pytest.mark.parametrize(
    ("build", "options", "reason"),
    [
        (lambda app: app.query(scan("db.base"), sql="SELECT * FROM db.t").end(), {"reads": "db.t"}, "in a statement"),
        (lambda app: app.query(node("Wondrous", "Wondrous db.t, 7")).end(), {"writes": "db.t"}, "not understand"),
        (lambda app: app.query(scan("t", "/x")).end(), {"table": "db.t"}, "only the name t"),
        (lambda app: app.query(scan(path="/data/in")).end(), {"path": "/data/in/monday"}, "a folder above"),
        (lambda app: app.query(scan(path="/data/in*")).end(), {"path": "/data/inbox"}, "a pattern"),
        (lambda app: app.query(insert("db.t"), took=None), {"writes": "db.t", "since": iso(5)}, "unfinished"),
        (lambda app: app, {"host": "node-1", "since": iso(5)}, "unfinished"),
        (
            lambda app: app.query(node("OddWrite", "OddWrite db.t", [scan("db.s")])).end(),
            {"table": "db.t"},
            "not under",
        ),
        (lambda app: app.query(scan(path="s3://b/2023-*/x")).end(), {"path": "s3://b/2023-08"}, "a pattern"),
        (lambda app: app.query(some_paths).end(), {"path": "/data/2023/08/21"}, "only some of the paths"),
        (lambda app: read_as_rdd(app, "in/a.txt"), {"path": "/user/etl/in"}, "relative"),
        (dropped_database, {"writes": "db.t"}, "dropped the database"),
    ],
)
def test_what_the_log_cannot_tell_is_a_possible_match(find, logs, build, options, reason):
    build(App()).write(logs)
    result = find(**options)
    assert not result.rows
    [row] = result.possible
    assert reason in row.possible


def test_compaction_makes_a_possible_match_only_for_its_own_time(find):
    assert numbers(find(log_dir=SAMPLES, table="db.never", until="2023-08-22 12:00", tz="+8").possible) == [33]
    assert not find(log_dir=SAMPLES, table="db.never", since="2023-08-22 14:30", tz="+8").possible


def test_a_finished_query_of_an_unfinished_application_is_not_possible_later(find, logs):
    App().query(insert("db.t")).write(logs)
    result = find(writes="db.t", since=iso(5))
    assert not result.rows and not result.possible


def test_a_name_in_a_literal_a_column_or_a_description_is_no_match(find, logs):
    plan = node("Filter", "Filter (orders#1 = db.orders)", [scan("db.rules")])
    app = App(name="check db.orders").query(plan, sql="select orders from db.rules where t = 'from db.orders'")
    app.query(command("DescribeTableCommand", "`db`.`orders`"), sql="DESCRIBE TABLE db.orders").end().write(logs)
    result = find(table="orders")
    assert not result.rows and not result.possible


def test_a_statement_without_a_job_gets_its_person_from_time_and_text(find, logs):
    app = App(user="hive").statement("1", "DROP TABLE db.t", "ann", "s1", 1).statement("2", "SELECT 1", "bob", "s2", 1)
    app.query(command("DropTableCommand", "`db`.`t`, false"), time=1, sql="DROP TABLE db.t").end().write(logs)
    [match] = find(writes="db.t", user="ann").rows[0].matches
    assert (match.operation, match.user, match.session, match.user_inferred) == ("drop", "ann", "s1", True)
    assert not find(writes="db.t", user="bob")


def test_two_people_running_the_same_words_at_once_are_both_possible(find, logs):
    app = App(user="hive").statement("1", "DROP TABLE db.t", "ann", "s1", 1)
    app.statement("2", "DROP TABLE db.t", "bob", "s2", 1)
    app.query(command("DropTableCommand", "`db`.`t`, false"), time=1, sql="DROP TABLE db.t").end().write(logs)
    for user in ("ann", "bob"):
        result = find(writes="db.t", user=user)
        assert (len(result.rows), len(result.possible)) == (0, 1)


def test_a_statement_that_never_got_a_plan_is_a_failed_query(find, logs):
    app = App(user="hive").statement("1", "SELECT * FROM db.gone", "ann", "s1", 1)
    app.add(f"{THRIFT}OperationError", id="1", errorMsg="not found", finishTime=at(1)).end(2).write(logs)
    assert find(failed=True, user="ann").rows[0].failed_queries == 1


def test_kyuubi_and_databricks_name_the_person(find, logs):
    kyuubi = "org.apache.kyuubi.engine.spark.events."
    app = App(1, user="kyuubi").add(
        f"{kyuubi}SessionEvent", sessionId="k1", username="ann", startTime=at(0), endTime=-1
    )
    statement = {"statementId": "q", "statement": "TRUNCATE TABLE db.t", "sessionId": "k1", "sessionUser": "ann"}
    app.add(f"{kyuubi}SparkOperationEvent", statement, state="RUNNING", createTime=at(1), executionId=None)
    app.query(command("TruncateTableCommand", "`db`.`t`"), time=1)
    app.add(f"{kyuubi}SparkOperationEvent", statement, state="FINISHED", completeTime=at(2), executionId=0)
    app.end(3).write(logs)
    properties = {"user": "Bob@example.com", "spark.databricks.replId": "ReplId-1"}
    App(2, user="root").query(insert("db.t"), properties=properties).end().write(logs)
    App(3).query(insert("db.t"), properties={"user": "bob"}).end().write(logs)
    assert numbers(find(writes="db.t", user="ann", session="k1")) == [1]
    assert numbers(find(writes="db.t", user="bob")) == [2]
    assert numbers(find(writes="db.t", session="replid-1")) == [2]


def test_a_search_without_results_says_which_condition_failed(find):
    hints = find(log_dir=SAMPLES, table="trandw.dwd_log_app_opn_di", host="core-1-7").hints
    assert hints[0] == "No application touched trandw.dwd_log_app_opn_di (possible matches aside)."
    assert hints[1].startswith(f"Close names: {MAIN_TABLE},")
    assert "view" in hints[2]
    assert find(log_dir=SAMPLES, writes="shop.rpt_dau", user="lina").hints == [
        "Each condition is met somewhere, but not all together."
    ]


def test_coverage_counts_what_was_skipped(find, logs):
    for number, start in enumerate((0, 10, 20)):
        App(number, start).end(start + 1).write(logs)
    coverage = find(since=iso(9), until=iso(12)).coverage
    assert (coverage.older, coverage.logs, coverage.newer, coverage.oldest) == (1, 1, 1, None)
    assert (coverage.start.isoformat(), coverage.end.isoformat()) == (iso(10), iso(11))


def test_by_query_a_host_is_the_querys_own(find, logs):
    app = App(hosts=["good", "bad"]).query(insert("db.t"), on=["good"]).query(insert("db.t"), on=["bad"])
    app.query(scan("db.t"), on=["bad"]).end().write(logs)
    assert [row.execution_id for row in find(by="query", writes="db.t", host="bad")] == [1]
    assert [row.execution_id for row in find(by="query", writes="db.t", host="gateway")] == [1, 0]


def test_a_command_and_its_nested_executions_are_one_query():
    [row] = samples(by="query", reads=MAIN_TABLE, writes="tmp.tmp_open_uid_0821")
    assert [(match.kind, match.inferred) for match in row.matches] == [("read", False), ("write", False)]
    assert len(samples(by="query", name="build_tmp_tables_b")) == 4


def test_a_long_streams_evidence_is_capped_and_counted(logs, monkeypatch):
    monkeypatch.setattr("sparklog.questions.rows.MAX_MATCHES_PER_ROW", 3)
    app = App()
    for _ in range(5):
        app.query(scan("db.t"))
    app.end().write(logs)
    [row] = sparklog.find(log_dir=logs, table="db.t")
    assert ([match.execution_id for match in row.matches], row.matches_omitted) == ([2, 3, 4], 2)


def test_a_write_that_a_shutdown_cancelled_has_failed(find, logs):
    app = App().query(insert("db.t"), on=["node-1"], took=None)
    result = {"Result": "JobFailed", "Exception": {"Message": "Job 0 cancelled because SparkContext was shut down"}}
    app.add("SparkListenerJobEnd", {"Job ID": 0, "Completion Time": at(1), "Job Result": result}).end(1).write(logs)
    assert find(writes="db.t", failed=True)


def test_a_failed_statement_is_possible_even_if_another_query_on_its_table_succeeded(find, logs):
    app = App().query(scan("db.t")).statement("1", "INSERT INTO db.t SELECT x", "ann", "s1", 1)
    app.add(f"{THRIFT}OperationError", id="1", errorMsg="no column x", finishTime=at(1)).end(2).write(logs)
    assert find(table="db.t", failed=True).possible


def test_before_spark_34_commands_on_two_threads_stay_two_queries(find, logs):
    app = App()
    for table, took in (("a", None), ("b", 4)):
        app.query(command("SaveIntoDataSourceCommand", f"Provider@1, [dbtable={table}], Append"), 1, took)
    app.add(f"{SQL}SQLExecutionEnd", executionId=0, time=at(1.1)).end(6)
    for event in app.events:
        event.pop("rootExecutionId", None)
    app.write(logs)
    assert (bool(find(writes="a", since=iso(3))), bool(find(writes="b", since=iso(3)))) == (False, True)


def test_a_name_that_looks_like_a_secret_is_still_found(find, logs):
    App(name="dwd_token_di:20230821").end().write(logs)
    assert find(name="dwd_token_di:20230821") and find(name="*0821").possible


def test_a_miss_on_a_table_that_exists_does_not_blame_its_name(find):
    assert "other uses of trandw.dim_channel" in find(log_dir=SAMPLES, writes="trandw.dim_channel").hints[1]
    assert "ads.ads_dau_report" in find(log_dir=SAMPLES, writes="dau").hints[1]


@pytest.mark.parametrize(("error", "later", "failed"), [(None, 0, True), ("", 0, False), (None, 1, False)])
def test_a_shutdown_can_cancel_a_job_after_its_querys_end_was_logged(find, logs, error, later, failed):
    app = App().query(insert("db.t"), on=["node-1"], took=1, error=error)
    result = {"Result": "JobFailed", "Exception": {"Message": "Job 0 cancelled because SparkContext was shut down"}}
    app.add("SparkListenerJobEnd", {"Job ID": 0, "Completion Time": at(1 + later), "Job Result": result})
    app.end(3).write(logs)
    assert bool(find(writes="db.t", failed=True)) == failed


@pytest.mark.parametrize("by", ["application", "query"])
def test_compaction_does_not_make_a_stranger_possible(by):
    assert not samples(by=by, user="nobody").possible and not samples(by=by, session="none").possible
    assert numbers(samples(by=by, table="db.never").possible) == [33]


def test_a_generator_holds_in_every_round_of_a_watch():
    rounds = sparklog.watch(0.01, log_dir=iter([SAMPLES]), writes=(table for table in [MAIN_TABLE]))
    assert [numbers(next(rounds).result) for _ in range(2)] == [[3, 11]] * 2


def test_by_query_a_text_is_in_the_querys_own_events(find, logs):
    app = App(name="needle").query(scan("db.t")).query(scan("db.t"), sql="SELECT 'needle'")
    app.query(scan("db.t"), on=["node-1"]).query(scan("db.t"), on=[("node-1", 5, failure("needle"))])
    app.statement("s", "SELECT needle", "ann", "s1", 1).query(scan("db.t"), jobGroupId="s").end().write(logs)
    rows = find(by="query", text="needle")
    assert [row.execution_id for row in rows] == [4, 3, 1]
    assert "SELECT 'needle'" in rows.rows[-1].matches[0].value


@pytest.mark.parametrize("exception", [{"Message": "no such column"}, {"cause": None, "message": "no such column"}])
def test_kyuubis_error_is_read_in_each_release(find, logs, exception):
    fields = {"statementId": "s", "statement": "SELECT x FROM db.t", "sessionUser": "ann", "state": "ERROR"}
    event = "org.apache.kyuubi.engine.spark.events.SparkOperationEvent"
    App().add(event, fields, eventTime=at(0), exception=exception).end().write(logs)
    assert [row.error for row in find(user="ann", by="query", failed=True)] == ["no such column"]


def test_the_log_from_yarn_has_its_attempt_its_driver_and_its_tables():
    [row] = sparklog.find(log_dir=SAMPLES, reads="ops.scans", writes="ops.depot_load", host="core-2-1")
    assert (row.app_id[-4:], row.attempt, row.user) == ("0041", "1", "oncall")
    assert {match.kind for match in row.matches} == {"read", "write", "driver", "executor"}


def test_a_limit_keeps_a_compacted_log_that_may_hide_a_newer_query(find, logs):
    folder = App(1).end(9).roll(logs, parts=1)
    next(folder.glob("events_*")).rename(folder / f"events_1_{App(1).name}.compact")
    App(2, 2).query(scan("db.t")).query(scan("db.t")).end().write(logs)
    result = find(by="query", table="db.t", limit=1)
    assert (numbers(result), numbers(result.possible), result.has_more) == ([2], [1], True)


def test_a_partition_column_that_the_write_does_not_show_is_only_possible(find, logs):
    App().query(insert("db.t", partition="dt=1")).end().write(logs)
    slip, below = find(writes="db.t", partition="ds=1"), find(writes="db.t", partition="dt=1/hour=8")
    assert (slip.rows, numbers(slip.possible), numbers(below)) == ([], [1], [1])


def test_another_day_in_another_form_is_no_possible_match(find, logs):
    for number, day in enumerate(("20230820", "20230902"), 1):
        App(number).query(insert("db.t", partition=f"dt={day}")).end().write(logs)
    assert numbers(find(writes="db.t", partition="dt=2023-08-20").possible) == [1]
