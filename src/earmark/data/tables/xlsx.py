"""Excel workbooks, with each cell as the text that was typed."""

import datetime
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from earmark.data.tables.grid import Grid, header_index, table_from_grid
from earmark.data.tables.limits import check_shape, check_size
from earmark.data.tables.table import Table
from earmark.errors import InputError


def read_xlsx(path: Path, data: bytes) -> Table:
    """Read the first visible sheet with several columns, which passes over a cover sheet of notes."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            grids = _visible_grids(path.name, data)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever zipfile and its XML parser raise
        raise InputError(f"{path.name} is not a readable xlsx workbook; save it as xlsx or CSV") from error
    return table_from_grid(path, max(grids, key=_header_width_up_to_two, default=[]))


def _visible_grids(name: str, data: bytes) -> list[Grid]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as packed:
        check_size(f"{name}, unpacked,", sum(part.file_size for part in packed.infolist()))
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    grids: list[Grid] = []
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some writers state a wrong size, which would cut the table
            grids.append([[_as_typed(cell) for cell in cells] for cells in _rows_of(name, sheet)])
    return grids


def _rows_of(name: str, sheet: Any) -> list[Any]:
    """One stray cell far to the right or below stands for all the empty ones before it."""
    rows, cells = [], 0
    for row in sheet.iter_rows():
        rows.append(row)
        cells += len(row)
        check_shape(name, len(rows), cells)
    return rows


def _header_width_up_to_two(grid: Grid) -> int:
    top = header_index(grid)
    return 0 if top is None else min(2, sum(map(bool, grid[top])))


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
