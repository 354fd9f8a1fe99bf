"""A user's function of a clip and its output, as a metric of a codec."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import earmark
from earmark.errors import InputError
from tests.support.cli import earmark_cli
from tests.support.made_elsewhere import by_clip, run_files, write_pairs
from tests.support.media import noise, write_audio

GAINS = {"a": 0.9, "b": 0.6, "c": 0.8, "d": 0.5}
SOURCE = """
def log(name):
    print(name, file=open("calls", "a"), flush=True)

def gain(original, output):
    log("gain")
    return output.samples.std() / original.samples.std()

def error(original, output):
    log("error")
    return abs(original.samples - output.samples).max()

def halve(samples, rate_hz):
    log("codec")
    return samples / 2

gain.range = (0, 1)
gain.fingerprint = "1"
error.higher_is_better = False
error.fingerprint = "1"
"""


@pytest.fixture(autouse=True)
def clips(here):
    write_pairs({name: (noise(0.3, at), noise(0.3, at) * GAINS[name]) for at, name in enumerate(GAINS)})
    Path("mine.py").write_text(SOURCE)


def new_calls():
    calls = Path("calls").read_text().split()
    Path("calls").write_text("")
    return {name: calls.count(name) for name in calls}


def gain(original, output):
    return output.samples.std() / original.samples.std()


def test_it_is_scored_by_group_and_compared_where_its_code_is_gone():
    rows = [f"clips/{name}.wav,{'left' if name < 'c' else 'right'}" for name in GAINS]
    Path("table.csv").write_text("\n".join(["audio,side", *rows]))
    for at, name in enumerate(GAINS):
        write_audio(f"faint/{name}.wav", noise(0.3, at) * 0.3, subtype="FLOAT")
    metrics = "python:mine.py:gain,si_snr,python:mine.py:error"
    earmark_cli(
        "codec", "files:made,files:faint", "--data", "table.csv", "--metrics", metrics, "--concurrency", 1
    )
    Path("mine.py").unlink()

    run = earmark.load_run(next(Path("runs").rglob("files-made-*")))
    assert run.scores[0].metric == "gain"
    scores = {tuple(score.group.values()): score for score in run.scores if score.metric == "gain"}
    assert {group: score.value for group, score in scores.items()} == pytest.approx(
        {(): 0.7, ("left",): 0.75, ("right",): 0.65}
    )
    assert 0 <= scores[()].low < 0.7 < scores[()].high <= 1
    found = earmark_cli("compare", "runs", "--metric", "gain", "--json").result["differences"][0]
    assert found["value"] == pytest.approx(0.4 if found["a"] == "files:made" else -0.4)
    assert found["p"] == pytest.approx(stats.ttest_rel([*GAINS.values()], [0.3] * 4).pvalue, rel=1e-4)
    by_error = earmark_cli("compare", "runs", "--metric", "error", "--json").result["runs"]
    assert [each["system"] for each in by_error] == ["files:made", "files:faint"]


def test_a_change_measures_that_metric_again_and_nothing_else():
    Path("codec.py").write_text(f"{SOURCE}\nhalve.fingerprint = '1'")

    def run():
        metrics = ["python:mine.py:gain", "python:mine.py:error"]
        (run,) = earmark.run_codecs(
            ["python:codec.py:halve"], ["clips"], metrics=metrics, progress=False, concurrency=1
        )
        return run

    first = run()
    assert new_calls() == {"codec": 4, "gain": 4, "error": 4}
    assert by_clip(first, "gain") == pytest.approx(dict.fromkeys(GAINS, 0.5))
    Path("mine.py").write_text(SOURCE.replace(".std()", ".var()"))
    second = run()
    assert new_calls() == {"gain": 4}
    assert by_clip(second, "gain") == pytest.approx(dict.fromkeys(GAINS, 0.25))
    assert second.folder == first.folder

    # With no fingerprint, it may have read weights that have changed since.
    Path("mine.py").write_text(SOURCE.replace("gain.fingerprint", "gain.note"))
    run(), new_calls()
    assert not run().failures
    assert new_calls() == {"gain": 4}


def test_it_gets_copies_at_the_originals_rate_without_the_delay():
    for at, name in enumerate(GAINS):
        write_audio(f"made/{name}.wav", np.pad(noise(0.3, at), (320, 100)), subtype="FLOAT")

    def spoil(original, output):
        output.samples[:] = 0
        return original.rate_hz + output.rate_hz

    def error(original, output):
        return abs(original.samples - output.samples).max()

    run = run_files([spoil, error])
    assert by_clip(run, "spoil") == dict.fromkeys(GAINS, 32_000)
    assert by_clip(run, "error") == dict.fromkeys(GAINS, 0)


@pytest.mark.parametrize(
    ("fail", "reason"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: np.nan, "no finite number"),
        (lambda: 7, "outside its range"),
    ],
)
def test_a_clip_that_it_fails_on_does_not_help_the_codec(fail, reason):
    def level(original, output):
        return value if (value := gain(original, output)) > 0.2 else fail()

    level.range = (0, 1)
    for at, name in enumerate(GAINS):  # better on three clips, and ruinous on one
        write_audio(f"rival/{name}.wav", noise(0.3, at) * (0.1 if name == "d" else 0.91), subtype="FLOAT")
    steady, rival = earmark.run_codecs(
        ["files:made", "files:rival"], ["clips"], metrics=level, progress=False, concurrency=1
    )
    assert not steady.failures
    assert reason in rival.failures["d.wav"]
    ranked = [
        (each["system"], each["ranked_by"]) for each in earmark.compare([rival, steady]).to_json()["runs"]
    ]
    assert ranked == [("files:made", pytest.approx(0.7)), ("files:rival", pytest.approx(3 * 0.91 / 4))]


def test_silence_gets_the_worst_value_and_a_missing_output_fails():
    def opinion(original, output):
        return 4

    def distance(original, output):
        return abs(original.samples - output.samples).mean()

    opinion.range, distance.higher_is_better = (1, 5), False
    write_audio("made/c.wav", noise(0.3, 0) * 0, subtype="FLOAT")
    Path("made/b.wav").unlink()
    run = run_files([opinion, distance])
    assert by_clip(run, "opinion") == {"a": 4, "b": None, "c": 1, "d": 4}
    assert by_clip(run, "distance")["c"] == pytest.approx(2 / np.pi, abs=0.03)  # that of a pure tone
    assert "no reconstruction" in run.failures["b.wav"]


def test_the_manuals_examples_run_and_are_written_as_plain_numbers(monkeypatch):
    torch = pytest.importorskip("torch")

    def stand_in(waves, rate_hz):
        assert (waves.shape, rate_hz) == ((1, 4_800), 16_000)
        return torch.tensor([3.25])

    monkeypatch.setattr(torch.hub, "load", lambda *_, **__: stand_in)
    manual = (Path(__file__).parents[3] / "docs" / "codecs.md").read_text()
    section = manual.partition("## Your own metric")[2].partition("\n## ")[0]
    Path("my_metrics.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", section, re.S)))
    shutil.copy(Path(__file__).parents[3] / "examples" / "utmos.py", "utmos.py")
    metrics = "python:my_metrics.py:peak_error,python:utmos.py:Utmos,name=utmos"
    outcome = earmark_cli("codec", "files:made", "--data", "clips", "--metrics", metrics, "--concurrency", 1)
    assert outcome.status == 0
    assert re.search(r"utmos +4 +3\.250", outcome.stdout)
    peaks = [abs(noise(0.3, at)).max() * (1 - GAINS[name]) for at, name in enumerate(GAINS)]
    assert re.search(rf"peak_error +4 +{np.mean(peaks):.3f}", outcome.stdout)


def test_runs_of_one_metric_each_join_in_a_comparison():
    run_files("python:mine.py:gain"), run_files("python:mine.py:error")
    (table,) = earmark.compare(["runs"]).to_json()["tables"]
    (row,) = table["rows"]
    cells = dict(zip(table["columns"], row, strict=True))
    assert cells["gain"]["value"] == pytest.approx(0.7)
    assert cells["error"]["n"] == 4


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ("pesk", 'no metric "pesk". Use one of: pesq, .*python:FILE.py:NAME'),
        ("python:mine.py:gain,name=pesq", "Earmark has a metric called pesq"),
        ("python:mine.py:gain,name=perplexity", "two metrics called perplexity"),
        (["python:mine.py:gain", gain], "two metrics called gain"),
        ("python:mine.py:log", r"log\(original, output\)"),
    ],
)
def test_a_mistake_is_refused_before_any_work(metrics, message):
    with pytest.raises(InputError, match=message):
        run_files(metrics)
    assert not Path("runs").exists()
