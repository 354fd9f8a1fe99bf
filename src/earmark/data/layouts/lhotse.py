"""Lhotse's cuts, or its recordings with their supervisions: one row for each supervision."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from earmark.data.layouts.paths import media_cell, name_command, recipe_root, tag_column
from earmark.data.tables import Row, Table, read_table
from earmark.data.tables.read import read_text
from earmark.data.tables.table import format_suffix, within_limits
from earmark.errors import InputError
from earmark.media.source import AUDIO_EXTENSIONS
from earmark.text import first_few

_Fields = Mapping[str, Any]

YAML_SUFFIXES = (".yaml", ".yml")
_SUFFIXES = (".json", ".jsonl", *YAML_SUFFIXES)
_CUT_TYPES = ("MonoCut", "MultiCut", "Cut", "MixedCut", "PaddingCut")
_REQUIRED_FIELDS = {"id", "recording_id", "start", "duration"}
_OWN_FIELDS = ("text", "speaker", "language", "gender")
_SAVE = "Write the sound to files with Lhotse's CutSet.save_audios, and give the cuts that it returns."
_SHAR = "Lhotse Shar, which Earmark does not read. Open it with CutSet.from_shar. " + _SAVE


@dataclass(frozen=True, slots=True)
class _Segment:
    place: str
    cells: _Fields
    """Its id, its text and its tags."""
    recording: _Fields | None
    channels: tuple[int, ...]
    start_s: float
    """In the recording, not in the cut."""
    duration_s: float
    cut: str | None = None
    cut_type: str | None = None


def is_lhotse(table: Table) -> bool:
    return _kind(table) is not None


def manifests_in(folder: Path) -> list[Path]:
    """The cuts or else the supervisions, by the names that Lhotse's recipes give them."""
    files = [path for path in sorted(folder.iterdir()) if format_suffix(path) in _SUFFIXES]
    for word in ("cuts", "supervisions"):
        if named := [path for path in files if word in re.split(r"[\W_]", path.name)]:
            return named
    return []


def refuse_shar(folder: Path) -> None:
    if any(folder.glob("cuts.000000.jsonl*")):
        raise InputError(f"{folder} is {_SHAR}")


def read_manifest(path: Path) -> Table:
    if format_suffix(path) not in YAML_SUFFIXES:
        return read_table(path)
    import yaml

    try:
        entries = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path.name} is not valid YAML: {error}") from error
    if isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries):
        rows = [Row(f"{path.name}, entry {number}", entry) for number, entry in enumerate(entries, start=1)]
        if is_lhotse(table := Table.from_rows(path, rows)):
            return table
    raise InputError(f"{path.name} is YAML, but no Lhotse manifest. Save a table as JSON or CSV.")


def from_lhotse(table: Table, media_folder: Path | None, *, needs_media: bool) -> Table:
    kind = _kind(table)
    if kind == "cuts":
        segments, notes = _of_cuts(table)
    elif kind == "supervisions":
        try:
            segments, notes = _of_supervisions(table, _recordings_beside(table.path))
        except InputError:
            if needs_media:
                raise
            segments, notes = _of_supervisions(table, None)
    elif supervisions := _partner(table.path, "recordings", "supervisions"):
        segments, notes = _of_supervisions(supervisions, table)
        table = supervisions  # either name gives the same run
    else:
        segments, notes = [_whole_recording(row) for row in table.rows], []
    _check_texts(segments)
    try:
        media, media_folder = _media(segments, table.path, media_folder)
    except InputError:
        if needs_media:
            raise
        media = [{} for _ in segments]
    rows = (Row(each.place, {**each.cells, **heard}) for each, heard in zip(segments, media, strict=True))
    read = Table.from_rows(table.path, within_limits(table.path.name, rows))
    roles = {"cluster": "recording"} if "recording" in read.columns and not read.find("speaker") else {}
    return replace(read, media_folder=media_folder, notes=tuple(notes), roles=roles)


def _kind(table: Table) -> str | None:
    first = table.rows[0].cells if table.rows else {}
    if first.get("type") in _CUT_TYPES and "id" in first:
        return "cuts"
    if isinstance(first.get("sources"), list) and {"id", "sampling_rate", "num_samples"} <= first.keys():
        return "recordings"
    if not first.keys() >= _REQUIRED_FIELDS or format_suffix(table.path) not in _SUFFIXES:
        return None
    # With a field that Lhotse lacks it is the user's own table, unless it has Lhotse's name and no audio.
    added = _added(first).values()
    has_audio = any(Path(str(value)).suffix.lower() in AUDIO_EXTENSIONS for value in added)
    return "supervisions" if not added or ("supervisions" in table.path.name and not has_audio) else None


def _added(supervision: _Fields) -> dict[str, Any]:
    known = (*_REQUIRED_FIELDS, *_OWN_FIELDS, "channel", "custom", "alignment")
    return {name: value for name, value in supervision.items() if name not in known}


def _partner(path: Path, own: str, other: str) -> Table | None:
    before, found, after = path.name.rpartition(own)
    partner = path.with_name(before + other + after)
    if not found or not partner.is_file():
        return None
    if _kind(table := read_manifest(partner)) != other:
        raise InputError(f"{partner.name} should hold the Lhotse {other} of {path.name}, but does not.")
    return table


def _recordings_beside(supervisions: Path) -> Table:
    if recordings := _partner(supervisions, "supervisions", "recordings"):
        return recordings
    raise InputError(
        f"{supervisions.name} holds Lhotse supervisions, whose recordings are not beside it. Name the "
        "two alike, as in recordings_test.jsonl.gz and supervisions_test.jsonl.gz, or give the cuts."
    )


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except KeyError as error:
        raise InputError(f'{place}: Lhotse\'s field "{error.args[0]}" is missing. Add it.') from error
    except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{place}: a field is not as Lhotse writes it ({error}). Correct it.") from error


def _of_supervisions(supervisions: Table, recordings: Table | None) -> tuple[list[_Segment], list[str]]:
    by_id: dict[str, Row] = {}
    for row in recordings.rows if recordings else ():
        if (first := by_id.setdefault(row.text("id"), row)) is not row:
            raise InputError(f'{row.place}: "{row.text("id")}" is also the id of {first.place}. Keep one.')
    segments = []
    for row in supervisions.rows:
        with _reading(row.place):
            recording = by_id.get(name := row.text("recording_id"))
            if recordings and recording is None:
                raise InputError(f'{recordings.path.name} has no recording "{name}". Add it there.')
            segments.append(
                _supervision(row.place, row.cells, recording.cells if recording else None, _added(row.cells))
            )
    used = {row.text("recording_id") for row in supervisions.rows}
    return segments, _unsupervised("recordings", [name for name in by_id if name not in used])


def _of_cuts(cuts: Table) -> tuple[list[_Segment], list[str]]:
    supervised: dict[object, _Segment] = {}
    bare = []
    for row in cuts.rows:
        with _reading(row.place):
            found = list(_in_cut(row))
            if not found:
                bare.append(_whole_cut(row))
            # Windows and overlapping speech put one supervision into several cuts.
            for each in found:
                recording = each.recording["id"] if each.recording else None
                key = each.cells["id"], each.cells.get("text"), recording, round(each.start_s, 3)
                supervised.setdefault((*key, each.channels), each)
    if not supervised:
        return bare, []
    return _named(list(supervised.values())), _unsupervised("cuts", [each.cells["id"] for each in bare])


def _unsupervised(kind: str, names: Sequence[str]) -> list[str]:
    return [f"These {kind} have no supervision, and so give no item: {first_few(names)}."] if names else []


def _in_cut(row: Row) -> Iterator[_Segment]:
    """A mixed cut's supervisions are those of its tracks. They can be scored, but not heard."""
    for cut in [track["cut"] for track in row.cells.get("tracks", ())] or [row.cells]:
        for supervision in cut.get("supervisions") or ():
            added = {**(cut.get("custom") or {}), **_added(supervision)}
            each = _supervision(row.place, supervision, cut.get("recording"), added)
            yield replace(
                each,
                channels=each.channels if row.cells["type"] == "MultiCut" else _channels(cut),
                start_s=float(cut["start"]) + each.start_s,
                cut=row.text("id"),
                cut_type=row.cells["type"],
            )


def _named(segments: Sequence[_Segment]) -> list[_Segment]:
    """By the supervisions' ids. Where these repeat, the cuts' ids set them apart."""
    if len({each.cells["id"] for each in segments}) == len(segments):
        if all(each.cut == each.cells["id"] for each in segments):
            return list(segments)
        return [replace(each, cells={**each.cells, "cut": each.cut}) for each in segments]
    sizes = Counter(each.cut for each in segments)
    ids = (each.cut if sizes[each.cut] == 1 else f"{each.cut}-{each.cells['id']}" for each in segments)
    return [replace(each, cells={**each.cells, "id": new}) for each, new in zip(segments, ids, strict=True)]


def _supervision(
    place: str, fields: _Fields, recording: _Fields | None, added: _Fields | None = None
) -> _Segment:
    own = {name: fields[name] for name in _OWN_FIELDS if fields.get(name) is not None}
    cells = {"id": fields["id"], **_custom(added), **_custom(fields.get("custom")), **own}
    start_s, duration_s = float(fields["start"]), float(fields["duration"])
    return _Segment(place, cells, recording, _channels(fields), start_s, duration_s)


def _whole_cut(row: Row) -> _Segment:
    whole = _supervision(row.place, {"start": 0, "duration": 0, **row.cells}, row.cells.get("recording"))
    return replace(whole, cut_type=row.cells["type"])


def _whole_recording(row: Row) -> _Segment:
    with _reading(row.place):
        channels = [channel for source in row.cells["sources"] for channel in source["channels"]]
        return _supervision(row.place, {**row.cells, "start": 0, "channel": channels}, row.cells)


def _custom(fields: _Fields | None) -> dict[str, Any]:
    """Without the arrays and recordings that may be attached."""
    return {tag_column(name): value for name, value in (fields or {}).items() if not isinstance(value, dict)}


def _channels(fields: _Fields) -> tuple[int, ...]:
    channel = fields.get("channel", 0)
    return tuple(map(int, channel if isinstance(channel, list) else [channel]))


def _check_texts(segments: Sequence[_Segment]) -> None:
    """An empty cell would say that nobody speaks."""
    untold = [each for each in segments if "text" not in each.cells]
    if untold and len(untold) < len(segments):
        raise InputError(
            f"{untold[0].place}: other supervisions have a text, but not "
            f'{first_few([str(each.cells["id"]) for each in untold])}. Add it ("" if nobody speaks), '
            "or remove those supervisions."
        )


def _media(
    segments: Sequence[_Segment], manifest: Path, media_folder: Path | None
) -> tuple[list[dict[str, Any]], Path]:
    """The cells that say what is heard, and where their paths start."""
    sources = []
    cells: list[dict[str, Any]] = []
    for each in segments:
        with _reading(each.place):
            recording = _playable(each)
            sources.append(_source(recording, each.channels))
            cells.append({**_span(each, recording), "recording": str(recording["id"])})
    root = media_folder or recipe_root((name for name, _ in sources), manifest)
    is_shared = len({own["recording"] for own in cells}) < len(cells)
    for own, (name, channel) in zip(cells, sources, strict=True):
        own["audio"] = media_cell(name, channel, root)
        if not is_shared:
            del own["recording"]
    return cells, root


def _playable(segment: _Segment) -> _Fields:
    """Its recording, unless Lhotse would compute the sound."""
    if segment.cut_type in ("MixedCut", "PaddingCut"):
        raise InputError(f"this is a Lhotse {segment.cut_type}, whose sound is in no file. {_SAVE}")
    if segment.recording is None:
        raise InputError("this Lhotse cut has no recording, and features cannot be heard. Give one that has.")
    if transforms := segment.recording.get("transforms"):
        names = ", ".join(str(transform["name"]) for transform in transforms)
        raise InputError(f"the recording has Lhotse transforms ({names}), which only Lhotse applies. {_SAVE}")
    return segment.recording


def _source(recording: _Fields, channels: Sequence[int]) -> tuple[str, int | None]:
    """The file that holds these channels, and their place in it unless they are all that it has."""
    holding = [source for source in recording["sources"] if set(channels) & set(source["channels"])]
    held = [channel for source in holding for channel in source["channels"]]
    if not channels or not set(channels) <= set(held):
        raise InputError(
            f'the recording "{recording["id"]}" lacks a channel of {list(channels)}. Correct it.'
        )
    source, is_all = holding[0], set(channels) == set(held)
    if len(holding) > 1 or (len(channels) > 1 and not is_all):
        raise InputError(
            f"the Lhotse channels {list(channels)} are neither one channel nor one whole file. Choose one "
            f"with the cut's with_channels, or mix them with to_mono(mono_downmix=True). {_SAVE}"
        )
    if source["type"] == "command":
        raise InputError(f"the audio is {name_command(source['source'])}\n{_SAVE}")
    if source["type"] in ("shar", "shar_ptr"):
        raise InputError(f"the audio is {_SHAR}")
    if source["type"] not in ("file", "url"):
        raise InputError(f"the audio is of the Lhotse type {source['type']}, and not a file. {_SAVE}")
    return source["source"].strip(), None if is_all else held.index(channels[0])


def _span(segment: _Segment, recording: _Fields) -> dict[str, float | None]:
    """Lhotse rounds the start and the length to samples, each on its own and halves upward."""
    rate_hz = recording["sampling_rate"]
    first, length = (
        math.floor(round(time_s * rate_hz, 8) + 0.5) for time_s in (segment.start_s, segment.duration_s)
    )
    if first == 0 and length == recording["num_samples"]:
        return {"start": None, "end": None}  # the file is then sent as it is
    return {"start": first / rate_hz, "end": (first + length) / rate_hz}
