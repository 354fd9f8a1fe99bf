"""Whatever a score leaves out is shown beside it, and counts at its worst against rivals."""

import csv
import io
import json
import random

import pytest
import sacrebleu
from scipy import stats

import earmark
from earmark.benchmarks.air_bench.data import FOUNDATION_TAGS
from tests.support.cli import earmark_cli
from tests.support.media import tone, write_audio
from tests.support.rivals import questions, quitter, run_of, table_named
from tests.support.tables import pitch_table, write_rows

pytestmark = pytest.mark.usefixtures("here")

ROWS = questions(40, place=lambda i: "indoors" if i < 20 else "outdoors")
HARD = [i for i in range(40) if i % 5 < 2]
SAID = "the red kite rose high"


def places(comparison):
    return [(run["system"], *run["rank"].values()) for run in comparison.to_json()["runs"]]


def bold(comparison, title, column):
    return [name for name, row in table_named(comparison, title).items() if row[column]["best"]]


def refiled(run, benchmark):
    path = run.folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"benchmark": benchmark, "table": None}))
    return run.folder


def test_a_model_that_raises_on_hard_items_is_ranked_and_tested_by_its_worst_case():
    comparison = earmark.compare([quitter("quits", ROWS, HARD), run_of("tries", ROWS, range(38))])
    (found, *_), (_, second) = (comparison.to_json()[key] for key in ("differences", "runs"))
    expected = stats.ttest_rel([float(i not in HARD) for i in range(40)], [float(i < 38) for i in range(40)])
    assert places(comparison) == [("tries", 1, 1), ("quits", 2, 2)]
    assert bold(comparison, "rows", "accuracy") == ["tries"]
    assert (found["value"], found["p"], found["n"]) == pytest.approx((0.6 - 0.95, expected.pvalue, 40))
    assert (second["score"]["value"], second["ranked_by"], second["omitted"]) == (1, 0.6, {"failed": 16})


def test_every_format_shows_the_failures_and_the_worst_case():
    comparison = earmark.compare([quitter("quits", ROWS, HARD), run_of("tries", ROWS, range(38))])
    for format in ("table", "markdown", "latex"):
        written = comparison.render(format, tables="all")
        assert "(16 failed; at worst 60.0)" in written
        assert written.count("(8 failed; at worst 60.0)") == 2  # once for each place
        assert "16 of B's at the worst score" in written
    _, row, *_ = csv.DictReader(io.StringIO(comparison.render("csv")))
    assert (row["accuracy: failed"], row["accuracy: worst"]) == ("16", "0.6")


def test_a_failure_costs_bold_only_in_its_own_group_and_variant():
    rows = [row | {"audio": (tone(300, 0.02 if i < 2 else 0.04), 16000)} for i, row in enumerate(ROWS[16:24])]
    runs = [quitter("quits", rows, {16, 17}), run_of("tries", rows, {16, 17, 18, 20, 21, 22})]
    title = "rows: accuracy (%) by place"
    assert [bold(earmark.compare(runs), title, place) for place in ("indoors", "outdoors")] == [
        ["tries"],
        ["quits†"],
    ]

    def deaf_when_fast(request):
        assert request.audio[0].duration_s > 0.015
        return "yes"

    runs = [
        earmark.run(rows, deaf_when_fast, degrade="speed:2", progress=False),
        run_of("tries", rows, range(17, 24), degrade="speed:2"),
    ]
    title = "rows: accuracy (%) by variant"
    assert [bold(earmark.compare(runs), title, name) for name in ("original", "speed:2")] == [
        ["deaf_when_fast"],
        ["tries"],
    ]


def test_a_broken_file_is_nobodys_fault(here):
    table = pitch_table(here, 4, answer=lambda _: "200 Hz")
    (here / "0.wav").write_bytes(b"broken")
    runs = [earmark.run(table, f"baseline:first,name={name}", progress=False) for name in "ab"]
    result = earmark.compare(runs).to_json()
    assert [(run["ranked_by"], run["omitted"]) for run in result["runs"]] == [(1, {"failed": 1})] * 2
    assert result["differences"][0]["n"] == 3


def test_two_models_that_raise_on_one_item_for_their_own_reasons_are_both_charged():
    def brittle(request):
        return ["yes", "yes", "yes"][int(request.item_id)]

    runs = [earmark.run(ROWS[:4], brittle, progress=False), quitter("quits", ROWS[:4], {3})]
    assert [run["ranked_by"] for run in earmark.compare(runs).to_json()["runs"]] == [0.75, 0.75]


def test_easier_items_earn_neither_the_first_row_nor_bold():
    runs = [run_of("lucky", ROWS[:20], range(18)), run_of("able", ROWS, {*range(19), *range(30, 40)})]
    comparison = earmark.compare(runs)
    assert places(comparison) == [("able", 1, 2), ("lucky", 1, 2)]
    assert "lucky" not in bold(comparison, "rows", "accuracy")


def test_failing_on_more_items_never_lifts_a_system():
    generator, rows = random.Random(0), ROWS[:12]
    rivals = [run_of(name, rows, set(generator.sample(range(12), n))) for name, n in (("a", 11), ("b", 7))]
    wrong = generator.sample(range(12), 6)
    honest = earmark.compare([*rivals, run_of("c", rows, set(range(12)) - set(wrong))])
    for count in (1, 3, 6):
        sly = quitter("c", rows, wrong[:count], wrong=wrong, out=f"sly{count}")
        assert places(earmark.compare([*rivals, sly])) == places(honest)


def test_a_failed_transcript_counts_as_an_empty_one_or_as_the_worst_that_a_rival_gave():
    rows = [{"id": i, "audio": (tone(300, 0.02), 16000), "text": SAID} for i in range(10)]
    rambles = earmark.run(
        rows, lambda request: SAID + " no" * 10 if request.item_id == "0" else SAID, progress=False
    )
    quits = quitter("quits", rows, {0, 1}, reply=SAID)
    comparison = earmark.compare([quits, rambles])
    assert [run["ranked_by"] for run in comparison.to_json()["runs"]] == pytest.approx([10 / 50, 15 / 50])
    assert "quits†" not in bold(comparison, "rows", "wer, careful")
    assert "20.00% at worst" in earmark_cli("score", quits.folder).stdout


def test_a_failed_translation_counts_as_an_empty_one():
    rows = [{"id": i, "audio": (tone(300, 0.02), 16000), "question": "?", "answer": SAID} for i in range(6)]
    folders = [
        refiled(quitter(name, rows, fails, reply=SAID), "ahelm/covost2")
        for name, fails in (("a", {0, 1}), ("b", ()))
    ]
    _, last = earmark.compare(folders).to_json()["runs"]
    expected = sacrebleu.corpus_bleu(["", "", *[SAID] * 4], [[SAID] * 6]).score
    assert (last["system"], last["ranked_by"]) == ("a", pytest.approx(expected))


def test_a_reply_that_the_judge_cannot_mark_does_not_leave_the_ranking():
    rows = [{key: value for key, value in row.items() if key != "choices"} for row in ROWS[:6]]

    def judge(request):
        return "?" if "gibberish" in request.text else f"Rating: {5 if 'splendid' in request.text else 4}"

    def erratic(request):
        return "gibberish" if int(request.item_id) < 3 else "splendid"

    runs = [earmark.run(rows, erratic, judge=judge), quitter("steady", rows, (), judge=judge)]
    result = earmark.compare(runs, metric="judge_score").to_json()
    assert [(run["system"], run["ranked_by"]) for run in result["runs"]] == [("steady", 4), ("erratic", 3)]


def test_failing_a_whole_subset_or_benchmark_loses_it_in_the_win_rate():
    rows = questions(4, subset=lambda i: "hard" if i < 2 else "easy")
    folders = [
        refiled(run, f"ahelm/{scenario}")
        for scenario, fails in (("mustard", {0, 1}), ("parade", range(4)))
        for run in (
            quitter("quits", rows, fails, reply="A", out=scenario),
            quitter("tries", rows, (), reply="A", wrong={3}, out=scenario),
        )
    ]
    comparison = earmark.compare(folders)
    overall = [rate for rate in comparison.to_json()["win_rates"] if rate["aspect"] == "overall"]
    assert [(rate["value"], len(rate["scenarios"])) for rate in overall] == [(0, 2), (1, 2)]
    assert "0.000 (6 failed)" in comparison.render("markdown", tables="win-rates")
    published = table_named(earmark.compare(folders, published=True), "AHELM: emotion detection")
    rates = {name.rstrip("†"): row["Mean win rate"]["value"] for name, row in published.items()}
    assert rates["quits"] < rates["tries"]


def test_an_empty_transcript_has_no_errors_officially_but_wins_nothing():
    rows = [{"id": i, "audio": (tone(300, 0.02), 16000), "text": SAID} for i in range(4)]
    runs = [quitter(name, rows, (), reply=reply) for name, reply in (("mute", ""), ("tries", "the red kite"))]
    comparison = earmark.compare([refiled(run, "ahelm/librispeech") for run in runs], rule="official")
    found = [(run["system"], run["score"]["value"], run["ranked_by"]) for run in comparison.to_json()["runs"]]
    assert found == [("tries", 0.4, 0.4), ("mute", 0, 1)]


def air_bench_file(path, reply, numbers=range(180)):
    question = {"question": "?", "choice_a": "x", "choice_b": "y", "answer_gt": "x", "dataset_name": "d"}
    tasks = list(FOUNDATION_TAGS)
    rows = [
        question | {"uniq_id": i, "path": f"{i}.wav", "task_name": tasks[i // 20], "response": reply(i)}
        for i in numbers
    ]
    return write_rows(path, rows)


def test_unparsed_replies_earn_no_bold_among_published_figures(here):
    file = air_bench_file(here / "vague.jsonl", lambda i: "A" if i % 10 == 0 else "hard to say")
    sample = earmark.score("air-bench/foundation", file, limit=180, progress=False)
    comparison = earmark.compare(sample, published=True)
    cells = [row["vague†"] for row in table_named(comparison, "AIR-Bench Foundation: accuracy (%)").values()]
    assert [(cell["value"], cell["best"]) for cell in cells] == [(1, False)] * 9
    assert {(cell["careful"], cell["omitted"]["unparsed"]) for cell in cells} == {(0.1, 18)}
    assert comparison.render("markdown").count("(18 unparsed, 90%; careful 10.0)") == 9
    assert comparison.render("latex").count(r"(18 unparsed, 90\%; careful 10.0)") == 9


def test_a_file_that_drops_its_hard_rows_does_not_lead_unless_it_is_declared_a_sample(here):
    whole = air_bench_file(here / "whole.jsonl", lambda i: "AB"[i % 5 == 0])
    picked = air_bench_file(here / "picked.jsonl", lambda i: "A", [i for i in range(180) if i % 2])
    runs = [earmark.score("air-bench/foundation", file, progress=False) for file in (picked, whole)]
    comparison = earmark.compare(runs)
    assert places(comparison) == [("whole", 1, 1), ("picked", 2, 2)]
    assert "(90 missing; at worst 50.0)" in comparison.render()
    assert "--limit 90" in comparison.warnings[0]
    sample = earmark.score("air-bench/foundation", picked, limit=90, progress=False)
    assert places(earmark.compare([sample, runs[1]]))[0] == ("picked", 1, 1)


def test_dropping_hard_rows_does_not_pay_against_a_file_that_lacks_another_row(here):
    nearly = air_bench_file(here / "nearly.jsonl", lambda i: "AB"[i % 10 == 0], range(179))
    picked = air_bench_file(here / "picked.jsonl", lambda i: "A", range(1, 180, 2))
    runs = [earmark.score("air-bench/foundation", file, progress=False) for file in (picked, nearly)]
    assert places(earmark.compare(runs)) == [("nearly", 1, 1), ("picked", 2, 2)]


def test_a_lone_file_that_drops_rows_earns_no_bold_among_published_figures(here):
    file = air_bench_file(here / "picked.jsonl", lambda i: "A")

    def cells(**options):
        run = earmark.score("air-bench/foundation", file, progress=False, **options)
        table = table_named(earmark.compare(run, published=True), "AIR-Bench Foundation: accuracy (%)")
        return {task: row["picked†"] for task, row in table.items()}

    assert not any(cell["best"] for cell in cells().values())
    assert cells()["Speech Grounding"]["worst"] == pytest.approx(20 / 981)
    assert cells(limit=180)["Speech Grounding"]["best"]


def test_rows_that_a_reply_file_lacks_are_marked(here):
    table = pitch_table(here, 10, answer=lambda _: "200 Hz")
    file = write_rows(
        here / "gappy.jsonl", [{"id": f"q{i}", "reply": "200 Hz" if i else ""} for i in range(7)]
    )
    comparison = earmark.compare(earmark.score(table, file, progress=False))
    cell = table_named(comparison, "pitches")["gappy†"]["accuracy"]
    assert (cell["value"], cell["omitted"]) == (0.6, {"missing": 3, "unparsed": 1})


def test_cut_audio_and_cut_replies_are_marked(here):
    def hasty(request):
        return earmark.Reply("yes", "length" if request.item_id == "0" else "stop")

    hasty.accepts = earmark.Accepts(longest_clip_s=0.1)
    rows = questions(5, audio=lambda i: (tone(300, 0.2 if i < 3 else 0.05), 16000))
    run = earmark.run(rows, hasty, progress=False)
    cell = table_named(earmark.compare(run), "rows")["hasty†"]["accuracy"]
    assert cell["omitted"] == {"audio_cut": 3, "truncated": 1}
    assert "3 with audio cut, 1 cut at the token limit" in earmark.compare(run).render()


def test_one_runs_tables_count_failures_by_group_and_in_a_gap():
    run = quitter("quits", ROWS, {0, 1, 2, 3, 20}, wrong={5, 25})
    lines = earmark_cli("score", run.folder, "--gap", "place").stdout.splitlines()
    assert any("indoors" in line and "4 failed; at worst 75.0" in line for line in lines)
    assert any("outdoors - indoors" in line and "1 and 4 failed" in line for line in lines)


@pytest.mark.parametrize("metric", ["si_snr", "mel_distance"])
def test_a_codec_that_raises_on_a_clip_ranks_last_however_good_the_rest(here, metric):
    def picky(samples, rate_hz):
        assert len(samples) > 5000
        return samples.round(4)

    def coarse(samples, rate_hz):
        return samples.round(2)

    for i in range(4):
        write_audio(here / "tones" / f"{i}.wav", tone(300 + 50 * i, 0.3 + 0.1 * i))
    runs = list(earmark.run_codecs([picky, coarse], ["tones"], metrics=metric, progress=False))
    comparison = earmark.compare(runs, metric=metric)
    result = comparison.to_json()
    assert places(comparison) == [("coarse", 1, 1), ("picky", 2, 2)]
    assert bold(comparison, "tones", f"{metric}, careful") == ["coarse"]
    assert [rate["value"] for rate in result["win_rates"]] == [0, 1]
    assert (result["differences"][0]["p"], result["differences"][0]["charged_a"]) == (None, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_a_looping_reply_does_not_turn_a_clear_loss_into_a_tie(here, order):
    # Their differences have no skew to correct for, so the textbook test applies.
    errors = {"good": [0, 1, 0, 1] * 3, "bad": [3, 4, 4, 3] * 3}
    for name, counts in errors.items():
        replies = [" ".join(["no"] * wrong + ["yes"] * (4 - wrong)) for wrong in counts]
        if name == "bad":
            replies[1] += " again" * 1200
        rows = [{"id": n, "text": "yes yes yes yes", "reply": reply} for n, reply in enumerate(replies)]
        write_rows(here / f"{name}.jsonl", rows)
    result = earmark.compare([earmark.score(f"{name}.jsonl") for name in errors][::order]).to_json()
    assert {run["system"]: run["rank"]["best"] for run in result["runs"]} == {"good": 1, "bad": 2}
    found = result["differences"][0]
    assert found["p"] == pytest.approx(stats.ttest_rel(*errors.values()).pvalue)
    assert abs(found["value"]) == pytest.approx((sum(errors["bad"]) + 1200 - sum(errors["good"])) / 48)
    assert found["low"] * found["high"] > 0
