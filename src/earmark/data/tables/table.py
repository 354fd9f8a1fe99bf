"""What every format is read into: a `Table` of rows, the limits on its size, and the parsers of its cells."""

import ast
import datetime
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, Self

from earmark.data.files import HubFolder
from earmark.errors import InputError

# The limits lie well above real use, and stop a runaway file early.
MOST_BYTES = 2**30
MOST_ROWS = 5_000_000
MOST_CELLS = 50_000_000
MOST_ROW_CHARACTERS = 32_000_000
DEEPEST_NESTING = 100
TOO_DEEP = f"too deep a nesting (the limit is {DEEPEST_NESTING} levels)"

_QUOTED = r"""'(?>[^'\\]|\\.)*+'|"(?>[^"\\]|\\.)*+\""""
_PYTHON_ELEMENT = re.compile(rf"{_QUOTED}|[-+]?\d[\d.eE+-]*+|True|False|None")
# NumPy, and so pandas, leaves out the commas.
_PYTHON_ELEMENTS = re.compile(rf"\s*+(?>(?:{_PYTHON_ELEMENT.pattern})(?:\s*+,\s*+|\s++|$))*+")
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(?:s|sec|seconds?)?")
_GROUPED_DIGITS = re.compile(r"\d{1,3}([., '])\d{3}(?!\1)[.,]\d+")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")

_LABELLED = re.compile(
    r"""(?: [(（\[] (?P<enclosed>[a-z]|\d{1,2}) [)）\]] [.:]?
          | (?P<letter>[a-z]) (?: [)）:：、．] | \.(?![a-z]\.) )  # but not "A.M."
          | (?P<number>\d{1,2}) (?: [)）、] | \.\s )              # but not "1.5"
        ) \s*+ (?P<text>.+)""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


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
class Origin:
    """Which data a table holds, as a run records it."""

    name: str
    """Short, for a benchmark that has no other."""
    location: str
    """The absolute path or the hub data set, with any config, split and folder of media."""
    local: Path | None = None
    """The file or folder that was read; None on the hub."""
    revision: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    path: Path
    columns: tuple[str, ...]
    rows: Sequence[Row] = field(repr=False)
    media_folder: Path | HubFolder | None = None
    """Where relative media paths start, if not beside `path`."""
    origin: Origin | None = None
    """Set by `read_data`, for all but rows in memory."""
    notes: tuple[str, ...] = ()
    """What the reader chose or left out, for the user to see."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The layout's own column for a role. It yields to `--column`, and wins over the usual names."""

    @property
    def folder(self) -> Path | HubFolder:
        """Where relative media paths start."""
        folder = self.media_folder or self.path.parent
        return folder.absolute() if isinstance(folder, Path) else folder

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
        return replace(self, columns=tuple(names.get(column, column) for column in self.columns), rows=rows)

    def require(self, *names: str) -> tuple[str, ...]:
        """The column for each of `names`."""
        found = [self.find(name) for name in names]
        if missing := [name for name, column in zip(names, found, strict=True) if column is None]:
            raise InputError(
                f"{self.path.name} lacks {', '.join(missing)}: expected the columns {', '.join(names)}, "
                f"but found {', '.join(self.columns) or 'none'}"
            )
        return tuple(column for column in found if column is not None)


def format_suffix(path: PurePath) -> str:
    """The extension that hints at the format: `.csv` for `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@lru_cache(maxsize=4096)
def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def within_limits(name: str, rows: Iterable[Row]) -> list[Row]:
    """Take rows until one is too large. A packed format can repeat one long text in every row."""
    taken: list[Row] = []
    total = cells = 0
    for row in rows:
        characters = _characters(row)
        if characters > MOST_ROW_CHARACTERS:
            raise InputError(
                f"{row.place} is longer than the limit of {MOST_ROW_CHARACTERS:,} characters; "
                "keep media in files, and look for a quote that is not closed"
            )
        total += characters
        cells += len(row.cells)
        check_size(name, total)
        check_shape(name, len(taken) + 1, cells)
        taken.append(row)
    return taken


def check_size(name: str, size_bytes: int) -> None:
    if size_bytes > MOST_BYTES:
        raise InputError(f"{name} holds more than the limit of {MOST_BYTES / 2**30:g} GiB; split it")


def check_shape(name: str, rows: int, cells: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name} has more than the limit of {MOST_ROWS:,} rows; split it")
    if cells > MOST_CELLS:
        raise InputError(
            f"{name} has more than the limit of {MOST_CELLS:,} cells; split it, or remove unused columns"
        )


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
    raise InputError(f"{row.place}: {TOO_DEEP}")


def is_missing(value: Any) -> bool:
    """pandas writes NaN for a value that a row lacks."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def cell_text(value: Any) -> str:
    """A cell as text, untrimmed. A missing value is empty; a list or an object is JSON."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def parse_list(value: Any) -> list[str] | None:
    """The elements of a list, or of a JSON or Python list written as text. None if it is neither."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [cell_text(element) for element in value]
    text = value.strip() if isinstance(value, str) else ""
    if text[:1] + text[-1:] != "[]":
        return None
    try:
        return parse_list(json.loads(text, parse_int=str, parse_float=str, parse_constant=str, strict=False))
    except (ValueError, RecursionError):
        return _python_elements(text[1:-1])


def _python_elements(text: str) -> list[str] | None:
    if not _PYTHON_ELEMENTS.fullmatch(text):
        return None
    try:
        return [_unquote(element) for element in _PYTHON_ELEMENT.findall(text)]
    except (SyntaxError, ValueError):
        return None


def _unquote(element: str) -> str:
    if element[0] not in "'\"":
        return element
    if "\\" not in element:
        return element[1:-1]
    with warnings.catch_warnings(action="ignore"):  # an unknown escape stays as typed
        return str(ast.literal_eval(element))


def parse_seconds(value: Any, *, decimal_comma: bool = False) -> float | None:
    """Seconds from a number, `MM:SS` or `HH:MM:SS`; None for an empty cell.

    `1,500` is refused unless `decimal_comma` is known. The error names the value; the caller adds the place.
    """
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    # NaN is as often a failed calculation as an empty cell.
    text = str(value) if isinstance(value, float) else unicodedata.normalize("NFKC", cell_text(value)).strip()
    if not text:
        return None
    if not decimal_comma and _THOUSANDS_OR_DECIMALS.fullmatch(text):
        meanings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise InputError(f'"{text}" could mean {meanings} seconds; write one of those')
    if grouped := _GROUPED_DIGITS.fullmatch(text):
        text = text.replace(grouped[1], "")
    if time := _TIME.fullmatch(text.lower()):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in time.groups("0"))
        total_s = hours * 3600 + minutes * 60 + seconds
        if math.isfinite(total_s) and not (time[2] and seconds >= 60) and not (time[1] and minutes >= 60):
            return total_s
    raise InputError(f'"{text}" is not a time; write seconds (90.5) or MM:SS (1:30.5)')


def split_label(choice: str) -> tuple[int, str] | None:
    """The zero-based position that a choice's label stands for, and the text after it."""
    found = _LABELLED.fullmatch(choice.strip())
    if not found:
        return None
    label = found["enclosed"] or found["letter"] or found["number"]
    return int(label) - 1 if label.isdigit() else ord(label.lower()) - ord("a"), found["text"].strip()


def strip_labels(choices: Sequence[str]) -> tuple[str, ...]:
    """Remove labels only if all choices carry them in sequence; otherwise they are content (`E. coli`)."""
    texts = []
    for position, choice in enumerate(choices):
        labelled = split_label(choice)
        if labelled is None or labelled[0] != position:
            return tuple(choices)
        texts.append(labelled[1])
    return tuple(texts)
