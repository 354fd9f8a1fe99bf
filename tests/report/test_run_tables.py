import csv
import io

import pytest
from markdown_it import MarkdownIt

import earmark
from earmark.report.run import print_run, run_tables
from earmark.report.writers import WRITERS
from earmark.results.run import unwrap
from tests.support.release import COMMANDS
from tests.support.rivals import questions, quitter


@pytest.fixture
def model_run(here):
    """Of ten items, one fails and three are wrong: 6 of 9 in all, and 2 of 4 and 4 of 5 by place."""
    rows = questions(10, place=lambda i: "in|doors" if i < 5 else "=outside")
    return unwrap(quitter("m", rows, {0}, wrong={1, 2, 5}, gap="place", degrade="speed:2"))


def written(run, format):
    return WRITERS[format](run_tables(run), [])


def csv_rows(run, title):
    return [row for row in csv.DictReader(io.StringIO(written(run, "csv"))) if row["table"] == title]


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_a_models_tables_go_through_every_writer_for_people(model_run, format):
    text = written(model_run, format).replace("\\", "")
    for expected in ("Scores", "66.7%", "50.0%", "80.0%", "Variants", "speed:2", "Gaps between groups"):
        assert expected in text
    assert "1 failed; at worst 60.0" in text


def footnotes(*, unparsed, failed=()):
    def system(request):
        if int(request.item_id) in failed:
            raise RuntimeError("too hard")
        return "hmm" if int(request.item_id) in unparsed else "yes"

    rows = questions(20, place=lambda i: "abccdddddd"[i // 2])
    return run_tables(unwrap(earmark.run(rows, system, progress=False)))[0].notes


def test_of_many_groups_with_unparsed_replies_the_one_with_the_highest_share_is_named(here):
    assert footnotes(unparsed={0, 4, 5, 6, 8, 9, 10, 11}) == [
        "all: 8 unparsed.",
        "Highest share of any group, in c (4 items): 3 unparsed.",
    ]


def test_a_group_with_a_failure_keeps_its_worst_case_among_unparsed_replies(here):
    assert footnotes(unparsed={0, 8, 9}, failed={2}) == [
        "all: 1 failed, 3 unparsed; at worst 80.0.",
        "b: 1 failed; at worst 50.0.",
        "Highest share of any other group, in a (2 items): 1 unparsed.",
    ]


def test_a_models_scores_are_unrounded_numbers_in_csv(model_run):
    rows = [row for row in csv_rows(model_run, "Scores") if row["n"]]
    assert [(row["n"], float(row["accuracy"])) for row in rows] == [
        ("9", pytest.approx(6 / 9)),
        ("4", 2 / 4),
        ("5", pytest.approx(4 / 5)),
    ]


def test_a_runs_group_names_stay_text(model_run):
    names = [cell for row in csv_rows(model_run, "Scores") for cell in row.values() if "outside" in cell]
    assert [name[0] for name in names] == ["'"]
    html = MarkdownIt().enable("table").render(written(model_run, "markdown"))
    assert "in|doors</td>" in html
    assert html.count("<table>") == 3


@pytest.mark.parametrize("format", WRITERS)
def test_a_codecs_tables_go_through_every_writer(here, format):
    text = written(unwrap(COMMANDS["stability"]()), format)
    for expected in ("ID stability", "Codebooks", "match,", "round 10"):
        assert expected in text


def test_a_run_too_wide_for_the_terminal_loses_no_figure(model_run, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", "50")
    monkeypatch.setenv("TERM", "xterm")
    print_run(model_run, narrow := Terminal())
    assert "…" not in narrow.getvalue()
    for table in run_tables(model_run):
        assert all(cell.detail in narrow.getvalue() for row in table.rows for cell in row)
