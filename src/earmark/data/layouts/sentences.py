"""A `.txt` file of sentences to speak: one to a line, with no header, and perhaps an id before each."""

import re
from pathlib import Path

from earmark.data.tables import Row, Table
from earmark.data.tables.read import read_table_or_lines
from earmark.data.tables.table import format_suffix
from earmark.errors import InputError
from earmark.media.source import AUDIO_EXTENSIONS, VIDEO_EXTENSIONS

_HEADINGS = {"id", "say", "text", "sentence", "transcript", "question", "audio", "video", "file", "path"}
_MEDIA_ENDINGS = (*AUDIO_EXTENSIONS, *VIDEO_EXTENSIONS)


def read_sentences(path: Path) -> Table | None:
    """None for a table that was saved as `.txt`: it has a header, several columns, or names media."""
    if format_suffix(path) != ".txt":
        return None
    found = read_table_or_lines(path, lambda cell: cell.lower() in _HEADINGS)
    if isinstance(found, Table) or not found.first_words:
        return None
    has_ids = found.has_sure_ids
    # The tab after an id parts no columns.
    lines = (re.sub(r"\s+", ",", line.strip(), count=1) if has_ids else line.strip() for line in found.lines)
    if any(map(_has_columns, lines)):
        return None
    if found.is_kaldi and not has_ids:
        raise InputError(
            f"{path.name}: each line starts with what may be an id or a word, such as "
            f'"{found.first_words[0]}". Save it as CSV, with the texts in the column say and any ids in id.'
        )
    read = found.as_table("kaldi" if has_ids else "lines", "text")
    columns = ("id", "say") if has_ids else ("say",)
    rows = [Row(row.place, dict(zip(columns, row.cells.values(), strict=True))) for row in read.rows]
    return Table(path, columns, [row for row in rows if any(row.cells.values())])


def _has_columns(line: str) -> bool:
    cells = (cell.strip('" ').lower() for cell in re.split("[,;]", line))
    names_media = any(cell.endswith(_MEDIA_ENDINGS) or re.fullmatch(r"\w+://\S+", cell) for cell in cells)
    return names_media or "\t" in line or "|" in line
