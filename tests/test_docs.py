"""The manual's commands run, and say what the manual says they do."""

import ast
import re
import runpy
import shlex
import shutil

import pytest
from helpers import ROOT, run
from logs import SAMPLES, App, command

from sparklog.cli.main import cli

PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
MANUAL = "\n".join(PAGES.values())
EXAMPLES = runpy.run_path(ROOT / "docs/examples.py")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.M | re.S)


@pytest.fixture(autouse=True)
def in_samples(monkeypatch):
    monkeypatch.setenv("SPARKLOG_LOG_DIR", str(SAMPLES))


@pytest.mark.parametrize("example", list(EXAMPLES["EXAMPLE"].finditer(MANUAL)), ids=lambda found: found[1][:50])
def test_an_example_shows_all_that_it_prints(example):
    """`python docs/examples.py` brings the manual up to date."""
    assert example[0] == EXAMPLES["with_output"](example[1])


def test_the_readmes_search_prints_what_its_picture_shows():
    done = run(*shlex.split(MANUAL.partition(".venv/bin/sparklog ")[2].partition("\n")[0]), cwd=ROOT)
    ids = re.compile(r"application_\d+_\d+").findall
    assert ids(done.stdout + done.stderr) == ids((ROOT / "docs/find.svg").read_text()) != []


@pytest.mark.parametrize(
    ("name", "arguments"), re.findall(r"(?:^sparklog |jobs/)(\w+)(?:\.py)? (.*)", "".join(blocks("sh")), re.M)
)
def test_a_command_that_needs_a_cluster_has_real_options(name, arguments):
    parser = {**cli.commands, "find_apps": cli.commands["find"], "export_history": cli.commands["export"]}[name]
    assert parser.make_context(name, shlex.split(arguments)).params


@pytest.mark.parametrize(
    "code", [pytest.param(code, marks=[pytest.mark.spark] * ("spark.sql" in code)) for code in blocks("python")]
)
def test_a_python_example_runs(code, request, capsys):
    exec(code, {"spark": request.getfixturevalue("spark")} if "spark.sql" in code else {})
    assert "application_1" in capsys.readouterr().out


def test_every_command_option_and_exported_column_is_in_the_manual():
    from sparklog.history.export.schema import TABLES

    commands = cli.commands.values()
    options = {name for each in commands for option in each.params for name in option.opts if name[0] == "-"}
    words = [*options, *(f"sparklog {name}" for name in cli.commands)]
    words += [f"`{column}`" for table in TABLES for column in table.columns]
    assert [word for word in words if not re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", MANUAL)] == []


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            target = page.parent / file if file else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert target.exists() and (not anchor or anchor in anchors), (page, file, anchor)


def test_imports_point_the_way_that_the_architecture_says():
    table = PAGES[ROOT / "docs/architecture.md"].partition("| In `sparklog/`")[2].partition("\n\n")[0]
    rows = [row.split("|")[1] for row in table.splitlines()[2:]]
    level = {name: number for number, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}
    for file in ROOT.glob("sparklog/**/*.py"):
        home = file.relative_to(ROOT).with_suffix("").parts[1]
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("sparklog.") and not home.startswith("__"):
                assert level[node.module.split(".")[1]] <= level[home], (file, node.module)


def test_a_new_condition_and_a_new_connector_are_one_file_each(tmp_path, logs):
    shutil.copytree(ROOT / "sparklog", tmp_path / "sparklog", ignore=shutil.ignore_patterns("__pycache__"))
    for file, code in zip(("conditions/release.py", "plans/connectors/acme.py"), blocks("py"), strict=True):
        (tmp_path / "sparklog" / file).write_text(code)
    App().query(command("AcmePurgeCommand", "`db`.`t`, true")).end().write(logs)
    for release, status in (("3.5", 0), ("4", 1)):
        done = run("find", "--log-dir", logs, "--writes", "db.t", "--release", release, cwd=tmp_path)
        assert (done.returncode, "deleted from db.t (acme)" in done.stdout) == (status, not status)
