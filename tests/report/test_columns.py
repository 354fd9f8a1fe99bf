"""Headings, `--show`, and which tables each format holds."""

import csv
import io
import json
import re

import pytest

import earmark
from earmark.errors import InputError
from earmark.results.formatting import heading
from earmark.scoring.rules import PlainName
from tests.support.cli import earmark_cli
from tests.support.rivals import questions, run_of

SAID = "the quick brown fox"
# One word of four is wrong in 4 letters; two words in 1 letter each.
HEARD = {"fewer words": "the slow brown fox", "fewer letters": "the quack brown fix"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transcripts")
    for name, heard in HEARD.items():
        rows = (f"{at},{SAID},{heard},{'ab'[at % 2]}\n" for at in range(4))
        (folder / "said.csv").write_text("".join(["id,text,reply,room\n", *rows]))
        list(earmark.score_all([folder / "said.csv"], name=name, out=folder / "runs", progress=False))
    return folder / "runs"


def cells(markdown):
    lines = [line for line in markdown.splitlines() if line.startswith("|") and "---" not in line]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("pesq", True), "PESQ ↑"),
        (("wer", False, "official"), "WER, official (%) ↓"),
        (("si_snr", True), "SI-SNR (dB) ↑"),
        (("delay_ms", False), "Delay (ms)"),
        ((PlainName("my_gain"), False), "my_gain ↓"),
    ],
)
def test_headings_are_as_papers_write_them(arguments, expected):
    assert heading(*arguments) == expected


def test_the_shown_columns_stand_alone_in_their_order_with_the_rule_in_a_note(runs):
    written = earmark.compare(runs, show="cer,wer,wer:official").render("markdown")
    header, first, second = cells(written)
    assert header == ["System", "CER (%) ↓", "WER (%) ↓", "WER, official (%) ↓"]
    assert (first[0], second[0]) == ("fewer words", "fewer letters")
    assert re.match(r"\*\*25\.00\*\* \[", first[2])
    assert "careful rule, unless a heading names another" in written
    official = earmark.compare(runs, show="wer", rule="official").render("markdown")
    assert (cells(official)[0][1], "official rule." in official) == ("WER (%) ↓", True)


def test_rows_follow_a_score_that_is_shown(runs):
    rows = cells(earmark.compare(runs, show="cer").render("markdown"))[1:]
    assert [row[0] for row in rows] == ["fewer letters", "fewer words"]
    written = earmark.compare(runs, show="cer", metric="wer").render("markdown")
    assert (cells(written)[1][0], "ranked by WER" in written) == ("fewer words", True)


def test_a_column_that_the_table_has_no_place_for_is_not_dropped_in_silence(runs, capsys):
    earmark.compare(runs, show="wer,rank", by="room").render("latex")
    assert "no place for rank" in capsys.readouterr().err


@pytest.mark.parametrize(
    "typed",
    [
        "Wer,WER:Official, Substitution-Rate",
        "WER (%) ↓, WER, official (%) ↓,Substitutions (%)",
        ["wer", "wer official", "substitutions"],
    ],
)
def test_a_name_may_be_in_any_case_or_be_a_heading(runs, typed):
    header = cells(earmark.compare(runs, show=typed).render("markdown"))[0]
    assert header == ["System", "WER (%) ↓", "WER, official (%) ↓", "Substitutions (%) ↓"]


@pytest.mark.parametrize("typed", ["wre", "pesq", "cost", "wer,aligned"])
def test_a_column_that_the_runs_lack_is_refused_with_the_choices(runs, typed):
    with pytest.raises(
        InputError, match=rf'no column "{typed.split(",")[-1]}".*wer, .*cer, wer:official.*, n\.'
    ):
        earmark.compare(runs, show=typed)


def test_programs_read_the_same_names_whatever_the_headings(runs):
    comparison = earmark.compare(runs, show="wer,n")
    row, _ = csv.DictReader(io.StringIO(comparison.render("csv")))
    assert (row["wer, careful"], row["n"]) == ("0.25", "4")
    (table,) = comparison.to_json()["tables"]
    assert (table["columns"], table["headings"][1]) == (["System", "wer, careful", "n"], "WER (%) ↓")


@pytest.mark.parametrize(
    ("flags", "titles"),
    [
        ("", [""]),
        ("--by room", [": WER (%) ↓ by room"]),
        ("--by room --show cer --show wer", [": CER (%) ↓ by room", ": WER (%) ↓ by room"]),
        ("--tables Differences", [": differences in WER (%) ↓"]),
        ("--summary --show cer", ["Summary"]),
    ],
)
def test_a_paper_format_holds_only_the_table_that_was_asked_for(runs, flags, titles):
    written = earmark_cli("compare", runs, "--format", "markdown", *flags.split()).stdout
    assert re.findall(r"### (?:\d+-item test set)?(.*)", written) == titles


def test_a_table_that_is_not_there_is_missed_among_others(runs):
    outcome = earmark_cli("compare", runs, "--format", "latex", "--tables", "steps,leaderboard")
    assert (outcome.status, outcome.stdout.count(r"\caption")) == (0, 1)
    assert "These runs give no table of steps." in outcome.stderr


def test_references_have_a_readable_name_in_captions_and_their_digest_in_json(here):
    def scored(references, word):
        (here / references).write_text(f"a one {word}\nb three four\n")
        (here / "mine.txt").write_text("a one\nb three four\n")
        return earmark.score(references, "mine.txt", format="kaldi", progress=False)

    named, first, second = scored("dev-other.txt", "two"), scored("ref.txt", "five"), scored("text", "six")
    assert r"\caption{dev-other}" in earmark.compare(named).render("latex")
    assert r"\caption{2-item test set}" in earmark.compare(first).render("latex")
    keys = [run.folder.parent.name for run in (named, first, second)]
    *boards, summary = earmark.compare([named, first, second]).to_json()["tables"]
    assert [board["title"] for board in boards] == keys
    assert [column.partition(":")[0] for column in summary["columns"][1:]] == keys
    headings = [heading.partition(":")[0] for heading in summary["headings"][1:]]
    assert headings == ["dev-other", *(f"2-item test set ({key})" for key in keys[1:])]


def test_a_table_that_is_not_there_is_refused(runs):
    with pytest.raises(InputError, match=r"no table of steps\. --tables takes: summary, leaderboard, groups"):
        earmark.compare(runs).render(tables="steps")
    with pytest.raises(InputError, match='Did you mean "differences"'):
        earmark.compare(runs).render(tables="diferences")


def test_published_columns_are_chosen_by_metric_or_title():
    for benchmark, show, header in (
        ("audiocodecbench", "stoi,PESQ", ["Model", "STOI ↑", "PESQ ↑"]),
        ("mmau", "music,speech", ["Model", "Size", "Music n=334", "Speech n=333"]),
    ):
        assert (
            cells(earmark.compare(published=True, benchmark=benchmark, show=show).render("markdown"))[0]
            == header
        )


def test_published_rows_follow_a_column_that_is_shown():
    written = earmark.compare(published=True, benchmark="audiocodecbench", show="stoi").render("markdown")
    figures = [float(row[1].strip("*")) for row in cells(written.split("###")[1])[1:]]
    assert figures == sorted(figures, reverse=True)


def test_warnings_reach_standard_error_and_not_the_paper(here, runs):
    run_of("a", questions(4), range(4))
    run_of("b", questions(3), range(1))
    for format in ("markdown", "latex", "csv", "json"):
        outcome = earmark_cli("compare", "runs", "--format", format)
        assert (outcome.stderr.count("Warning: The items"), "Warning" in outcome.stdout) == (1, False)
    outcome = earmark_cli("compare", "runs", runs, "--show", "wer", "--json")
    assert "rows is left out" in outcome.stderr
    assert [table["title"] for table in json.loads(outcome.stdout)["tables"]] == ["Summary"]
