"""A row's cells as text, and errors and notes on rows. All rows are read before any error is raised."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from earmark.data.tables import Row, cell_text
from earmark.errors import InputError
from earmark.types import Clip

_MOST_FAULTS_SHOWN = 10
_SPREADSHEET_ERRORS = {
    "#DIV/0!",
    "#ERROR!",
    "#N/A",
    "#NAME?",
    "#NULL!",
    "#NUM!",
    "#REF!",
    "#SPILL!",
    "#VALUE!",
}

T = TypeVar("T")


def text_in(row: Row, column: str | None) -> str:
    """A cell's trimmed text; empty where the table has no such column."""
    return "" if column is None else tidy(cell_text(row.cells.get(column)))


def texts_of(value: Any, column: str) -> list[str]:
    """One text, or those of a list. An object stands for its `text`, as in SQuAD and ARC."""
    if isinstance(value, Mapping):
        if "text" not in value:
            raise InputError(f'"{column}" holds an object with no "text"; give the text alone')
        return texts_of(value["text"], column)
    if getattr(value, "ndim", 0) > 0:  # an array
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [only_text(element, column) for element in value]
    text = tidy(cell_text(value))
    if text in _SPREADSHEET_ERRORS:
        raise InputError(f'"{column}" holds the spreadsheet error {text}; type the value in again')
    return [text]


def only_text(value: Any, column: str) -> str:
    texts = texts_of(value, column)
    if len(texts) != 1:
        raise InputError(f'"{column}" holds a list of {len(texts)} values; give one')
    return texts[0]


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
    raise_row_errors(faults)
    return values


class BadRowsError(InputError):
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


def read_past_bad_rows(
    rows: Sequence[Row], read: Callable[[Sequence[Row]], T], refused: Refused | None
) -> tuple[T | None, Sequence[Row]]:
    """What `read` makes of the rows that it can take, and those rows. It makes None if it can take none.

    The others are named in `refused`. Without that, their errors are raised.
    """
    while True:
        try:
            return read(rows), rows
        except BadRowsError as error:
            others = error.other_rows(rows)
            if refused is None or len(others) == len(rows):
                raise
            refused.faults += error.faults
            if not (rows := others):
                return None, rows


def raise_row_errors(faults: Sequence[str]) -> None:
    if faults:
        raise BadRowsError(faults)


def spelling_notes(column: str, values: Iterable[str]) -> list[str]:
    """Point out `Dog` beside `dog`. They are not merged, since chords and ids do differ by case."""
    first_spellings: dict[str, str] = {}
    for value in dict.fromkeys(values):
        key = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        if (first := first_spellings.setdefault(key, value)) != value:
            return [f'"{column}" has both "{first}" and "{value}", which count as different.']
    return []
