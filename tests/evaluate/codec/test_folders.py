"""Originals and reconstructions that are only files in folders."""

import shutil

import numpy as np
import pytest

import earmark
from tests.support.cli import earmark_cli, pick
from tests.support.media import noise, write_audio
from tests.support.tables import write_rows


def write_noise(path, seed=0, seconds=0.5):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_audio(path, noise(seconds, seed))


def measure(codec, data):
    return earmark_cli("codec", codec, "--data", data, "--metrics", "si_snr", "--json")


def test_a_span_is_cut_from_the_reconstruction_too(here):
    write_noise(here / "talk.wav", seconds=3)
    write_noise(here / "made/talk.wav", seconds=3)
    table = write_rows(here / "t.jsonl", [{"audio": "talk.wav", "start": at, "end": at + 1} for at in (1, 2)])
    assert pick(measure("files:made", table).result, "si_snr")["value"] > 90


def test_reconstructions_of_segments_are_found_by_id_and_not_cut_again(here):
    samples = noise(3)
    write_audio(here / "talk.wav", samples)
    (here / "made").mkdir()
    thirds = np.split(samples, 3)
    for at in (1, 2):
        write_audio(here / f"made/utt{at}.wav", thirds[at])
    rows = [{"id": f"utt{at}", "audio": "talk.wav", "start": at, "end": at + 1} for at in range(3)]
    result = measure("files:made", write_rows(here / "t.jsonl", rows)).result
    assert result["counts"]["failed"] == 1
    assert pick(result, "si_snr")["value"] > 90


def test_an_id_does_not_take_the_reconstruction_of_another_recording(here):
    for seed, name in enumerate(("1.wav", "2.wav")):
        write_noise(here / name, seed)
    write_noise(here / "made/2.wav", 1)
    table = write_rows(here / "t.jsonl", [{"id": "2", "audio": "1.wav"}, {"id": "3", "audio": "2.wav"}])
    result = measure("files:made", table).result
    assert result["counts"]["failed"] == 1
    assert pick(result, "si_snr")["value"] > 90


def test_one_reconstruction_cannot_stand_for_two_originals(here):
    for seed, speaker in enumerate(("a", "b")):
        write_noise(here / "clips" / speaker / "1.wav", seed)
    write_noise(here / "made/1.wav")
    outcome = measure("files:made", "clips")
    assert (outcome.status, outcome.result["counts"]["failed"]) == (3, 2)


def test_reconstructions_inside_the_data_folder_are_refused(here):
    write_noise(here / "clips/1.wav")
    write_noise(here / "clips/made/1.wav")
    assert "Move it out" in measure("files:clips/made", "clips").stderr


def test_a_folder_gives_every_kind_of_recording_but_no_listening_tests_stimuli(here):
    for seed, name in enumerate(("a.wav", "b.caf", "c.w64")):
        shutil.move(write_noise(here / "draft.wav", seed), here / name)
    folders = [
        measure("opus:24k", ".").result["run"],
        earmark_cli("codec", "opus:24k", "--data", ".", "--metrics", "mel_distance", "--json").result["run"],
    ]
    assert "run 2" not in str(earmark.listen(folders).to_json())
    assert measure("opus:24k", ".").result["counts"]["items"] == 3


def test_a_folder_with_a_corpuss_name_is_not_taken_for_it(here):
    write_noise(here / "LibriTTS/1.wav")
    (run,) = earmark.run_codecs([lambda samples, rate_hz: np.copy(samples)], ["./LibriTTS"], metrics="si_snr")
    assert run.benchmark == "own-LibriTTS"


def test_an_export_never_replaces_the_runs_own_table(here):
    write_noise(here / "1.wav")
    (here / "clips.csv").write_text("audio\n1.wav\n")
    with pytest.raises(earmark.InputError, match="made from"):
        earmark.load_run(measure("g722", "clips.csv").result["run"]).export("csv", "clips.csv")


@pytest.mark.parametrize("span", [{"start": 0.5, "end": 2.5}, {"start": 0.5}])
def test_a_reconstruction_of_the_span_alone_is_not_cut_again(here, span):
    samples = noise(3)
    write_audio(here / "talk.wav", samples)
    (here / "made").mkdir()
    write_audio(here / "made/talk.wav", np.concatenate(np.split(samples, 6)[1 : 5 if "end" in span else 6]))
    table = write_rows(here / "t.jsonl", [{"audio": "talk.wav", "text": "yes", **span}])
    heard = []

    def model(request):
        heard.append(request.audio[0].duration_s)
        return "yes"

    earmark.run(table, model, through="files:made")
    assert heard == [span.get("end", 3) - 0.5]  # the original alone
    assert "holds only the span" in str(measure("files:made", table).result["failures"])
