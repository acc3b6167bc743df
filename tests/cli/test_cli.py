import csv
import io
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import COMMAND, run, run_json
from logs import MAIN_TABLE, SAMPLES, App, encode, insert, save, scan
from rich.cells import cell_len
from servers import wait_until

from sparklog.cli.main import cli

IN_SAMPLES = ["--log-dir", SAMPLES, "--tz", "GMT+8"]
HOSTILE = "=cmd()\x1b[2J\x1b]0;x\x07\x9b1m\u202e [bold red]loud[/] :smile:"


def test_the_table_says_who_did_what_and_when():
    done = run("find", "--writes", "ads.ads_dau_report", "--since", "20230821", *IN_SAMPLES, env={"COLUMNS": "170"})
    assert done.stdout.startswith("5 applications that wrote ads.ads_dau_report, from 2023-08-21 00:00:00 (UTC+08:00)")
    for words in ("truncated ads.ads_dau_report", "by bi_report in session 0335ee56", "INSERT INTO ads.ads_dau_report"):
        assert words in done.stdout
    assert "Possible matches" in done.stdout
    assert "1 possible match" in done.stdout and "Searched 20 logs covering 2023-08-20 11:00:00" in done.stderr


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_an_id_is_never_cut_and_chinese_lines_up(logs, columns):
    app = App(name="城市活跃用户_日报" * 3).query(scan("db.t"), sql="SELECT '" + "深圳" * 60 + "'")
    app.events[2]["App ID"] = long_id = "spark-" + "0123456789abcdef" * 2
    app.end().write(logs)
    App(2).query(scan("db.t")).end().write(logs)
    lines = run("find", "--table", "t", "--log-dir", logs, env={"COLUMNS": str(columns)}).stdout.splitlines()
    assert any(long_id in line for line in lines)
    assert max(map(cell_len, lines)) <= max(columns, 72)
    assert (
        len(
            {
                cell_len(line.partition(word)[0])
                for line in lines
                for word in ("read db.t", "at 2023")
                if word in line[20:] and "collect" not in line
            }
        )
        == 1
    )


def test_json_has_the_promised_fields():
    [row] = run_json("find", "--table", MAIN_TABLE, "--user", "lina", "--name", "Thrift*", *IN_SAMPLES)
    promised = "app_id attempt name user queue status failed_queries start end spark_version log url matches"
    assert set(promised.split()) <= set(row)
    assert (row["attempt"], row["start"]) == (None, "2023-08-20T11:00:00.836+08:00")
    expected = {"kind": "read", "value": MAIN_TABLE, "execution_id": 91, "user": "lina"}
    assert row["matches"][0].items() >= expected.items()


def test_ids_limit_and_possible():
    question = ["find", "--writes", MAIN_TABLE, "--format", "ids", *IN_SAMPLES]
    assert [line[-4:] for line in run(*question).stdout.split()] == ["0011", "0003"]
    assert [line[-4:] for line in run(*question, "--possible").stdout.split()] == ["0033", "0011", "0003"]
    limited = run(*question, "--limit", 1)
    assert (len(limited.stdout.split()), "Showing the newest 1;" in limited.stderr) == (1, True)


def test_the_exit_status_is_ripgreps(logs):
    App().query(scan("db.t")).end().write(logs)
    App(2).write(logs)
    assert [run("find", "--log-dir", logs, "--table", table).returncode for table in "tu"] == [0, 1]
    save(logs / App(3).name, b"\0" * 100)
    done = run("find", "--log-dir", logs, "--table", "t", "--format", "ids")
    assert (done.returncode, done.stdout) == (2, f"{App().id}\n")
    assert App(3).name in done.stderr


def test_an_empty_directory_and_an_early_window_are_explained(logs):
    assert f"there is no event log in {logs}" in run("find", "--log-dir", logs).stderr
    assert "No log here ended before" in run("find", "--since", "2020-01-01", *IN_SAMPLES).stderr


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["find"], "Give --log-dir"),
        (["find", "--log-dir", "/no/such/place"], "Check --log-dir"),
        (["find", "--log-dir", "wasbs://c@a/logs"], "--engine spark"),
        (["find", "--log-dir", "hdfs:///logs"], "HADOOP_CONF_DIR"),
        (["find", "--tabel", "t"], "--table"),
        (["find", "--since", "01/02/2023"], "ambiguous"),
        (["find", "--since", "1d", "--since", "2d"], "twice"),
        (["find", "--since", "2023-08-21", "08:00"], "quotes"),
        (["hosts", "core-1-7"], "--host"),
        (["find", "--tz", "Beijing"], "Asia/Shanghai"),
        (["find", "--table", " "], "is empty"),
        (["find", "--table", "a b"], "commas"),
        (["find", "--table", "/data/in"], "--path"),
        (["find", "--partition", "dt=1", *IN_SAMPLES], "needs a table"),
        (["find", "--status", "succeeded"], "'ended'"),
        (["find", "--lookup", "sqlite:///x"], "--lookup-table"),
        (["find", "--output", "/no/such/place/x"], "may write to"),
        (["find", "--output", "hdfs://nn/x"], "--engine spark"),
        (["show", "1", *IN_SAMPLES], "more of the id"),
    ],
)
def test_bad_input_gets_a_remedy_and_status_2(arguments, remedy):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert remedy in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("missing", "arguments", "remedy"),
    [
        ("pyspark", ["--engine", "spark"], "[spark] extra"),
        ("s3fs", ["--log-dir", "s3://bucket/logs"], "[s3] extra"),
        ("gcsfs", ["--log-dir", "gs://bucket/logs"], "[gs] extra"),
        ("azure", ["--log-dir", "abfss://c@127.0.0.1:1/logs"], "[abfs] extra"),
        ("hdfs_native", ["--log-dir", "hdfs://127.0.0.1:1/logs"], "[hdfs] extra"),
    ],
)
def test_a_missing_package_names_its_extra(missing, arguments, remedy):
    script = f"import sys; sys.modules['{missing}'] = None; from sparklog.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "find", *arguments], capture_output=True, text=True)
    assert (done.returncode, remedy in done.stderr, len(done.stderr.splitlines())) == (2, True, 1)


def test_only_the_spark_engine_needs_java():
    pytest.importorskip("pyspark")
    no_java = {"PATH": "", "JAVA_HOME": ""}
    assert run("find", *IN_SAMPLES, env=no_java).returncode == 0
    done = run("find", "--engine", "spark", *IN_SAMPLES, env=no_java)
    assert (done.returncode, "needs Java" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "command", [["find", "--table", "t"], ["find", "--by", "query"], ["show", "0001"], ["tables"], ["hosts"]]
)
@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_text_from_logs_stays_text(logs, command, form):
    app = App(name=HOSTILE, user=HOSTILE, hosts=[HOSTILE])
    app.query(insert("db.t", scan("`=x\x1b[2J`.t")), sql=HOSTILE, error=HOSTILE).end().write(logs / "\x1b[2J")
    save(logs / "\x1b[2J" / App(2).name, b"\0")
    done = run(*command, "--log-dir", logs, "--format", form, env={"COLUMNS": "300"})
    assert done.stdout
    assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e")
    if form == "csv":
        assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(done.stdout)) for cell in row)
    elif command != ["tables"]:
        assert "[bold red]loud[/] :smile:" in done.stdout


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}])
def test_the_c_locale_changes_nothing(locale):
    [row] = run_json("find", "--name", "*日报", *IN_SAMPLES, env=locale)
    assert row["name"] == "城市活跃用户_日报"
    assert run("find", "--table", "dim_city_cn", *IN_SAMPLES, env=locale).returncode == 0


def test_output_saves_the_result(tmp_path):
    done = run("find", "--writes", MAIN_TABLE, "--format", "ids", "--output", tmp_path / "ids", *IN_SAMPLES)
    assert (done.stdout, len((tmp_path / "ids").read_text().split())) == ("", 2)


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = run("find", *IN_SAMPLES, stdout=writing, stderr=subprocess.PIPE, capture_output=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture
def endless_logs(logs):
    """Each decodes to 100 GB."""
    filler = encode((b'{"Event":"com.example.Filler"}' + b" " * 225 + b"\n") * 2**16, "zstd", 2**24) * 6000
    for number in range(2):
        save(logs / f"{App(number).name}.zstd", encode(App(number).bytes(), "zstd") + filler)
    return logs


def members(session):
    def is_live_member(status):
        try:
            state, _, _, session_id = status.read_text().rpartition(") ")[2].split()[:4]
        except OSError:
            return False
        return int(session_id) == session and state != "Z"

    return list(filter(is_live_member, Path("/proc").glob("[0-9]*/stat")))


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs /proc and two cores")
@pytest.mark.parametrize(
    ("stop", "status"),
    [
        (lambda pid: os.killpg(pid, signal.SIGINT), 130),
        (lambda pid: os.kill(pid, signal.SIGTERM), 143),
        (lambda pid: os.kill(pid, signal.SIGKILL), -9),
    ],
)
def test_ctrl_c_ends_quietly_and_leaves_no_process(endless_logs, stop, status):
    command = [*COMMAND, "find", "--log-dir", endless_logs]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True) as search:
        try:
            wait_until(lambda: len(members(search.pid)) > 2, "the workers")
            stop(search.pid)
            assert (search.communicate(timeout=60)[0], search.returncode) == (b"", status)
            wait_until(lambda: not members(search.pid), "the workers to end", seconds=20)
        finally:
            search.kill()


@pytest.mark.spark
@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("stage", [b"SparkSubmit", b"pyspark.daemon"])
def test_ctrl_c_stops_spark_quietly_and_leaves_no_process(endless_logs, cluster_env, stage):
    def has_reached_stage():
        with suppress(OSError):
            return any(stage in each.with_name("cmdline").read_bytes() for each in members(search.pid))

    command = [*COMMAND, "find", "--engine", "spark", "--table", "unseen", "--log-dir", endless_logs]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as search:
        try:
            wait_until(has_reached_stage, stage)
            os.killpg(search.pid, signal.SIGINT)
            printed, said = search.communicate(timeout=60)
            assert (printed, search.returncode) == (b"", 130)
            assert b"Traceback" not in said and b"Exception" not in said
            wait_until(lambda: not members(search.pid), "Spark to end", seconds=30)
        finally:
            search.kill()


def test_long_work_shows_a_progress_bar_in_a_terminal():
    script = "import sparklog.cli.progress as p; p._QUIET_SECONDS = 0; from sparklog.cli.main import main; main()"
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", script, "find", "--format", "ids", "--log-dir", SAMPLES]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env={**os.environ, "TERM": "xterm"})
    assert "━" in os.read(screen, 65536).decode()
    assert b"\x1b" not in done.stdout


@pytest.mark.parametrize("name", cli.commands)
def test_each_commands_help_has_an_example(name):
    assert f"sparklog {name} " in run(name, "--help").stdout.partition("Example")[2]


def test_the_shell_can_complete_options():
    words = {"_SPARKLOG_COMPLETE": "bash_complete", "COMP_WORDS": "sparklog find --wri", "COMP_CWORD": "2"}
    assert run(env=words).stdout == "plain,--writes\n"


def test_a_csv_file_keeps_the_person_the_time_and_the_doubt(tmp_path):
    run("find", "--table", "ads_dau_report", "--user", "bi_report", "--output", tmp_path / "rows.csv", *IN_SAMPLES)
    [row] = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert row["matches"] == "write ads.ads_dau_report (append) at 2023-08-22T11:20:00.894+08:00 by bi_report rows=1"
    log = App().query(scan("db.t"), sql="SELECT * FROM db.v").end().write(tmp_path)
    assert "read db.v (possible only)" in run("show", log, "--format", "csv").stdout


@pytest.mark.parametrize("options", [[], ["--no-index"]])
def test_a_log_can_come_through_a_pipe(options, tmp_path):
    for table, status in (("db.t", 0), ("db.u", 1)):
        log = App().query(scan(table)).end().bytes().decode()
        done = run(
            "find", "--table", "db.t", "--log-dir", "/dev/stdin", *options, input=log, env={"TMPDIR": str(tmp_path)}
        )
        assert (done.returncode, "Searched 1 log" in done.stderr) == (status, True)
    assert list(tmp_path.iterdir()) == []


def test_csv_keeps_partitions_and_task_counts(logs):
    App(hosts=["n1", "n2"]).query(insert("db.t", partition="dt=1"), on=["n1", "n2", "n2"]).end().write(logs)
    question = ["find", "--table", "db.t", "--host", "n1", "--log-dir", logs]
    assert all(
        each in run(*question, "--format", "csv").stdout
        for each in ("db.t dt=1", "tasks=1 total_tasks=3 failed_tasks=0")
    )
    assert "n1 ran 1 of the query's 3 tasks" in run(*question).stdout


@pytest.mark.parametrize("columns", ["80", "160"])
def test_a_name_does_not_wrap_while_there_is_room(logs, columns):
    name = "a job whose name is far longer than its own id"
    App(name=name).query(scan("db.t")).end().write(logs)
    assert name in run("find", "--table", "db.t", "--log-dir", logs, env={"COLUMNS": columns}).stdout


@pytest.mark.parametrize(("columns", "lines"), [("80", 2), ("160", 1)])
def test_many_rows_are_drawn_in_short(logs, columns, lines):
    for number in range(1, 41):
        App(number).query(insert("db.t"), error="boom" * (number == 7)).query(scan("db.t")).end().write(logs)
    printed = run("find", "--table", "db.t", "--log-dir", logs, env={"COLUMNS": columns}).stdout
    assert len(printed.splitlines()) <= 40 * lines + 7
    assert (printed.count("overwrote db.t, 1 more"), printed.count("FAILED")) == (40, 1)


@pytest.mark.parametrize("options", [[], ["--possible"], ["--format", "ids"]])
def test_a_possible_match_is_told_once_and_each_reason_is_counted_apart(logs, options):
    App(1).query(scan("db.other"), sql="SELECT * FROM db.t").end().write(logs)
    for number in (2, 3, 4):
        folder = App(number).end().roll(logs, parts=1)
        next(folder.glob("events_*")).rename(folder / f"events_1_{App(number).name}.compact")
    done = run("find", "--table", "db.t", "--log-dir", logs, *options, env={"COLUMNS": "300"})
    said = (done.stdout + done.stderr).splitlines()
    [compacted] = [line for line in said if "compaction" in line]
    assert compacted.startswith("3 possible matches") and sum(App(1).id in line for line in said) == 1


def test_help_groups_the_commands_and_puts_the_common_options_first():
    assert run("--help").stdout.index("Find out why") < run("--help").stdout.index("  failures")
    of_find, of_lineage = (run(command, "--help").stdout for command in ("find", "lineage"))
    assert of_find.index("--table TABLE") < of_find.index("--since TIME") < of_find.index("--session ID")
    assert "  --writes" not in of_lineage
