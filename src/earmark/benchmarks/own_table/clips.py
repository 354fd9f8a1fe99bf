"""The clip of each row: its source, whether it is audio or video, and its span."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.benchmarks.own_table.notes import and_others
from earmark.benchmarks.own_table.rows import read_each, text_in
from earmark.benchmarks.own_table.sources import read_source
from earmark.data.tables import Row, parse_seconds
from earmark.errors import InputError
from earmark.types import Clip

# Not WebM, which is what browsers record sound to.
_VIDEO_EXTENSIONS = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv")
_CLEAR_DECIMAL_COMMA = re.compile(r"0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,})")


@dataclass(frozen=True, slots=True)
class NamedClip:
    clip: Clip
    name: str
    """The same for all rows that share a recording; empty if the row names none."""


def read_clips(
    rows: Sequence[Row], roles: Mapping[str, str], folder: Path
) -> tuple[list[NamedClip], list[str]]:
    """The clip of each row, and notes on anything doubtful. Relative paths start at `folder`."""
    times = (text_in(row, roles[edge]) for edge in ("start", "end") if edge in roles for row in rows)
    decimal_comma = any(map(_CLEAR_DECIMAL_COMMA.fullmatch, times))
    clips = read_each(rows, lambda row: _cut(_whole(row, roles, folder), row, roles, decimal_comma))

    notes = []
    if empty := [row.place for row, named in zip(rows, clips, strict=True) if not named.name]:
        notes.append(f"{and_others(empty)}: no media is named, so the item will fail.")
    if "media" in roles and any(named.name.lower().endswith(".webm") for named in clips):
        notes.append(f"WebM files are taken as audio; for video, add --column video={roles['media']}.")
    return clips, notes


def _whole(row: Row, roles: Mapping[str, str], folder: Path) -> NamedClip:
    audio, video, file = (
        read_source(row.cells.get(roles[role]), folder) if role in roles else None
        for role in ("audio", "video", "media")
    )
    if file and file[0].path.lower().endswith(_VIDEO_EXTENSIONS):
        video = file
    if video:
        clip, name = video
        return NamedClip(replace(clip, kind="video", sound=audio[0] if audio else clip.sound), name)
    if source := audio or file:
        return NamedClip(*source)
    # An empty file, so that this item fails alone, and by the name of its row.
    return NamedClip(Clip(f"{row.place} (no media)", data=b""), "")


def _cut(whole: NamedClip, row: Row, roles: Mapping[str, str], decimal_comma: bool) -> NamedClip:
    start_s, end_s = (
        parse_seconds(row.cells.get(roles[edge]), decimal_comma=decimal_comma) if edge in roles else None
        for edge in ("start", "end")
    )
    if start_s is None and end_s is None:
        return whole
    if end_s is not None and end_s <= (start_s or 0):
        raise InputError(f"the end ({end_s:g} s) is not after the start ({start_s or 0:g} s)")
    sound = whole.clip.sound and replace(whole.clip.sound, start_s=start_s, end_s=end_s)
    return NamedClip(replace(whole.clip, start_s=start_s, end_s=end_s, sound=sound), whole.name)
