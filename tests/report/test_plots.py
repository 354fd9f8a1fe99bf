import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import earmark
from earmark import extras
from earmark.errors import InputError
from tests.support.cli import earmark_cli
from tests.support.media import tone, write_audio
from tests.support.rivals import questions, quitter, run_of

ROWS = questions(10, room=lambda i: "ab"[i % 2])
ODD = r"_a $x^2$ & \b <i> Модель"
LONG = "some-organisation/a-very-long-model-name_v2.5-instruct-finetuned-on-everything"


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    out = tmp_path_factory.mktemp("rivals")
    run_of(ODD, ROWS, range(9), out=out)
    run_of(LONG, ROWS, range(10), limit=4, out=out)
    quitter("quits", ROWS, {0, 1}, wrong={2, 3}, out=out)
    return out


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    """Plots a comparison, and returns the figure as it was saved."""
    figures, save = [], Figure.savefig

    def keep(figure, *arguments, **options):
        save(figure, *arguments, **options)
        figures.append(figure)

    def draw(comparison, **options):
        comparison.plot(tmp_path / "figure.svg", **options)
        return figures[-1]

    monkeypatch.setattr(Figure, "savefig", keep)
    return draw


def dots(axes):
    """As (x, y, look), for each point and worst case."""
    found = []
    for line in axes.lines:
        if line.get_linestyle() == "None":
            hollow = line.get_markerfacecolor() == "white"
            look = "worst" if line.get_marker() == "x" else "hollow" if hollow else "full"
            found += [(round(float(x), 2), round(float(y), 2), look) for x, y in line.get_xydata()]
    return found


def words(figure):
    return " ".join(figure.get_supxlabel().split())


def test_scores_have_intervals_and_failures_and_samples_are_marked(rivals, drawn):
    figure = drawn(earmark.compare(rivals))
    (axes,) = figure.axes
    rows = {round(y): (x, look) for x, y, look in dots(axes) if look != "worst"}
    names = ["".join(label.get_text().split()) for label in axes.get_yticklabels()]
    assert {name: rows[at] for at, name in enumerate(names)} == {
        "".join(ODD.split()): (90, "full"),
        LONG: (100, "hollow"),
        "quits": (75, "hollow"),
    }
    assert (60, names.index("quits"), "worst") in dots(axes)
    bars = [line.get_xdata() for line in axes.lines if line.get_marker() == "|"]
    assert [59.6, 98.2] in [[round(end, 1) for end in bar] for bar in bars]  # Wilson's, for 9 of 10
    assert axes.get_xlabel() == "Accuracy (%) ↑"
    assert all(text in words(figure) for text in ("careful rule", "quits: 2 failed", "a sample of 4 items"))
    assert figure.get_figwidth() == pytest.approx(80 / 25.4, abs=0.01)


def test_groups_are_rows_and_systems_differ_in_more_than_colour(rivals, drawn):
    figure = drawn(earmark.compare(rivals, by="room"))
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["a", "b"]
    assert len({handle.get_marker() for handle in figure.legends[0].legend_handles[:3]}) == 3
    assert "quits: 1 failed (a), 1 failed (b)" in words(figure)


def test_checkpoints_and_degradations_are_curves(here, drawn):
    steps = [run_of("m", ROWS, range(right), step=100 * right) for right in (8, 2, 5)]
    (axes,) = drawn(earmark.compare(steps)).axes
    assert (axes.get_xlabel(), dots(axes)) == (
        "Step",
        [(200, 20, "full"), (500, 50, "full"), (800, 80, "full")],
    )
    noisy = earmark.compare(run_of("m", ROWS, range(7), degrade="noise:0,20"))
    (axes,) = drawn(noisy).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["original", "20", "0"]
    with pytest.raises(InputError, match=r"no chart of bit-rate\. They give: degradation, scores, changes"):
        noisy.plot("a.svg", chart="Bit rate")


def test_codecs_get_a_panel_against_bit_rate_for_each_shown_metric(here, drawn):
    write_audio(here / "a.wav", tone(440, 1))
    metrics = "si_snr,mel_distance,bit_rate_kbps"
    runs = list(earmark.run_codecs(["opus:24k,12k"], ["a.wav"], metrics=metrics, progress=False))
    left, right = drawn(earmark.compare(runs, show=metrics)).axes
    assert (left.get_ylabel(), right.get_ylabel()) == ("SI-SNR (dB) ↑", "Mel distance ↓")
    assert (left.get_xlabel(), left.get_xscale()) == ("Bit rate (kbps)", "log")
    points = [[round(run.score(name).value, 2) for name in ("bit_rate_kbps", "si_snr")] for run in runs]
    assert [[x, y] for x, y, _ in dots(left)] == sorted(points)


def test_a_run_that_keeps_a_curve_from_being_drawn_is_named(here, drawn, capsys):
    write_audio(here / "a.wav", tone(440, 1))
    (here / "mine.py").write_text("def half(samples, rate_hz):\n    return samples.round(1)\n")
    codecs = ["opus:24k,12k", "python:mine.py:half,name=Mine"]
    comparison = earmark.compare(
        list(earmark.run_codecs(codecs, ["a.wav"], metrics="si_snr", progress=False))
    )
    assert drawn(comparison, chart="bit-rate").axes[0].get_xscale() == "log"
    assert "no place for" not in capsys.readouterr().err
    assert drawn(comparison).axes[0].get_xscale() == "linear"
    assert "The bit-rate chart has no place for Mine" in capsys.readouterr().err


def test_a_step_that_was_evaluated_twice_still_gives_the_curve(here, drawn, capsys):
    steps = [(0, 2), (100, 5), (100, 7)]
    runs = [run_of("m", ROWS, range(right), step=step) for step, right in steps]
    assert dots(drawn(earmark.compare(runs)).axes[0]) == [(0, 20, "full"), (100, 70, "full")]
    assert "no place for" not in capsys.readouterr().err


def test_a_degradation_curve_names_the_variants_that_it_lacks(here, drawn):
    figure = drawn(earmark.compare(run_of("a", ROWS, range(5), degrade=["noise:10,0", "telephone"])))
    assert "lack of several levels: telephone." in words(figure)


def test_a_long_name_breaks_between_its_parts(here, drawn):
    name = "hf:someorganisation/somerecogniser-large960h"
    figure = drawn(earmark.compare([run_of(name, ROWS, range(5)), run_of("b", ROWS, range(2))]))
    lines = figure.axes[0].get_yticklabels()[0].get_text().split("\n")
    assert ("".join(lines), {line[-1] in "/-" for line in lines[:-1]}) == (name, {True})


def test_each_format_is_written_with_names_as_text_and_fonts_that_publishers_take(rivals, here):
    for name in ("a.svg", "a.pdf", "new/A.PNG", "b.pdf"):
        outcome = earmark_cli("compare", rivals, "--plot", name, "--format", "latex")
        assert (outcome.status, outcome.stderr.count("Warning: The items")) == (0, 1)
    assert "".join(ODD.split()) in "".join("".join(ElementTree.parse("a.svg").getroot().itertext()).split())
    pdf = (here / "a.pdf").read_bytes()
    assert (b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, False)
    assert pdf == (here / "b.pdf").read_bytes()
    assert (here / "new/A.PNG").read_bytes().startswith(b"\x89PNG")


def test_a_character_that_xml_forbids_does_not_spoil_an_svg(here):
    earmark.compare(run_of("a\uffffb", ROWS, range(5))).plot("a.svg")
    assert "a b" in "".join(ElementTree.parse("a.svg").getroot().itertext())


def test_a_character_that_no_font_has_is_spelled_out_with_a_warning(here, monkeypatch, capsys):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    comparison = earmark.compare(run_of("模", ROWS, range(5)))
    comparison.plot("a.svg")
    assert ("模" in (here / "a.svg").read_text("utf-8"), capsys.readouterr().err) == (True, "")
    comparison.plot("a.pdf")
    assert "No installed font has 模" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--plot a.jpg", r"\.svg, \.pdf or \.png"),
        ("--plot a.pdf --chart score", 'Did you mean "scores"'),
        ("--chart scores", "Add --plot FILE"),
        ("--plot a.pdf", r'needs matplotlib.*"\.\[plot\]"'),
    ],
)
def test_a_plot_that_cannot_be_made_is_refused_before_any_run_is_read(here, monkeypatch, flags, message):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    outcome = earmark_cli("compare", "no-such-runs", *flags.split())
    assert (outcome.status, outcome.stdout, list(here.glob("a.*"))) == (2, "", [])
    assert re.search(message, outcome.stderr)


def test_the_headline_is_drawn_if_no_shown_column_is_a_metric(rivals, drawn):
    (usual,), (chosen,) = (drawn(earmark.compare(rivals, show=show)).axes for show in ((), "rank"))
    assert dots(chosen) == dots(usual) != []


def test_tables_do_without_matplotlib():
    code = (
        "import sys, earmark.report.comparison, earmark.report.figure; sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
