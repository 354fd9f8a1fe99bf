"""The LaTeX writer: floats that fit a page of one column or two, with only booktabs and graphicx.

The document is unknown here, so widths are estimated, in ems. A table that is too wide for a column spans the
page; then its intervals go under their figures; then it continues below. A long one continues in further
floats. `\\resizebox` takes up what the estimate misses.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from earmark.report.table import PARTIAL, REWORDED, Cell, ReportTable, code_point
from earmark.text import inert

_COLUMN_EM, _PAGE_EM = 30, 50
"""At 9 pt, each shrinks by up to a fifth: in a column of 80 mm, and on `article`'s narrow page."""
_NOTE_LINE_EM = {"table": 26, "table*": 38}
_PAGE_LINES, _NOTE_LINES = 38, 5
_GAP_EM = 0.9
_WIDEST_LABEL_EM, _LABELS_EM = 17, 24
"""One column of names, and all of them, as in a table of pairs."""
_WIDEST_NOTE_EM = 8
_ASIDE_SIZE = 0.85
_LONGEST_WORD = 24
_MOST_WAITING_FLOATS = 16
_AFTER_LATIN = 0x250

_ONLY_IN_T1 = "ĄąĘęĮįŲųǪǫÐðÞþĐđŊŋ«»‹›„‚˛"
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After the line break that ends a row, LaTeX would read these as its options.
        **{character: f"{{{character}}}" for character in "[*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': "''",
        "`": "{`}",
        "–": "--",
        "²": "$^2$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        PARTIAL: r"$^\dagger$",
        REWORDED: r"$^\ddagger$",
        # LaTeX's default encoding lacks these.
        **{
            each: rf"{{\ifdefined\Umathcode\else\fontencoding{{T1}}\selectfont\fi {each}}}"
            for each in _ONLY_IN_T1
        },
        "\0": r"\allowbreak{}",  # `inert` has removed any that came from outside
        "\1": "{}",
    }
)
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
_PART_OF_WORD = re.compile(r"[^\W_]{1,12}[\W_]{0,2}|.")


@dataclass(frozen=True, slots=True)
class _Column:
    """One column of the table, which may be two in LaTeX."""

    layout: str
    header: str
    cells: Sequence[str]
    width_em: float
    header_lines: int
    lines: Sequence[float]


def write_latex(tables: Sequence[ReportTable], warnings: Sequence[str]) -> str:
    parts = [r"% Needs \usepackage{booktabs,graphicx}"]
    for count, each in enumerate((each for table in tables for each in _floats(table)), start=1):
        parts += [each] if count % _MOST_WAITING_FLOATS else [each, r"\clearpage"]
    paragraphs = (rf"\raggedright\noindent {_escape(warning)}\par" for warning in warnings)
    parts += ["{" + "\n".join([*_stand_ins(each), each]) + "}" for each in paragraphs]
    return "\n\n".join(parts) + "\n"


def _floats(table: ReportTable) -> Iterator[str]:
    columns = _fitted_columns(table)
    labels, figures = columns[: table.labels], columns[table.labels :]
    environment, place = ("table", "htbp") if _width(columns) <= _COLUMN_EM else ("table*", "tp")

    page_lines = _PAGE_LINES - _em(table.title) // _NOTE_LINE_EM[environment]  # a long caption takes some
    pages: list[list[str]] = []
    room = 0.0
    for block in _blocks(figures, _PAGE_EM - _width(labels)):
        for tabular, lines in _tabulars([*labels, *block], page_lines):
            if lines > room:
                pages.append([])
                room = page_lines
            pages[-1].append(tabular)
            room -= lines
    notes: list[list[str]] = [[] for _ in pages]
    for note in table.notes:
        lines = _ASIDE_SIZE * (_em(note) + 1) / _NOTE_LINE_EM[environment]
        if lines > room + _NOTE_LINES:
            pages.append([])
            notes.append([])
            room = _PAGE_LINES
        notes[-1].append(_escape(note))
        room -= lines

    for number, (tabulars, own_notes) in enumerate(zip(pages, notes, strict=True)):
        body = [
            _caption(table.title) if number == 0 else r"Table~\thetable{}, continued\par",
            r"\smallskip\small",
        ]
        if tabulars:
            body += _shrunk(tabulars)
        if own_notes:
            body += [
                r"\par\smallskip\parbox{\linewidth}{\footnotesize\raggedright",
                "\n".join(own_notes) + "}",
            ]
        start = [rf"\begin{{{environment}}}[{place}]", *_stand_ins("".join(body)), r"\centering"]
        yield "\n".join([*start, *body, rf"\end{{{environment}}}"])


def _caption(title: str) -> str:
    """The list of tables is set outside the float, where `_stand_ins` do not reach."""
    text = _escape(title)
    short = "" if text.isascii() else f"[{{{text.encode('ascii', 'replace').decode()}}}]"
    return rf"\caption{short}{{{text}}}"


def _shrunk(tabulars: Sequence[str]) -> list[str]:
    """All by the same factor."""
    content = "\n\\\\ \\addlinespace[1em]\n".join(tabulars)
    if tabulars[1:]:
        content = f"\\begin{{tabular}}{{@{{}}c@{{}}}}\n{content}\n\\end{{tabular}}"
    shrink = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    return [r"\setlength{\tabcolsep}{4pt}", shrink, content + "}"]


def _fitted_columns(table: ReportTable) -> list[_Column]:
    """The plainest setting that fits a column, or else the page."""
    plain, wrapped, stacked = (
        [_column(table, at, wrap=wrap, stack=stack) for at in range(len(table.header))]
        for wrap, stack in ((False, False), (True, False), (True, True))
    )
    if _width(stacked) > 0.9 * _width(wrapped):  # not worth the height
        stacked = wrapped
    choices = (plain, _COLUMN_EM), (wrapped, _COLUMN_EM), (plain, _PAGE_EM), (wrapped, _PAGE_EM)
    return next((columns for columns, most in choices if _width(columns) <= most), stacked)


def _blocks(columns: Sequence[_Column], room_em: float) -> list[Sequence[_Column]]:
    """As few as fit beside the labels, and of like length."""
    for count in range(1, len(columns)):
        ends = [math.ceil(len(columns) * at / count) for at in range(count + 1)]
        blocks = [columns[start:end] for start, end in pairwise(ends)]
        if all(_width(block) <= room_em or len(block) == 1 for block in blocks):
            return blocks
    return [[column] for column in columns] or [[]]


def _tabulars(columns: Sequence[_Column], page_lines: float) -> Iterator[tuple[str, float]]:
    """Each short enough for a page, with its height in lines."""
    top = max(column.header_lines for column in columns) + 2
    heights = [max(lines) for lines in zip(*(column.lines for column in columns), strict=True)]
    rows = [" & ".join(cells) + r" \\" for cells in zip(*(column.cells for column in columns), strict=True)]
    most = sum(heights) / max(1, math.ceil(sum(heights) / max(1, page_lines - top)))
    parts: list[list[int]] = [[]]
    for at in range(len(rows)):
        if sum(heights[row] for row in parts[-1]) >= most:
            parts.append([])
        parts[-1].append(at)
    for part in parts:
        lines = [
            rf"\begin{{tabular}}{{{''.join(column.layout for column in columns)}}}",
            r"\toprule",
            " & ".join(column.header for column in columns) + r" \\",
            r"\midrule",
            *(rows[at] for at in part),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        yield "\n".join(lines), top + sum(heights[at] for at in part)


def _column(table: ReportTable, at: int, *, wrap: bool, stack: bool) -> _Column:
    cells = [row[at] for row in table.rows]
    lines: Sequence[float] = [1] * len(cells)
    texts, asides = [_styled(cell) for cell in cells], [_small(cell.aside) for cell in cells]
    widest_text = max((_em(cell.text) for cell in cells), default=0)
    widest_aside = max((_em(cell.aside) * _ASIDE_SIZE for cell in cells), default=0)
    if at < table.labels:
        layout = "l" if table.holds_text(at) else "r"
        widths = [_name_em(cell.text) + _em(cell.aside) * _ASIDE_SIZE for cell in cells]
        width = min(max(widths, default=0), _label_room(table) if wrap else math.inf)
        lines = [math.ceil(1.15 * each / width) if each > width else 1 for each in widths]
        texts = [f"{text} {aside}".strip() for text, aside in zip(texts, asides, strict=True)]
        texts = [
            _parbox("t", width, r"\raggedright\hangindent1em ", text) if count > 1 else text
            for text, count in zip(texts, lines, strict=True)
        ]
    elif not widest_aside:
        layout, width = "r", widest_text
    elif stack:
        layout, width = "c", max(widest_text, *(_em(cell.detail) * _ASIDE_SIZE for cell in cells))
        notes = [_em(f"({cell.note})") * _ASIDE_SIZE if cell.note else 0 for cell in cells]
        width = max(width, min(max(notes), _WIDEST_NOTE_EM))
        texts = [_stacked(cell, width) for cell in cells]
        under = (bool(c.detail) + math.ceil(note / width) for c, note in zip(cells, notes, strict=True))
        lines = [1 + _ASIDE_SIZE * count for count in under]
    else:
        # Details get a column of their own, so that the figures before them line up.
        layout, width = "r@{~}l", widest_text + widest_aside + 0.3
        texts = [f"{text} & {aside}" for text, aside in zip(texts, asides, strict=True)]

    header, header_width, header_lines = _header(table.header[at], layout, width if wrap else math.inf)
    if "@" in layout:
        # Over the figures, where a few long asides would draw it away from them.
        is_even = all(_em(cell.aside) * _ASIDE_SIZE > widest_aside / 2 for cell in cells if cell.text)
        header = rf"\multicolumn{{2}}{{{'c' if is_even or header_width > width else 'l'}}}{{{header}}}"
    return _Column(layout, header, texts, max(width, header_width), header_lines, lines)


def _label_room(table: ReportTable) -> float:
    long = sum(
        any(_name_em(row[at].text) > _LABELS_EM / 3 for row in table.rows) for at in range(table.labels)
    )
    return min(_WIDEST_LABEL_EM, _LABELS_EM / max(1, long))


def _header(cell: Cell, layout: str, room_em: float) -> tuple[str, float, int]:
    """Its text, its width and its number of lines. It wraps on up to three, rather than widen its column."""
    parts = list(cell.lines if cell.lines and not cell.detail else [cell.text])
    words = [word for part in parts for word in _words(part)]
    least = max(room_em, *(_em(word) for word in words), *(_em(part) / 2.5 for part in parts))
    lines = [line for part in parts for line in _wrapped(part, min(least, max(room_em, _WIDEST_LABEL_EM)))]
    width = max(*map(_em, lines), _em(cell.aside) * _ASIDE_SIZE)
    texts = [_styled(cell, line) for line in lines] + ([_small(cell.aside)] if cell.aside else [])
    return _on_lines("b", layout if len(layout) == 1 else "c", texts), width, len(texts)


def _words(text: str) -> list[str]:
    """Each with its space. A name breaks after a slash, and an arrow or a digit stays with its word."""
    words = re.findall(r"[^ /]*[ /]*(?:[↑↓\d] +|[↑↓\d]$)?", " ".join(inert(text).split()))
    return [part for word in words for part in _breakable(word).split("\0") if part]


def _wrapped(text: str, room_em: float) -> list[str]:
    lines = [""]
    for word in _words(text):
        if lines[-1] and _em((lines[-1] + word).rstrip()) > room_em:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def _stacked(cell: Cell, width_em: float) -> str:
    note = _small(f"({cell.note})") if cell.note else ""
    if _em(f"({cell.note})") * _ASIDE_SIZE > width_em:
        note = _parbox("t", width_em, r"\scriptsize\centering ", note)
    return _on_lines("t", "c", [line for line in (_styled(cell), _small(cell.detail), note) if line])


def _on_lines(anchor: str, alignment: str, lines: Sequence[str]) -> str:
    text = r"\\[-2pt]".join(lines)
    return (
        rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}" if lines[1:] else text
    )


def _parbox(anchor: str, width_em: float, setting: str, text: str) -> str:
    return rf"\parbox[{anchor}]{{{width_em:.1f}em}}{{{setting}{text}\strut}}"


def _styled(cell: Cell, text: str | None = None) -> str:
    escaped = _escape(cell.text if text is None else text)
    return rf"\textbf{{{escaped}}}" if cell.best else rf"\textit{{{escaped}}}" if cell.is_italic else escaped


def _small(aside: str) -> str:
    return rf"{{\scriptsize {_escape(aside).replace('{[}', '[')}}}" if aside else ""


def _escape(text: str) -> str:
    words = " ".join(map(_breakable, unicodedata.normalize("NFC", inert(text)).split()))
    signed = _MINUS.sub("\2", re.sub("(?<=-)(?=-)", "\1", words))  # two hyphens would become a dash
    return signed.translate(_ESCAPES).replace("\2", "$-$")


def _breakable(word: str) -> str:
    """A model's name can be longer than a line."""
    return "\0".join(_PART_OF_WORD.findall(word)) if len(word) > _LONGEST_WORD else word


def _stand_ins(text: str) -> Iterator[str]:
    """pdfLaTeX stops at a character that the document has not set up. Other engines ignore these lines."""
    for character in sorted(character for character in set(text) if not character.isascii()):
        greek = re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)(\w+)", unicodedata.name(character, ""))
        symbol = greek and "α" <= character <= "ω" and greek[1].lower().replace("lamda", "lambda")
        shown = rf"$\{symbol}$" if symbol else code_point(character) + r"\allowbreak{}"
        name = rf"u8:\detokenize{{{character}}}"
        yield rf"\ifcsname {name}\endcsname\else\expandafter\def\csname {name}\endcsname{{{shown}}}\fi"


def _width(columns: Sequence[_Column]) -> float:
    return sum(column.width_em + _GAP_EM for column in columns)


def _em(text: str) -> float:
    """Roughly its width in a Roman font."""
    return sum(map(_em_of, text))


def _name_em(text: str) -> float:
    """With room for the code points that pdfLaTeX prints for other scripts, so that such a name wraps."""
    return _em(
        "".join(
            each if ord(each) < _AFTER_LATIN or ord(each) in _ESCAPES else code_point(each) for each in text
        )
    )


def _em_of(character: str) -> float:
    if character in " .,:;'[]()-ijlft|":
        return 0.31
    if unicodedata.east_asian_width(character) in "WF":
        return 1
    return 0.78 if character.isupper() or character in "mw%+=@&" else 0.51
