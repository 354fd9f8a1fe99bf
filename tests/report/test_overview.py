"""The table of systems by benchmarks, on tables whose scores are known by construction."""

import csv
import io
import json
import sys
from types import SimpleNamespace

import pytest

import earmark
from earmark.benchmarks import registry
from earmark.benchmarks.base import Suite
from earmark.types import Clip, Item
from tests.support.audiocodecbench import wav
from tests.support.cli import earmark_cli


def choices(name, right=2, **more):
    """The first choice is right in `right` of 8 items."""
    items = [Item(f"{name}{at}", (f"{name} {at}?",), ("x", "y"), ("xy"[at >= right],)) for at in range(8)]
    return earmark.Benchmark(name=name, data=lambda options: items, kind="multiple choice", **more)


WORDS = [Item(f"w{at}", (Clip("a.wav", data=wav(440)),), (), ("one two three four",)) for at in range(4)]


@pytest.fixture(autouse=True)
def built_in(here, monkeypatch):
    families = {
        "quiz": [choices("quiz", official=lambda item, reply: 1.0)],
        "words": [earmark.Benchmark(name="words", data=lambda options: WORDS, kind="transcription")],
        "short": [choices("short", size=1000)],
        "duo": [choices("duo/a", 4), choices("duo/b", 6)],
        "many": [choices(f"many/{at}", summary=f"number {at}") for at in range(13)],
    }
    suites = {
        "duo": [Suite("duo", ["duo/a", "duo/b"], mean="accuracy")],
        "many": [Suite("many", ["many/0", "many/1"]), Suite("many/all", [f"many/{at}" for at in range(13)])],
    }
    for name, members in families.items():
        module = SimpleNamespace(BENCHMARKS=members, SUITES=suites.get(name, []))
        monkeypatch.setitem(sys.modules, f"earmark.benchmarks.{name}", module)
        monkeypatch.setitem(registry._MODULES, name, name)


def first(request):
    return "one two three four" if request.item_id.startswith("w") else "A"


def second(request):
    return "one two three" if request.item_id.startswith("w") else "B"


def run(benchmarks, *models, **options):
    return list(earmark.run_all(benchmarks, models, progress=False, **options))


def summary(**options):
    return json.loads(earmark.compare("runs", **options).render("json", summary=True))


def texts(table):
    return [[cell["text"] + "*" * cell["best"] for cell in row] for row in table["rows"]]


def test_each_column_has_its_direction_and_its_best():
    run(["quiz", "words"], first, second)
    table = summary()
    assert table["columns"] == ["System", "quiz: accuracy, careful ↑", "words: wer, careful ↓"]
    assert texts(table) == [["first", "25.0", "0.00*"], ["second", "75.0*", "25.00"]]
    assert (table["rows"][0][1]["low"], table["rows"][0][1]["high"]) == pytest.approx(
        (0.0715, 0.5907), abs=1e-4
    )
    assert earmark.compare("runs").to_json()["tables"][-1] == table
    assert earmark.compare("runs").render("markdown").startswith("### Summary")


def test_missing_cells_and_partial_runs_are_plain_in_every_format():
    run(["quiz", "words"], first)
    run(["quiz"], second, limit=4)
    shown = {
        format: earmark_cli("compare", "runs", "--summary", "--format", format).stdout
        for format in ("table", "markdown", "latex", "csv")
    }
    for format in ("table", "markdown", "latex"):
        (row,) = (line for line in shown[format].splitlines() if "not run" in line)
        assert "second" in row
        assert ("\\dagger" if format == "latex" else "†") in row
        assert "Partial (a sample of 4 items): quiz for second." in shown[format]
        assert not any(other in shown[format] for other in ("Rank", "win rate"))
    assert shown["latex"].isascii()
    rows = list(csv.DictReader(io.StringIO(shown["csv"])))
    assert [row["words: wer, careful ↓"] for row in rows] == ["0.0", "not run"]


def test_a_suite_is_one_column_and_alone_shows_its_members():
    run(["duo", "quiz"], first)
    run(["duo/a"], second)
    assert summary()["columns"][1] == "duo, mean of 2: accuracy ↑"
    assert texts(summary()) == [["first", "62.5", "25.0"], ["second", "n/a", "not run"]]
    assert texts(summary(benchmark="duo")) == [
        ["first", "50.0", "75.0", "62.5"],
        ["second", "50.0", "not run", "n/a"],
    ]


def test_a_suite_has_a_mean_for_each_rule_that_is_shown():
    lenient = {"official": lambda item, reply: 1.0}
    sys.modules["earmark.benchmarks.duo"].BENCHMARKS = [
        choices("duo/a", 4, **lenient),
        choices("duo/b", 6, **lenient),
    ]
    run(["duo", "quiz"], first)
    assert texts(summary(show="accuracy,accuracy:official")) == [["first", "62.5", "100.0", "25.0", "100.0"]]
    assert texts(summary(rule="official")) == [["first", "100.0", "100.0"]]


def test_a_suite_that_nobody_finished_shows_its_members():
    run(["duo/a", "quiz"], first)
    run(["duo/b"], second)
    assert [name.partition(":")[0] for name in summary()["columns"][1:]] == ["duo/a", "duo/b", "quiz"]


def test_the_official_table_says_where_it_cannot_be():
    run(["quiz", "duo/a"], first)
    assert texts(summary(rule="official")) == [["first", "50.0", "100.0"]]
    assert any(
        "duo/a has no official score" in each for each in earmark.compare("runs", rule="official").warnings
    )
    with pytest.raises(earmark.InputError, match="no such score"):
        earmark.compare("runs", rule="official", benchmark="duo/a")


def test_a_row_that_is_two_models_or_off_the_protocol_says_so():
    run(["quiz"], "baseline:first,name=m")
    run(["duo/a"], "baseline:random,name=m,max_tokens=5")
    notes = summary()["notes"]
    assert "m is not one model throughout: one on duo/a; another on quiz." in notes
    assert any(note.startswith("Not the usual protocol") and note.endswith(": duo/a.") for note in notes)


def test_a_copy_that_lacks_items_is_partial_and_another_normaliser_departs():
    run(["short"], first)
    run(["words"], first, normaliser="unicode")
    notes = summary()["notes"]
    assert "† Partial (8 of 1,000 items): short." in notes
    assert "Not the usual protocol (the unicode normaliser): words." in notes


def test_many_benchmarks_go_down_the_side():
    assert (
        "earmark compare runs/many --summary"
        in earmark_cli("run", "many/all", "--model", "baseline:first").stdout
    )
    assert (summary()["columns"], len(summary()["rows"])) == (["Benchmark", "baseline:first"], 13)


def test_list_gives_a_suite_one_line_under_its_kind_and_its_members_on_request():
    lines = [" ".join(line.split()) for line in earmark_cli("list").stdout.splitlines()]
    assert [line for line in lines if "many" in line] == ["many a suite of 2: 0, 1 (+11 more)"]
    order = ["Multiple choice", "quiz", "Transcription", "words", "Open questions, and mixed"]
    assert sorted(order, key=lines.index) == order
    assert "number 12" in earmark_cli("list", "many").stdout
    assert "many/12" in earmark_cli("list", "--json").result["benchmarks"]
    assert [*earmark_cli("list", "duo", "--json").result["benchmarks"]] == ["duo/a", "duo/b", "duo"]
    assert 'Did you mean "many"?' in earmark_cli("list", "mayn").stderr
