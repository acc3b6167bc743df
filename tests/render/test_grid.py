"""The layout of tables."""

import io

import pytest
from rich.cells import cell_len

from sparklog.render.terminal.canvas import Canvas, line, lines


def drawn(monkeypatch, columns, rows, is_terminal=False, **options):
    monkeypatch.setenv("COLUMNS", str(columns))
    buffer = io.StringIO()
    Canvas(buffer, None, is_terminal).table(["Id", "Rows", "Why"], rows, **options)
    return [each.rstrip() for each in buffer.getvalue().splitlines()]


def test_numbers_stand_right_and_wide_characters_count_twice(monkeypatch):
    rows = [[line("订单"), line("7"), lines([line("read"), line("again")])], [line("a"), line("1,200"), line()]]
    assert drawn(monkeypatch, 80, rows) == [
        "Id     Rows  Why",
        "──────────────────",
        "订单      7  read",
        "             again",
        "a     1,200",
    ]


@pytest.mark.parametrize("columns", [72, 100])
def test_an_id_stays_whole_and_the_rest_wraps_without_loss(monkeypatch, columns):
    long_id, why = "application_" + "1" * 30, "read " + "t" * 150 + " of 订单" * 20
    shown = drawn(monkeypatch, columns, [[line(long_id), line("7"), line((why, "green"))]])
    assert shown[2].startswith(long_id) and max(map(cell_len, shown)) == columns
    assert "".join(shown[2:]).replace(" ", "") == f"{long_id}7{why}".replace(" ", "")


def test_a_style_ends_with_its_piece(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    shown = drawn(monkeypatch, 80, [[line("a"), line("7"), line(("read", "green"), " t")]], is_terminal=True)
    assert shown[2].endswith("\x1b[32mread\x1b[0m t")
