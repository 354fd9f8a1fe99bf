"""What every format is read into."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from earmark.errors import InputError


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """Where the user finds it, such as `questions.csv, row 14`."""
    cells: Mapping[str, Any]
    """Text for CSV and xlsx, otherwise the stored values. A key that a JSON row lacks is missing here too."""


@dataclass(frozen=True, slots=True)
class Table:
    path: Path
    columns: tuple[str, ...]
    rows: Sequence[Row] = field(repr=False)

    @classmethod
    def from_rows(cls, path: Path, rows: Sequence[Row]) -> Self:
        """For rows that carry their own keys: the columns are all of those, trimmed."""
        keys = dict.fromkeys(key for row in rows for key in row.cells)
        names = {key: str(key).strip() for key in keys}
        if any(key != name for key, name in names.items()):
            rows = [Row(row.place, {names[key]: cell for key, cell in row.cells.items()}) for row in rows]
        return cls(path, tuple(dict.fromkeys(names.values())), rows)

    def find(self, *names: str) -> str | None:
        """The column for the first of `names` that matches one, ignoring case, spaces, `-` and `_`."""
        for name in names:
            if name in self.columns:
                return name
            for column in self.columns:
                if _loosely(column) == _loosely(name):
                    return column
        return None

    def require(self, *names: str) -> tuple[str, ...]:
        """The column for each of `names`."""
        found = [self.find(name) for name in names]
        if missing := [name for name, column in zip(names, found, strict=True) if column is None]:
            raise InputError(
                f"{self.path.name} lacks {', '.join(missing)}: expected the columns {', '.join(names)}, "
                f"but found {', '.join(self.columns) or 'none'}"
            )
        return tuple(column for column in found if column is not None)


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
