"""The tab-separated lists that Common Voice and MTG-Jamendo ship."""

from collections.abc import Iterator
from pathlib import Path

from earmark.errors import InputError


def read_tsv(path: Path, *columns: str) -> Iterator[list[str]]:
    """The cells of `columns`, a row at a time.

    Neither corpus quotes, so a sentence may hold a lone quotation mark. A row's last cell may hold tabs.
    """
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        header = next(lines, "").rstrip("\n").split("\t")
        if missing := [column for column in columns if column not in header]:
            raise InputError(f"{path} has no column {missing[0]}; download it again")
        positions = [header.index(column) for column in columns]
        for number, line in enumerate(lines, start=2):
            cells = line.rstrip("\n").split("\t", len(header) - 1)
            if len(cells) > max(positions):
                yield [cells[position] for position in positions]
            elif line.strip():
                raise InputError(f"{path}, line {number} is cut short; download the file again")


def number_in(path: Path, cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        raise InputError(f'{path}: "{cell}" is not a duration; download the file again') from None
