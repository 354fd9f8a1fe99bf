import io
import json
import os
import shutil
import signal
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import av
import pytest
import soundfile

import earmark
from earmark.web.viewer.item import describe_item
from earmark.web.viewer.overview import ViewedRuns
from tests.support.cli import start_earmark
from tests.support.media import beep_track, count_beeps, shape_colour, tone, write_audio, write_video
from tests.support.rivals import questions, run_of
from tests.support.viewer import write_coded_video


def first_item(run):
    """For each column, the rendering of each of its clips."""
    results = ViewedRuns([run.folder])
    columns = describe_item(results.boards[0], 0, results.library)["columns"]
    return [[results.library.render(clip["id"]) for clip in column["media"]] for column in columns]


def outcomes_of(runs):
    (board,) = ViewedRuns(runs).boards
    return zip((row["id"] for row in board.index()["items"]), board.outcomes(board.measures[0]), strict=True)


def run_on(path, accepts=None, row=(), **options):
    def system(request):
        return "yes"

    system.accepts = accepts or earmark.Accepts()
    rows = [{"audio" if path.suffix == ".wav" else "video": str(path), "question": "Is it?", "answer": "yes"}]
    return earmark.run([rows[0] | dict(row)], system, progress=False, **options)


def test_only_the_span_is_played_cut_at_the_models_limit_and_at_its_rate(here):
    write_audio(here / "a.wav", tone(440, 6))
    run = run_on(here / "a.wav", earmark.Accepts(rate_hz=8000, longest_clip_s=2), {"start": 1, "end": 5})
    ((made,),) = first_item(run)
    samples, rate_hz = soundfile.read(io.BytesIO(made.data))
    assert (len(samples), rate_hz) == (16_000, 8000)


@pytest.mark.parametrize(
    ("media", "colour", "beeps"), [("both", "red", 2), ("video", "red", None), ("audio", None, 2)]
)
def test_a_video_is_played_in_the_mode_that_was_sent(here, media, colour, beeps):
    write_video(here / "a.mp4", "red", beeps=2)
    run = run_on(here / "a.mp4", earmark.Accepts(video_formats=("mp4",), hears_video=True), media=media)
    ((made,),) = first_item(run)
    assert (shape_colour(made.data), count_beeps(made.data)) == (colour, beeps)


@pytest.mark.parametrize(
    ("codec", "pixels"), [("mpeg4", "yuv420p"), ("libx265", "yuv420p"), ("libx264", "yuv444p")]
)
def test_a_video_is_played_in_the_one_coding_that_every_browser_shows(here, codec, pixels):
    write_coded_video(here / "a.mp4", codec, pixels)
    run = run_on(here / "a.mp4", earmark.Accepts(video_formats=("mp4",), hears_video=True), media="video")
    ((made,),) = first_item(run)
    with av.open(io.BytesIO(made.data)) as container:
        coding = container.streams.video[0].codec_context
        assert (coding.name, coding.pix_fmt, shape_colour(made.data)) == ("h264", "yuv420p", "red")


def test_a_model_that_got_frames_is_shown_with_frames_and_sound(here):
    write_video(here / "a.mp4", "red", beeps=2)
    ((frames, sound),) = first_item(run_on(here / "a.mp4", earmark.Accepts(frames=3)))
    assert (frames.content_type, count_beeps(sound.data)) == ("image/jpeg", 2)


def test_a_variant_plays_its_own_clip_until_the_cache_is_deleted(here):
    write_audio(here / "a.wav", beep_track(3, 2))
    run = run_on(here / "a.wav", degrade="speed:2")
    lengths_s = [soundfile.info(io.BytesIO(made.data)).duration for (made,) in first_item(run)]
    assert lengths_s == pytest.approx([2, 1], abs=0.05)
    shutil.rmtree(os.environ["EARMARK_CACHE"])
    assert "no longer in the cache" in first_item(run)[1][0].problem


def test_changed_or_missing_data_is_named_rather_than_played(here):
    write_audio(here / "a.wav", tone(440, 1))
    run = run_on(here / "a.wav")
    write_audio(here / "a.wav", tone(880, 2))
    assert "changed since the run" in first_item(run)[0][0].problem
    (here / "a.wav").unlink()
    assert "not on this machine" in first_item(run)[0][0].problem


def test_a_run_that_names_a_file_that_is_not_media_does_not_expose_it(here):
    (here / "diary.wav").write_text("a private diary")
    write_audio(here / "a.wav", tone(440, 1))
    run = run_of("keen", questions(9, audio=lambda i: str(here / ("a.wav" if i else "diary.wav"))), {1})
    ((made,),) = first_item(run)
    assert made.data == b""
    assert "private" not in made.problem


def test_an_item_changed_under_its_id_is_not_paired(here):
    runs = [
        run_of("old", questions(2), {0, 1}),
        run_of("new", questions(2, question=lambda i: "Is it 0?"), {0}),
    ]
    held = [(name, [outcome is not None for outcome in row]) for name, row in outcomes_of(runs)]
    assert held == [("0", [True, True]), ("1", [True, False]), ("1", [False, True])]


def test_rules_disagree_where_the_official_scorer_rejects_a_bare_letter(here):
    shared = {"question": "Who?", "choices": ["Man", "Woman"], "answer": "Man", "task": "sound"}
    replies = [{"id": reply, **shared, "model_output": reply} for reply in ("Man", "(A)")]
    (here / "replies.json").write_text(json.dumps(replies))
    outcomes = outcomes_of([earmark.score("mmau", "replies.json", progress=False)])
    assert {name: row[0][2] for name, row in outcomes} == {"Man": False, "(A)": True}


def test_a_judges_own_words_are_shown(here):
    def judge(request):
        return "Close enough. Rating: 4"

    write_audio(here / "a.wav", tone(440, 1))
    results = ViewedRuns([run_on(here / "a.wav", judge=judge)])
    (column,) = describe_item(results.boards[0], 0, results.library)["columns"]
    assert [each["text"] for each in column["passages"]] == ["yes", "Close enough. Rating: 4"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_serves_only_known_media_and_stops_on_ctrl_c(here):
    run_of("keen", questions(2), {0})
    get = build_opener(ProxyHandler({})).open
    with start_earmark("view", "runs", "--no-browser") as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert len(json.load(get(f"{url}boards/0/items"))["items"]) == 2
            with pytest.raises(HTTPError, match="404"):
                get(f"{url}media/manifest.json")
        finally:
            process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    assert (process.returncode, stderr) == (0, "Press Ctrl-C to stop.\n")


def test_the_html_file_hides_a_signed_url_that_an_older_run_stored(here):
    run = run_of("keen", questions(2), {0})
    for name in ("items.jsonl", "records.jsonl"):
        path = run.folder / name
        signed = '"https://media.example/a/0.wav?X-Amz-Signature=0123456789abcdef"'
        path.write_text(path.read_text().replace('"0"', signed))
    earmark.view(run.folder, html="page.html")
    page = (here / "page.html").read_text("utf-8")
    assert ("media.example/a/0.wav" in page, "0123456789abcdef" in page) == (True, False)
