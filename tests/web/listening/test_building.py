import json
import shutil
from statistics import fmean

import numpy as np
import pytest

import earmark
from tests.support.cli import earmark_cli
from tests.support.listening import codec_runs


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Three clips and a silent one, at 16 kHz."""
    folder, random = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    clips = {name: 0.1 * random.standard_normal(16_000) for name in "abc"} | {"mute": np.zeros(16_000)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_CACHE", str(folder / "cache"))
        return codec_runs(folder, clips, rate_hz=16_000)


@pytest.fixture
def runs(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(corpus.parents[1] / "cache"))
    return shutil.copytree(corpus, tmp_path / "runs")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_same_runs_find_their_test_again_in_any_order_and_without_the_cache(runs, tmp_path, monkeypatch):
    named = sorted(runs.iterdir())
    first = earmark.listen(named)
    built = contents(first.folder)
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "empty"))
    assert earmark.listen(named[::-1]).folder == earmark.listen(runs).folder == first.folder
    assert contents(first.folder) == built


def test_other_settings_make_another_test_and_point_to_the_first(runs):
    first, second = earmark.listen(runs, items=1), earmark.listen(runs, items=2)
    assert first.folder != second.folder
    assert str(first.folder) in second.notes[0]
    assert first.to_json()["items"] == second.to_json()["items"][:1]


def test_the_seed_fixes_the_stimuli(runs, tmp_path):
    first, second = (earmark.listen(runs, items=1, seed=4, out=tmp_path / name) for name in "ab")
    assert contents(first.folder / "stimuli") == contents(second.folder / "stimuli")


def test_notes_name_a_weak_anchor_a_silent_clip_and_too_few_items(runs):
    notes = " ".join(earmark.listen(runs).notes)
    assert "16 kHz or less, the 7 kHz anchor" in notes
    assert "is left out: it is silent" in notes
    assert "at least 5 items; this has 3" in notes


def test_objective_metrics_are_those_of_the_clips_in_the_test(runs):
    run = earmark.load_run(min(runs.iterdir()))
    results = earmark.listen(runs, items=2).to_json()
    marks = [row["marks"]["si_snr.careful"]["value"] for row in run.rows() if row["id"] in results["items"]]
    (shown,) = [row["metrics"]["si_snr"] for row in results["conditions"] if row["name"] == run.system]
    assert (shown["value"], shown["n"]) == (pytest.approx(fmean(marks)), 2)


def test_an_emptied_cache_asks_for_the_codec_command_and_leaves_nothing_behind(runs, tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "empty"))
    with pytest.raises(earmark.InputError, match=r"no longer in the cache\. Run the `earmark codec` command"):
        earmark.listen(runs)
    assert len(list(runs.iterdir())) == 2


def test_an_original_that_changed_since_it_was_coded_is_refused(runs):
    run = earmark.load_run(min(runs.iterdir()))
    first, second, *_ = [row["media"][0] for row in run.rows()]
    for items in runs.glob("*/items.jsonl"):
        items.write_text(items.read_text().replace(first, second))
    with pytest.raises(earmark.InputError, match="has changed since it was coded"):
        earmark.listen(runs)


def test_more_than_twelve_stimuli_are_refused(runs):
    for number in range(8):
        manifest = shutil.copytree(min(runs.iterdir()), runs / f"z{number}") / "manifest.json"
        stored = json.loads(manifest.read_text())
        stored["system"]["fingerprint"] = f"another codec, {number}"
        manifest.write_text(json.dumps(stored))
    with pytest.raises(earmark.InputError, match="at most 9 codecs"):
        earmark.listen(runs)


def test_a_models_run_is_refused(here):
    with pytest.raises(earmark.InputError, match="needs runs with coded audio"):
        earmark.listen(earmark.run("starter", "baseline:first", limit=1, progress=False))


@pytest.mark.parametrize(
    ("arguments", "message"), [(["--results"], "No test has been built"), (["--items", 0], "at least 1")]
)
def test_the_command_builds_nothing_by_mistake(runs, arguments, message):
    outcome = earmark_cli("listen", runs, *arguments)
    assert outcome.status == 2
    assert message in outcome.stderr
    assert not list(runs.glob("listening-*"))
