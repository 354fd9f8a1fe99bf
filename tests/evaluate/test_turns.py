"""Earlier turns and solved examples, from a table to the model and the result."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import earmark
from earmark.evaluate import examples
from earmark.evaluate.options import RunOptions
from earmark.evaluate.resolve import resolve
from tests.support.cli import earmark_cli
from tests.support.media import tone, write_audio
from tests.support.openai_server import OpenAIServer
from tests.support.spy import Spy, run
from tests.support.tables import letter_of_pitch, pitch_table, read_rows

ASKED = {"role": "user", "text": "Remember this.", "audio": "earlier.wav"}


def pitch_hz(audio):
    return round(np.abs(np.fft.rfft(audio.samples)).argmax() / audio.duration_s, -2)


def heard(request):
    return [pitch_hz(audio) for turn in request.messages for audio in turn.audio]


def dialogue(folder, count=1, reply=None, **columns):
    write_audio(folder / "earlier.wav", tone(1600, 1))
    turns = [ASKED, {"role": "assistant", **(reply or {"text": "I will."})}]
    return pitch_table(folder, count, history=lambda i: turns, **columns)


def test_turns_arrive_in_order_and_are_cut_like_any_clip(here):
    result = run(dialogue(here), spy := Spy(longest_clip_s=0.5, rate_hz=8000), system="Listen.")
    (request,) = spy.requests
    said = [(turn.role, turn.text) for turn in request.messages]
    assert said[:3] == [("system", "Listen."), ("user", "Remember this."), ("assistant", "I will.")]
    assert (heard(request), len(request.audio)) == ([1600, 200], 1)
    assert [(audio.duration_s, audio.rate_hz) for audio in request.history[0].audio] == [(0.5, 8000)]
    (row,) = earmark.load_run(result.folder).rows()
    assert (row["state"], row["sent"][1]["cut_from_s"]) == ("scored", 1)
    assert row["history"] == [{"role": role, "text": text} for role, text in said[1:3]]


def test_an_item_is_asked_again_only_when_its_earlier_audio_changes(here):
    table, spy = dialogue(here), Spy()
    run(table, spy)
    run(table, spy)
    write_audio(here / "earlier.wav", tone(800, 0.5))
    run(table, spy)
    assert [heard(request) for request in spy.requests] == [[1600, 200], [800, 200]]


def test_a_missing_earlier_clip_fails_its_item(here):
    table = dialogue(here)
    (here / "earlier.wav").unlink()
    (fault,) = earmark.check([table], progress=False)[0].faults
    assert (fault.kind, "earlier.wav" in fault.detail) == ("missing", True)
    assert (
        "earlier.wav: no such file" in earmark_cli("run", table, "--model", "baseline:first", "--json").stdout
    )


def test_a_cascade_transcribes_every_turn_and_example(here):
    def both_halves(call):
        return f"pitch {letter_of_pitch(call)}" if call.model == "asr" else "A"

    with OpenAIServer(both_halves) as server:
        model = f"openai:asr@{server.url},api=transcribe+openai:lm@{server.url},audio=false"
        run(dialogue(here, reply={"audio": "0.wav"}), model)
        first, second, last = server.requests[-1].body["messages"]
        run(pitch_table(here, 2), model, shots=1, concurrency=1)
        example, _, own = server.requests[-1].body["messages"]
    assert first["content"] == 'Transcript of the audio: "pitch D"\nRemember this.'
    assert second == {"role": "assistant", "content": "pitch A"}
    assert '"pitch A"' in last["content"]
    assert ('"pitch A"' in example["content"], '"pitch B"' in own["content"]) == (True, True)


@pytest.mark.parametrize(("verdict", "said"), [("rating", "Rating: 3"), ("correct", "Verdict: correct")])
def test_a_judge_sees_the_conversation(here, verdict, said):
    benchmark = earmark.Benchmark(name="talk", data=dialogue(here), columns={"choices": ""}, verdict=verdict)
    run(benchmark, Spy(), judge=(judge := Spy(said)))
    (request,) = judge.requests
    assert "User: Remember this.\nAssistant: I will.\nUser: Which pitch is clip 0?" in request.text
    assert not request.history


def test_a_model_that_cannot_take_the_turns_is_refused_before_any_request(here):
    with pytest.raises(earmark.InputError, match="takes no earlier turns, and item q0"):
        run(dialogue(here), spy := Spy(history=False))
    with pytest.raises(earmark.InputError, match="--shots: Spy takes no earlier turns"):
        run(pitch_table(here, 2), spy, shots=1)
    with OpenAIServer() as server, pytest.raises(earmark.InputError, match="no audio in an assistant's turn"):
        run(dialogue(here, reply={"audio": "0.wav"}), f"openai:any@{server.url}")
    assert not spy.requests
    assert not server.requests


def test_a_control_changes_the_items_turns_and_leaves_the_examples(here):
    earmark.audit(dialogue(here), spy := Spy(), controls="silence", progress=False)
    assert [heard(request) for request in spy.requests] == [[1600, 200], [0, 0]]
    earmark.audit(pitch_table(here, 2), spy := Spy(), controls="silence", shots=1, progress=False)
    assert {each.item_id: heard(each) for each in spy.requests[2:]} == {"q0": [400, 0], "q1": [200, 0]}


@pytest.mark.parametrize(("prompt", "reply"), [(None, "B"), ("{question}\n{choice_texts}", "400 Hz")])
def test_an_examples_reply_has_the_form_that_the_prompt_asks_for(here, prompt, reply):
    (here / "prompt.txt").write_text(prompt or "")
    result = run(pitch_table(here, 2), spy := Spy(), shots=1, prompt=prompt and here / "prompt.txt")
    asked, answered = spy.requests[0].history
    assert asked.text == spy.requests[0].text.replace("clip 0", "clip 1")
    assert (heard(spy.requests[0]), answered.role, answered.text) == ([400, 200], "assistant", reply)
    assert "1 solved example" in result.to_json()["departures"]


def test_a_sample_has_the_examples_of_the_full_run_and_grows_into_it(here):
    table, spy = pitch_table(here, 8, half=lambda i: f"h{i % 2}"), Spy()
    run(table, spy, shots=3, limit=2)
    run(table, spy, shots=3, where={"half": "h0"})
    run(table, spy, shots=3)
    assert sorted(request.item_id for request in spy.requests) == [f"q{i}" for i in range(8)]


def test_runs_with_and_without_examples_are_paired_and_told_apart(here):
    table = pitch_table(here, 4)
    runs = [run(table, Spy(), shots=shots).folder for shots in (0, 2)]
    assert [flag["kind"] for flag in earmark_cli("compare", *runs, "--json").result["flags"]] == ["shots"]


def test_a_check_bills_for_the_examples(here):
    table, model = pitch_table(here, 2), "openai:any@http://127.0.0.1:1/v1,price_in=1000000,price_out=0"
    plain, shown = (earmark.check([table], model, shots=n, progress=False)[0] for n in (0, 1))
    assert shown.cost == pytest.approx(2 * plain.cost + 2 / 4)  # each also holds the other, and one letter


@pytest.mark.parametrize("name", ["copies.jsonl", "copies.parquet"])
def test_a_copy_of_the_items_recording_is_no_example(here, name):
    files = [here / f"{n}.wav" for n in range(6)]
    for file, hz in zip(files, [200] * 5 + [400], strict=True):
        write_audio(file, tone(hz, 1))
    rows = [{"audio": file.name, "question": f"Q{file.stem}?", "answer": file.stem} for file in files]
    if name.endswith("jsonl"):
        (here / name).write_text("\n".join(map(json.dumps, rows)))
    else:
        rows = [row | {"audio": {"bytes": (here / row["audio"]).read_bytes()}} for row in rows]
        pq.write_table(pa.Table.from_pylist(rows), here / name)
    run(here / name, spy := Spy(), shots=1)
    assert sorted(map(heard, spy.requests)) == [[200, 400]] + [[400, 200]] * 5


def test_a_broken_clip_is_no_example_and_fails_only_its_own_item(here):
    table = pitch_table(here, 4)
    (here / "0.wav").unlink()
    (here / "1.wav").write_bytes(b"no sound")
    run(table, spy := Spy(), shots=1, allow_failed=2)
    assert sorted(map(heard, spy.requests)) == [[800, 1600], [1600, 800]]


def test_a_prompt_places_only_the_clips_of_the_last_turn(here):
    (here / "prompt.txt").write_text("{question}{clip1}{choices}")
    run(dialogue(here), spy := Spy(), prompt=here / "prompt.txt")
    assert heard(spy.requests[0]) == [1600, 200]


def test_a_degradation_reaches_earlier_audio(here):
    run(dialogue(here), spy := Spy(), degrade="speed:2")
    clean, fast = ([a.duration_s for turn in each.messages for a in turn.audio] for each in spy.requests)
    assert fast == pytest.approx([clean[0] / 2, clean[1] / 2], abs=0.03)


def test_a_benchmark_in_python_gives_its_items_turns(here):
    write_audio(here / "a.wav", tone(800, 1))

    def benchmark(*history):
        items = [earmark.Item("one", ["And now?"], references=["A"], history=list(history))]
        return earmark.Benchmark(name="talk", data=lambda _: items)

    run(
        benchmark(earmark.Turn("user", earmark.Clip("a.wav")), earmark.Turn("assistant", "Yes.")),
        spy := Spy(),
    )
    assert (heard(spy.requests[0]), spy.requests[0].history[1].text) == ([800], "Yes.")
    with pytest.raises(earmark.InputError, match="needs a history of turns"):
        run(benchmark({"role": "user", "text": "Hi"}), spy)


def test_a_second_command_reads_only_the_clips_that_changed_to_choose_examples(here, monkeypatch):
    table, read, hash_of = pitch_table(here, 4), [], examples._hash
    run(table, Spy(), shots=1)
    monkeypatch.setattr(examples, "_hash", lambda clip, fetcher: read.append(clip) or hash_of(clip, fetcher))
    (here / "0.wav").write_bytes((here / "1.wav").read_bytes())
    with pytest.raises(earmark.InputError, match="item q0 can have only 2"):
        run(table, Spy(), shots=3)
    assert [clip.path for clip in read] == [str(here / "0.wav")]


def test_the_examples_audio_is_no_part_of_the_real_time_factor(here):
    for seconds in (1, 3):
        write_audio(here / f"{seconds}.wav", tone(200 * seconds, seconds))
    rows = [{"audio": "1.wav", "text": "one"}, {"audio": "3.wav", "text": "three"}]
    result = run(rows, Spy("one"), shots=1)
    spent_s = sum(row["latency_s"] for row in read_rows(result.folder / "records.jsonl"))
    assert result.score("real_time_factor").value == pytest.approx(spent_s / 4)


def test_a_benchmark_that_sends_recordings_in_pieces_takes_no_examples(here):
    (resolved,) = resolve(pitch_table(here, 2), options := RunOptions(shots=1))
    chunked, data = (
        replace(resolved, benchmark=replace(resolved.benchmark, clip_by_clip=True)),
        resolved.load(),
    )
    with pytest.raises(earmark.InputError, match="in pieces, and takes no examples"):
        examples.find_examples(chunked, data, data.items, options, print)


def test_speech_synthesis_refuses_turns_and_examples(here):
    rows = [{"say": text, "history": [{"role": "user", "text": "Hi"}]} for text in ("One", "Two")]
    with pytest.raises(earmark.InputError, match=r"takes no earlier turns.*--column history="):
        run(rows, spy := Spy(), asr=Spy())
    with pytest.raises(earmark.InputError, match="--shots is for questions"):
        run(rows, spy, asr=Spy(), columns={"history": ""}, shots=1)
    assert not spy.requests
