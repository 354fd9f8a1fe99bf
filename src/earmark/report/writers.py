"""Tables as text: Markdown and CSV here, and the others in `latex.py` and `terminal.py`.

Names and tags come from outside, so every writer keeps them from being read as markup or as a formula.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from earmark.errors import InputError
from earmark.report.latex import write_latex
from earmark.report.table import Cell, ReportTable
from earmark.report.terminal import write_terminal
from earmark.results.compare.entries import KINDS
from earmark.results.export import without_formula
from earmark.text import inert

# Emphasis, code, links, maths and cell borders; and what makes a bare address a link.
_MARKDOWN_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)

_PERCENT = " (%)"
"""Dropped from a CSV's titles and headers, since its values are fractions."""
_CSV_PARTS = ("low", "high", "n", "worst", "careful")
_CSV_ENDINGS = tuple(f": {part}" for part in (*_CSV_PARTS, *KINDS))


def write_markdown(tables: Sequence[ReportTable], warnings: Sequence[str]) -> str:
    """GitHub's tables, for a README or a model card."""
    blocks = [block for table in tables for block in _markdown_blocks(table)]
    blocks += [f"> {_markdown_escape(warning)}" for warning in warnings]
    return "\n\n".join(blocks) + "\n"


def _markdown_blocks(table: ReportTable) -> list[str]:
    grid = [[_markdown_cell(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    flush_left = [table.holds_text(at) for at in range(len(widths))]
    shapes = list(zip(widths, flush_left, strict=True))
    grid.insert(1, [":".ljust(width, "-") if left else ":".rjust(width, "-") for width, left in shapes])
    padded = (
        [
            text.ljust(width) if left else text.rjust(width)
            for text, (width, left) in zip(row, shapes, strict=True)
        ]
        for row in grid
    )
    lines = "\n".join(f"| {' | '.join(row)} |" for row in padded)
    notes = "\n".join(f"- {_markdown_escape(note)}" for note in table.notes)
    return [f"### {_markdown_escape(table.title)}", lines, *([notes] if notes else [])]


def _markdown_cell(cell: Cell) -> str:
    emphasis = "**" if cell.best else "*" if cell.is_italic else ""
    return f"{emphasis}{_markdown_escape(cell.text)}{emphasis} {cell.aside}".strip()


def _markdown_escape(text: str) -> str:
    escaped = _MARKDOWN_MARKUP.sub(r"\\\g<0>", " ".join(inert(text).split()))
    return re.sub(r"<(?!\d)", "&lt;", escaped.replace("&", "&amp;")).replace(">", "&gt;")


def write_csv(tables: Sequence[ReportTable], warnings: Sequence[str]) -> str:
    """One rectangular file with unrounded figures, which has no place for notes or warnings."""
    records = [
        {
            "table": _csv_text((table.key or table.title).replace(_PERCENT, "")),
            **dict(_csv_fields(table.header, row)),
        }
        for table in tables
        for row in table.rows
    ]
    # Intervals and sample sizes go last, so that the figures stand side by side as in the other formats.
    names = list(dict.fromkeys(name for record in records for name in record))
    names.sort(key=lambda name: name.endswith(_CSV_ENDINGS))
    text = io.StringIO()
    writer = csv.DictWriter(text, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def _csv_fields(header: Sequence[Cell], row: Sequence[Cell]) -> Iterator[tuple[str, str | float]]:
    uses = Counter(["table"])
    for title, cell in zip(header, row, strict=True):
        name = _csv_text(title.key or title.text.removesuffix(_PERCENT))
        uses[name] += 1
        if uses[name] > 1:  # a group can be called "table", and a user's model as a published one is
            name += f" ({uses[name]})"
        yield name, _csv_text(cell.key or cell.text) if cell.value is None else cell.value
        parts = {part: getattr(cell, part) for part in _CSV_PARTS}
        for part, value in {**parts, **cell.omitted}.items():
            if value is not None:
                yield f"{name}: {part}", value


def _csv_text(text: str) -> str:
    return without_formula(inert(text))


WRITERS = {"table": write_terminal, "markdown": write_markdown, "latex": write_latex, "csv": write_csv}
"""By the name that `--format` takes."""


def check_format(format: str, offered: Collection[str]) -> None:
    if format not in offered:
        raise InputError(f'There is no format "{format}". Choose one of: {", ".join(offered)}.')
