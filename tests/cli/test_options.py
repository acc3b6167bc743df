"""Every option works on every command whose help shows it."""

import sqlite3

import pytest
from click.testing import CliRunner
from logs import App, insert, iso, scan

from sparklog.cli.main import cli

SUBJECTS = {
    "find": [],
    "show": ["0001"],
    "tables": ["db.*"],
    "lineage": ["db.out"],
    "hosts": [],
    "columns": ["db.in"],
    "failures": [],
}
WITHOUT_A_TABLE = ("find", "show", "hosts", "failures")
# A value that the log below meets, and one that it does not.
CONDITIONS = {
    "--table": ("db.out", "db.no"),
    "--reads": ("db.in", "db.out"),
    "--writes": ("db.out", "db.in"),
    "--partition": ("dt=1", "dt=2"),
    "--path": ("/warehouse", "/no"),
    "--host": ("node-1", "no"),
    "--user": ("ann", "no"),
    "--session": ("s1", "no"),
    "--name": ("j*", "no"),
    "--status": ("ended", "unfinished"),
    "--text": ("INSERT", "no such words"),
    "--column": ("id", "no"),
    "--error": ("boom", "no such words"),
    "--tag": ("nightly", "no"),
    "--conf": ("spark.a=1", "spark.a=2"),
    "--queue": ("etl", "no"),
    "--since": (iso(0), iso(9)),
    "--until": (iso(9), iso(-1)),
    "--modified-after": (iso(0), iso(9)),
    "--modified-before": (iso(9), iso(0)),
}
LOOKUP = ["--lookup", "--lookup-table", "--on", "--add", "--separator"]
OTHERS = {
    "--tz": ["GMT+8"],
    "--engine": ["local"],
    "--history-server": ["history:18080"],
    "--by": ["query"],
    "--limit": ["1"],
    "--depth": ["1"],
    "--watch": ["1", "--limit", "1"],
    "--log-dir": ["."],
    "--query": ["0"],
    "--unread": ["3650d"],
}


def options_of(command):
    return {each.opts[0]: each for each in cli.commands[command].params if each.opts[0].startswith("--")}


@pytest.fixture
def ask(logs, monkeypatch):
    app = App().set({"spark.yarn.tags": "nightly", "spark.yarn.queue": "etl", "spark.a": "1"})
    app.statement("1", "INSERT INTO db.out", "ann", "s1", 1)
    plan = insert("db.out", scan("db.in", filters="(dt = 1)"), partition="dt=1")
    failure = {"Reason": "ExceptionFailure", "Description": "boom"}
    app.query(plan, 1, on=["node-1", ("node-1", 1000, failure)], error="boom", jobGroupId="1").end().write(logs)
    monkeypatch.chdir(logs)

    def invoke(command, *arguments):
        words = [command, *SUBJECTS[command], "--log-dir", str(logs), *arguments]
        done = CliRunner().invoke(cli, words, standalone_mode=False, catch_exceptions=False)
        return done.return_value, done.stdout

    return invoke


@pytest.mark.parametrize("option", CONDITIONS)
@pytest.mark.parametrize("command", SUBJECTS)
def test_a_condition_narrows_every_command(ask, command, option):
    beside = ["--table", "db.out"] if option in ("--partition", "--column") and command in WITHOUT_A_TABLE else []
    met, unmet = (ask(command, option, value, *beside, "--format", "csv") for value in CONDITIONS[option])
    assert (met[0], len(met[1].splitlines()) > 1, len(unmet[1].splitlines())) == (0, True, 1)


@pytest.mark.parametrize("command", SUBJECTS)
def test_every_other_option_is_taken(ask, command, tmp_path):
    database = sqlite3.connect(tmp_path / "meta.db")
    database.executescript("CREATE TABLE notes (name, note); INSERT INTO notes VALUES ('*', 'found')")
    database.close()
    key = {"hosts": "host", "columns": "column", "failures": "signature"}.get(command, "table")
    values = [f"sqlite:///{tmp_path}/meta.db", "notes", f"{key}=name", "note", ";"]
    for name, option in options_of(command).items():
        if name == "--format":
            runs = [[name, form] for form in option.type.choices]
        elif name in LOOKUP:
            runs = [[word for pair in zip(LOOKUP, values, strict=True) for word in pair]]
        elif name == "--output":
            runs = [[name, str(tmp_path / "result")]]
        else:
            runs = [] if name in CONDITIONS else [[name, *([] if option.is_flag else OTHERS[name])]]
        for arguments in runs:
            # Nothing reads db.out, and its one write failed.
            assert ask(command, *arguments)[0] == (name in ("--downstream", "--unread")), arguments
