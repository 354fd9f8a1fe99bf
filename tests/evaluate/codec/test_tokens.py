import math
import os
import re
import shutil
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from earmark.benchmarks.audiocodecbench.layout import CodecLayout
from earmark.benchmarks.audiocodecbench.rules import probe_rules
from earmark.results.compare.published import all_boards
from earmark.scoring.rules import Answer
from earmark.training.perplexity import PRESETS
from earmark.training.probes import ProbeSetup
from earmark.types import Item
from tests.support.audiocodecbench import write_hosted, write_protocol
from tests.support.cli import earmark_cli, pick
from tests.support.media import noise, tone, write_audio
from tests.support.shared import shared_data
from tests.support.tables import write_rows
from tests.support.toy_codecs import BANDS_HZ, spec

pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("here")

SPLITS = ("train", "train", "train", "validation", "test")


@pytest.fixture(autouse=True)
def brief_language_model(monkeypatch):
    small = PRESETS["small"]
    schedule = replace(small.schedule, steps=40, validate_every=20, warmup_steps=2, learning_rate=1e-2)
    brief = replace(small, layers=1, width=16, feed_forward=16, validation_batches=1, schedule=schedule)
    monkeypatch.setitem(PRESETS, "small", brief)


@pytest.fixture
def uniform(here):
    """Noise that fills the 16 levels of `Steps` evenly."""
    for number in range(10):
        write_audio(here / f"uniform/{number}.wav", noise(2, number) * 5 / 3, subtype="FLOAT")
    return "uniform"


def codec(*arguments):
    return earmark_cli("codec", *arguments, "--preset", "small", "--concurrency", 1, "--json")


def write_task(here, make, count=40):
    """`make` gives a row's samples and cells. Faint noise keeps any two clips apart."""
    rows = []
    for number in range(count):
        samples, cells = make(number)
        write_audio(here / f"task/{number}.wav", samples + noise(len(samples) / 16000, number) / 50)
        rows.append({"audio": f"task/{number}.wav", "split": SPLITS[number % 5], **cells})
    return write_rows(here / "task.jsonl", rows)


def pitch(number):
    return tone(BANDS_HZ[number % 4], 0.2), {"label": f"band {number % 4}"}


def chord(number):
    bands = [number % 2, 2 + number // 2 % 2]
    return sum(tone(BANDS_HZ[band], 0.2) for band in bands) / 2, {"label": [f"b{band}" for band in bands]}


def level(number):
    gain = 0.15 + number * 7 % 40 / 50
    return gain * tone(500, 0.2), {"label": gain}


def melody(number):
    bands = np.random.default_rng(number).permutation(4)[:3]
    samples = np.concatenate([tone(BANDS_HZ[band], 0.08) for band in bands])
    return samples, {"text": "".join("wxyz"[band] for band in bands)}


def test_an_idempotent_codec_keeps_its_ids_and_a_collapsed_codebook_shows(uniform):
    result = codec(spec("Steps"), "--data", uniform, "--axes", "stability").result

    def value(metric, **group):
        return pick(result, metric, **group)["value"]

    assert [value("id_match", round=str(number)) for number in range(1, 11)] == [1] * 10
    assert value("id_match") == value("id_match", shift_ms="2", codebook="3") == 1
    assert value("id_match", shift_ms="2", codebook="1") == pytest.approx(1 / 16, abs=0.03)
    assert [value("codebook_use", codebook=book) for book in "123"] == [1, 1, 1 / 16]
    assert value("codebook_use") == pytest.approx(33 / 48)
    assert [value("codebook_entropy_bits", codebook=book) for book in "123"] == pytest.approx(
        [4, 4, 0], abs=0.03
    )


def test_random_ids_have_a_perplexity_near_1024_and_constant_ones_a_raw_one_near_1(uniform):
    result = codec(spec("Steps"), "--data", uniform, "--axes", "perplexity").result
    for metric in ("perplexity", "unigram_perplexity"):
        assert pick(result, metric, codebook="1")["value"] == pytest.approx(1024, rel=0.06)
    assert pick(result, "raw_perplexity", codebook="3")["value"] == pytest.approx(1, abs=0.05)
    assert pick(result, "raw_perplexity")["value"] == pytest.approx(16 ** (2 / 3), rel=0.06)
    assert pick(result, "bits_per_second")["value"] == pytest.approx(50 * 2 * math.log2(16), rel=0.03)
    assert result["departures"] == ["the small language model"]


def test_too_few_clips_to_train_on_stop_only_a_run_that_asked_for_it(here):
    write_audio(here / "one.wav", noise(1))
    arguments = (spec("Bands"), "--data", "one.wav")
    assert "Left out: perplexity. one has too few clips" in codec(*arguments).stderr
    assert codec(*arguments, "--axes", "perplexity").status == 2


@pytest.mark.parametrize(
    ("make", "metrics"),
    [(pitch, ("accuracy", "macro_f1")), (chord, ("roc_auc", "average_precision")), (level, ("r2",))],
)
def test_each_kind_of_label_is_learnt_and_both_heads_are_scored(here, make, metrics):
    options = ("--axes", "probes", "--probe-head", "paper", "--probe-epochs", 2)
    result = codec(spec("Bands"), "--data", write_task(here, make), *options).result
    for metric in metrics:
        assert pick(result, metric)["value"] > 0.95
        assert pick(result, metric)["n"] == pick(result, metric, "official")["n"] == 8


def test_a_head_that_was_still_learning_is_called_undertrained_even_when_its_records_are_reused(here):
    arguments = (spec("Bands"), "--data", write_task(here, pitch), "--probe-head", "paper")
    for axes in ("probes", "stability,probes"):
        notes = codec(*arguments, "--probe-epochs", 5, "--axes", axes).result["notes"]
        assert any("undertrained" in note and "after 5 steps" in note for note in notes)


def test_a_head_that_has_begun_to_overfit_is_not_called_undertrained(here, monkeypatch):
    def contrary(number):
        samples, cells = pitch(number)
        return samples, pitch(number + 1)[1] if SPLITS[number % 5] == "validation" else cells

    monkeypatch.setattr("earmark.evaluate.codec.probes.ProbeSetup", partial(ProbeSetup, learning_rate=0.05))
    options = ("--axes", "probes", "--probe-head", "paper", "--probe-epochs", 40)
    outcome = codec(spec("Bands"), "--data", write_task(here, contrary), *options)
    assert (outcome.status, "undertrained" in outcome.stderr) == (0, False)


def test_transcripts_are_learnt(here):
    result = codec(spec("Bands"), "--data", write_task(here, melody), "--axes", "probes").result
    assert pick(result, "cer")["value"] == pick(result, "wer")["value"] == 0


def test_a_probes_number_words_are_scored_as_they_are_spelt():
    (_, cer) = probe_rules(CodecLayout(probe_kind="ctc", probe_heads=["linear"]))
    item_score = cer.score_item(Answer(Item("1", (), language="en", source={"target": "Seven."}), "sevn"))
    assert (item_score.value, item_score.weight) == (1, 5)


def test_the_papers_head_for_transcripts_reads_token_ids(here, monkeypatch):
    monkeypatch.setattr("earmark.evaluate.codec.probes.ProbeSetup", partial(ProbeSetup, conformer_width=16))
    options = ("--axes", "probes", "--probe-head", "paper", "--probe-epochs", 1)
    outcome = codec(spec("Bands"), "--data", write_task(here, melody, 10), *options)
    assert pick(outcome.result, "cer", "official")["n"] == 2
    assert "encoding tokens" in outcome.stderr


def test_each_clip_is_encoded_once_and_only_a_rerun_needs_the_cache(here, monkeypatch):
    calls = here / "calls"
    monkeypatch.setenv("TOY_CALLS", str(calls))
    arguments = (spec("Steps"), "--data", write_task(here, pitch, 20), "--axes", "perplexity,probes")

    def run_counting(*more):
        calls.write_text("")
        return codec(*arguments, *more).result, Counter(calls.read_text().split())

    first, made = run_counting()
    assert made == {"tokenize": 2 * 20}  # once for its ids, and once for what the probe reads
    again, made = run_counting()
    assert (again["scores"], made) == (first["scores"], {})
    shutil.rmtree(os.environ["EARMARK_CACHE"])
    assert earmark_cli("score", first["run"], "--json").result["scores"] == first["scores"]
    for more in ((), ("--fresh",)):
        rebuilt, made = run_counting(*more)
        assert (rebuilt["scores"], made) == (first["scores"], {"tokenize": 2 * 20})


def cached_features():
    return [np.load(path) for path in Path(os.environ["EARMARK_CACHE"], "features").rglob("*.npy")]


def test_the_linear_head_keeps_only_summaries_of_a_large_task_and_predicts_the_same(here, monkeypatch):
    arguments = (spec("Bands"), "--data", write_task(here, level), "--axes", "probes")
    from_frames = codec(*arguments).result
    assert {array.shape for array in cached_features()} == {(10, 4)}
    monkeypatch.setattr("earmark.evaluate.codec.features._SPARE_FRAMES_BYTES", 3 * 10 * 4 * 4)
    assert codec(*arguments, "--fresh").result["scores"] == from_frames["scores"]
    assert Counter(array.shape for array in cached_features()) == {(10, 4): 3, (8,): 37}
    assert codec(*arguments, "--probe-head", "paper", "--probe-epochs", 1).status == 0
    assert {array.shape for array in cached_features()} == {(10, 4)}


def test_features_that_the_disk_cannot_hold_stop_the_run_early(here, monkeypatch):
    def disk_with(free_bytes):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_bytes))

    # The probe reads 10 frames of 3 × 16 one-hot floats: 1,920 bytes a clip, or 384 as a summary.
    arguments = (spec("Steps"), "--data", write_task(here, pitch), "--axes", "probes")
    paper = ("--probe-head", "paper", "--probe-epochs", 1)
    disk_with(25 * 1920 - 1)
    outcome = codec(*arguments, *paper)
    assert (outcome.status, len(cached_features())) == (1, 15)
    assert re.search(r"The 25 clips still to be encoded need about .* EARMARK_CACHE", outcome.stderr, re.S)
    assert codec(*arguments, "--fresh").status == 0
    disk_with(25 * 1920)
    assert codec(*arguments, *paper).status == 0


@pytest.mark.parametrize("name", ["task/0.wav", "copy.wav"])
def test_a_clip_in_both_train_and_test_is_an_error(here, name):
    table = write_task(here, pitch, 10)
    shutil.copy(here / "task/0.wav", here / "copy.wav")
    with table.open("a") as file:
        file.write(f'{{"audio": "{name}", "split": "test", "label": "band 0"}}\n')
    outcome = codec(spec("Bands"), "--data", table, "--axes", "probes")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "are the same clip" in outcome.stderr


def test_copies_that_a_seeded_split_parts_are_not_trained_on(here, uniform):
    shutil.copytree(here / uniform, here / uniform / "again")
    outcome = codec(spec("Bands"), "--data", uniform, "--axes", "perplexity")
    (note,) = [note for note in outcome.result["notes"] if "trained on" in note]
    used = sum(map(int, re.findall(r"\d+", note))) + pick(outcome.result, "perplexity")["n"]
    assert (outcome.status, used < 20) == (0, True)


def test_an_unreadable_training_clip_is_named_and_the_probe_goes_on(here):
    table = write_task(here, pitch)
    (here / "task/0.wav").write_bytes(b"not audio")
    outcome = codec(spec("Bands"), "--data", table, "--axes", "probes")
    assert (outcome.status, len(outcome.result["failures"])) == (3, 1)
    assert pick(outcome.result)["value"] == 1


def test_the_whole_protocol_runs_from_a_local_copy(here):
    copy = f"audiocodecbench={write_protocol(here / 'copy')}"
    outcome = codec(spec("Bands"), "--data", copy)
    headlines = {result["benchmark"]: result["scores"][0]["metric"] for result in outcome.results}
    assert outcome.status == 0, outcome.stderr
    assert Counter(headlines.values()) == {
        "id_match": 2,
        "perplexity": 3,
        "accuracy": 9,
        "roc_auc": 5,
        "r2": 1,
        "wer": 1,
    }
    placed = {
        table["title"].removeprefix("AudioCodecBench: "): table
        for table in earmark_cli("compare", "runs", "--published", "--json").result["tables"]
    }
    boards = [board for board in all_boards() if board.family == "audiocodecbench"]
    assert {column.benchmark for board in boards for column in board.columns} <= headlines.keys()
    assert len(placed["probes"]["rows"]) == 23 - 8  # MTG's metrics are undefined on its one test track
    for corpus in ("LibriTTS", "Emilia-EN", "MTG-Jamendo"):
        assert placed[f"token perplexity on {corpus}"]["columns"][-2:] == ["Overall", "Codebook 1"]
    assert "probes on the first codebook" not in placed


def test_a_transformers_codec_has_all_four_axes(here):
    from tests.support import tiny_codecs

    tiny_codecs.dac(here / "dac")
    axes = ("--axes", "reconstruction,stability,perplexity,probes", "--metrics", "mel_distance")
    outcome = codec("hf:dac,codebooks=2", "--data", write_task(here, pitch, 10), *axes)
    assert (outcome.status, outcome.result["not_applicable"]) == (0, {})
    for metric in ("mel_distance", "id_match", "perplexity", "accuracy"):
        assert pick(outcome.result, metric)["value"] is not None
    assert pick(outcome.result, "codebook_use", codebook="2")["value"] > 1 / 64


def test_a_codec_cut_to_one_codebook_joins_the_published_figures_for_that(here):
    from tests.support import tiny_codecs

    tiny_codecs.dac(here / "dac")
    copy = write_hosted(here / "copy", ["EMO/EMO_dataset"])
    run = codec("hf:dac,codebooks=1", "--data", f"audiocodecbench/emo={copy}").result["run"]
    (table,) = earmark_cli("compare", run, "--published", "--json").result["tables"]
    assert table["title"].endswith("probes on the first codebook")
    assert [row[0]["text"] for row in table["rows"]] == ["EMO (arousal R2)", "EMO (valence R2)"]


def test_a_comparison_tests_id_match_but_not_descriptions_of_the_corpus(uniform):
    codec(spec("Steps"), spec("Bands"), "--data", uniform, "--axes", "stability")
    outcome = earmark_cli("compare", "runs", "--json")
    assert [found["metric"] for found in outcome.result["differences"]] == ["id_match"]
    assert "Codebook use" in earmark_cli("compare", "runs").stdout


def test_training_is_shown_as_it_happens_and_is_skipped_when_every_clip_is_recorded(here):
    from tests.support import tiny_codecs

    tiny_codecs.hubert(here / "hubert")
    arguments = ("units:hubert,units=4", "--data", write_task(here, pitch, 10))
    first, again = codec(*arguments), codec(*arguments)
    assert (first.status, again.result["scores"]) == (0, first.result["scores"])
    for activity in ("fitting the codebook", "training the language model", "training the linear probe"):
        assert (activity in first.stderr, activity in again.stderr) == (True, False)


@pytest.mark.weights
def test_wav2vec2_units_carry_the_token_axes_on_real_speech(here):
    digits = shared_data("audio/fsdd/audio")
    rows = [
        {"audio": str(digits / f"{digit}_jackson_{take}.flac"), "label": digit, "split": SPLITS[take % 5]}
        for digit in (0, 4, 6)
        for take in range(10)
    ]
    units = "units:facebook/wav2vec2-base-960h,units=16,layer=6"
    result = codec(units, "--data", write_rows(here / "digits.jsonl", rows)).result
    assert list(result["not_applicable"]) == ["reconstruction"]
    assert 0.5 < pick(result, "id_match")["value"] < 1
    assert pick(result, "perplexity")["value"] < pick(result, "unigram_perplexity")["value"]
    assert pick(result)["value"] > 0.6
