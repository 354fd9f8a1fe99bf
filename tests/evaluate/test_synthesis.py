"""Speech synthesis from end to end, with a voice that spells in tones and a recogniser that reads them."""

import json

import numpy as np
import pytest
import soundfile

import earmark
from earmark.errors import InputError
from earmark.evaluate.options import RunOptions
from earmark.evaluate.questions import pose_questions
from earmark.evaluate.resolve import resolve
from earmark.models.system import open_system
from earmark.results.sent import model_input
from earmark.scoring.signals import dnsmos
from earmark.store.folder import read_run
from tests.support.cli import earmark_cli
from tests.support.speaking import RATE_HZ, Ear, speak
from tests.support.studio import Studio
from tests.support.synthesis import SPEAKERS, TEXTS, Reader, save, without_dnsmos, write_table

pytestmark = pytest.mark.usefixtures("here", without_dnsmos.__name__)


def run(model, table="texts.csv", **options):
    return earmark.run(table, model, **{"asr": Ear(), "speaker_model": SPEAKERS} | options)


def folder_of_speech(folder, **changed):
    for item_id, text in TEXTS.items():
        if (audio := changed.get(item_id, speak(text))) is not None:
            save(folder / f"{item_id}.wav", audio)
    return f"files:{folder}"


def test_a_model_gets_the_text_and_the_voice_but_never_the_human_reading(here):
    write_table(here)
    model = Reader()
    result = run(model)
    for request in model.requests:
        assert (request.say, request.text) == (TEXTS[request.item_id],) * 2
        assert (request.voice_text, request.reply, request.language) == ("hello", "audio", "en")
        assert [round(audio.duration_s, 1) for audio in request.audio] == [0.8]
    assert [(score.metric, score.rule) for score in result.scores[:2]] == [
        ("wer", "careful"),
        ("wer", "official"),
    ]
    assert (result.score().value, result.score().clusters) == (0, 2)
    assert result.score("real_time_factor").n == 4


def test_the_careful_rate_pools_words_and_the_official_one_averages_sentences(here):
    write_table(here)
    result = run(Reader({"a": speak("the dog")}))
    assert result.score().value == pytest.approx(1 / 14)
    assert result.score(rule="official").value == pytest.approx(1 / 2 / 4)


def test_a_system_that_cannot_take_the_voice_is_still_measured_against_it(here):
    write_table(here)
    deaf = Reader({item_id: speak("zzzz") for item_id in TEXTS})
    deaf.accepts = earmark.Accepts(audio=False)
    result = run(deaf)
    assert [(request.voice, request.voice_text) for request in deaf.requests] == [(None, None)] * 4
    # Two items have the voice "zzzzzzzz", and the other two one that shares no tone with it.
    assert result.score("speaker_similarity").value == pytest.approx(0.5, abs=0.01)
    assert any("4 items in its own voice" in note for note in result.notes)


@pytest.mark.parametrize(
    "output",
    [None, earmark.Audio(np.zeros(RATE_HZ, np.float32), RATE_HZ), speak("z" * 200)],
    ids=["missing", "silent", "endless"],
)
def test_an_output_that_says_nothing_counts_at_the_worst_in_every_metric(here, output):
    write_table(here, voices="zz")
    whole, lacking = Reader(dict.fromkeys(TEXTS, speak("zzzz")), "whole"), Reader({}, "lacking")
    lacking.replies = whole.replies | {"d": output}
    runs = [run(whole), run(lacking)]
    assert runs[1].score("speaker_similarity").value == pytest.approx((3 - 1) / 4, abs=0.01)
    assert (runs[1].counts.unparsed, runs[1].counts.failed) == (1, 0)
    assert runs[1].score("real_time_factor").counts.unparsed == 1

    right = run(Reader({"d": output}, "right"))
    assert right.score().value == pytest.approx(5 / 14)
    assert right.score(rule="official").value == pytest.approx(1 / 4)
    for metric in ("speaker_similarity", "real_time_factor"):
        ranked = earmark.compare(runs[::-1], metric=metric).to_json()["runs"]
        assert [each["system"] for each in ranked] == ["whole", "lacking"]


def test_dnsmos_is_that_of_each_output_and_1_for_a_missing_one(here, monkeypatch):
    pytest.importorskip("speechmos")
    monkeypatch.setattr("earmark.extras._installed", lambda module: True)
    audio = earmark.Audio(np.tile(speak("the cat").samples, 14), RATE_HZ)
    result = earmark.run(
        [{"id": "a", "say": "the cat"}, {"id": "b", "say": "a dog"}],
        Reader({"a": audio, "b": None}),
        asr=Ear(),
    )
    assert result.score("dnsmos").value == pytest.approx((dnsmos(audio)[0] + 1) / 2, abs=0.01)


def test_speech_in_a_folder_is_found_by_id_and_only_a_changed_file_is_heard_again(here):
    write_table(here)
    model, ear = folder_of_speech(here / "made" / "wavs", d=None).removesuffix("/wavs"), Ear()
    first = run(model, asr=ear)
    assert first.score().value == pytest.approx(5 / 14)
    assert "real_time_factor" not in {score.metric for score in first.scores}

    save(here / "made/wavs/d.flac", speak(TEXTS["d"]))
    save(here / "made/wavs/a.wav", speak("the dog"))
    ear.heard.clear()
    second = run(model, asr=ear)
    assert (second.folder, sorted(ear.heard)) == (first.folder, ["a", "d"])
    assert second.score().value == pytest.approx(1 / 14)
    assert second.score("speaker_similarity").counts.scored == 4


def test_a_damaged_file_says_nothing_and_is_named(here):
    write_table(here)
    model = folder_of_speech(here / "made")
    (here / "made/d.wav").write_bytes(b"RIFF")
    result = run(model)
    assert result.score().value == pytest.approx(5 / 14)
    assert any("could not be read" in note and "d.wav" in note for note in result.notes)


@pytest.mark.parametrize(
    ("files", "said"), [(["0.wav"], "is named after an item"), (["a.wav", "a.flac"], 'match the item "a"')]
)
def test_a_folder_whose_names_do_not_fit_is_refused(here, files, said):
    write_table(here)
    for file in files:
        save(here / "made" / file, speak("a"))
    with pytest.raises(InputError, match=said):
        run("files:made")


def test_speech_made_elsewhere_has_no_latency(here):
    write_table(here)
    compared = earmark.compare([run(Reader()), run(folder_of_speech(here / "made"))]).to_json()
    untimed = {each["system"]: each["usage"]["latency_s"] is None for each in compared["runs"]}
    assert sorted(untimed.values()) == [False, True]
    assert all(is_untimed == ("made" in system) for system, is_untimed in untimed.items())


def test_two_systems_are_compared_on_all_items_though_their_audio_differs(here):
    write_table(here)
    deaf, other = Reader({"a": speak("the dog")}, "deaf"), Reader({"a": speak("the rat")}, "other")
    deaf.accepts = other.accepts = earmark.Accepts(audio=False)
    folders = [run(model).folder for model in (deaf, other, folder_of_speech(here / "made"))]
    assert json.loads(earmark_cli("compare", *folders, "--json").stdout)["flags"] == []


def test_another_speaker_model_measures_the_stored_speech(here):
    write_table(here)
    model = Reader()
    first = run(model)
    again = earmark.score(first.folder, speaker_model=SPEAKERS.replace(":tones", ":everyone"))
    assert (len(model.requests), again.score("speaker_similarity").value) == (4, 1)
    assert earmark.load_run(first.folder).score("speaker_similarity").value == 1
    assert first.score("speaker_similarity").value < 0.5


def test_columns_added_for_the_recogniser_or_for_listeners_make_no_speech_twice(here):
    save(here / "human.wav", speak("hola"))
    with Studio() as studio:
        for table in ("say\nHola amigo\n", "say,language,reading\nHola amigo,es,human.wav\n"):
            (here / "texts.csv").write_text(table)
            run(f"openai:tts@{studio.url},api=speech", asr=lambda request: "hola", speaker_model=None)
    assert len(studio.spoken) == 1


def test_a_speech_endpoint_reads_each_text(here):
    write_table(here)
    with Studio() as studio:
        run(f"openai:tts@{studio.url},api=speech,voice=nova", asr=lambda request: "the cat")
    assert sorted(studio.spoken) == sorted(("nova", text) for text in TEXTS.values())


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        ("baseline:first", {}, "cannot speak"),
        (Reader(), {"degrade": "telephone"}, "--degrade is for questions"),
        (Reader(), {"media": "audio"}, "--media is for questions"),
        (Reader(), {"asr": None}, "Add --asr"),
        (Reader(), {"columns": {"voice": ""}}, "no item has one"),
    ],
)
def test_what_does_not_fit_is_refused_before_any_speech(here, model, options, said):
    write_table(here)
    with pytest.raises(InputError, match=said):
        run(model, **options)
    assert not (here / "runs").exists()


def test_a_chat_model_is_asked_to_read_the_text_and_not_to_answer_it(here):
    write_table(here)
    (resolved,) = resolve("texts.csv", RunOptions())
    chat = open_system("openai:any@http://127.0.0.1:1/v1")
    job, *_ = pose_questions(resolved.benchmark, resolved.load().items, {}, chat, RunOptions()).jobs
    voice, text = job.parts
    assert voice.path.endswith("z.wav")
    assert text.startswith("Read the following text aloud in the voice")
    assert text.endswith("\nthe cat")


def test_the_viewer_names_the_reading_as_not_sent(here):
    write_table(here)
    stored = read_run(run(Reader()).folder)
    captions = [each.caption for each in model_input(stored, stored.items[0], "original")]
    assert captions == ["z.wav, the voice to imitate", "a.wav, the human reading, which no model gets"]


def test_check_finds_bad_rows_and_bad_recordings(here):
    table = write_table(here)
    table.write_text(table.read_text() + "e,...,z.wav,hello,\nf,fine,gone.wav,hello,\n")
    soundfile.write(here / "human/a.wav", np.zeros(RATE_HZ), RATE_HZ)
    (check,) = earmark.check(["texts.csv"], Reader())
    assert [(fault.kind, fault.item) for fault in check.faults] == [
        ("bad_row", None),
        ("silent", "a"),
        ("missing", "f"),
    ]
    assert check.requests["answer"] == 5


def test_a_users_benchmark_may_be_texts_alone(here):
    (here / "texts.csv").write_text("say\nthe cat\na dog\n")
    (here / "mine.yaml").write_text("name: mine\ndata: texts.csv\n")
    items = [earmark.Item("a", ("the cat",), references=("the cat",))]
    for benchmark in ("mine.yaml", earmark.Benchmark(name="own", data=items, kind="synthesis")):
        assert earmark.run(benchmark, Reader(), asr=Ear()).score().value == 0


@pytest.mark.weights
def test_piper_speaks_for_as_long_as_a_person_would(here):
    pytest.importorskip("piper")
    rows = [{"say": "The quick brown fox jumps over the lazy dog."}]
    result = earmark.run(rows, "piper:en_US-ljspeech-medium", asr=lambda request: "heard")
    assert 2 < result.to_json()["speech"]["duration_s"] < 5
