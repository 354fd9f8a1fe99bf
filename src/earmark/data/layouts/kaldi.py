"""A Kaldi data folder, as ESPnet, WeNet and Lhotse also write it: one row for each utterance."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from earmark.data.layouts.paths import media_cell, name_command, recipe_root, tag_column
from earmark.data.tables import Row, Table, parse_seconds
from earmark.data.tables.lines import Lines
from earmark.data.tables.read import read_text
from earmark.data.tables.table import within_limits
from earmark.errors import InputError
from earmark.text import first_few

_MEMBER = re.compile(r"wav\.scp|feats\.scp|text|segments|(?:utt|spk|reco)2\w+")
_TAG_FILE = re.compile(r"(utt|spk)2(\w+)")
_COLUMNS = {"spk": "speaker", "lang": "language"}
_NO_TAGS = {"utt", "dur", "duration", "num_frames", "num_samples", "uniq"}
_SIDES = {"A": 0, "B": 1}
_IN_ARCHIVE = re.compile(r".+\.ark:\d+.*|ark[:,].*")
_TO_THE_END = re.compile(r"-1(?:\.0*)?")
_FIX = "or remove what is incomplete, as Kaldi's utils/fix_data_dir.sh does"


class _Entry(NamedTuple):
    place: str
    value: str


@dataclass(frozen=True, slots=True)
class _Utterance:
    place: str
    recording: str
    start_s: float | None = None
    end_s: float | None = None
    channel: int | None = None


def is_kaldi_folder(folder: Path) -> bool:
    has_text = (folder / "text").is_file()
    others = ("utt2spk", "segments", "feats.scp") if has_text else ()
    return any((folder / name).is_file() for name in ("wav.scp", *others))


def is_kaldi_file(path: Path) -> bool:
    return bool(_MEMBER.fullmatch(path.name)) and is_kaldi_folder(path.parent)


def read_kaldi(folder: Path, media_folder: Path | None, *, needs_media: bool) -> Table:
    texts = _entries(folder / "text")
    try:
        rows, media_folder, notes = _with_audio(folder, texts, media_folder)
    except InputError as error:
        if needs_media or not texts:
            raise
        rows = [Row(entry.place, {"id": key, "text": entry.value}) for key, entry in texts.items()]
        cause = str(error).partition("\n")[0]
        notes = [f"The references are the {len(rows):,} lines of text, without their audio. {cause}"]
    rows, tag_notes = _with_tags(folder, rows)
    rows = within_limits(folder.name, rows)
    columns = tuple(dict.fromkeys(column for row in rows for column in row.cells))
    roles = {"cluster": "recording"} if "recording" in columns and "speaker" not in columns else {}
    return Table(folder.absolute(), columns, rows, media_folder, notes=(*notes, *tag_notes), roles=roles)


def _entries(path: Path) -> dict[str, _Entry]:
    """The rest of each line, by its first word. A file that is absent has none."""
    if not path.is_file():
        return {}
    entries: dict[str, _Entry] = {}
    for row in Lines.from_text(path, read_text(path)).as_table("kaldi", "text").rows:
        key, entry = row.text("id"), _Entry(row.place, row.text("text"))
        if (first := entries.setdefault(key, entry)) is not entry:
            raise InputError(f'{row.place}: "{key}" is also in {first.place}. Keep one.')
    return entries


def _with_audio(
    folder: Path, texts: Mapping[str, _Entry], media_folder: Path | None
) -> tuple[list[Row], Path, list[str]]:
    if not (recordings := _entries(folder / "wav.scp")):
        raise InputError(
            f"{folder} is a Kaldi data folder with no recordings in wav.scp, and features cannot be heard. "
            "List each recording there as ID PATH."
        )
    is_cut, has_text = (folder / "segments").is_file(), (folder / "text").is_file()
    if is_cut:
        utterances = {key: _segment(entry) for key, entry in _entries(folder / "segments").items()}
    else:
        utterances = {key: _Utterance(entry.place, key) for key, entry in recordings.items()}
    _require({each.recording: each for each in utterances.values()}, recordings, "wav.scp")
    if has_text:
        _require(utterances, texts, "text")
        _require(texts, utterances, "segments" if is_cut else "wav.scp")
    paths = {each.recording: _path(recordings[each.recording]) for each in utterances.values()}
    root = media_folder or recipe_root(paths.values(), folder / "wav.scp")
    sides = _sides(folder / "reco2file_and_channel")
    rows = []
    for key, each in utterances.items():
        channel = sides.get(each.recording) if each.channel is None else each.channel
        cells: dict[str, Any] = {"id": key, "audio": media_cell(paths[each.recording], channel, root)}
        if is_cut:
            cells |= {"start": each.start_s, "end": each.end_s}
        if len(paths) < len(utterances):
            cells["recording"] = each.recording
        if has_text:
            cells["text"] = texts[key].value
        rows.append(Row(each.place, cells))
    unused = [key for key in recordings if key not in paths]
    note = f"segments has no utterance in these recordings: {first_few(unused)}."
    return rows, root, [note] if unused else []


def _require(wanted: Mapping[str, _Entry | _Utterance], present: Mapping[str, object], file: str) -> None:
    if missing := [key for key in wanted if key not in present]:
        place = wanted[missing[0]].place
        raise InputError(f"{place}: {file} has no line for {first_few(missing)}. Add what it lacks, {_FIX}.")


def _segment(entry: _Entry) -> _Utterance:
    fields = entry.value.split()
    if len(fields) not in (3, 4) or not all(re.fullmatch(r"\d{1,2}", field) for field in fields[3:]):
        raise InputError(f"{entry.place}: write UTTERANCE RECORDING START END, and at most a channel from 0.")
    recording, start, end, *channel = fields
    try:
        start_s, end_s = parse_seconds(start), None if _TO_THE_END.fullmatch(end) else parse_seconds(end)
    except InputError as error:
        raise InputError(f"{entry.place}: {error}") from error
    if not start_s and end_s is None:
        start_s = None  # the file is then sent as it is
    return _Utterance(entry.place, recording, start_s, end_s, int(channel[0]) if channel else None)


def _path(entry: _Entry) -> str:
    if entry.value.endswith("|"):
        raise InputError(
            f"{entry.place} is {name_command(entry.value)}\n"
            "If it only converts or resamples a file, write that file's path in its place. "
            "Otherwise run it yourself, save the sound, and list the new file."
        )
    if _IN_ARCHIVE.fullmatch(entry.value):
        raise InputError(
            f"{entry.place} points into a Kaldi archive ({entry.value}), which Earmark does not read. "
            "Write the recordings out with wav-copy, and list those files."
        )
    if not entry.value:
        raise InputError(f"{entry.place} has an id but no path. Write ID PATH, with a space between.")
    return entry.value.strip("\"'")


def _sides(path: Path) -> dict[str, int]:
    """The channel of each recording. NIST's files, which this one points to, say A and B or 1 and 2."""
    entries = _entries(path)
    names = {key: "".join(entry.value.upper().split()[-1:]) for key, entry in entries.items()}
    first = 0 if "0" in names.values() else 1
    known = _SIDES | {str(first + index): index for index in range(64)}
    for key, name in names.items():
        if name not in known:
            raise InputError(f"{entries[key].place}: write RECORDING FILE CHANNEL, with A, B or a number.")
    return {key: known[name] for key, name in names.items()}


def _with_tags(folder: Path, rows: list[Row]) -> tuple[list[Row], list[str]]:
    """Each utt2NAME and spk2NAME gives the column NAME."""
    cells = {row.text("id"): dict(row.cells) for row in rows}
    notes = []
    # In reverse, so that utt2spk comes before the files that are keyed by speaker.
    for path in sorted(folder.iterdir(), reverse=True):
        found = _TAG_FILE.fullmatch(path.name)
        if not found or found[2] in _NO_TAGS:
            continue
        entries, column = _entries(path), _COLUMNS.get(found[2], tag_column(found[2]))
        keys = {name: name if found[1] == "utt" else own.get("speaker", name) for name, own in cells.items()}
        for name, key in keys.items():
            if key in entries:
                cells[name].setdefault(column, entries[key].value)
        if missing := [key for key in dict.fromkeys(keys.values()) if key not in entries]:
            notes.append(f"{path.name} has no line for {first_few(missing)}.")
        if found[1] == "utt" and (unknown := [key for key in entries if key not in cells]):
            notes.append(f"{path.name} also lists {first_few(unknown)}, with no audio or text to use.")
    return [Row(row.place, cells[row.text("id")]) for row in rows], notes
