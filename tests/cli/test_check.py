from collections import Counter

import pytest

from tests.support.cli import earmark_cli
from tests.support.media import tone, write_audio
from tests.support.openai_server import OpenAIServer
from tests.support.shared import shared_data
from tests.support.tables import pitch_table, read_rows, write_rows


def kinds(outcome):
    return Counter(fault["kind"] for fault in outcome.result["faults"])


def test_every_bad_row_is_named_and_the_media_of_the_rest_are_checked(here):
    table = pitch_table(here, 20)
    rows = read_rows(table)
    for row in rows[8:]:
        row["answer"] = "thunder"
    rows[7]["id"] = "q6"
    (here / "0.wav").unlink()
    (here / "1.wav").write_bytes(b"")
    (here / "2.wav").write_bytes((here / "2.wav").read_bytes()[:999])
    write_audio(here / "3.wav", 0 * tone(200, 0.2))
    write_audio(here / "4.wav", (50 * tone(200, 0.2)).clip(-1, 1))
    write_audio(here / "5.wav", tone(200, 2))
    outcome = earmark_cli(
        "check", write_rows(table, rows), "--model", "baseline:first,longest_clip_s=1", "--json"
    )
    once = ["duplicate_id", "missing", "empty", "damaged", "silent", "clipped", "too_long"]
    assert (outcome.status, kinds(outcome)) == (3, {"answer_not_a_choice": 12, **dict.fromkeys(once, 1)})


def test_the_bill_includes_the_judge_and_nothing_is_sent_or_written(here):
    write_audio(here / "a.wav", tone(200, 10))
    table = write_rows(here / "open.jsonl", [{"audio": "a.wav", "question": "What?", "answer": "a hum"}])
    with OpenAIServer() as server:
        model = f"openai:m@{server.url},price_in=0,price_out=0,price_audio=1000"
        judge = f"openai:j@{server.url},price_in=0,price_out=1000"
        outcome = earmark_cli("check", table, "--model", model, "--judge", judge, "--json")
    assert (outcome.status, outcome.result["requests"]) == (0, {"answer": 1, "judge": 1})
    assert outcome.result["cost"] == pytest.approx((10 * 32 + 50) / 1000)
    assert not server.requests
    assert not (here / "runs").exists()


def test_mmau_has_repeated_choices_and_favours_the_first():
    outcome = earmark_cli("check", "mmau", "--data", shared_data("mmau/questions/mmau-test-mini.json"))
    assert "Duplicate choice (27)" in outcome.stdout
    assert "choice 1 is right in 39.5%" in outcome.stdout
