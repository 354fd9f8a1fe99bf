import csv
import io

import pytest
from markdown_it import MarkdownIt

import earmark
from earmark.report import terminal
from earmark.report.table import Cell, ReportTable, mark_best
from tests.support.rivals import questions, run_of

NAME = "=SUM(1) | *a* <b>_x_ [l](http://h) $5 & 9% #1 \\input{x}\x1b[2J"
TAG = "@cmd\nnext"


@pytest.fixture
def comparison(here):
    rows = questions(4, place=lambda i: TAG if i % 2 else "plain")
    return earmark.compare([run_of(NAME, rows, range(4)), run_of("other", rows, range(1))])


def test_names_and_tags_stay_text_in_markdown(comparison):
    html = MarkdownIt().enable("table").render(comparison.render("markdown", tables="all"))
    assert "=SUM(1) | *a* &lt;b&gt;_x_ [l](http://h) $5 &amp; 9% #1 \\input{x} [2J</td>" in html
    assert "@cmd next n=2</th>" in html
    assert "<strong>100.0</strong>" in html


def test_names_and_tags_stay_text_in_latex(comparison):
    written = comparison.render("latex")
    assert (
        r"\textless{}b\textgreater{}\_x\_ {[}l](http://h) \$5 \& 9\% \#1 \textbackslash{}input\{x\}"
        in written
    )
    assert r"\textbf{100.0}" in written


def test_names_and_tags_do_not_drive_the_terminal(comparison):
    assert NAME.replace("\x1b", " ")[:50] in comparison.render()
    assert "\x1b" not in comparison.render()


def test_a_csv_is_rectangular_with_plain_numbers_and_no_live_formula(comparison):
    header, *rows = csv.reader(io.StringIO(comparison.render("csv")))
    assert {len(row) for row in rows} == {len(header)}
    assert not [cell for row in (header, *rows) for cell in row if cell.startswith(("=", "@"))]
    assert [float(row[header.index("accuracy")]) for row in rows[:2]] == [1, 0.25]


def test_a_csv_keeps_groups_named_as_other_columns_and_calls_no_fraction_a_percentage(here):
    run = run_of("a", questions(4, thing=lambda i: "table" if i < 2 else "System"), range(3))
    *_, row = csv.DictReader(io.StringIO(earmark.compare(run, by="thing").render("csv")))
    assert [row[name] for name in ("table", "System", "table (2)", "System (2)")] == [
        "rows: accuracy by thing",
        "a",
        "1.0",
        "0.5",
    ]


def test_groups_that_are_numbers_rise(here):
    run = run_of("a", questions(3, snr=lambda i: ("10", "-5", "5")[i]), ())
    assert earmark.compare(run, by="snr").to_json()["tables"][1]["columns"] == ["System", "-5", "5", "10"]


def test_a_header_stands_over_its_figures_where_few_have_an_interval():
    cells = [Cell("65.9", "[62.9, 68.8]"), Cell("7.5"), Cell("66.0")]
    written = terminal.write_terminal(
        [ReportTable("", [Cell("Model"), Cell("Mean")], [[Cell("m"), c] for c in cells])], []
    )
    ends = {
        line.index(text) + len(text)
        for text in ("Mean", "65.9", "7.5")
        for line in written.splitlines()
        if text in line
    }
    assert len(ends) == 1


def test_figures_that_print_the_same_are_both_the_best():
    cells = [Cell("1.0", value=1.04), Cell(), Cell("1.0", value=0.96), Cell("2.0", value=2)]
    assert [cell.best for cell in mark_best(cells, higher_is_better=False)] == [True, False, True, False]


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_wide_table_continues_below_and_loses_no_figure(width, monkeypatch):
    monkeypatch.setattr(terminal, "open_console", lambda: terminal.Console(width=width))
    figures = [f"{number}.25" for number in range(100, 130)]
    table = ReportTable(
        "Wide",
        [Cell("System"), *(Cell("a long header") for _ in figures)],
        [[Cell("n" * 90), *map(Cell, figures)]],
    )
    written = terminal.write_terminal([table], [])
    assert max(map(len, written.splitlines())) <= width
    assert [word for word in written.split() if word.endswith(".25")] == figures
