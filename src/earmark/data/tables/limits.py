"""Bounds on what one table may cost. They lie well above real use, and stop a runaway file early."""

from collections.abc import Iterable
from typing import Any

from earmark.data.tables.table import Row
from earmark.errors import InputError

MOST_BYTES = 2**30
MOST_ROWS = 5_000_000
MOST_CELLS = 50_000_000
MOST_ROW_CHARACTERS = 32_000_000
DEEPEST_NESTING = 100
VALUE_BYTES = 8
"""The least that a value takes once it is unpacked."""

TOO_DEEP = f"too deep a nesting (the limit is {DEEPEST_NESTING} levels)"


class LimitError(InputError):
    """A table is too large, so another copy of it would be refused too."""


def check_size(name: str, size_bytes: float) -> None:
    if size_bytes > MOST_BYTES:
        raise LimitError(f"{name} holds more than the limit of {MOST_BYTES / 2**30:g} GiB; split it")


def check_shape(name: str, rows: int, cells: int) -> None:
    if rows > MOST_ROWS:
        raise LimitError(f"{name} has more than the limit of {MOST_ROWS:,} rows; split it")
    if cells > MOST_CELLS:
        raise LimitError(
            f"{name} has more than the limit of {MOST_CELLS:,} cells; split it, or remove unused columns"
        )


def within_limits(name: str, rows: Iterable[Row]) -> list[Row]:
    """Take rows until one is too large. A packed format can repeat one long text in every row."""
    taken: list[Row] = []
    total = cells = 0
    for row in rows:
        characters = _characters(row)
        if characters > MOST_ROW_CHARACTERS:
            raise LimitError(
                f"{row.place} is longer than the limit of {MOST_ROW_CHARACTERS:,} characters; "
                "keep media in files, and look for a quote that is not closed"
            )
        total += characters
        cells += len(row.cells)
        check_size(name, total)
        check_shape(name, len(taken) + 1, cells)
        taken.append(row)
    return taken


def _characters(row: Row) -> int:
    """The length of a row's texts at every depth. Any other value counts as one."""
    total = 0
    level: Iterable[Any] = row.cells.values()
    for _ in range(DEEPEST_NESTING):
        deeper: list[Any] = []
        for value in level:
            total += len(value) if isinstance(value, str) else 1
            if isinstance(value, (list, dict)):
                deeper += value.values() if isinstance(value, dict) else value
        if not deeper:
            return total
        level = deeper
    raise LimitError(f"{row.place}: {TOO_DEEP}")
