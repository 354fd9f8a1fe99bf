"""The files of a split as one table: shards joined, media found, and classes named."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from earmark.data.contents import (
    FILE_NAME,
    Contents,
    Files,
    has_media_extension,
    is_media_name,
    is_metadata,
    media_names,
)
from earmark.data.files import inside_name, spellings
from earmark.data.sources import Source
from earmark.data.tables import Row, Table
from earmark.data.tables.read import read_text
from earmark.data.tables.table import format_suffix, within_limits
from earmark.errors import InputError
from earmark.text import and_others, first_few
from earmark.types import Clip

TRANSCRIPT_SUFFIXES = (".normalized.txt", ".txt", ".lab")

_FILES_LOOKED_FOR = 3
_NO_LABEL = "-1"
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# As HTK, TIMIT and Audacity write them.
_TIMED_LABEL = re.compile(r"\s*\d+(?:\.\d+)?[ \t]+(?:\d+\.\d+|\d{4,})\s")


def read_splits(source: Source, contents: Contents, splits: Sequence[str], *, name_splits: bool) -> Table:
    """With `name_splits`, each row gets the column `split`."""
    tables, notes = [], list(contents.notes)
    for split in splits:
        files = contents.splits[split]()
        of_split = _read_files(source, files, contents)
        notes += _unlisted(files, of_split)
        for folder, table in of_split:
            if name_splits and not table.find("split"):
                rows = [Row(row.place, {"split": split, **row.cells}) for row in table.rows]
                table = replace(table, columns=("split", *table.columns), rows=rows)
            tables.append((folder, table))
    table = replace(_joined(source, tables), notes=tuple(notes))
    if contents.is_saved and isinstance(table.folder, Path) and not _finds_media(source, "", table):
        return replace(table, media_folder=table.folder.parent)  # where the program that saved it ran
    return table


def with_class_names(table: Table, classes: Mapping[str, Mapping[str, str]]) -> Table:
    """Put the names that a card gives in place of the labels' numbers."""
    columns = {
        column: (names, set(names.values())) for column, names in classes.items() if column in table.columns
    }

    def named(row: Row, column: str) -> Any:
        (names, known), cell, text = columns[column], row.cells.get(column), row.text(column)
        if not text or (isinstance(cell, str) and text in known):
            return cell
        if text != _NO_LABEL and text not in names:
            raise InputError(
                f'{row.place}: "{text}" is not among the classes that README.md lists for "{column}"'
            )
        return names.get(text)

    if not columns:
        return table
    rows = [
        Row(row.place, {**row.cells, **{column: named(row, column) for column in columns}})
        for row in table.rows
    ]
    return replace(table, rows=rows)


def _read_files(source: Source, files: Files, contents: Contents) -> list[tuple[str, Table]]:
    """Each table, with the folder in which its media paths start."""
    if files.media and not files.tables:
        with_labels = not contents.config.is_set("drop_labels")
        return [("", _table_of_recordings(source, files.media, with_labels=with_labels))]
    found = []
    for name, table in zip(files.tables, source.tables(files.tables), strict=True):
        if not is_metadata(name):
            found.append(("" if contents.is_saved else _media_folder(source, name, table), table))
            continue
        table = _as_metadata(name, table)
        rows = [row for row in table.rows if files.only is None or row.text(FILE_NAME) in files.only]
        found.append((posixpath.dirname(name), replace(table, rows=rows)))
    return found


def refuse_garbled_names(names: Sequence[str]) -> None:
    """They become ids, which a run stores as text."""
    if garbled := [_UNDECODED_BYTE.sub("?", name) for name in names if _UNDECODED_BYTE.search(name)]:
        raise InputError(f"the name of {and_others(garbled)} is not UTF-8. Rename it, by hand or with convmv")


def _table_of_recordings(source: Source, names: Sequence[str], *, with_labels: bool) -> Table:
    """Folders name classes if there are several, all equally deep."""
    refuse_garbled_names(names)
    labels = [posixpath.basename(posixpath.dirname(name)) for name in names]
    are_classes = with_labels and len(set(labels)) > 1 and len({name.count("/") for name in names}) == 1
    columns = {FILE_NAME: names, "label": labels if are_classes else (), "text": _texts_beside(source, names)}
    rows = [
        Row(name, {column: cells[at] for column, cells in columns.items() if cells})
        for at, name in enumerate(names)
    ]
    return Table.from_rows(Path(source.label), rows)


def _texts_beside(source: Source, names: Sequence[str]) -> list[str]:
    """Each recording's transcript, if most have a text file of their name. On the hub, each is a download."""

    def beside(name: str) -> str | None:
        return next(
            filter(source.has, (posixpath.splitext(name)[0] + end for end in TRANSCRIPT_SUFFIXES)), None
        )

    if not isinstance(source.folder(""), Path):
        return []
    texts = {name: read_text(source.file(file)).strip() for name in names if (file := beside(name))}
    if 2 * len(texts) <= len(names) or are_timed_labels(texts.values()):
        return []
    if missing := [name for name in names if name not in texts]:
        raise InputError(
            f"most recordings have a transcript beside them, but not {first_few(missing)}. "
            "Add what is missing (an empty file if nobody speaks), or list the recordings in a table"
        )
    return list(texts.values())


def are_timed_labels(texts: Collection[str]) -> bool:
    """Whether most of the files beside some recordings hold times, and so are no transcripts."""
    return 2 * sum(bool(_TIMED_LABEL.match(text)) for text in texts) > len(texts)


def _as_metadata(name: str, table: Table) -> Table:
    """`file_name` holds the recording, `file_names` several, and `X_file_name` the column X."""
    aliases = {FILE_NAME: ["file_names"]} | {
        column.rpartition("_file_name")[0]: [column]
        for column in table.columns
        if column.endswith(("_file_name", "_file_names"))
    }
    # Every split has a file of this name.
    folder = name.removesuffix(posixpath.basename(name))
    table = replace(table, rows=[Row(folder + row.place, row.cells) for row in table.rows]).renamed(aliases)
    has_rival = FILE_NAME in table.columns and table.find("file")
    return replace(table, roles={"audio": FILE_NAME}) if has_rival else table


def _media_folder(source: Source, name: str, table: Table) -> str:
    """Beside the table, unless its recordings are found from the data set's root and not from there."""
    beside = posixpath.dirname(name)
    embeds_media = any(isinstance(cell, Clip) for row in table.rows[:1] for cell in row.cells.values())
    if not beside or embeds_media:
        return ""
    return next((folder for folder in (beside, "") if _finds_media(source, folder, table)), beside)


def _finds_media(source: Source, folder: str, table: Table) -> bool:
    return any(
        source.has(posixpath.join(folder, name)) for name in islice(media_names(table), _FILES_LOOKED_FOR)
    )


def _unlisted(files: Files, tables: Sequence[tuple[str, Table]]) -> list[str]:
    if not files.tables or not files.media:
        return []
    known = {
        inside_name(posixpath.join(folder, name.strip()))
        for folder, table in tables
        for row in table.rows
        for cell in row.cells.values()
        for name in (cell if isinstance(cell, list) else [cell])
        if isinstance(name, str) and is_media_name(name)
    }
    unlisted = [name for name in files.media if not known.intersection(spellings(name))]
    if not unlisted:
        return []
    return [f"{and_others(unlisted)} is left out, since {files.tables[0]} does not list it."]


def _joined(source: Source, tables: Sequence[tuple[str, Table]]) -> Table:
    filled = [(folder, table) for folder, table in tables if table.rows]
    if not filled:
        raise InputError("there are no rows")
    first = filled[0][1]
    for _, table in filled:
        _check_same_columns(first, table)
    root = posixpath.commonpath([folder for folder, _ in filled])
    elsewhere = ((folder, table) for folder, table in filled if folder != root)
    paths = {name for folder, table in elsewhere for name in _columns_of_paths(source, folder, table)}

    def rows() -> Iterator[Row]:
        for folder, table in filled:
            below = folder.removeprefix(root).lstrip("/")
            for row in table.rows:
                moved = {name: _from(below, row.cells[name]) for name in paths & row.cells.keys() if below}
                yield Row(row.place, {**row.cells, **moved}) if moved else row

    return Table(
        Path(source.label),
        tuple(dict.fromkeys(column for _, table in filled for column in table.columns)),
        within_limits(source.label, rows()),
        media_folder=source.folder(root),
        roles=first.roles,
    )


def _check_same_columns(first: Table, other: Table) -> None:
    """A JSON file may lack a key that none of its rows needs."""
    ours, theirs = set(first.columns), set(other.columns)
    may_lack = format_suffix(first.path) in (".json", ".jsonl", ".ndjson")
    if ours != theirs and not (may_lack and (ours < theirs or theirs < ours)):
        raise InputError(
            f"{first.path.name} and {other.path.name} differ in their columns "
            f"({', '.join(sorted(ours ^ theirs))}), so they are not one table. Name the file that you mean"
        )


def _columns_of_paths(source: Source, folder: str, table: Table) -> Iterator[str]:
    """A transcript, too, may end in the name of a file."""
    for column in table.columns:
        cells = (row.cells.get(column) for row in table.rows)
        entries = (entry for cell in cells for entry in (cell if isinstance(cell, list) else [cell]))
        texts = [entry.strip() for entry in entries if isinstance(entry, str) and entry.strip()]
        names = list(filter(has_media_extension, texts))
        are_all_names = names and len(names) == len(texts) and not all(" " in name for name in names)
        is_found = any(
            source.has(_from(folder, name)) for name in names[:_FILES_LOOKED_FOR] if inside_name(name)
        )
        if column == FILE_NAME or are_all_names or is_found:
            yield column


def _from(folder: str, cell: Any) -> Any:
    """The cell with its relative paths starting above `folder`."""
    if isinstance(cell, list):
        return [_from(folder, element) for element in cell]
    if not isinstance(cell, str) or "://" in cell:
        return cell
    name = cell.strip().replace("\\", "/")
    return posixpath.normpath(posixpath.join(folder, name)) if name else cell
