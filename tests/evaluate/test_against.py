"""`--against`, `--fail-if-worse` and `--until`, as a user meets them."""

import json
import random
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest
from scipy.stats import binomtest, ttest_rel

import earmark
from tests.support.cli import earmark_cli
from tests.support.openai_server import OpenAIServer
from tests.support.release import CLIPS
from tests.support.speaking import Ear, speak

SENTENCE = "one two three four five"
MODEL_FILE = """
class Model:
    def __init__(self, wrong="0", failed="0"):
        self.fingerprint, self.wrong, self.failed = f"{wrong} {failed}", int(wrong), int(failed)

    def __call__(self, request):
        if int(request.item_id) % 10 < self.failed:
            raise ValueError("broken")
        return "B" if int(request.item_id) % 10 < self.wrong else "A"
"""


@pytest.fixture(autouse=True)
def _clip(here):
    Path("clip.wav").write_bytes(CLIPS["high"])
    Path("model.py").write_text(MODEL_FILE)


def table(count, name="quiz", per_speaker=None, **cells):
    cells = cells or {"question": "Is it high?", "choices": ["yes", "no"], "answer": "yes"}
    rows = [{"id": str(n), "audio": "clip.wav", **cells} for n in range(count)]
    if per_speaker:
        rows = [row | {"speaker": f"s{n // per_speaker}"} for n, row in enumerate(rows)]
    Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return f"{name}.jsonl"


class Model:
    """Right on a seeded share of the items."""

    def __init__(self, name, share, replies=("A", "B"), before=lambda item: None):
        self.name = self.fingerprint = name
        self.share, self.replies, self.before = share, replies, before
        self.asked, self.events = [], []

    def is_right(self, item):
        return random.Random(f"{self.name} {item}").random() < self.share

    def __call__(self, request):
        self.before(request.item_id)
        self.asked.append(request.item_id)
        return self.replies[not self.is_right(request.item_id)]

    def load(self):
        self.events.append("load")

    def unload(self):
        self.events.append("unload")


def run(benchmark, model, **options):
    return earmark.run(benchmark, model, progress=False, **options)


def command(options, *flags):
    return earmark_cli("run", "quiz.jsonl", "--model", f"python:model.py:Model,{options}", "--json", *flags)


def gate(*runs):
    return earmark.compare(list(runs), fail_if_worse=True)


def ids_of(result):
    return {row["id"] for row in result.rows()}


def test_the_difference_is_the_paired_one_and_is_stored():
    quiz, old, new = table(80), Model("old", 0.4), Model("new", 0.8)
    earlier = run(quiz, old)
    found = run(quiz, new, against=earlier)
    ours, theirs = ([float(model.is_right(n)) for n in range(80)] for model in (new, old))
    low, high = ttest_rel(ours, theirs).confidence_interval()
    assert found.to_json()["against"] == {
        "run": str(earlier.folder),
        "metric": "accuracy",
        "verdict": "better",
        "value": pytest.approx((sum(ours) - sum(theirs)) / 80),
        "low": pytest.approx(low),
        "high": pytest.approx(high),
        "n": 80,
    }
    assert earmark.load_run(found.folder).against == found.against
    assert not found.stopped_early
    assert run(quiz, new).against is None


def test_a_run_stops_early_is_marked_and_grows_in_place():
    quiz, new = table(300), Model("new", 0.9)
    earlier = run(quiz, Model("old", 0.4))
    stopped = run(quiz, new, against=earlier.folder, until="decided")
    count = len(new.asked)
    assert (stopped.against.verdict, stopped.against.n, stopped.counts.items) == ("better", count, count)
    assert count < 75
    assert new.events == ["load", "unload"]
    until = earmark.load_run(stopped.folder).to_json()["until"]
    assert (until["stopped_early"], until["saved_items"]) == (True, 300 - count)
    assert stopped.metrics()["items_saved"] == 300 - count
    assert "stopped early" in earmark_cli("export", stopped.folder, "--format", "csv", "--to", "a.csv").stderr
    assert all(row["stopped_early"] for row in stopped.rows())
    assert f"Stopped early, after {count} of 300 items" in " ".join(stopped.notes)

    compared = earmark.compare([stopped.folder, earlier.folder]).to_json()
    assert compared["runs"][0]["partial"] == f"stopped early, at {count} items"
    difference = compared["differences"][0]
    assert (difference["low"], difference["high"]) == pytest.approx(
        (stopped.against.low, stopped.against.high)
    )
    # All that the last release reads of it: it calls a run with a limit a sample, and prints the notes.
    manifest = json.loads((stopped.folder / "manifest.json").read_text())
    assert (manifest["settings"]["limit"], manifest["data"]["available"]) == (count, 300)
    assert manifest["notes"][0].startswith("Stopped early")

    whole = run(quiz, new)
    assert whole.folder == stopped.folder
    assert sorted(map(int, new.asked)) == list(range(300))
    assert not whole.stopped_early
    assert whole.scores == run(quiz, Model("new", 0.9), out="elsewhere").scores


def test_the_scores_of_a_stopped_run_have_the_looks_own_level():
    stopped = run(table(300), Model("new", 0.7), until="15%")
    score, level = stopped.score(), stopped.to_json()["until"]["level"]
    expected = binomtest(round(score.value * score.n), score.n).proportion_ci(1 - level, "wilson")
    assert level < 0.02
    assert (score.low, score.high) == pytest.approx(expected)
    assert 0.12 < (score.high - score.low) / 2 <= 0.15


def test_when_the_items_run_out_the_run_is_whole_and_undecided():
    quiz, twin = table(70), Model("old", 0.6)
    earlier = run(quiz, Model("old", 0.6), out="before")
    found = run(quiz, twin, against=earlier, until="decided", fail_if_worse=True)
    assert (found.against.verdict, found.against.n, found.stopped_early) == ("undecided", 70, False)
    assert found.scores == earlier.scores
    assert twin.events == ["load", "unload"]
    assert run(quiz, twin, against=earlier, until="decided").folder == found.folder


def test_a_whole_run_is_never_cut_down():
    quiz, new = table(100), Model("new", 1)
    earlier, whole = run(quiz, Model("old", 0.2)), run(quiz, new)
    stopped = run(quiz, new, against=earlier, until="decided")
    assert stopped.stopped_early
    assert earmark.load_run(whole.folder).counts.items == len(new.asked) == 100

    # A difference has a wider interval than a perfect score, so only the second command can stop.
    ran_out = run(quiz, Model("other", 1), against=earlier, until="9%")
    assert (ran_out.stopped_early, run(quiz, Model("other", 1), until="9%").stopped_early) == (False, True)
    assert earmark.load_run(ran_out.folder).counts.items == 100


def test_nor_is_a_sample_or_a_run_that_stopped_later():
    quiz, new = table(200), Model("new", 1)
    sample = run(quiz, new, limit=120)
    precise = run(quiz, new, until="5%")
    assert 40 < precise.counts.items < 120
    for _ in range(2):
        rough = run(quiz, new, until="20%")
        assert (rough.folder, ids_of(rough)) == (precise.folder, ids_of(precise))
    decided = run(quiz, new, until="decided", against=run(quiz, Model("old", 0.3)))
    assert decided.stopped_early
    for earlier in (sample, precise):
        assert earmark.load_run(earlier.folder).scores == earlier.scores
    assert len(new.asked) == len(set(new.asked))
    assert run(quiz, new, until="20%", fresh=True).counts.items < precise.counts.items


def test_quick_replies_decide_nothing_before_slow_ones():
    quiz, slow = table(120), Model("new", 0.8)
    earlier = run(quiz, Model("old", 0.4))
    slow.before = lambda item: slow.is_right(item) or time.sleep(0.02)
    at_once = run(quiz, slow, against=earlier, until="decided", concurrency=16, out="a")
    in_turn = run(quiz, Model("new", 0.8), against=earlier, until="decided", out="b")
    assert at_once.stopped_early
    assert at_once.against == in_turn.against
    assert set(slow.asked) == ids_of(at_once) == ids_of(in_turn)
    assert slow.events == ["load", "unload"]


def test_an_interrupted_run_resumes_to_the_same_decision():
    quiz, new = table(300), Model("new", 0.7)
    options = {"against": run(quiz, Model("old", 0.57)), "until": "decided"}
    straight = run(quiz, Model("new", 0.7), out="straight", **options)
    assert 55 < straight.against.n < 300

    def interrupt(item):
        if len(new.asked) == 53:
            raise KeyboardInterrupt

    new.before = interrupt
    with pytest.raises(KeyboardInterrupt):
        run(quiz, new, **options)
    new.before = lambda item: None
    assert run(quiz, new, **options).against == straight.against
    assert len(new.asked) == straight.against.n
    assert new.events == ["load", "unload"] * 2


def test_a_lower_wer_is_better_and_speakers_are_taken_whole():
    speech, replies = table(200, per_speaker=5, text=SENTENCE), (SENTENCE, "one two")
    earlier = run(speech, Model("old", 0.1, replies))
    found = run(speech, Model("new", 0.9, replies), against=earlier, until="decided")
    assert (found.against.metric, found.against.verdict, found.stopped_early) == ("wer", "better", True)
    assert found.against.high < 0
    assert set(Counter(int(item) // 5 for item in ids_of(found)).values()) == {5}
    with pytest.raises(earmark.WorseError) as worse:
        run(speech, Model("mute", 0, ("", "")), against=earlier, until="decided", fail_if_worse=True)
    assert worse.value.result.against.low > 0


class Judge(Model):
    def __call__(self, request):
        self.asked.append(request.item_id)
        return "Rating: 5" if "splendid" in request.text else "Rating: 2"


def test_a_judge_and_a_recogniser_work_look_by_look_and_load_once():
    questions, replies = table(200, question="Why?"), (speak("splendid"), speak("poor"))
    earlier = run(questions, Model("old", 0.84, ("splendid", "poor")), judge=Judge("judge", 0))
    new, judge, ear = Model("new", 0.9, replies), Judge("judge", 0), Ear()
    ear.load, ear.unload = lambda: judge.events.append("ear"), lambda: None
    found = run(questions, new, judge=judge, asr=ear, against=earlier, until="decided", out="new")
    assert (found.against.verdict, found.stopped_early) == ("better", True)
    assert found.to_json()["until"]["looks"] > 1
    assert set(judge.asked) <= set(new.asked) == ids_of(found)
    assert judge.events == ["ear", "load", "unload"]

    with pytest.raises(earmark.InputError, match="not graded by this run's judge"):
        run(questions, new, judge=Judge("other", 0), asr=ear, against=earlier)
    assert earmark.score(found, judge=Judge("other", 0)).against is None
    assert earmark.load_run(found.folder).stopped_early


def test_variants_cover_just_the_items_that_were_asked():
    found = run(table(120), Model("new", 0.7), until="19%", degrade="telephone")
    assert found.stopped_early
    assert found.score(variant="telephone").n == found.score().n
    assert not found.failures


def test_no_system_gains_by_failing_the_items_that_it_would_get_wrong():
    table(100)
    earlier = command("wrong=2").result["run"]
    failing = command("failed=6", "--against", earlier, "--fail-if-worse")
    assert failing.result["scores"][0]["value"] == 1
    assert (failing.status, failing.result["against"]["value"]) == (4, pytest.approx(-0.4))
    assert command("failed=2", "--against", earlier, "--fail-if-worse").status == 3

    lenient = command("wrong=5", "--against", failing.result["run"], "--fail-if-worse")
    assert (lenient.status, lenient.stdout) == (2, "")
    assert "failed on 60 items" in lenient.stderr


def test_the_gate_on_run_and_on_compare():
    table(60)
    good, bad = (command(f"wrong={wrong}").result["run"] for wrong in (1, 6))
    assert command("wrong=7", "--against", good).status == 0
    assert command("wrong=7", "--against", good, "--fail-if-worse").status == 4
    assert command("wrong=0", "--against", good, "--fail-if-worse").status == 0
    assert earmark_cli("compare", bad, good, "--fail-if-worse").status == 0
    worse = earmark_cli("compare", good, bad, "--fail-if-worse")
    assert worse.status == 4
    assert "worse. The change in accuracy is -50.0%" in " ".join(worse.stdout.split())
    assert earmark_cli("compare", good, bad, "--fail-if-worse", "--json").result["against"]["n"] == 60

    stopped = command("wrong=9", "--against", good, "--until", "decided").result
    gate = earmark_cli("compare", good, stopped["run"], "--fail-if-worse", "--json")
    assert (gate.status, gate.result["against"]) == (4, pytest.approx(stopped["against"]))

    few, failing = command("wrong=8", "--limit", 7).result["run"], command("failed=1").result["run"]
    for runs, cause in {
        (good, few): "lacks 53",
        (good, failing): "failed on 6 items",
        (stopped["run"], good): "It stopped early",
        ("runs",): "takes two runs",
    }.items():
        refused = earmark_cli("compare", *runs, "--fail-if-worse")
        assert (refused.status, cause in refused.stderr) == (2, True), refused.stderr
    assert earmark_cli("compare", good, failing, "--fail-if-worse", "--allow-failed", 6).status == 0


def test_a_config_file_and_a_folder_of_runs():
    table(60)
    earlier = command("wrong=0", "--out", "released").result["run"]
    Path("gate.yaml").write_text("against: released\nuntil: decided\nfail-if-worse: true\n")
    outcome = command("wrong=9", "--config", "gate.yaml")
    assert (outcome.status, outcome.result["against"]["run"]) == (4, earlier)
    assert outcome.result["until"]["stopped_early"]


def test_an_unfit_earlier_run_or_goal_is_refused_before_any_request():
    quiz, new = table(20), Model("new", 1)
    earlier, own = run(quiz, Model("old", 1)), run(quiz, Model("new", 1))
    refusals = [
        ({"against": run(quiz, Model("few", 1), limit=5)}, "lacks 15 of"),
        ({"against": run(table(20, "other"), Model("old", 1))}, "is a run of other"),
        ({"against": own}, "this very run"),
        ({"against": own, "limit": 10}, "this very run"),
        ({"against": "runs"}, "holds 2 runs of quiz"),
        ({"against": "nowhere"}, "does not exist"),
        ({"against": earlier, "limit": 5, "fail_if_worse": True}, "at least 6"),
        ({"until": "decided"}, "Add --against"),
        ({"fail_if_worse": True}, "Add --against"),
        ({"until": 2}, "Did you mean 2%"),
        *(({"until": goal}, "--until takes") for goal in ("soon", "0%", "-1", "nan", "inf", "50%", True)),
    ]
    for options, cause in refusals:
        with pytest.raises(earmark.InputError, match=cause):
            run(quiz, new, **options)
    table(20, question="Is it high?", choices=["yes", "no"], answer="no")
    with pytest.raises(earmark.InputError, match="another question or answer for 20 items"):
        run(quiz, new, against=earlier)
    assert not new.asked


def test_other_audio_under_the_same_ids_gives_no_verdict():
    quiz = table(20)
    earlier = run(quiz, Model("old", 1))
    Path("clip.wav").write_bytes(CLIPS["low"])
    with pytest.raises(earmark.InputError, match="other audio"):
        run(quiz, Model("new", 0), against=earlier)


def test_the_earlier_run_is_scored_with_the_same_normaliser():
    speech, replies = table(10, text=SENTENCE), (SENTENCE.upper(),) * 2
    earlier = run(speech, Model("old", 1, replies), normaliser="none")
    assert earlier.score().value == 1
    assert run(speech, Model("new", 1, replies), against=earlier).against.value == 0
    with pytest.raises(earmark.WorseError) as worse:
        gate(earlier, run(speech, Model("short", 1, ("one two",) * 2)))
    assert worse.value.result.against.value == pytest.approx(3 / 5)


def test_a_folder_that_holds_both_runs_gives_no_order():
    quiz = table(20)
    earlier, new = run(quiz, Model("old", 1)), run(quiz, Model("new", 0))
    for runs in (("runs", new.folder), ("runs", "runs")):
        with pytest.raises(earmark.InputError, match="the earlier one, then the new one"):
            gate(*runs)
    with pytest.raises(earmark.WorseError):
        gate(earlier.folder, "runs")


def test_a_server_s_stored_replies_are_not_set_against_themselves():
    quiz, replies = table(8), ["A"]
    with OpenAIServer(lambda call: replies[-1]) as server:
        model = f"openai:chat@{server.url}"
        earlier = run(quiz, model)
        shutil.copytree(earlier.folder, "released")
        replies.append("B")  # other weights at the same address
        with pytest.raises(earmark.InputError, match="reuses the replies of released"):
            gate("released", earlier.folder)
        for options in ({"against": earlier, "degrade": "telephone"}, {"against": "released"}):
            with pytest.raises(earmark.InputError, match="reuses the replies"):
                run(quiz, model, **options)
        assert run(quiz, model, against="released", fresh=True).against.verdict == "worse"


def test_a_better_recogniser_does_not_pass_for_a_better_model():
    quiz, new = table(6), Model("new", 1, (speak("A"),) * 2)
    earlier = run(quiz, Model("old", 1, new.replies), asr=Ear("first"))
    with pytest.raises(earmark.InputError, match="different speech recognisers"):
        run(quiz, new, asr=Ear("second"), against=earlier)
    assert not new.asked
    with pytest.raises(earmark.InputError, match="different speech recognisers"):
        gate(earlier, run(quiz, new, asr=Ear("second")))
    assert run(quiz, new, asr=Ear("first"), against=earlier).against.value == 0


def test_a_kinder_version_of_a_metric_does_not_either():
    def benchmark(version):
        def good(item, reply):
            return version

        good.fingerprint = version
        return earmark.Benchmark(name="own", data=table(6), metrics=[good])

    earlier = run(benchmark(1), Model("old", 1))
    assert run(benchmark(1), Model("new", 1), against=earlier).against.value == 0
    with pytest.raises(earmark.InputError, match="another version of good"):
        run(benchmark(2), Model("new", 1), against=earlier)
    with pytest.raises(earmark.InputError, match="another version of good"):
        gate(earlier, run(benchmark(2), Model("new", 1)))


def test_replies_that_an_earlier_file_lacks_hide_no_loss():
    quiz = table(30)
    Path("old.jsonl").write_text("".join(json.dumps({"id": str(n), "reply": "A"}) + "\n" for n in range(10)))
    earlier = earmark.score(quiz, "old.jsonl")
    new = run(quiz, Model("new", 0.5), against=earlier)
    assert "scored as wrong on 20 of them" in " ".join(new.notes)
    with pytest.raises(earmark.InputError, match="failed on 20 items"):
        run(quiz, Model("new", 0.5), against=earlier, fail_if_worse=True)
    with pytest.raises(earmark.InputError, match="failed on 20 items"):
        gate(earlier, new)


def test_two_speakers_make_no_gate_unless_their_items_are_the_units():
    quiz = table(40, per_speaker=20)
    options = {"against": run(quiz, Model("old", 1)), "fail_if_worse": True}
    with pytest.raises(earmark.InputError, match="only 2 speakers"):
        run(quiz, Model("new", 0.5), **options)
    with pytest.raises(earmark.WorseError):
        run(quiz, Model("new", 0.5), columns={"cluster": "id"}, **options)


def test_a_served_cascade_sends_only_the_looks_requests_and_says_what_it_saved():
    quiz = table(100)
    earlier = run(quiz, Model("old", 0.2))
    with OpenAIServer(lambda call: "A") as server:
        ears, chat = f"openai:ears@{server.url},api=transcribe", f"openai:chat@{server.url}"
        found = run(quiz, f"{ears}+{chat},price_in=1,price_out=1", against=earlier, until="decided").to_json()
        assert Counter(call.model for call in server.requests) == {"ears": 1, "chat": 40}
    assert found["until"]["saved_cost"] == pytest.approx(found["cost"] * 60 / 40)
    assert found["cost"] > 0
