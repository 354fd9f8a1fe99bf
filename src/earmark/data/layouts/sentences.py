"""A `.txt` file of sentences to speak: one to a line, with no header, and perhaps an id before each."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from earmark.data.tables import Row, Table
from earmark.data.tables.read import read_table_or_lines
from earmark.data.tables.table import format_suffix
from earmark.errors import InputError
from earmark.media.source import AUDIO_EXTENSIONS, VIDEO_EXTENSIONS

_HEADINGS = {"id", "say", "text", "sentence", "transcript", "question", "audio", "video", "file", "path"}
_MEDIA_ENDINGS = (*AUDIO_EXTENSIONS, *VIDEO_EXTENSIONS)
_LIST_NUMBER = re.compile(r"^\s*(\d{1,7})[.)] +")


def read_sentences(path: Path) -> Table | None:
    """None for a table that was saved as `.txt`: it has a header, several columns, or names media."""
    if format_suffix(path) != ".txt":
        return None
    found = read_table_or_lines(path, lambda cell: cell.lower() in _HEADINGS)
    if isinstance(found, Table) or not found.first_words:
        return None
    has_ids = found.has_sure_ids
    # The tab after an id parts no columns.
    texts = [line.strip() for line in found.lines if line.strip()]
    lines = [re.sub(r"\s+", ",", text, count=1) for text in texts] if has_ids else texts
    # Most lines below a possible header decide, since a sentence too may end in a URL or a file's name.
    body = lines[1:] or lines
    if 2 * sum(map(_has_columns, body)) > len(body):
        return None
    if found.is_kaldi and not has_ids:
        raise InputError(
            f"{path.name}: each line starts with what may be an id or a word, such as "
            f'"{found.first_words[0]}". Save it as CSV, with the texts in the column say and any ids in id.'
        )
    if _is_numbered(texts):
        found = replace(found, lines=[_LIST_NUMBER.sub("", line) for line in found.lines])
    read = found.as_table("kaldi" if has_ids else "lines", "text")
    columns = ("id", "say") if has_ids else ("say",)
    rows = [Row(row.place, dict(zip(columns, row.cells.values(), strict=True))) for row in read.rows]
    return Table(path, columns, [row for row in rows if any(row.cells.values())])


def _is_numbered(texts: Sequence[str]) -> bool:
    """Whether every line starts with its place in a list. The Harvard sentences start again after ten."""
    numbers = [int(found[1]) for text in texts if (found := _LIST_NUMBER.match(text))]
    counts = all(later in (1, earlier + 1) for earlier, later in pairwise([0, *numbers]))
    return len(numbers) == len(texts) > 1 and counts


def _has_columns(line: str) -> bool:
    cells = (cell.strip('" ').lower() for cell in re.split("[,;]", line))
    names_media = any(cell.endswith(_MEDIA_ENDINGS) or re.fullmatch(r"\w+://\S+", cell) for cell in cells)
    return names_media or "\t" in line or "|" in line
