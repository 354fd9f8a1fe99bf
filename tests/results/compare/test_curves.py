# ruff: noqa: F811 (the browser fixtures are imported)
import re

import pytest

import earmark
from tests.support.browser import chromium, page  # noqa: F401
from tests.support.media import tone, write_audio


@pytest.fixture
def checkpoint(here):
    """A run that gets the first `right` of six items right."""
    write_audio(here / "a.wav", tone(440, 0.1))
    rows = [{"id": str(at), "audio": "a.wav", "question": "Is it?", "answer": "yes"} for at in range(6)]

    def run(step, right, name="m", **options):
        def model(request):
            return "yes" if int(request.item_id) < right else "no"

        return earmark.run(rows, model, name=name, step=step, **options)

    return run


def curves_of(comparison):
    return {
        curve["system"]: [(point["step"], round(point["score"]["value"] * 6)) for point in curve["points"]]
        for curve in comparison.to_json()["curves"]
    }


def test_checkpoints_are_in_the_order_of_their_steps_with_intervals_and_changes(checkpoint):
    comparison = earmark.compare([checkpoint(1000, 4), checkpoint(0, 1), checkpoint(200, 5)])
    assert curves_of(comparison) == {"m": [(0, 1), (200, 5), (1000, 4)]}
    changes = [point["change"] for point in comparison.to_json()["curves"][0]["points"]]
    assert [change and change["value"] for change in changes] == pytest.approx([None, 4 / 6, -1 / 6])
    text = comparison.render()
    assert re.search(r"1000 +6 +66.7 \[30.0, 90.3\] +-16.7", text)  # Wilson's, for 4 of 6
    low, best, middle = (bar.index("O") for bar in re.findall(r"[.=O]{32}", text))
    assert low < middle < best
    assert "A - B" not in text


def test_a_long_curve_is_tested_against_neighbours_its_ends_its_best_and_other_runs(checkpoint):
    runs = [checkpoint(step, 6 if step == 5 else step % 4) for step in range(12)]
    found = earmark.compare([*runs, checkpoint(None, 2, name="other")]).to_json()
    steps = {
        entry["system"]: at
        for at, run in enumerate(runs)
        for entry in found["runs"]
        if entry["run"] == str(run.folder)
    }
    tested = {(steps.get(each["a"]), steps.get(each["b"])): each for each in found["differences"]}
    expected = {(a, b) for a in range(12) for b in range(a + 1, 12) if b == a + 1 or {a, b} & {0, 5, 11}}
    assert tested.keys() == expected | {(step, None) for step in range(12)}
    assert all(point["change"] for point in found["curves"][0]["points"][1:])
    # The correction is still for all 78 pairs.
    least = min(tested.values(), key=lambda each: each["p"])
    assert least["p_holm"] == pytest.approx(78 * least["p"])


def test_other_names_and_settings_make_other_curves_and_a_repeated_step_shows_its_latest_run(checkpoint):
    for step, right in [(1, 1), (2, 2), (2, 3)]:
        checkpoint(step, right)
    checkpoint(1, 4, name="other"), checkpoint(3, 5, seed=7), checkpoint(None, 6)
    comparison = earmark.compare("runs")
    assert curves_of(comparison) == {"m": [(1, 1), (2, 3)], "other": [(1, 4)], "m (seed 7)": [(3, 5)]}
    assert "m has several runs on rows at step 2. Its curve shows the latest." in comparison.warnings
    assert len(comparison.to_json()["runs"]) == 6


def test_the_viewer_draws_the_steps_to_scale(checkpoint, page, here):
    earmark.view([checkpoint(1000, 4), checkpoint(0, 1), checkpoint(200, 5)], html="page.html")
    page.goto((here / "page.html").as_uri())
    card = page.get_by_role("region", name="Checkpoints")
    points = card.locator("polyline").get_attribute("points").split()
    (x0, y0), (x1, y1), (x2, y2) = (map(float, point.split(",")) for point in points)
    assert ((x1 - x0) / (x2 - x0), (y1 - y0) / (y2 - y0)) == pytest.approx((200 / 1000, 4 / 3))
    assert card.locator(".whisker").count() == 3


def test_a_checkpoint_that_fails_the_gate_early_stays_on_its_curve(here):
    write_audio(here / "a.wav", tone(440, 0.1))
    rows = [
        {"id": str(at), "audio": "a.wav", "question": "Is it?", "answer": "yes", "speaker": at}
        for at in range(200)
    ]
    sound = earmark.run(rows, lambda _: "yes", name="m", step=1)
    with pytest.raises(earmark.WorseError, match="m at step 2") as gate:
        earmark.run(
            rows, lambda _: "no", name="m", step=2, against=sound, until="decided", fail_if_worse=True
        )
    assert gate.value.result.stopped_early
    assert curves_of(earmark.compare("runs")) == {"m": [(1, 6), (2, 0)]}


def test_no_table_has_a_run_in_bold_that_loses_on_the_shared_items(here):
    write_audio(here / "a.wav", tone(440, 0.1))
    rows = [
        {"id": str(at), "audio": "a.wav", "question": "Is it?", "answer": "yes", "speaker": at}
        for at in range(200)
    ]
    asked = []

    def lucky(request):
        asked.extend({request.item_id} - {*asked})
        return "no" if request.item_id in asked[:2] else "yes"

    options = {"name": "m", "degrade": "noise:10"}
    sample = earmark.run(rows, lucky, step=2, until="20%", **options)
    whole = earmark.run(rows, lambda request: "yes" if request.item_id in asked else "no", step=1, **options)
    assert sample.scores[0].value > whole.scores[0].value
    for kind in ("leaderboard", "steps", "variants"):
        text = earmark.compare([whole, sample]).render("markdown", tables=kind)
        (row,) = (line for line in text.splitlines() if "† " in line and line.startswith("|"))
        figure = f"{100 * sample.scores[0].value:.1f}"
        assert row.partition(figure)[2].startswith(" ["), text
        assert ("their order is that on the items that they share" in text) == (kind == "leaderboard")
