# ruff: noqa: F811 (fixtures are imported)
import re

import pytest

import earmark
from tests.support.browser import chromium, page  # noqa: F401
from tests.support.cli import earmark_cli
from tests.support.media import tone, write_audio
from tests.support.rivals import questions, quitter, run_of
from tests.support.speaking import Ear, speak
from tests.support.synthesis import SPEAKERS, Reader, without_dnsmos, write_table  # noqa: F401
from tests.support.viewer import serve, transcribe, write_coded_video  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)

pytestmark = pytest.mark.usefixtures("here")

SCRIPT = '</script><script>window.ran = true</script><img src="x" onerror="window.ran = true">'
PLAYS = "() => document.querySelector('audio, video').currentTime > 0.1"


@pytest.fixture
def rows(here):
    write_audio(here / "tone.wav", tone(440, 3))
    return questions(6, audio=lambda _: str(here / "tone.wav"), side=side_of)


@pytest.fixture
def rivals(rows):
    return [run_of("keen", rows, {0, 1, 2, 3}), run_of("dull", rows, {0, 5})]


def side_of(number):
    return ("left", "right")[number % 2]


def expect_items(page, *numbers):
    expect(page.locator(".row-text")).to_have_text([f"Is it {number}?" for number in numbers])


def expect_open(page, number):
    expect(page.locator(".detail h2")).to_have_text(f"Is it {number}?")


def test_items_are_filtered_by_rivals_tag_state_and_text(serve, page, rivals):
    url = serve(rivals)
    page.goto(f"{url}#page=items")
    page.get_by_label("A", exact=True).select_option(label="keen")
    page.get_by_label("B", exact=True).select_option(label="dull")
    expect_items(page, 1, 2, 3)
    page.get_by_label("Tag").select_option(label="right")
    expect_items(page, 1, 3)
    page.get_by_label("A", exact=True).select_option("")
    page.get_by_label("Run", exact=True).select_option(label="keen")
    page.get_by_label("State").select_option("wrong")
    expect_items(page, 5)
    page.get_by_role("button", name="side: right").click()
    expect_items(page, 4, 5)
    page.get_by_role("searchbox").fill("nowhere")
    expect(page.get_by_text("No item passes")).to_be_visible()


def test_an_item_is_found_opened_and_played_by_keyboard_alone(serve, page, rivals):
    url = serve(rivals)
    page.goto(url)
    page.wait_for_selector(".plot")
    page.keyboard.press("i")
    expect(page.get_by_role("listbox")).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.press("k")
    expect_open(page, 4)
    expect(page).to_have_url(re.compile("item=4$"))
    page.keyboard.type("/IT 2\n")
    expect_open(page, 2)
    expect(page.locator(".columns .card-head")).to_have_text(["1keen✓ right", "2dull✗ wrong"])
    page.wait_for_selector("audio")
    page.keyboard.press("p")
    page.wait_for_function(PLAYS)


def test_the_html_file_plays_from_disk_and_keeps_a_script_in_a_reply_as_text(page, rows, here):
    earmark.run(rows, lambda request: SCRIPT, progress=False)
    assert earmark_cli("view", "runs", "--html", "loud.html", "--with-audio").status == 0
    assert earmark_cli("view", "runs", "--html", "quiet.html").status == 0
    page.goto(f"{(here / 'loud.html').as_uri()}#page=items")
    expect(page.locator(".passage p")).to_have_text(SCRIPT)
    expect(page.locator(".scale")).to_have_text("0–8 kHz")
    page.keyboard.press("p")
    page.wait_for_function(PLAYS)
    assert page.evaluate("() => window.ran") is None
    page.goto(f"{(here / 'quiet.html').as_uri()}#page=items")
    expect(page.get_by_text("--with-audio adds it")).to_be_visible()
    assert "data:audio" not in (here / "quiet.html").read_text("utf-8")


def test_a_video_that_browsers_cannot_decode_plays_with_its_picture(serve, page, here):
    def system(request):
        return "yes"

    system.accepts = earmark.Accepts(video_formats=("mp4",), hears_video=True)
    write_coded_video(here / "a.mp4", "mpeg4")
    rows = [{"video": str(here / "a.mp4"), "question": "Is it?", "answer": "yes"}]
    url = serve([earmark.run(rows, system, media="video", progress=False)])
    page.goto(f"{url}#page=items")
    page.wait_for_selector("video")
    page.keyboard.press("p")
    page.wait_for_function(PLAYS)
    assert page.locator("video").evaluate("video => video.videoWidth") == 96


def test_the_view_outlives_reload_back_and_a_link_into_a_file_with_other_positions(
    serve, page, rivals, rows, here
):
    def expect_the_view():
        expect_items(page, 1, 3)
        expect_open(page, 3)
        expect(page.get_by_label("Run", exact=True).locator(":checked")).to_have_text("dull")
        expect(page.get_by_label("State")).to_have_value("wrong")
        expect(page.get_by_role("searchbox")).to_have_value("is it")

    url = serve(rivals)
    page.goto(f"{url}#page=items")
    page.get_by_role("searchbox").fill("is it")
    page.get_by_label("Run", exact=True).select_option(label="dull")
    page.get_by_label("State").select_option("wrong")
    page.get_by_label("Tag").select_option(label="right")
    expect_items(page, 1, 3)
    page.locator(".row-text").last.click()
    link = page.url.partition("#")[2]
    page.reload()
    expect_the_view()
    page.get_by_role("link", name="Scores").click()
    page.wait_for_selector(".plot")
    page.go_back()
    expect_the_view()
    page.go_back()
    expect_open(page, 1)
    best = run_of("best", rows[::-1], range(6))  # it leads, so its order becomes the list's
    earmark.view([best.folder, *(run.folder for run in rivals)], html="page.html")
    page.goto(f"{(here / 'page.html').as_uri()}#{link}")
    expect_items(page, 3, 1)
    expect_open(page, 3)
    page.goto(f"{(here / 'page.html').as_uri()}#page=items&run=gone&item=9")
    expect(page.locator(".notice")).to_contain_text(["gone", "the item 9"])


def test_scroll_and_grouping_are_restored_and_a_link_leads_to_its_card(serve, page):
    rows = questions(60, side=side_of, third=lambda i: str(i % 3))
    page.set_viewport_size({"width": 1100, "height": 400})
    url = serve([run_of("keen", rows, range(40))])
    page.goto(url)
    page.get_by_label("Group by").select_option("third")
    groups = page.get_by_role("region", name="Groups")
    groups.evaluate("card => card.scrollIntoView()")
    expect(page).to_have_url(re.compile("card=Groups"))
    link, top = page.url, groups.bounding_box()["y"]
    groups.locator("a").first.click()
    page.get_by_role("listbox").evaluate("list => list.scrollTop = 500")
    page.wait_for_function("() => history.state?.list === 500")
    page.reload()
    expect(page.get_by_role("listbox")).to_have_js_property("scrollTop", 500)
    for come_back in (page.go_back, lambda: (page.goto("about:blank"), page.goto(link))):
        come_back()
        expect(page.get_by_label("Group by")).to_have_value("third")
        assert groups.bounding_box()["y"] == pytest.approx(top, abs=1)


def test_a_cell_opens_its_own_runs_items_though_a_rival_has_others_and_files_them_otherwise(serve, page):
    old = questions(8, side=side_of)
    new = questions(6, side=lambda i: ("left", "right")[i > 1], question=lambda i: f"Is it {i or 100}?")
    url = serve([run_of("old", old, range(8)), run_of("new", new, ())])
    for cell, numbers in enumerate([(0, 2, 4, 6), (100, 1)]):
        page.goto(url)
        page.get_by_role("region", name="Groups").locator("a").nth(cell).click()
        expect_items(page, *numbers)
    page.goto(f"{url}#page=items")
    page.get_by_text("Is it 100?").click()  # its id is that of "Is it 0?"
    page.reload()
    expect_open(page, 100)


def test_worst_first_opens_the_worst_and_a_failure_is_no_better(serve, page):
    url = serve([quitter("quits", questions(40), {38}, wrong={37})])
    page.goto(f"{url}#page=items&item=26")
    expect_open(page, 26)
    page.get_by_label("Worst first").check()
    expect_open(page, 37)
    expect(page.locator(".row-text").nth(1)).to_have_text("Is it 38?")
    expect(page.get_by_role("option", selected=True).filter(has_text="Is it 37?")).to_be_in_viewport()


def test_failures_are_counted_under_the_chosen_metric(serve, page, rows):
    def brevity(item, reply):
        return 1 / (int(item.id) % 3)

    url = serve([quitter("quits", rows, {1}, metrics=[brevity])])
    page.goto(f"{url}#page=items")
    expect(page.locator(".tally button")).to_have_text("1 failed")
    page.get_by_label("Metric").select_option(label="brevity")
    page.get_by_role("button", name="3 failed").click()
    expect_items(page, 0, 1, 3)


def test_every_run_has_a_badge_under_a_number_that_names_it(serve, page):
    runs = [run_of(f"run{at}", questions(1), {0} if at < 9 else ()) for at in range(10)]
    url = serve(runs)
    page.goto(f"{url}#page=items")
    expect(page.locator(".list .badge")).to_have_text([*"✓" * 9, "✗"])
    expect(page.locator(".run-key li").last).to_have_text("10run9")
    number, badge = (page.locator(f".badges .{name}").last.bounding_box() for name in ("number", "badge"))
    assert number["x"] == pytest.approx(badge["x"], abs=1)


@pytest.mark.parametrize(("normaliser", "second"), [(None, "nine"), ("unicode", "nine→9")])
def test_a_transcript_is_one_line_marked_as_it_was_scored(serve, page, normaliser, second):
    url = serve([transcribe(normaliser=normaliser)])
    page.goto(f"{url}#page=items")
    line = page.locator(".aligned")
    expect(line).to_have_text("the cat→hat sat on the old mat now")
    expect(line.locator(".substitution > :is(del, ins)")).to_have_text(["cat", "hat"])
    expect(line.locator(".deletion del")).to_have_css("text-decoration-line", "line-through")
    expect(line.locator(".insertion ins")).to_have_css("text-decoration-line", "underline")
    expect(page.locator(".card-head .badge")).to_have_text("42.86%")  # 3 of 7
    assert page.locator(".columns").inner_text().lower().count("sat on") == 1
    page.get_by_text("As written").click()
    expect(page.get_by_text("The hat sat on old mat, now!")).to_be_visible()
    page.keyboard.press("j")
    expect(line).to_have_text(f"a cat→hat has {second} lives")


def test_a_confusion_of_words_opens_its_items_from_the_scores_and_from_a_transcript(serve, page):
    url = serve([transcribe()])
    page.goto(url)
    confusions = page.get_by_role("region", name="Confusions").get_by_role("link")
    expect(confusions).to_have_text(["cat→hat2", "the1", "now1"])
    confusions.last.click()
    expect(page.locator(".row-text")).to_have_text(["The cat sat on the old mat."])
    expect(page.locator(".wanted")).to_have_text("now")
    page.locator(".aligned .substitution").click()
    expect(page.locator(".row-text")).to_have_text(["The cat sat on the old mat.", "A cat has nine lives."])


def test_a_confusion_of_choices_opens_its_items_and_the_matrix_holds_every_item(serve, page):
    rows = questions(7, answer=lambda i: "no" if i > 4 else "yes")
    url = serve([quitter("quits", rows, {0}, wrong={1, 3, 6})])
    page.goto(url)
    matrix = page.get_by_role("region", name="Confusions")
    expect(matrix.locator("tr + tr td")).to_have_text(["1", "1", "", "2", "2", "1"])  # no, yes, no answer
    matrix.get_by_role("link", name="yes → no: 2").click()
    expect_items(page, 1, 3)
    page.go_back()
    matrix.get_by_role("link", name="yes → no answer").click()
    expect_items(page, 0)


@pytest.mark.usefixtures("without_dnsmos")
def test_a_voice_and_a_reading_are_shown_once_for_all_runs(serve, page, here):
    narrow = Reader({"a": speak("the hat")}, name="narrow")
    narrow.accepts = earmark.Accepts(rate_hz=16000)
    table = write_table(here)
    runs = [
        earmark.run(table, each, asr=Ear(), speaker_model=SPEAKERS, progress=False)
        for each in (Reader(), narrow)
    ]
    url = serve(runs)
    page.goto(f"{url}#page=items")
    captions = ["the voice to imitate", "the human reading", "s of speech", "s of speech"]
    expect(page.locator("figcaption")).to_have_text([re.compile(each) for each in captions])
    expect(page.locator(".aligned")).to_have_text(["the cat", "the cat→hat"])
    expect(page.locator(".detail").get_by_text("Reference")).to_have_count(0)


def test_a_phone_shows_the_list_or_the_item_and_back_leads_from_one_to_the_other(serve, page, rivals):
    page.set_viewport_size({"width": 390, "height": 760})
    url = serve(rivals)
    page.goto(f"{url}#page=items")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("State").select_option("wrong")
    expect_items(page, 1, 2, 3, 4, 5)
    expect(page.locator(".detail")).to_be_hidden()
    page.get_by_role("listbox").get_by_text("Is it 2?").click()
    page.get_by_role("button", name="Next").click()
    expect_open(page, 3)
    expect(page.locator(".columns .card").first).to_be_in_viewport(ratio=1)
    assert (
        page.evaluate("() => [...document.querySelectorAll('main, .detail')].map(e => e.scrollWidth)")
        == [390] * 2
    )
    page.go_back()
    expect(page.locator(".detail")).to_be_hidden()
    expect(page.locator(".row-text").first).to_be_visible()
