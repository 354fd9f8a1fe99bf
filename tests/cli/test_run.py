import pytest

from tests.support.cli import earmark_cli, pick
from tests.support.tables import pitch_table, python_model


def test_each_run_prints_one_json_line_in_the_order_given(here):
    models = ("--model", "baseline:first", "--model", "baseline:random")
    outcome = earmark_cli("run", "starter", pitch_table(here), *models, "--json")
    assert [(result["benchmark"], result["system"]) for result in outcome.results] == [
        (benchmark, f"baseline:{name}")
        for benchmark in ("starter", "pitches")
        for name in ("first", "random")
    ]
    first = pick(outcome.results[0])
    assert first["value"] == first["always_first"] == first["chance"] == 0.25
    assert {"metric", "rule", "group", "variant", "judge", "value", "low", "high", "n", "counts"} <= set(
        first
    )


def test_the_table_shows_intervals_baselines_counts_and_what_to_try_next(here):
    shown = earmark_cli("run", "starter", "--model", "baseline:first").stdout
    assert "25.0% [14.2, 40.2] 25.0% 25.0%" in " ".join(shown.split())  # Wilson's interval for 10 of 40
    assert "40 items: 40 scored, 0 unparsed, 0 refused, 0 failed." in shown
    command = shown.splitlines()[-1].split()
    assert earmark_cli(*command[1:]).status == 0


def test_a_reply_cannot_drive_the_terminal(here):
    model = python_model(here, "def loud(request): return '\\x1b[2J[/bold]'", "loud")
    shown = earmark_cli("run", pitch_table(here), "--model", model).stdout
    assert "[2J[/bold]" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["startr"], "Did you mean starter?"),
        (["starter", "--limit", "0"], "--limit must be at least 1"),
        (["starter", "--where", "domain"], "takes TAG=VALUE"),
        (["starter", "--where", "domain=birds"], "music, sound, speech"),
        (["starter", "--normaliser", "klingon"], "english, unicode, none"),
        (["starter", "--data", "nowhere"], "nowhere does not exist"),
        (["starter", "--prompt", "nowhere.txt"], "nowhere.txt cannot be read"),
        (["starter", "--media", "video"], "is audio"),
        (["starter", "--gap", "colour"], 'no tag "colour"'),
    ],
)
def test_bad_arguments_give_status_2_and_leave_nothing_behind(here, arguments, message):
    outcome = earmark_cli("run", *arguments, "--model", "baseline:first", "--json")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr
    assert not list(here.iterdir())


def test_list_names_the_benchmarks_and_the_kinds_of_model():
    assert "starter" in earmark_cli("list", "--json").result["benchmarks"]
    assert "python:FILE.py:NAME" in earmark_cli("list").stdout


def test_a_gap_with_only_one_group_is_explained(here):
    table = pitch_table(here, 2, room=lambda i: "hall")
    outcome = earmark_cli("run", table, "--model", "baseline:first", "--gap", "room")
    assert (outcome.status, "no gap by room" in outcome.stdout) == (0, True)
