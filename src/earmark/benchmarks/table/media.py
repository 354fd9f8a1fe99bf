"""The clips of each row: their files or bytes, whether they are audio or video, and their spans."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, zip_longest
from numbers import Real
from pathlib import Path, PurePath
from typing import Any, Final

from earmark.benchmarks.table.channels import local_format, read_channels
from earmark.benchmarks.table.listed_clips import entries_of
from earmark.benchmarks.table.rows import read_each, text_in
from earmark.data.files import HubFolder
from earmark.data.tables import Row, cell_text, parse_seconds
from earmark.digest import digest_bytes
from earmark.errors import InputError, ItemError
from earmark.media.source import AUDIO_EXTENSIONS, VIDEO_EXTENSIONS
from earmark.redaction import public_url, redact_label
from earmark.text import and_others
from earmark.types import Clip

MEDIA_ROLES = ("audio", "video", "media")
SPAN_ROLES = ("start", "end", "duration")

_ACCENT_FORMS: Final = ("NFC", "NFD")

_CLEAR_DECIMAL_COMMA = re.compile(r"0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,})")
_IN_MILLISECONDS = re.compile(r"(?i:[\s_(-](?:ms|msec|millis|milliseconds)\)?)$|[a-z]Ms$")
_IN_SAMPLES = re.compile(r"samples?$", re.IGNORECASE)
# Manifests round a file's duration, usually to two decimals.
_ROUNDING_S = 0.01


@dataclass(frozen=True, slots=True)
class NamedClip:
    clip: Clip
    name: str
    """The same for all rows that share a recording; empty if the row names none."""
    span: tuple[float | None, float | None] = (None, None)
    """The start and end as the row states them, which do not depend on the media at hand."""


def names_media(cell: object) -> bool:
    first = cell[0] if isinstance(cell, list) and cell else cell
    name = str(first.get("path") if isinstance(first, Mapping) else first).partition("?")[0]
    return name.strip().lower().endswith((*AUDIO_EXTENSIONS, *VIDEO_EXTENSIONS))


def read_row_clips(
    rows: Sequence[Row], roles: Mapping[str, str], folder: Path | HubFolder, *, may_fetch: bool = False
) -> tuple[list[list[NamedClip]], list[str]]:
    """The one or more clips of each row, and notes on anything doubtful. Relative paths start at `folder`.

    With `may_fetch`, a few embedded or remote clips are read where only they can settle a row's channel.
    """
    decimal_comma = _uses_decimal_comma(rows, roles)
    is_video_file = cache(_is_video)
    columns = [media_columns(roles, role) for role in MEDIA_ROLES]

    def is_video(clip: Clip) -> bool:
        return is_video_file(clip.path, may_open="question" in roles and not clip.repo)

    def read(row: Row) -> list[NamedClip]:
        whole = _whole_clips(row, columns, folder, is_video)
        cut = [_cut(named, row, roles, decimal_comma) for named in whole]
        if len(cut) > 1 and cut != whole:
            raise InputError(
                f"a span is of one clip, and this row has {len(cut)}; leave its times empty, "
                "or add --column start= --column end="
            )
        return cut

    clips = _with_shards_told_apart(read_each(rows, read))
    if "channel" in roles:
        bare = [[named.clip for named in own] for own in clips]
        channels = read_channels(rows, roles["channel"], bare, may_fetch=may_fetch)
        clips = [
            [replace(named, clip=replace(named.clip, channel=channel)) for named in own]
            for own, channel in zip(clips, channels, strict=True)
        ]

    notes = []
    empty = [row.place for row, own in zip(rows, clips, strict=True) if not all(one.name for one in own)]
    if empty and "history" not in roles:  # the last turn of a conversation may be typed
        notes.append(f"{and_others(empty)}: no media is named, so the item will fail.")
    if "media" in roles and any(
        named.clip.kind == "audio" and named.name.lower().endswith(".webm")
        for named in chain.from_iterable(clips)
    ):
        notes.append(f"WebM files are taken as audio; for video, add --column video={roles['media']}.")
    return clips, notes


def _with_shards_told_apart(clips: list[list[NamedClip]]) -> list[list[NamedClip]]:
    """Each split's folder may have its own `0000.parquet`, so such a shard is named with its folder."""
    shards = {
        (named.clip.repo, named.clip.path)
        for named in chain.from_iterable(clips)
        if named.clip.row is not None
    }
    uses = Counter(PurePath(path).name for _, path in shards)
    folders = {
        path: shard.parent.name
        for repo, path in shards
        if (shard := PurePath(path)).suffix != ".arrow"
        and (uses[shard.name] > 1 or (repo and shard.stem.isdecimal()))
    }

    def rename(named: NamedClip) -> NamedClip:
        folder = folders.get(named.clip.path)
        return replace(named, name=f"{folder}/{named.name}") if folder else named

    return [list(map(rename, own)) for own in clips] if folders else clips


def media_column(roles: Mapping[str, str]) -> str | None:
    return next((roles[role] for role in MEDIA_ROLES if role in roles), None)


def media_columns(roles: Mapping[str, str], role: str) -> list[str]:
    """The columns of a role in order. Those after the first have roles such as `audio 2`."""
    return [column for name, column in roles.items() if name.partition(" ")[0] == role]


def _is_video(path: str, *, may_open: bool) -> bool:
    """A question may be about a WebM file's pictures, so such a file is opened to see if it has any."""
    if not (may_open and path.lower().endswith(".webm")):
        return path.lower().endswith(VIDEO_EXTENSIONS)
    from earmark.media.ffmpeg import open_container, picture_stream

    try:
        if not Path(path).is_file():
            return False
        with open_container(Path(path)) as container:
            return picture_stream(container) is not None
    except (ItemError, OSError):  # the item fails later, with the cause
        return False


def _whole_clips(
    row: Row, columns: Sequence[Sequence[str]], folder: Path | HubFolder, is_video: Callable[[Clip], bool]
) -> list[NamedClip]:
    audios, videos, files = (_read_media_cells(row, each, folder) for each in columns)
    if audios and videos and len(audios) != len(videos):
        raise InputError(
            f"audio beside video is its sound, but there are {len(audios)} and {len(videos)} clips; "
            "give as many of each, or add --column audio= or --column video="
        )
    clips = []
    for audio, video, file in list(zip_longest(audios, videos, files)) or [(None, None, None)]:
        if seen := (file if file and is_video(file[0]) else video):
            clip, name = seen
            clips.append(
                NamedClip(replace(clip, kind="video", sound=audio[0] if audio else clip.sound), name)
            )
        else:
            # An empty file, so that this item fails alone, and by the name of its row.
            clips.append(NamedClip(*(audio or file or (Clip(f"{row.place} (no media)", data=b""), ""))))
    return clips


def _read_media_cells(
    row: Row, columns: Sequence[str], folder: Path | HubFolder
) -> list[tuple[Clip, str] | None]:
    """None stands for a gap, since closing it would change which clip is the second."""

    def exists(name: str) -> bool:
        named = _named_file(name, folder)
        return named is not None and not named[0].repo and os.path.isfile(named[0].path)  # noqa: PTH113

    entries = (entry for column in columns for entry in entries_of(row.cells.get(column), exists))
    found = [_read_media_cell(entry, folder) for entry in entries]
    while found and found[-1] is None:
        found.pop()
    if len(found) > 1:  # a shard's row does not tell its clips apart
        return [
            (one[0], f"{one[1]}:{one[0].member}") if one and one[0].row is not None else one for one in found
        ]
    return found


def _cut(whole: NamedClip, row: Row, roles: Mapping[str, str], decimal_comma: bool) -> NamedClip:
    times = _read_times(row, roles, decimal_comma, whole.clip)
    start_s, end_s = times.start_s, _end_of(times, whole.clip)
    if start_s is None and end_s is None:
        return whole
    sound = whole.clip.sound and replace(whole.clip.sound, start_s=start_s, end_s=end_s)
    clip = replace(whole.clip, start_s=start_s, end_s=end_s, sound=sound)
    return NamedClip(clip, whole.name, (start_s, times.end_s))


def _read_media_cell(value: Any, folder: Path | HubFolder) -> tuple[Clip, str] | None:
    """The clip, with a name that does not depend on where the table lies. None for an empty cell."""
    match value:
        case None | str() | os.PathLike() | int() | float():
            return _named_file(
                cell_text(os.fspath(value) if isinstance(value, os.PathLike) else value), folder
            )
        case Clip(row=int(row)) if value.path.endswith(".arrow"):  # each split's folder has the same names
            return value, f"{'/'.join(PurePath(value.path).parts[-2:])}:{row + 1}"
        case Clip(row=int(row)):
            return value, f"{PurePath(value.path).name}:{row + 1}"
        case Clip():
            return value, value.member or PurePath(value.path).name
        case bytes() | bytearray() | memoryview():
            return _in_memory(bytes(value))
        case (samples, Real() as rate_hz) | {"array": samples, "sampling_rate": Real() as rate_hz}:
            return _in_memory(_encode(samples, float(rate_hz)))
        case {"bytes": bytes(data)}:
            return _in_memory(data, value.get("path"))
        case Mapping() if value.get("path") and value.get("bytes") is None and value.get("array") is None:
            return _read_media_cell(value["path"], folder)
    raise InputError(
        f"a value of type {type(value).__name__} is not media; give one path, bytes, (array, rate), "
        'or a mapping with "array" and "sampling_rate" or with "bytes" and "path"'
    )


def _named_file(typed: str, folder: Path | HubFolder) -> tuple[Clip, str] | None:
    # Explorer's "Copy as path" adds the quotes.
    name = typed.replace("\0", "").strip().strip('"').replace("\\", "/")
    if not name:
        return None
    if name.lower().startswith(("http://", "https://")):
        public = public_url(name)
        return Clip(public.partition("?")[0].rpartition("/")[2] or public, url=name), public
    if isinstance(folder, HubFolder):
        return folder.clip(name), redact_label(name) if "://" in name else name.removeprefix("./")
    # `os.path` is several times faster than `pathlib`, which shows in a large table.
    path = os.path.join(folder, os.path.expanduser(name).removeprefix("./"))  # noqa: PTH111, PTH118
    if not name.isascii():
        path = _as_on_disk(path)
    if "://" in name:  # such as s3://, which fails later, and may hold a key
        name = redact_label(name)
    return Clip(path), unicodedata.normalize("NFC", name.removeprefix("./"))


def _as_on_disk(path: str) -> str:
    """macOS stores an accent apart from its letter, where a keyboard types them as one."""
    folder, _, name = path.rpartition("/")
    whole = [unicodedata.normalize(form, path) for form in _ACCENT_FORMS]
    name_only = [f"{folder}/{unicodedata.normalize(form, name)}" for form in _ACCENT_FORMS]
    return next(filter(os.path.exists, dict.fromkeys([path, *whole, *name_only])), path)


def _in_memory(data: bytes, name: str | None = None) -> tuple[Clip, str]:
    name = name or f"clip-{digest_bytes(data)[:12]}"
    return Clip(name, data=data), name


def _encode(samples: Any, rate_hz: float) -> bytes:
    from earmark.media.audio import wav_bytes

    try:
        return wav_bytes(samples, round(rate_hz))
    except (ItemError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the array cannot be used as audio: {error}") from error


def is_offset(column: str) -> bool:
    return column.lower().startswith("offset")


@dataclass(frozen=True, slots=True)
class _Times:
    start_s: float | None
    end_s: float | None
    duration_s: float | None


def _uses_decimal_comma(rows: Sequence[Row], roles: Mapping[str, str]) -> bool:
    times = (text_in(row, roles[role]) for role in SPAN_ROLES if role in roles for row in rows)
    return any(map(_CLEAR_DECIMAL_COMMA.fullmatch, times))


def _read_times(row: Row, roles: Mapping[str, str], decimal_comma: bool, clip: Clip) -> _Times:
    start_s, end_s, duration_s = (
        _seconds(row, roles[role], decimal_comma, clip) if role in roles else None for role in SPAN_ROLES
    )
    if "start" in roles and start_s is None:
        duration_s = None  # it only describes the clip
    if start_s == 0 and is_offset(roles["start"]) and "end" not in roles:
        start_s = None  # a manifest's way to say that there is no offset
    return _Times(start_s, end_s, duration_s)


def _seconds(row: Row, column: str, decimal_comma: bool, clip: Clip) -> float | None:
    try:
        number = parse_seconds(row.cells.get(column), decimal_comma=decimal_comma)
    except InputError as error:
        raise InputError(f'{error}, or leave "{column}" empty') from error
    if number and _IN_SAMPLES.search(column):
        if (found := local_format(clip)) is None:
            raise InputError(
                f'"{column}" counts samples, but the rate of {clip} cannot be read; give seconds'
            )
        return number / found[1]
    in_milliseconds = _IN_MILLISECONDS.search(column) and ":" not in row.text(column)
    return number / 1000 if number and in_milliseconds else number


def _end_of(times: _Times, clip: Clip) -> float | None:
    """None for the end of the recording."""
    start_s, end_s = times.start_s or 0, times.end_s
    if times.duration_s is not None:
        end_s = round(start_s + times.duration_s, 9)  # 0.1 + 0.2 must be the same span as an end of 0.3
        if not start_s < end_s < math.inf:
            raise InputError(
                f"a duration of {times.duration_s:g} s from {start_s:g} s makes no span; correct it"
            )
        if start_s == 0 and _lasts(clip, end_s):
            return None
    if end_s is not None and end_s <= start_s:
        raise InputError(f"the end ({end_s:g} s) is not after the start ({start_s:g} s)")
    return end_s


def _lasts(clip: Clip, duration_s: float) -> bool:
    """Whether a local file's header gives this length. It is then sent as it is, and not encoded again."""
    import soundfile

    try:
        is_local = not (clip.url or clip.repo) and clip.data is None and Path(clip.path).is_file()
        return is_local and bool(abs(soundfile.info(clip.path).duration - duration_s) <= _ROUNDING_S)
    except (soundfile.SoundFileError, OSError, TypeError, ValueError):  # it is then cut like any other
        return False
