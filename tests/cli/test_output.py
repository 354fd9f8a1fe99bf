"""What the commands say to someone who is trying them for the first time."""

import pytest

import earmark
from tests.support.cli import earmark_cli
from tests.support.layouts import write_lines
from tests.support.rivals import questions, quitter
from tests.support.speaking import Ear, Talker
from tests.support.spy import run
from tests.support.tables import pitch_table

pytestmark = pytest.mark.usefixtures("here")


def test_several_files_of_replies_print_one_comparison_and_keep_their_warnings():
    write_lines("ref.trn", "good morning (ann-01)", "red fox (bo-01)", "thank you (cy-01)")
    write_lines("acme.trn", "good morning (ann-01)", "red box (bo-01)", "thank you (cy-01)")
    write_lines("birch.trn", "good morning (ann-01)", "red fox (bo-01)")
    outcome = earmark_cli("score", "ref.trn", "acme.trn", "birch.trn")
    assert outcome.status == 0
    assert earmark_cli("compare", "runs").stdout in outcome.stdout
    assert outcome.stdout.count("Read as") == 1
    assert "3 items: 3 scored" in outcome.stdout
    assert "count as deleted" in outcome.stdout
    assert "also, for all items" not in outcome.stdout


def test_several_models_are_pointed_to_their_comparison():
    models = ["--model", "baseline:first", "--model", "baseline:random"]
    assert "earmark compare runs/starter\n" in earmark_cli("run", "starter", "--limit", 1, *models).stdout


def test_a_spare_column_that_differs_in_every_row_makes_no_groups():
    rows = questions(4, take=lambda i: f"take-{i}", place=lambda i: "indoors" if i else "outside")
    text = earmark_cli("score", quitter("m", rows, set()).folder).stdout
    assert ("take-" in text, "indoors" in text, "outside" in text) == (False, True, True)


def test_a_benchmarks_file_can_be_listed():
    write_lines("birds.yaml", "name: birds", "data: calls.csv", "summary: which bird sings")
    assert earmark_cli("list", "birds.yaml", "--json").result["benchmarks"] == {"birds": "which bird sings"}


def test_audio_named_among_the_codecs_gets_the_right_command(here):
    (here / "my clips").mkdir()
    outcome = earmark_cli("codec", "opus:6k", "my clips")
    assert (outcome.status, "earmark codec opus:6k --data 'my clips'" in outcome.stderr) == (2, True)


def test_a_reply_with_no_speech_is_not_called_unparsed(here):
    result = run(pitch_table(here, 4), Talker({"q0": None}), asr=Ear())
    text = earmark_cli("score", result.folder).stdout
    assert "4 items: 3 scored, 1 with no speech, 0 unparsed" in text
    assert "1 unparsed" not in text
    assert earmark.compare([result]).to_json()["runs"][0]["omitted"] == {"silent": 1}


def test_a_run_that_was_killed_does_not_blame_its_recogniser(here):
    folder = run(pitch_table(here, 4), Talker(), asr=Ear()).folder
    records = (folder / "records.jsonl").read_text().splitlines(keepends=True)
    (folder / "records.jsonl").write_text("".join(records[:-3]))
    notes = " ".join(earmark.load_run(folder).notes)
    assert "ended before the speech of 3 items was transcribed" in notes
    assert "the recogniser gave no" not in notes
