import re
import shutil
import subprocess

import pytest

import earmark
from earmark.report.latex import write_latex
from earmark.report.table import Cell, ReportTable

NAMES = [
    "hf:some-organisation/a-very-long-model-name_v2.5-instruct-finetuned-on-everything",
    "模型-α Модель é --x $5_a & 9% #1 \\input{x} ^~",
    "[first]",
    "W" * 60,
]
CLASSES = {
    "one column": r"\documentclass{article}",
    "two columns": r"\documentclass[twocolumn]{article}",
}


def figure(number):
    note = "16 failed; at worst 60.0" if number % 7 == 5 else ""
    return Cell(f"{number}.25", "[-48.0, 61.2]", value=number, best=number % 9 == 0, note=note)


def grid(names, across, title="Scores", notes=()):
    header = [Cell("System"), *(Cell("x", lines=(f"open-asr/set-{at}", "WER (%) ↓")) for at in range(across))]
    rows = [
        [Cell(name), *(figure(1000 + row * across + at) for at in range(across))]
        for row, name in enumerate(names)
    ]
    return ReportTable(title, header, rows, notes=notes)


def test_a_minus_sign_is_set_but_hyphens_are_left():
    table = ReportTable("--rule", [Cell(), Cell()], [[Cell("gpt-4"), Cell("-2.0", "[-3.0, 1.0]")]])
    written = write_latex([table], [])
    assert r"gpt-4 & $-$2.0 & {\scriptsize [$-$3.0, 1.0]} \\" in written
    assert r"\caption{-{}-rule}" in written


def test_only_the_greek_letters_that_latex_names_become_symbols():
    written = write_latex([grid(["αλω", "οςϙϝ"], 1)], [])
    assert re.findall(r"endcsname\{\$\\(\w+)", written) == ["alpha", "lambda", "omega"]


@pytest.mark.parametrize(
    ("down", "across", "environment", "tabulars"),
    [(5, 1, "table", 1), (5, 5, "table*", 1), (3, 16, "table*", 3), (90, 1, "table", 3)],
)
def test_a_table_spans_or_continues_as_it_must_and_loses_no_figure(down, across, environment, tabulars):
    written = write_latex([grid([f"m{row}" for row in range(down)], across)], [])
    assert set(re.findall(r"\\begin\{(table\*?)\}", written)) == {environment}
    assert (written.count(r"\toprule"), written.count(r"\caption")) == (tabulars, 1)
    assert sorted(map(int, re.findall(r"(\d+)\.25", written))) == [*range(1000, 1000 + down * across)]


def test_a_pair_of_long_names_leaves_room_for_its_figures():
    header = [*map(Cell, ("A", "B", "n", "A - B", "p (Holm)"))]
    row = [Cell(NAMES[0]), Cell(NAMES[0]), Cell("1,000"), figure(7), Cell("<0.001")]
    assert write_latex([ReportTable("Pairs", header, [row], labels=2)], []).count(r"\toprule") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("document", CLASSES)
def test_wide_and_long_tables_and_any_name_compile_and_fit_the_page(tmp_path, document):
    tables = [
        grid(NAMES, 1),
        grid(["Распознаватель"], 3),
        grid(NAMES * 5, 11, title="模型 " + "x_y/" * 30, notes=["W" * 150, *["A note of some length."] * 40]),
        grid([f"m{row}" for row in range(90)], 1, notes=["note " * 200]),
        *[grid(["m"], 1)] * 60,  # more than LaTeX can hold back
    ]
    boards = [
        earmark.compare(published=True, benchmark=name).render("latex")
        for name in ("air-bench/foundation", "av-speakerbench", "voicebench")
    ]
    body = "".join([write_latex(tables, [" ".join(NAMES)]), *boards])
    start = r"\usepackage{booktabs,graphicx}\begin{document}"
    # Each table's width before it is shrunk, and the room that it has.
    start += r"\let\old\resizebox\def\resizebox#1#2#3{\sbox0{#3}"
    start += r"\typeout{\the\wd0 in\the\linewidth}\old{#1}{#2}{#3}}"
    (tmp_path / "a.tex").write_text(f"{CLASSES[document]}{start}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert re.findall(r"Overfull.*|Float too large.*", done.stdout) == []
    widths = re.findall(r"([\d.]+)ptin([\d.]+)pt", done.stdout)
    assert min(9 * float(room) / float(width) for width, room in widths) >= 7  # from 9 pt
