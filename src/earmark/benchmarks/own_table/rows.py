"""Read every row before complaining, so that one pass of mending is enough."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from earmark.data.tables import Row, cell_text
from earmark.errors import InputError
from earmark.types import Clip

_MOST_FAULTS_SHOWN = 10

T = TypeVar("T")


def text_in(row: Row, column: str | None) -> str:
    """A cell's trimmed text; empty where the table has no such column."""
    return "" if column is None else tidy(cell_text(row.cells.get(column)))


def tidy(text: str) -> str:
    """Undo what nobody sees or means: no-break spaces from pasting, and the padding of exports."""
    return text.replace("\xa0", " ").replace("\0", "").strip()


def read_each(rows: Iterable[Row], read: Callable[[Row], T]) -> list[T]:
    """Apply `read`, and raise its `InputError`s together, each with its row's place."""
    values, faults = [], []
    for row in rows:
        try:
            values.append(read(row))
        except InputError as error:
            faults.append(f"{row.place}: {error}")
    raise_faults(faults)
    return values


class RowFaultsError(InputError):
    """Rows that cannot be read. Each fault starts with its row's place."""

    def __init__(self, faults: Sequence[str]) -> None:
        hidden = len(faults) - _MOST_FAULTS_SHOWN
        rest = [f"... and {hidden} more"] if hidden > 0 else []
        super().__init__("\n".join([*faults[:_MOST_FAULTS_SHOWN], *rest]))
        self.faults = faults

    def other_rows(self, rows: Iterable[Row]) -> list[Row]:
        # A file's name may hold a colon too.
        places = {fault[: colon.start()] for fault in self.faults for colon in re.finditer(": ", fault)}
        return [row for row in rows if row.place not in places]


@dataclass
class Refused:
    """The rows that a reader left out."""

    faults: list[str] = field(default_factory=list)
    clips: list[tuple[str, Clip]] = field(default_factory=list)
    """The place and the clip of each whose media could be named."""


def raise_faults(faults: Sequence[str]) -> None:
    if faults:
        raise RowFaultsError(faults)
