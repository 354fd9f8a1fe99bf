"""Find the table in a grid of text cells, as CSV and xlsx give them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from earmark.data.tables.limits import check_shape, within_limits
from earmark.data.tables.table import Row, Table
from earmark.errors import InputError

Grid = Sequence[Sequence[str]]

_PLAIN_NAME = re.compile(r"[a-z_]+")

SAMPLE_ROWS = 50
"""How many rows are looked at to tell a file's layout."""


def table_from_grid(path: Path, grid: Grid) -> Table:
    """Skip titles, empty rows, repeated headers and unnamed columns. Rows keep their place in the grid."""
    name = path.name
    top = header_index(grid)
    if top is None:
        raise InputError(f"{name} is empty")
    positions = _named_positions(grid[top], f"{name}, row {top + 1}")
    check_shape(name, len(grid), len(grid) * len(grid[top]))
    return Table(path, tuple(positions), within_limits(name, _rows(name, grid, top, positions)))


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


def header_index(grid: Grid) -> int | None:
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
