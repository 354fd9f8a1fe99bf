"""Reading the sources' tables and indexes, and saying what was expected where they differ."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from earmark.data.sources import Source
from earmark.data.tables import Row, Table, read_table
from earmark.data.tables.encoding import decode_text
from earmark.errors import InputError
from earmark.types import Clip

_MOST_KEYS_LISTED = 8
_TRUTHS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def rows_of(table: Table | Path, *columns: str) -> Sequence[Row]:
    table = read_table(table) if isinstance(table, Path) else table
    table.require(*columns)
    return table.renamed(dict.fromkeys(columns, ())).rows


def shard_rows(source: Source, shards: Sequence[str], *columns: str) -> list[Row]:
    return [row for shard in shards for row in rows_of(source.table(shard), "audio", *columns)]


def split_rows(source: Source, config: str, split: str, *columns: str) -> list[Row]:
    return shard_rows(source, source.split_files(config, split), *columns)


def audio_of(source: Source, row: Row) -> Clip:
    """A row's embedded audio, or the file that it names."""
    cell = row.cells["audio"]
    if not isinstance(cell, Clip) and not row.text("audio"):
        raise InputError(f"{row.place} has no audio. Get the file again.")
    return cell if isinstance(cell, Clip) else source.clip(row.text("audio"))


def truth_of(row: Row, column: str) -> bool:
    if (truth := _TRUTHS.get(row.text(column).lower())) is None:
        raise InputError(f'{row.place}: {column} is "{row.text(column)}", where true or false was expected.')
    return truth


def literal_tsv(name: str, data: bytes, columns: Sequence[str] | None = None) -> Table:
    """A speech corpus's TSV, in which quotes are part of the text. `columns` names those of a bare one."""
    lines = io.StringIO(decode_text(data, name), newline="")
    reader = csv.DictReader(lines, columns, delimiter="\t", quoting=csv.QUOTE_NONE, escapechar="\\")
    rows = [Row(f"{name}, row {reader.line_num}", cells) for cells in reader]
    return Table(Path(name), tuple(reader.fieldnames or ()), rows)


class Index:
    """Nested JSON objects, which name the missing and the present keys when a look-up fails."""

    def __init__(self, value: Any, place: str) -> None:
        self.value, self.place = value, place

    @classmethod
    def read(cls, path: Path) -> "Index":
        try:
            return cls(orjson.loads(decode_text(path.read_bytes(), path.name)), path.name)
        except orjson.JSONDecodeError as error:
            raise InputError(f"{path} is not valid JSON ({error}). Get it again.") from error

    def __getitem__(self, key: str) -> "Index":
        entries = self._entries()
        if key not in entries:
            found = ", ".join(list(entries)[:_MOST_KEYS_LISTED]) + ", ..." * (
                len(entries) > _MOST_KEYS_LISTED
            )
            raise InputError(f'{self.place}: expected the key "{key}", but found {found or "none"}.')
        return Index(entries[key], f"{self.place}, {key}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def _entries(self) -> Mapping[str, Any]:
        if not isinstance(self.value, dict):
            raise InputError(f"{self.place}: expected an object, but found {str(self.value)[:40]}.")
        return self.value
