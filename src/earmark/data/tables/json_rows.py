"""JSON and JSONL, told apart by content."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from earmark.data.tables.table import (
    MOST_ROWS,
    TOO_DEEP,
    Row,
    Table,
    check_shape,
    format_suffix,
    within_limits,
)
from earmark.errors import InputError


class _RepeatedKeyError(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The last of two values would otherwise win, and in an object of rows by id a row would vanish."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


# Unlike orjson, this reads one value of many, and takes the NaN that Python's own writer puts out.
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)
# Commas and comment lines between values are passed over.
_NEXT_VALUE = re.compile(r"(?>[\s,]|(?:#|//).*)*+([^\s,])")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(path: Path, text: str) -> Table:
    name = path.name
    values = list(islice(_top_level_values(name, text), MOST_ROWS + 1))  # enough to be refused
    entries = _unwrap(path, values[0][1]) if len(values) == 1 else None
    if entries is None:
        entries = [(f"line {line}", value) for line, value in values]
    for where, value in entries:
        if not isinstance(value, dict):
            raise InputError(f'{name}, {where}: a row must be an object, such as {{"id": "1", ...}}')
    table = Table.from_rows(path, within_limits(name, (Row(f"{name}, {at}", row) for at, row in entries)))
    check_shape(name, len(entries), len(entries) * len(table.columns))
    return table


def _top_level_values(name: str, text: str) -> Iterator[tuple[int, Any]]:
    """Each value, with the line on which it starts."""
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.match(text, end):
        line += text.count("\n", start, found.start(1))
        start = found.start(1)
        try:
            value, end = _DECODER.raw_decode(text, start)
            if _SURROGATE_ESCAPE.search(text, start, end):
                # Half an emoji, as a cut reply leaves it, could be neither hashed nor stored.
                value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        except json.JSONDecodeError as error:
            # A JSONL row that was cut off is noticed only on the next line.
            entry = f" in the value that starts on line {line}" if error.lineno != line else ""
            raise InputError(
                f"{name}, line {error.lineno}, column {error.colno}: invalid JSON{entry} "
                f"({error.msg.removesuffix(' at')}); correct it, or remove a row that was cut off"
            ) from error
        except _RepeatedKeyError as error:
            raise InputError(
                f'{name}, from line {line}: an object has the key "{error}" twice; keep one'
            ) from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{name}, line {line}: {TOO_DEEP}, or too long a number") from error
        yield line, value


def _unwrap(path: Path, document: Any) -> list[tuple[str, Any]] | None:
    """The rows inside a file's only value, or None if that value is itself a row."""
    if isinstance(document, list):
        check_shape(path.name, len(document), len(document))
        return [(f"entry {number}", value) for number, value in enumerate(document, start=1)]
    if not isinstance(document, dict):
        return None
    if all(isinstance(value, dict) for value in document.values()):
        return _keyed_rows(path.name, document)
    if len(document) > 1 and format_suffix(path) != ".json" and "id" in document:
        return None  # JSONL of one row, which may well hold a list of messages
    arrays = [key for key, value in document.items() if _holds_rows(value)]
    if len(arrays) > 1:
        raise InputError(f"{path.name} holds several lists of rows ({', '.join(arrays)}); keep one to a file")
    return _unwrap(path, document[arrays[0]]) if arrays else None


def _keyed_rows(name: str, document: dict[str, dict[str, Any]]) -> list[tuple[str, Any]]:
    """Rows by id, or else columns by row number, which is what pandas writes by default."""
    inner_keys = dict.fromkeys(key for value in document.values() for key in value)
    check_shape(name, len(document), len(document) * len(inner_keys))
    if all(key.isdigit() for key in inner_keys):
        rows = {key: {column: cells.get(key) for column, cells in document.items()} for key in inner_keys}
    else:
        rows = {key: {"id": key, **row} for key, row in document.items()}
    return [(f'entry "{key}"', row) for key, row in rows.items()]


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
