import pytest
from scipy import stats

import earmark
from tests.support.cli import earmark_cli
from tests.support.media import tone
from tests.support.rivals import questions, run_of, table_named

pytestmark = pytest.mark.usefixtures("here")

ROWS = questions(8, place=lambda i: "indoors" if i < 4 else "outdoors")
UNEVEN = questions(3, audio=lambda i: (tone(300, 0.02 * (i + 1)), 16000), subset=str)


def fussy(samples, rate_hz):
    """A codec that fails on the first of the uneven rows."""
    assert len(samples) > 400
    return samples


def hurried(name, right_when_fast, degrade="speed:2"):
    """A system that is always right at the original speed."""

    def system(request):
        fast = request.audio[0].duration_s < 0.018
        return "no" if fast and int(request.item_id) not in right_when_fast else "yes"

    system.__name__ = system.__qualname__ = name
    return earmark.run(ROWS, system, degrade=degrade, progress=False)


def test_systems_that_tie_on_the_original_are_told_apart_in_a_variant():
    runs = [hurried("frail", range(2)), hurried("sturdy", range(7))]
    result = earmark_cli("compare", *(run.folder for run in runs), "--json").result
    original, fast = (found for found in result["differences"] if not found["group"])
    expected = stats.ttest_rel([float(i < 2) for i in range(8)], [float(i < 7) for i in range(8)])
    assert (original["variant"], original["value"], result["flags"]) == ("original", 0, [])
    assert (fast["variant"], fast["a"], fast["b"]) == ("speed:2", "frail", "sturdy")
    assert (fast["value"], fast["p"], fast["n"]) == pytest.approx((-5 / 8, expected.pvalue, 8))
    assert [[score["value"] for score in run["variants"]] for run in result["runs"]] == [[2 / 8], [7 / 8]]
    comparison = earmark.compare(runs, by="place")
    scores = table_named(comparison, "rows: accuracy (%) by variant")
    assert [row["speed:2"]["best"] for row in scores.values()] == [False, True]
    groups = table_named(comparison, "rows: accuracy (%) by place, under speed:2")
    assert [groups["frail"][place]["value"] for place in ("indoors", "outdoors")] == [0.5, 0]
    rows = [line.split() for line in comparison.render().splitlines()]
    assert ["frail", "sturdy", "speed:2", "8", "-62.5"] in [row[:5] for row in rows]
    assert ["frail", "sturdy", "speed:2", "outdoors", "4", "-75.0"] in [row[:6] for row in rows]


def test_the_variants_are_corrected_together():
    runs = [hurried(name, right, "speed:2,4") for name, right in (("a", range(2)), ("b", range(7)))]
    _, *varied = (found for found in earmark.compare(runs).to_json()["differences"] if not found["group"])
    assert [found["p_holm"] for found in varied] == pytest.approx([2 * varied[0]["p"]] * 2)


def test_a_variant_of_one_run_is_shown_but_never_paired():
    comparison = earmark.compare([hurried("a", ()), hurried("a", (), "speed:4"), run_of("b", ROWS, ())])
    scores = table_named(comparison, "rows: accuracy (%) by variant")
    assert {name: row["speed:4"]["text"] for name, row in scores.items()} == {
        "a (with speed:2)": "",
        "a (with speed:4)": "0.0",
        "b": "",
    }
    assert {found["variant"] for found in comparison.to_json()["differences"]} == {"original"}


class Hurried:
    """Right at the original speed, and wrong on its first rows when the audio is faster."""

    def __init__(self, fingerprint, slips):
        self.fingerprint, self.slips = fingerprint, slips

    def __call__(self, request):
        return "no" if request.audio[0].duration_s < 0.018 and int(request.item_id) < self.slips else "yes"


def test_a_model_that_was_run_again_with_variants_has_one_row():
    for name, slips in (("frail", 6), ("sturdy", 1)):
        for degrade in ((), "speed:2", "speed:4"):
            earmark.run(ROWS, Hurried(name, slips), name=name, degrade=degrade, progress=False)
    result = earmark.compare("runs").to_json()
    assert {
        run["system"]: (len(run["folders"]), [score["value"] for score in run["variants"]])
        for run in result["runs"]
    } == {"frail": (3, [2 / 8, 2 / 8]), "sturdy": (3, [7 / 8, 7 / 8])}
    assert sorted(found["variant"] for found in result["differences"] if not found["group"]) == [
        "original",
        "speed:2",
        "speed:4",
    ]
    earmark.view("runs", html="page.html")


@pytest.mark.parametrize("other", [{"limit": 4}, {"fresh": True}, {"system": "Be brief."}])
def test_runs_that_differ_in_more_than_their_variants_keep_their_rows(other):
    earmark.run(ROWS, Hurried("1", 1), progress=False)
    earmark.run(ROWS, Hurried("1", 1), degrade="speed:2", progress=False, **other)
    assert len(earmark.compare("runs").to_json()["runs"]) == 2


def test_runs_whose_replies_differ_keep_their_rows():
    replies = iter(["yes"] * 8 + ["no"] * 16)

    def moody(request):
        return next(replies)

    moody.fingerprint = "1"
    runs = [
        earmark.run(ROWS, moody, out=out, degrade=degrade, progress=False)
        for out, degrade in (("a", ()), ("b", "speed:2"))
    ]
    assert [run["score"]["value"] for run in earmark.compare(runs).to_json()["runs"]] == [1, 0]


def test_variants_of_one_name_but_of_different_seeds_are_flagged():
    runs = [run_of(name, ROWS[:2], (), degrade="noise:0", seed=seed) for name, seed in (("a", 0), ("b", 1))]
    (warning,) = earmark.compare(runs).warnings
    assert "noise:0 is not the same for a and b" in warning


def test_audits_whose_recognisers_heard_other_words_are_flagged():
    runs = [
        earmark.audit(ROWS[:2], f"baseline:first,name={name}", controls="transcript", asr=asr, progress=False)
        for name, asr in (("a", lambda _: "one"), ("b", lambda _: "two"), ("c", lambda _: "one"))
    ]
    (warning,) = earmark.compare(runs).warnings
    assert "transcript is not the same for a and b; b and c." in warning


def test_a_subset_that_fails_only_in_a_variant_stays_in_the_win_rate():
    runs = [run_of("a", UNEVEN, (0, 1), through=fussy), run_of("b", UNEVEN, (1,))]
    assert [rate["value"] for rate in earmark.compare(runs).to_json()["win_rates"]] == [1, 0]


def test_items_that_fail_in_a_variant_are_counted_there_only():
    comparison = earmark.compare([run_of(name, UNEVEN, range(3), through=fussy) for name in "ab"])
    sizes = {d["variant"]: d["n"] for d in comparison.to_json()["differences"] if not d["group"]}
    assert (sizes, comparison.warnings) == ({"original": 3, "fussy": 2}, ())
    rows = comparison.render("markdown").splitlines()[4:6]
    assert [["1 failed" in cell for cell in row.split("|")[2:4]] for row in rows] == [[False, True]] * 2
