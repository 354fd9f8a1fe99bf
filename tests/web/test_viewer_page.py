# ruff: noqa: F811 (the browser fixtures are imported)
"""The viewer's pages of scores, in a browser."""

import json
import random
import re
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest

import earmark
from tests.support.browser import chromium, page  # noqa: F401
from tests.support.cli import earmark_cli
from tests.support.media import noise, write_audio
from tests.support.rivals import questions, quitter, run_of
from tests.support.shared import shared_data
from tests.support.viewer import serve  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)

pytestmark = pytest.mark.usefixtures("here")

OUT_OF_VIEW = """() => [...document.querySelectorAll('.plot text, .figures td > *, .verdict *')]
    .map((each) => [each.getBoundingClientRect(), each.textContent])
    .filter(([box]) => box.left < 0 || box.right > innerWidth)"""


def sided(count):
    return questions(count, side=lambda i: ("left", "right")[i % 2])


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def saved_texts(page, name):
    with page.expect_download() as download:
        card(page, name).get_by_role("button", name="Save SVG").click()
    return set(ElementTree.parse(download.value.path()).getroot().itertext())


def test_a_saved_plot_has_its_figures_and_a_saved_heat_map_names_its_metric(serve, page):
    page.goto(serve([run_of("keen", sided(6), {0, 1, 2, 3}), run_of("dull", sided(6), {0, 5})]))
    # Wilson's interval, for 4 of 6
    assert {"keen", "66.7", "[30.0, 90.3]", "dull", "33.3", "Accuracy (%) ↑"} <= saved_texts(page, "Scores")
    assert "rows: Accuracy (%) ↑ by side" in saved_texts(page, "Groups")


def test_a_name_stays_text_and_a_link_to_an_unknown_metric_says_so(serve, page):
    runs = [run_of("<b>a\x0bb\u202e", sided(6), {0}), run_of("x" + "😀" * 99, sided(6), {0})]
    page.goto(f"{serve(runs)}#metric=bleu")
    expect(page.locator(".notice")).to_have_text("The link names bleu, which is not here.")
    assert "\u202e" not in page.locator("main").text_content()
    texts = saved_texts(page, "Scores")
    assert ("<b>a b " in texts, "\ufffd" in "".join(texts)) == (True, False)


def test_the_html_file_has_the_leader_ranks_and_differences_of_compare(page, here):
    quitter("quits", sided(20), range(0, 20, 2)), run_of("tries", sided(20), range(1, 20))
    assert earmark_cli("view", "runs", "--html", "page.html").status == 0
    page.goto((here / "page.html").as_uri())
    expect(page.locator(".verdict h2")).to_have_text("tries leads")
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"is 45.0 points .* higher in accuracy than"))
    expect(page.locator(".verdict")).to_contain_text("tries leaves out 0 and quits 10")
    expect(card(page, "Scores").locator(".rank, .name")).to_have_text(["1", "tries", "2", "quits"])
    expect(card(page, "Scores").locator(".caution")).to_have_text("10 failed; at worst 50.0")
    expect(card(page, "Scores").locator(".sign")).to_have_text(["leaves items out", "at worst"])
    expect(card(page, "Differences").locator("b")).to_have_text("+45.0")
    cell = card(page, "Groups").locator("a").nth(1)
    expect(cell.locator("text")).to_have_text(["n/a", "10 failed; at worst 0.0"])
    address = parse_qs(urlsplit(cell.get_attribute("href")).fragment)
    assert (address["run"], address["tag"]) == (["quits"], ["side=left"])


def test_runs_on_two_revisions_of_mmau_have_no_leader_that_the_paired_test_does_not_support(serve, page):
    runs = [
        earmark.score(
            "mmau", shared_data(f"mmau/{name}/predictions.json"), reply_key="model_prediction", name=name
        )
        for name in ("desta2.5-audio", "r1-aqa", "qwen2-audio-v1")
    ]
    page.goto(serve(runs))
    for rule in ("careful", "official"):
        compared = earmark.compare(runs, rule=rule)
        page.get_by_label("Metric").select_option(index=int(rule == "official"))
        expect(page.locator(".verdict h2")).to_have_text("No clear leader")
        expect(page.locator(".notice")).to_have_text(compared.warnings)
        assert any("different data revisions" in warning for warning in compared.warnings)
        ranked = [
            text
            for run in compared.to_json()["runs"]
            for text in ("–".join(map(str, sorted({*run["rank"].values()}))), run["system"])
        ]
        expect(card(page, "Scores").locator(".rank, .name")).to_have_text(ranked)
        printed = "".join(compared.render().replace("*", "").split())
        rows = card(page, "Differences").locator("tbody tr").all_inner_texts()
        assert len(rows) == 3
        for row in rows:
            assert "".join(row.split()) in printed
        expect(card(page, "Scores").locator(".hollow, .sign")).to_have_count(0)  # unparsed counts as wrong
    page.reload()
    for official in ("66.0", "64.5", "52.9"):  # as MMAU's own scorer has them
        expect(card(page, "Scores").locator(".series-0").get_by_text(official, exact=True)).to_be_visible()


def test_on_a_phone_every_figure_is_in_view_and_no_heading_breaks_inside_a_word(serve, page):
    names = [
        f"{word}-instruct" for word in ("Extraordinarily", "Comprehensive", "Multilingual", "Foundational")
    ]
    runs = [run_of(name, sided(8), range(at, 8), degrade="speed:2,4") for at, name in enumerate(names)]
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(serve(runs))
    figure = card(page, "Scores").get_by_text("100.0", exact=True)
    expect(figure).to_be_in_viewport(ratio=0.99)
    assert figure.bounding_box()["height"] >= 13  # the plot is not shrunk to fit
    assert page.evaluate(OUT_OF_VIEW) == []
    assert set(names) <= set(card(page, "Groups").locator("text").all_text_contents())


def test_on_a_laptop_long_names_do_not_push_the_figures_out_of_view(serve, page):
    page.goto(serve([run_of(letter * 90, sided(4), {0}) for letter in "ab"]))
    expect(card(page, "Differences")).to_be_visible()
    assert page.evaluate(OUT_OF_VIEW) == []


def test_steps_that_multiply_lie_evenly(serve, page):
    page.goto(serve([run_of("m", sided(4), {0}, step=step) for step in (10, 100, 1000)]))
    expect(card(page, "Checkpoints").locator("a .dot")).to_have_count(3)
    a, b, c = (dot.bounding_box()["x"] for dot in card(page, "Checkpoints").locator("a .dot").all())
    assert b - a == pytest.approx(c - b, abs=1)


def test_on_a_phone_a_heat_map_of_many_runs_and_groups_continues_below(serve, page):
    rows = questions(7, room=str)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(serve([run_of(f"m{right}", rows, range(right)) for right in range(1, 8)]))
    expect(card(page, "Groups").locator("a")).to_have_count(49)
    assert page.evaluate(OUT_OF_VIEW) == []
    for cell in card(page, "Groups").locator("a").all()[::8]:
        address = parse_qs(urlsplit(cell.get_attribute("href")).fragment)
        is_right = int(address["tag"][0].removeprefix("room=")) < int(address["run"][0][1:])
        assert cell.locator("text").text_content() == ("100.0" if is_right else "0.0")


def test_a_level_at_which_items_failed_is_marked_and_counted_and_speeds_are_in_order(serve, page):
    def hurried(request):
        assert request.audio[0].duration_s > 0.007 or int(request.item_id) > 4
        return "yes"

    page.goto(serve([earmark.run(questions(8), hurried, degrade="speed:4,0.5,2", progress=False)]))
    curve = card(page, "Under speed")
    expect(curve.locator(".tick")).to_have_text(["0.5", "original", "2", "4"])
    expect(curve.locator("a .hollow")).to_have_count(1)
    expect(curve).to_contain_text("† hurried at 4: 5 failed; at worst 37.5")
    expect(card(page, "Original minus variant")).to_contain_text("5 failed in speed:4")
    counts = card(page, "What became of the items").get_by_role("row", name="speed:4")
    expect(counts.locator("td")).to_have_text(["speed:4", "8", "3", "5"])


def test_an_audits_plot_and_its_note_have_one_sign(serve, page):
    def listener(request):
        return "yes" if request.audio[0].samples.any() else "no"

    page.goto(serve([earmark.audit(questions(12), listener, controls="silence", progress=False)]))
    expect(page.locator(".verdict")).to_contain_text("the audio changes accuracy by +100.0%")
    expect(card(page, "Original minus variant").get_by_text("+100.0", exact=True)).to_be_visible()


def test_codecs_lie_on_the_curve_of_their_codec(serve, page, here):
    write_audio(here / "clips/a.wav", noise(1))
    (here / "mine.py").write_text("".join(f"def {name}(x, rate): return x\n" for name in "abc"))
    codecs = [
        *("opus:12k", "opus:16k,name=X", "python:mine.py:a,stated_bit_rate=32k"),
        *("python:mine.py:b,stated_bit_rate=64k", "python:mine.py:c"),
    ]
    runs = list(earmark.run_codecs(codecs, ["clips"], metrics="real_time_factor", progress=False))
    page.goto(f"{serve(runs)}#metric=real_time_factor")
    plot = card(page, "Quality against bit rate")
    expect(plot.locator(".key")).to_have_text(["opus", "python:mine.py:a", "python:mine.py:b"])
    expect(plot.locator(".series-0 a title")).to_contain_text(["opus:12k", "X"])
    expect(plot).to_contain_text("No bit rate is known for python:mine.py:c")


def test_ranks_and_the_failed_count_follow_the_chosen_metric(serve, page):
    def brevity(item, reply):
        return 1 / int(item.id) / len(reply)

    runs = [
        run_of(name, sided(20), right, metrics=[brevity]) for name, right in (("a", range(20)), ("b", ()))
    ]
    page.goto(serve(runs))
    for metric, order, failed in (("Accuracy (%) ↑", "ab", "0"), ("brevity ↑", "ba", "1")):
        page.get_by_label("Metric").select_option(label=metric)
        expect(card(page, "Scores").locator(".name")).to_have_text([*order])
        expect(page.locator("td[data-heading=Failed]")).to_have_text([failed] * 2)


def test_the_page_rounds_as_the_terminal_markdown_and_latex_do(serve, page):
    runs = [run_of("nine", sided(16), range(9)), run_of("three", sided(16), range(3))]  # 56.25% and 18.75%
    for format in ("table", "markdown", "latex"):
        printed = earmark.compare(runs).render(format)
        assert ("56.2" in printed, "18.8" in printed, "56.3" in printed) == (True, True, False)
    draw = random.Random(0).randrange
    values = [draw(2000) / 2000 for _ in range(200)] + [k / 64 for k in range(64)]
    page.goto(serve(runs))
    expect(card(page, "Scores").locator("a text:first-of-type")).to_have_text(["56.2", "18.8"])
    written = page.evaluate(
        """async (values) => {
            const { figure } = await import("./page/figures.js");
            const notations = [{ percent: true, places: 1 }, { places: 2 }];
            return values.map((x) => notations.map((each) => figure(each, x)).join(" "));
        }""",
        values,
    )
    assert written == [f"{100 * value:.1f}% {value:.2f}" for value in values]  # an item's own value


def test_a_run_that_stopped_early_is_marked_wherever_its_score_is(serve, page):
    full = run_of("net", sided(120), range(60), step=100)
    stopped = run_of("net", sided(120), range(120), step=200, until="20%")
    words = f"stopped early, at {stopped.score().n} items"
    assert stopped.score().n < 120
    page.goto(serve([full, stopped]))
    expect(card(page, "Scores").locator(".caution")).to_have_text(words)
    expect(card(page, "Scores").locator("a .hollow")).to_have_count(1)
    expect(card(page, "Checkpoints").locator("a .hollow")).to_have_count(1)
    for name in ("Checkpoints", "Groups"):
        expect(card(page, name)).to_contain_text(f"† net at step 200: {words}")


def test_a_suite_shows_aspects_and_ties_and_opens_a_benchmark(serve, page):
    for scenario in ("mustard", "parade"):
        for name, right in (("keen", {0, 1, 2}), ("dull", {0, 1})):
            path = run_of(name, sided(6), right, out=f"suite/{scenario}").folder / "manifest.json"
            filed = json.loads(path.read_text()) | {"benchmark": f"ahelm/{scenario}", "table": None}
            path.write_text(json.dumps(filed))
    page.goto(serve(["suite"]))
    expect(card(page, "Mean win rate by AHELM aspect")).to_contain_text("Emotion detection")
    cells = card(page, "Scores by benchmark").locator("a")
    expect(cells.locator("text.small")).to_have_text(["rank 1–2"] * 4)
    cells.last.click()
    expect(page.locator(".verdict h2")).to_have_text("No clear leader")


def test_a_benchmark_whose_answers_are_withheld_stands_beside_one_with_scores(serve, page, here):
    row = {"id": "a", "audio_id": "a.wav", "question": "Who?", "choices": ["Man", "Woman"], "task": "sound"}
    (here / "replies.json").write_text(json.dumps([row | {"model_output": "Man"}]))
    page.goto(
        serve([earmark.score("mmau/test", "replies.json", progress=False), run_of("keen", sided(4), {0})])
    )
    expect(card(page, "Scores by benchmark").locator("a tspan:first-child")).to_have_text(["n/a†", "25.0"])
    card(page, "Scores by benchmark").locator("a").first.click()
    expect(page.locator(".notice")).to_contain_text("withheld")
