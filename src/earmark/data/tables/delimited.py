"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

from earmark.data.tables.grid import SAMPLE_ROWS, header_index, table_from_grid
from earmark.data.tables.limits import MOST_ROWS
from earmark.data.tables.table import Table
from earmark.errors import InputError

_SEPARATORS = "\t,;|"
_SAMPLE_CHARACTERS = 1 << 16
_EXCEL_HINT = re.compile(r'"?sep=(.)"?(?:\r\n|\r|\n)', re.IGNORECASE)


def read_delimited(path: Path, text: str) -> Table:
    # The default of 128 KB is less than a long reply, and the text is in memory already.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text[:_SAMPLE_CHARACTERS], candidate))
    grid = _split_tabs(path, text) if separator == "\t" else _split(path, text, separator)
    return table_from_grid(path, grid)


def _fit(sample: str, separator: str) -> tuple[bool, int, int]:
    """Whether the separator splits the header, how many rows it gives that width, and the width.

    `csv.Sniffer` is misled by titles, decimal commas and lists inside cells.
    """
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    grid = list(islice(filter(None, reader), SAMPLE_ROWS))
    top = header_index(grid)
    if top is None:
        return False, 0, 0
    width = len(grid[top])
    # Taking a later row for the header must not make a separator inside the cells look right.
    looks_like_names = not any(re.search(r"[\t,;|]", cell) for cell in grid[top])
    return width > 1 and looks_like_names, Counter(map(len, grid[top:]))[width] * (width > 1), width


def _split(path: Path, text: str, separator: str) -> list[list[str]]:
    lines = io.StringIO(text, newline=None)
    grid: list[list[str]] = []
    seen: dict[str, str] = {}  # choices, answers and tags repeat, and one copy of each will do
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        rows = islice(reader, MOST_ROWS + 1)  # enough to be refused
        grid.extend([seen.setdefault(cell, cell) for cell in row] for row in rows)
    except csv.Error as error:
        raise InputError(
            f"{path.name}, row {len(grid) + 1}: a quoted cell is not closed where it ends; "
            'put the whole cell in quotes and double those inside it ("")'
        ) from error
    return grid


def _split_tabs(path: Path, text: str) -> list[list[str]]:
    """Spreadsheets quote TSV as they do CSV, but corpora such as Common Voice mean every quote literally."""
    with suppress(InputError):
        grid = _split(path, text, "\t")
        quote_swallowed_rows = any("\t" in cell and "\n" in cell for cells in grid for cell in cells)
        if not quote_swallowed_rows:
            return grid
    lines = islice(io.StringIO(text, newline=None), MOST_ROWS + 1)
    literal = [line.removesuffix("\n").split("\t") for line in lines]
    if len({len(cells) for cells in literal if len(cells) > 1}) == 1:
        return literal
    return _split(path, text, "\t")
