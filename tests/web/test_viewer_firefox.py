# ruff: noqa: F811 (fixtures are imported)
import earmark
from tests.support.firefox import firefox  # noqa: F401
from tests.support.viewer import serve, transcribe  # noqa: F401


def test_the_main_path_works_in_firefox_from_the_server_and_from_the_file(serve, firefox, here):
    run = transcribe()
    earmark.view(run.folder, html="page.html", with_audio=True)
    for address in (serve([run]), (here / "page.html").as_uri()):
        firefox.do("Navigate", url=address)
        plot = "document.querySelector('[aria-label=Scores]')?.textContent"
        firefox.expect(f"{plot}.includes('28.57')", True)  # 4 errors in 14 words
        firefox.click(".ranking a")
        firefox.expect_text("[role=status]", "2 of 3 items")
        firefox.click("#row-1")
        firefox.do("Refresh")
        firefox.expect_text(".aligned", "a cat→hat has nine lives")
        firefox.expect_text(".scale", "0–8 kHz")
        firefox.expect("document.querySelector('audio').duration", 1)
        firefox.do("Back")
        firefox.expect_text(".aligned", "the cat→hat sat on the old mat now")
        firefox.do("Back")
        firefox.expect_text("[aria-label=Confusions] h2", "Confusions")
