"""Scoring and exporting the record files of the authors' script."""

import json

import pytest

import earmark
from tests.support.av_speakerbench import write_snapshot
from tests.support.cli import earmark_cli, pick
from tests.support.openai_server import OpenAIServer

PROMPT = """Pick one for this multiple-choice question.
Who speaks?
A. the cook
B. the guest
C. both
D. nobody
So:"""


def record(reply, answer="B", **fields):
    return {
        "task_id": "Speaker Detection",
        "question_prompt": PROMPT,
        "answer": answer,
        "llm response": reply,
        **fields,
    }


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def scored(records, *options):
        (tmp_path / "saved.json").write_text(json.dumps(records, indent=2))
        return earmark_cli("score", "av-speakerbench", "saved.json", "--json", *options)

    return scored


def test_records_keyed_by_id_are_marked_afresh_by_both_rules(score):
    replies = ["B", "the guest", "A cook is there, but the answer is B", None]
    records = {f"q{n}": record(reply, video_id=f"v{n % 2}", matched=True) for n, reply in enumerate(replies)}

    result = score(records).result

    assert (pick(result)["value"], pick(result, rule="official")["value"]) == (3 / 4, 1 / 4)
    assert pick(result, task_id="Speaker Detection")["clusters"] == 2
    assert any("differs from the official rule for 3 " in note for note in result["notes"])
    first = next(earmark.load_run(result["run"]).rows())
    assert (first["id"], first["question"]) == ("q0", "Who speaks?")
    assert first["choices"] == ["the cook", "the guest", "both", "nobody"]


def test_a_null_reply_is_never_a_lucky_guess(score):
    result = score({f"q{n}": record(None, "ABCD"[n % 4]) for n in range(40)}).result
    official = pick(result, rule="official")
    assert (official["value"], official["counts"]["unparsed"]) == (0, 40)


def test_a_pilot_list_has_no_ids_and_no_instruction_before_the_question(score):
    prompt = "Does she speak?\nA. Yes\nB. No, she laughs\nC. No, she sings\nD. She is absent\n"
    result = score([record(reply, question_prompt=prompt) for reply in ("No, she laughs", "B", "C")]).result

    assert (pick(result)["value"], pick(result, rule="official")["value"]) == (2 / 3, 1 / 3)
    assert next(earmark.load_run(result["run"]).rows())["question"] == "Does she speak?"


def test_a_prompt_without_choices_is_scored_by_letter_and_named(score):
    result = score([record("B", question_prompt="Who speaks?")]).result
    assert pick(result)["value"] == 1
    assert any("no lettered choices" in note for note in result["notes"])


def test_a_result_file_is_refused_with_a_pointer_to_the_records(score):
    outcome = score({"level 1: Audio-centric": {"matched": 1, "total": 2, "accuracy": 50.0}})
    assert outcome.status == 2
    assert "record/" in outcome.stderr


def test_exporting_a_scored_file_gives_its_records_back(score, tmp_path):
    records = {"q": record("(B)", video_id="v", matched=True, **{"parsed llm answer": "B"})}
    earmark_cli("export", score(records).result["run"], "--format", "av-speakerbench", "--to", "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == records


def test_export_then_score_gives_the_same_scores(score, tmp_path):
    data = write_snapshot(tmp_path / "data")
    with OpenAIServer(lambda call: "C" if "How many" in call.text else "It is red.") as server:
        model = f"openai:m@{server.url},dialect=vllm"
        ran = earmark_cli("run", "av-speakerbench", "--data", data, "--model", model, "--json").result
    earmark_cli("export", ran["run"], "--format", "av-speakerbench", "--to", "exported.json")
    records = json.loads((tmp_path / "exported.json").read_text())

    alone, with_data = score(records).result, score(records, "--data", data).result

    assert alone["scores"] == [entry for entry in ran["scores"] if set(entry["group"]) <= {"task_id"}]
    assert with_data["scores"] == ran["scores"]
    assert alone["data"]["fingerprint"] == ran["data"]["fingerprint"]
