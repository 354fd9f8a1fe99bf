"""What every format is read into."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from earmark.data.tables.cells import cell_text
from earmark.errors import InputError


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """Where the user finds it, such as `questions.csv, row 14`."""
    cells: Mapping[str, Any]
    """Text for CSV and xlsx, otherwise the stored values. A key that a JSON row lacks is missing here too."""

    def text(self, key: str) -> str:
        """A cell as trimmed text; empty if it is missing."""
        return cell_text(self.cells.get(key)).strip()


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

    def renamed(self, aliases: Mapping[str, Sequence[str]]) -> "Table":
        """The table with each key of `aliases` as the name of the column that it, or an alias, finds."""
        found = {name: self.find(name, *others) for name, others in aliases.items()}
        names = {column: name for name, column in found.items() if column not in (None, name)}
        if not names:
            return self
        rows = [Row(row.place, {names.get(k, k): cell for k, cell in row.cells.items()}) for row in self.rows]
        return Table(self.path, tuple(names.get(column, column) for column in self.columns), rows)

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
