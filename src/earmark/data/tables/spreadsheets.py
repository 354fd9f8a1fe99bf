"""CSV, TSV and xlsx: grids of text cells, in which the table has to be found."""

import csv
import datetime
import io
import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from earmark.data.tables.table import MOST_ROWS, Row, Table, check_shape, check_size, within_limits
from earmark.errors import InputError

Grid = Sequence[Sequence[str]]

_PLAIN_NAME = re.compile(r"[a-z_]+")

SAMPLE_ROWS = 50
"""How many rows are looked at to tell a file's layout."""

_SEPARATORS = "\t,;|"
_SAMPLE_CHARACTERS = 1 << 16
_EXCEL_HINT = re.compile(r'"?sep=(.)"?(?:\r\n|\r|\n)', re.IGNORECASE)
_COMMON_VOICE_HEADER = re.compile(r"(?:^|\t) *client[_ ]id *(?:\t|\r?$)", re.IGNORECASE | re.MULTILINE)
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|totale|totaal|合计|合計|总计):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?(?:[-–%]|m?s|secs?|seconds|min|k?hz|db|samples|count|years)[)\]]?", re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"(?>[^"]|"")*+"(?![^\t\r\n])')


def read_delimited(path: Path, text: str) -> Table:
    # The default of 128 KB is less than a long reply, and the text is in memory already.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text[:_SAMPLE_CHARACTERS], candidate))
    grid = _split_tabs(path, text) if separator == "\t" else _split(path, text, separator)
    return _table_from_grid(path, grid)


def _fit(sample: str, separator: str) -> tuple[bool, int, int]:
    """Whether the separator splits the header, how many rows it gives that width, and the width.

    `csv.Sniffer` is misled by titles, decimal commas and lists inside cells.
    """
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    grid = list(islice(filter(None, reader), SAMPLE_ROWS))
    top = _header_index(grid)
    if top is None:
        return False, 0, 0
    width = len(grid[top])
    if width == 1:
        return False, 0, 1
    # Taking a later row for the header must not make a separator inside the cells look right.
    looks_like_names = not any(re.search(r"[\t,;|]", cell) for cell in grid[top])
    return looks_like_names, Counter(map(len, grid[top:]))[width], width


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
        if not quote_swallowed_rows and not _is_common_voice_as_released(text):
            return grid
    lines = islice(io.StringIO(text, newline=None), MOST_ROWS + 1)
    literal = [line.removesuffix("\n").split("\t") for line in lines]
    if len({len(cells) for cells in literal if len(cells) > 1}) == 1:
        return literal
    return _split(path, text, "\t")


def _is_common_voice_as_released(text: str) -> bool:
    """A list that pandas or a spreadsheet saved again has doubled quotes, and none outside a quoted cell."""
    if not _COMMON_VOICE_HEADER.search(text, endpos=_SAMPLE_CHARACTERS):
        return False
    return '""' not in text or '"' in _QUOTED_CELL.sub("", text)


class _Worksheet(NamedTuple):
    title: str
    grid: Grid
    doubtful: set[tuple[int, int]]
    """The row and column of each cell that reads as a formula without a saved value would."""


def read_xlsx(path: Path, data: bytes) -> Table:
    """Read the first visible sheet with several columns, which passes over a cover sheet of notes."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            sheet = _first_table(_visible_sheets(path.name, data))
            _check_formulas(path.name, data, sheet)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever zipfile and its XML parser raise
        raise InputError(f"{path.name} is not a readable xlsx workbook; save it as xlsx or CSV") from error
    return _table_from_grid(path, sheet.grid)


def _visible_sheets(name: str, data: bytes) -> Iterator[_Worksheet]:
    """The sheets that are read share the limits.

    One stray cell stands for all the empty ones before it, and a text that is stored once can fill any cell.
    """
    import openpyxl
    from openpyxl.cell.read_only import EMPTY_CELL

    with zipfile.ZipFile(io.BytesIO(data)) as packed:
        check_size(f"{name}, unpacked,", sum(part.file_size for part in packed.infolist()))
        stand_ins = (None, 0) if _awaits_calculation(packed) else (None,)
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    rows = cells = characters = 0
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # some writers state a wrong size, which would cut the table
        stored = []
        for row in sheet.iter_rows():
            stored.append(row)
            rows, cells = rows + 1, cells + len(row)
            check_shape(name, rows, cells)
        grid = [[_as_typed(cell) for cell in row] for row in stored]
        characters += sum(sum(map(len, row)) for row in grid)
        check_size(f"{name}, unpacked,", characters)
        doubtful = {
            (cell.row, cell.column)
            for cell in chain.from_iterable(stored)
            if cell is not EMPTY_CELL and cell.data_type == "n" and cell.value in stand_ins
        }
        yield _Worksheet(sheet.title, grid, doubtful)


def _awaits_calculation(packed: zipfile.ZipFile) -> bool:
    """XlsxWriter saves 0 for each formula, with this flag. openpyxl reports it even where it is absent."""
    part = "xl/workbook.xml"
    return part in packed.namelist() and b'fullCalcOnLoad="1"' in packed.read(part)


def _as_typed(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case bool(value):
            return str(value).upper()
        case int(value) | float(value):
            return _number_text(value, cell.number_format)
        case datetime.datetime() as moment:
            return str(moment).removesuffix(" 00:00:00")
        case datetime.time() as time if "s" not in cell.number_format.lower():
            # Excel takes a typed 1:30 for hours and minutes.
            return f"{time.hour}:{time.minute:02}"
        case value:
            return str(value)


def _number_text(value: float, number_format: str) -> str:
    """Keep the zeros that a format such as `000` or `0.0` shows, but never round."""
    if zeros := re.fullmatch(r"0+(?:\.(0+))?", number_format):
        shown = f"{value:0{len(number_format)}.{len(zeros[1] or '')}f}"
        if float(shown) == value:
            return shown
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _first_table(sheets: Iterator[_Worksheet]) -> _Worksheet:
    best = _Worksheet("", [], set())
    for sheet in sheets:
        best = max(best, sheet, key=lambda each: _header_width_up_to_two(each.grid))
        if _header_width_up_to_two(best.grid) == 2:
            break
    return best


def _header_width_up_to_two(grid: Grid) -> int:
    top = _header_index(grid)
    return 0 if top is None else min(2, sum(map(bool, grid[top])))


def _check_formulas(name: str, data: bytes, sheet: _Worksheet) -> None:
    """Only a second reading tells a formula that was never worked out from an empty cell or a typed 0."""
    import openpyxl

    if not sheet.doubtful:
        return
    formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True)[sheet.title]
    formulas.reset_dimensions()
    for cell in chain.from_iterable(formulas.iter_rows()):
        if cell.data_type == "f" and (cell.row, cell.column) in sheet.doubtful:
            raise InputError(
                f"{name}, cell {cell.coordinate}: the formula has no saved value; "
                "open the file in a spreadsheet program, recalculate and save it, or write values"
            )


def _table_from_grid(path: Path, grid: Grid) -> Table:
    """Skip titles, empty rows, repeated headers and unnamed columns. Rows keep their place in the grid."""
    name = path.name
    top = _header_index(grid)
    if top is None:
        raise InputError(f"{name} is empty")
    positions = _named_positions(grid[top], f"{name}, row {top + 1}")
    check_shape(name, len(grid), len(grid) * len(grid[top]))
    rows = within_limits(name, _rows(name, grid, top, positions))
    if len(rows) > 1 and _holds_totals(rows[-1], rows[:-1]):
        raise InputError(f"{rows[-1].place} holds the totals of the rows above it; remove it")
    if len(rows) > 1 and _holds_units(rows[0], rows[1:]):
        raise InputError(f"{rows[0].place} holds the units of the columns; remove it")
    return Table(path, tuple(positions), rows)


def _holds_totals(last: Row, above: Sequence[Row]) -> bool:
    """A word such as Total, sums of columns, and a gap. The word may also be an item's id or its text."""
    filled = {column: text for column in last.cells if (text := last.text(column))}
    if not 2 <= len(filled) < len(last.cells) or not _TOTAL.fullmatch(filled.pop(next(iter(filled)))):
        return False

    try:
        return all(
            math.isclose(_number(text), sum(_number(row.text(column)) for row in above), rel_tol=0.01)
            for column, text in filled.items()
        )
    except ValueError:
        return False


def _holds_units(first: Row, below: Sequence[Row]) -> bool:
    """A unit or a dash over columns of numbers, and nothing over the others."""
    filled = [column for column in first.cells if first.text(column)]
    if len(filled) == len(first.cells) or not all(_UNIT.fullmatch(first.text(column)) for column in filled):
        return False
    try:
        return bool([_number(row.text(column)) for row in below[:SAMPLE_ROWS] for column in filled])
    except ValueError:
        return False


def _number(text: str) -> float:
    return float(text.replace(",", ".") or 0)


def _rows(name: str, grid: Grid, top: int, positions: dict[str, int]) -> Iterator[Row]:
    header, width = grid[top], max(positions.values()) + 1
    for number, cells in enumerate(grid[top + 1 :], start=top + 2):
        if cells == header or not "".join(cells).strip():
            continue
        place = f"{name}, row {number}"
        if surplus := "".join(cells[width:]).strip():
            raise InputError(
                f'{place}: "{surplus[:40]}" lies past the last column ({header[width - 1].strip()}); '
                "name its column, or put quotes around a cell that holds the separator"
            )
        padded = cells if len(cells) >= width else [*cells, *[""] * (width - len(cells))]
        yield Row(place, {column: padded[position] for column, position in positions.items()})


def _header_index(grid: Grid) -> int | None:
    """The first row that is no title. A title is much narrower than the table, or set apart and narrower."""
    filled_rows = ((index, count) for index, cells in enumerate(grid) if (count := _filled(cells)))
    counts = dict(islice(filled_rows, SAMPLE_ROWS))
    if not counts:
        return None
    frequency = Counter(counts.values())
    usual = max(frequency, key=lambda count: (frequency[count], count))
    first_full = next(index for index, count in counts.items() if count >= usual)
    for index, count in counts.items():
        cells = grid[index]
        if cells[0].startswith("# ") and count != usual:
            continue
        set_apart = any(below not in counts for below in range(index, first_full))
        # A header is narrower than its rows above an index column, or where they hold stray separators.
        lacks_first_name = count > 1 and count == usual - 1 and not cells[0].strip()
        could_be_header = count > usual / 2 or (count > 1 and all(map(_PLAIN_NAME.fullmatch, cells)))
        if count >= usual or lacks_first_name or (could_be_header and not set_apart):
            return index
    return first_full


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _named_positions(header: Sequence[str], place: str) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        column = cell.strip()
        if column in positions:
            raise InputError(f'{place}: the header has two columns named "{column}"; rename one')
        if column:
            positions[column] = position
    return positions
