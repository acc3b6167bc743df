"""--column, `columns`, `lineage --column` and `tables --unread`."""

import pytest
from helpers import comparable, numbers, run, run_json
from logs import MAIN_TABLE, SAMPLES, App, at, command, insert, iso, node, project, scan, scan_of

import sparklog

USERS = "id#1,phone#2,address#3"


def reading(columns, **more):
    return scan_of("crm.users", columns, **more)


@pytest.fixture
def crm(logs):
    """Application 1 reads all, 2 the phone, 3 a nested field, 4 a list that is cut. 5 writes, and 6 fails to."""
    App(1, start=1).query(reading(USERS)).end().write(logs)
    App(2, start=2).query(reading("phone#2", filters="(dt#9 = 1)")).end().write(logs)
    App(3, start=3).query(project("address#3.zip AS zip#4", reading("address#3"))).end().write(logs)
    App(4, start=4).query(reading("id#1,... 2 more fields")).end().write(logs)
    App(5, start=5).query(insert("crm.users", scan_of("raw.leads", "id#1,phone#2"))).end().write(logs)
    App(6, start=6).query(insert("crm.users", scan_of("raw.leads", "id#1")), error="No room").end().write(logs)
    return logs


@pytest.mark.parametrize(
    ("asked", "sure", "possible"),
    [
        ({"reads": "users", "column": "phone"}, [1, 2], [4]),
        ({"table": "users", "column": "phone"}, [1, 2, 5], [4]),
        ({"writes": "users", "column": "phone"}, [5], []),
        ({"path": "/warehouse/crm.db/users", "column": "phone"}, [1, 2, 5], [4]),
        ({"reads": "users", "column": "address"}, [1, 3], [4]),
        ({"reads": "users", "column": "address.zip"}, [1, 3], [4]),
        ({"reads": "users", "column": "address.street"}, [1], [4]),
        ({"reads": "users", "column": "ph*,id"}, [1, 2, 4], []),
        ({"reads": "users", "column": ["phone", "id"]}, [1], [4]),
        ({"reads": "users", "column": "phone", "partition": "dt=2"}, [1], [4]),
        ({"reads": "users", "column": "phon"}, [], [4]),
    ],
)
def test_a_column_narrows_the_accesses(crm, find, asked, sure, possible):
    result = find(**asked)
    assert (numbers(result.rows), numbers(result.possible)) == (sure, possible)


@pytest.mark.parametrize(
    "typed", ["Address.ZIP", "`address`.`zip`", ' "address"."zip" ', "address。zip", "address . zip;"]
)
def test_a_column_as_people_type_it(crm, typed):
    assert numbers(sparklog.find(log_dir=crm, reads="users", column=typed)) == [1, 3]


def test_the_evidence_names_the_columns(crm):
    asked = ("find", "--log-dir", crm, "--reads", "users", "--column", "address,phone")
    assert [row["matches"][0]["columns"] for row in run_json(*asked)] == [
        ["address.zip"],
        ["phone"],
        ["phone", "address"],
    ]
    assert "read crm.users (phone, address)" in run(*asked).stdout
    assert "read crm.users [phone, address]" in run(*asked, "--format", "csv").stdout


@pytest.mark.spark
def test_spark_gives_the_same_rows(crm, spark):
    asked = {"log_dir": crm, "table": "users", "column": "phone"}
    assert comparable(sparklog.find(spark=spark, **asked)) == comparable(sparklog.find(**asked))


def test_a_column_needs_a_table(crm):
    with pytest.raises(sparklog.SparklogError, match="--column needs a table"):
        sparklog.find(log_dir=crm, column="phone")


@pytest.mark.parametrize("asked", [["find", "--reads"], ["columns"], ["lineage"]])
def test_an_unknown_column_gets_close_names(crm, asked):
    done = run(*asked, "crm.users", "--column", "phoen", "--log-dir", crm)
    assert done.returncode == 1
    assert "The logs show no column phoen in crm.users.\nClose names: phone." in done.stderr


def test_columns_counts_each_ones_readers_and_writers(crm, engine):
    usage = sparklog.columns("crm.users", log_dir=crm, **engine)
    counts = {row.column: (row.readers, row.selective_readers, row.possible_readers, row.writers) for row in usage}
    assert counts == {
        "address": (2, 2, 1, 0),
        "address.zip": (2, 2, 1, 0),
        "dt": (1, 1, 1, 0),
        "id": (2, 2, 0, 2),
        "phone": (2, 2, 1, 1),
    }
    [identity] = (row for row in usage if row.column == "id")
    assert (identity.last_read.isoformat(), identity.last_write.isoformat()) == (iso(4.1), iso(5.1))
    assert numbers(usage.possible) == [4]


def test_columns_says_how_many_reads_took_all_and_which_period_it_covers(logs):
    App(1).query(reading(USERS)).query(reading(USERS)).query(reading("id#1")).end().write(logs)
    usage = sparklog.columns("users", log_dir=logs)
    assert (usage.reads_of_all, usage.reads, [row.selective_readers for row in usage]) == (2, 3, [0, 1, 0])
    shown = run("columns", "users", "--log-dir", logs, "--tz", "UTC").stdout
    assert "2 of 3 reads took every column" in shown and "The logs cover 2023-08-21 00:00:00 to 00:24:00" in shown


def test_a_column_that_only_a_hive_scan_lists_is_unread(logs):
    relation = "HiveTableRelation [`crm`.`text`, SerDe, Data Cols: [id#1, fax#2], Partition Cols: []]"
    App().query(node("Scan hive crm.text", f"Scan hive crm.text [id#1], {relation}")).end().write(logs)
    assert [(row.column, row.readers) for row in sparklog.columns("text", log_dir=logs)] == [("fax", 0), ("id", 1)]
    assert "unread" in run("columns", "text", "--log-dir", logs).stdout


def copying(source, listed, target, made):
    return insert(target, project(made, scan_of(source, listed)))


@pytest.fixture
def pipeline(logs):
    App(1, start=1).query(copying("raw.pay", "amount#1,city#2", "dw.pay", "amount#1 AS paid#3, city#2")).end().write(
        logs
    )
    App(2, start=2).query(copying("dw.pay", "paid#1", "ads.tax", "(paid#1 * 0.2) AS tax#3")).end().write(logs)
    App(3, start=3).query(copying("dw.pay", "city#2", "ads.cities", "city#2")).end().write(logs)
    renamed = command("AlterTableRenameCommand", "`ads`.`tax`, `ads`.`vat`, false")
    script = node("SparkScriptTransformation", children=[scan_of("ads.vat", "tax#1")])
    App(4, start=4).query(renamed).query(insert("ads.odd", project("out#7", script))).end().write(logs)
    App(5, start=0).query(copying("dw.pay", "paid#1", "ads.early", "paid#1")).end().write(logs)
    return logs


def arrows(result):
    return [(f"{e.source}.{e.from_column}", f"{e.target}.{e.to_column}", e.how, e.expression) for e in result.edges]


def test_lineage_follows_a_column_downstream_in_time(pipeline, engine):
    result = sparklog.lineage("raw.pay", column="amount", downstream=True, since=at(0.9), log_dir=pipeline, **engine)
    assert arrows(result) == [
        ("raw.pay.amount", "dw.pay.paid", "copied", None),
        ("dw.pay.paid", "ads.tax.tax", "computed", "(paid * 0.2)"),
        ("ads.tax.tax", "ads.vat.tax", "copied", None),
        ("ads.vat.None", "ads.odd.out", None, None),
    ]
    assert "SparkScriptTransformation" in result.edges[-1].lost
    assert result.to_rebuild == ["dw.pay", "ads.tax", "ads.vat", "ads.odd"]


def test_a_lost_trail_falls_back_to_the_whole_table(pipeline):
    result = sparklog.lineage("ads.odd", column="out", upstream=True, log_dir=pipeline)
    assert [source for source, *_ in arrows(result)] == [
        "ads.vat.None",
        "ads.tax.None",
        "dw.pay.paid",
        "raw.pay.amount",
    ]


def test_a_lost_trail_does_not_carry_a_column_that_was_not_read(pipeline):
    assert not sparklog.lineage("ads.vat", column="other", downstream=True, log_dir=pipeline).edges


def test_a_trail_that_is_lost_with_no_table_behind_it_is_told(logs):
    App().query(insert("db.t", node("Scan ExistingRDD", "Scan ExistingRDD[v#1]"))).end().write(logs)
    assert "The trail of db.t.v is lost" in sparklog.lineage("db.t", column="v", log_dir=logs).hints[0]


def test_a_copied_struct_keeps_its_fields_apart(logs):
    app = App().query(copying("db.a", "address#1", "db.b", "address#1 AS home#2"))
    app.query(copying("db.b", "home#1", "db.c", "home#1.zip AS zip#2, home#1.street AS street#3")).end().write(logs)
    result = sparklog.lineage("db.a", column="address.zip", log_dir=logs)
    assert [edge[:2] for edge in arrows(result)] == [
        ("db.a.address.zip", "db.b.home.zip"),
        ("db.b.home.zip", "db.c.zip"),
    ]


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("table", ["ads.tax.tax", "computed as (paid * 0.2)", "trail lost: it passed through"]),
        ("json", ['"from_column": "paid"', '"how": "computed"', '"to_rebuild"']),
        ("csv", ["from_column,to_column,how,expression,lost", "paid,tax,computed,(paid * 0.2),"]),
        ("mermaid", ['["dw.pay.paid"]', "computed, #40;paid #42; 0.2#41;", '-.->|"trail lost']),
        ("ids", ["_0002", "_0004"]),
    ],
)
def test_every_format_has_the_columns(pipeline, form, expected):
    shown = run("lineage", "dw.pay", "--column", "paid", "--log-dir", pipeline, "--format", form).stdout
    assert [text for text in expected if text not in shown] == [] and "_0003" not in shown


def test_unread_lists_what_was_written_and_not_read_in_that_time(logs):
    App(1, start=0).query(scan("db.idle")).query(insert("db.old")).end().write(logs)
    app = App(2, start=10)
    for table in ("db.idle", "db.used", "db.dropped", "db.by_path", "db.perhaps"):
        app.query(insert(table, scan("db.source")))
    app.query(scan("db.used")).query(scan(path="hdfs://nn/warehouse/db.db/by_path"))
    app.query(command("DropTableCommand", "`db`.`dropped`, false, false, false"))
    app.query(node("NovelScan", "NovelScan of db.perhaps"))
    app.query(command("CreateViewCommand", "`db`.`v`, SELECT 1, false, false, PersistedView, true")).end().write(logs)
    result = sparklog.tables(unread=iso(5), log_dir=logs)
    assert [(row.table, row.readers) for row in result] == [("db.idle", 0), ("db.perhaps", None), ("db.v", None)]


def test_unread_says_which_period_the_logs_cover(logs):
    App(start=10).query(insert("db.idle")).end().write(logs)
    done = run("tables", "--unread", "9999d", "--log-dir", logs, "--tz", "UTC")
    assert "1 table written but not read" in done.stdout and "The logs cover 2023-08-21 10:00:00" in done.stdout
    assert "No log here ended before" in done.stderr


@pytest.mark.parametrize("other", [{"user": "ann"}, {"since": "2d"}])
def test_unread_refuses_what_would_hide_a_reader(logs, other):
    with pytest.raises(sparklog.SparklogError, match="takes no condition but --until"):
        sparklog.tables(unread="7d", log_dir=logs, **other)


def test_a_write_whose_plan_hides_its_columns_falls_back_to_the_table():
    """That application ran in the explain mode "simple"."""
    result = sparklog.lineage("dws_user_active_1d", column="uid", upstream=True, depth=1, since=iso(0), log_dir=SAMPLES)
    assert [(edge.source, edge.from_column, edge.to_column) for edge in result.edges] == [
        ("trandw.dim_channel", None, "uid"),
        ("trandw.dwd_log_app_open_di", None, "uid"),
    ]


def test_a_condition_that_hides_the_readers_makes_no_column_unread():
    def printed(*conditions):
        return run("columns", MAIN_TABLE, *conditions, "--log-dir", SAMPLES).stdout

    assert "uid" in printed("--writes", MAIN_TABLE) and "unread" not in printed("--writes", MAIN_TABLE)
