"""The user's own audio as a corpus: a folder, or a table that may also make a probe task."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from earmark.benchmarks.audiocodecbench.corpus import (
    AXES_WITHOUT_LABELS,
    Corpus,
    Domain,
    ProbeTarget,
    ProbeTask,
    corpus_benchmark,
)
from earmark.benchmarks.audiocodecbench.layout import PROBES
from earmark.benchmarks.audiocodecbench.reading import folder_files, is_audio, recordings, text_beside
from earmark.benchmarks.audiocodecbench.splits import split_named, with_splits, without_splits
from earmark.benchmarks.base import Dataset
from earmark.benchmarks.table import RecordingTable, read_recordings
from earmark.benchmarks.table.benchmark import group_tags, is_unmarked_english
from earmark.benchmarks.table.media import SPAN_ROLES
from earmark.benchmarks.table.rows import raise_row_errors, read_each, spelling_notes, text_in, tidy
from earmark.data.contents import has_metadata, is_saved
from earmark.data.folders import TRANSCRIPT_SUFFIXES, are_timed_labels, refuse_garbled_names
from earmark.data.layouts import has_manifest
from earmark.data.reader import Location, file_label, read_data
from earmark.data.sources import open_source
from earmark.data.tables import Origin, Row, Table, parse_list
from earmark.errors import InputError
from earmark.types import Clip, Item

_TABLE_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
# Folder names that say nothing without their parent's.
_GENERIC_NAMES = {"audio", "clips", "data", "test", "wav", "wavs"}

_DOMAINS: tuple[Domain, ...] = ("speech", "music", "sound")
_ROLES_IN_USE = ("media", "audio", "video", "id", "text", *SPAN_ROLES, "speaker", "language", "split")


def own_corpus(place: Location, columns: Mapping[str, str]) -> Corpus:
    """Recordings that nothing lists are taken as they lie. All else is read as a table."""
    path = place.path
    if path is None or place != Location(path):
        return _table_corpus(read_data(place, every_split=True), columns)
    if path.is_file() and is_audio(path):
        return _folder_corpus(path)
    if path.is_file():
        return replace(_table_corpus(read_data(place), columns), local=path, origin=None)
    source = open_source("a data set", path)
    is_listed = is_saved(source) or has_manifest(path) or has_metadata(source)
    if not is_listed and "label" not in columns and recordings(folder_files(path)):
        return _folder_corpus(path)
    corpus = _table_corpus(read_data(place, every_split=True), columns)
    if corpus.local != path:  # a list inside the folder
        return corpus
    name = file_label(path) if is_saved(source) else _name_of(path)
    return replace(corpus, benchmark=replace(corpus.benchmark, name=name))


def _folder_corpus(path: Path) -> Corpus:
    """A text file of a recording's name is its transcript, and subfolders such as train/ are splits."""
    files = folder_files(path) if path.is_dir() else {path.name: Clip(str(path))}
    tables = [path / name for name in sorted(files) if "/" not in name and name.endswith(_TABLE_EXTENSIONS)]
    notes = [f"For labels, speakers or transcripts, give the table: --data {table}" for table in tables[:1]]
    names = recordings(files)
    refuse_garbled_names([str(name) for name in names])
    texts = [text_beside(files, name, *TRANSCRIPT_SUFFIXES) for name in names]
    if are_timed_labels(list(filter(None, texts))):
        texts = [""] * len(names)
        notes.append("The text files beside the recordings hold times, so they are not taken as transcripts.")
    items = [
        Item(str(name), (files[str(name)],), references=(text,) if text else ())
        for name, text in zip(names, texts, strict=True)
    ]
    splits = [split for name in names if len(name.parts) > 1 and (split := split_named(name.parts[0]))]
    if len(splits) == len(items):
        items, split_notes = with_splits(items, splits)
        notes += split_notes
    dataset = Dataset(items, notes=[f"Read as a folder of {len(items):,} audio files.", *notes])
    return Corpus(
        benchmark=corpus_benchmark(_name_of(path), lambda _: dataset),
        axes=AXES_WITHOUT_LABELS,
        local=path,
        domain="speech" if any(item.references for item in items) else None,
    )


def _name_of(path: Path) -> str:
    name = path.name if path.is_dir() else path.stem
    return f"{path.parent.name}-{name}" if name.lower() in _GENERIC_NAMES and path.parent.name else name


def _table_corpus(read: Table, columns: Mapping[str, str]) -> Corpus:
    """With labels or transcripts, and splits, it is a probe task too."""
    table = read_recordings(read, columns)
    items, notes = _with_stated_splits(table)
    stated = {role.strip().lower() for role, column in columns.items() if column.strip()}
    role = next(
        (role for among in (stated, table.roles) for role in ("label", "text") if role in among), None
    )
    probe = None
    if role and (role in stated or "split" in items[0].tags):
        probe, items = _with_targets(table, items, role)
        notes += spelling_notes(table.roles[role], probe.target_names)
    elif role == "label":
        notes.append(
            f"With no splits there is no probe; for seeded ones, add --column label={table.roles[role]}."
        )
    if is_unmarked_english(items):
        items = [replace(item, language="en") for item in items]
        notes.append("The transcripts read as English, so the language is en.")
    domain = _domain(items)
    origin = read.origin or Origin("rows", "")
    notes = [_note_reading(table.roles, domain, probe, role), *read.notes, *table.notes, *notes]
    dataset = Dataset(items, origin.revision, notes)
    group_by = [tag for tag in group_tags(items) if tag != "split"]
    return Corpus(
        benchmark=corpus_benchmark(origin.name, lambda _: dataset, group_by),
        axes=(*AXES_WITHOUT_LABELS, PROBES) if probe else AXES_WITHOUT_LABELS,
        local=origin.local,
        origin=origin.location,
        domain=domain,
        probe=probe,
    )


def _with_stated_splits(table: RecordingTable) -> tuple[list[Item], list[str]]:
    if (column := table.roles.get("split")) is None:
        return without_splits(table.items), []

    def read_split(row: Row) -> str:
        if split := split_named(text := text_in(row, column)):
            return split
        raise InputError(
            f'split "{text}" is not train, validation or test; to ignore it, add --column split='
        )

    return with_splits(table.items, read_each(table.rows, read_split))


def _with_targets(table: RecordingTable, items: Sequence[Item], role: str) -> tuple[ProbeTask, list[Item]]:
    column = table.roles[role]
    if role == "label":
        probe, targets = _read_labels(table.rows, column)
    else:
        probe, targets = ProbeTask("ctc"), [text_in(row, column) for row in table.rows]
    return probe, [
        replace(
            item,
            tags={**item.tags, "label": str(target)} if probe.kind == "classification" else item.tags,
            source={"target": target},
        )
        for item, target in zip(items, targets, strict=True)
    ]


def _domain(items: Sequence[Item]) -> Domain | None:
    """What a `domain` column says of every row, or else what the other columns suggest."""
    if stated := {item.tags["domain"].lower() for item in items if "domain" in item.tags}:
        return next((domain for domain in _DOMAINS if stated == {domain}), None)
    tags = {tag.lower() for item in items for tag in item.tags}
    if tags & {"genre", "artist", "instrument"} and "speaker" not in tags:
        return "music"
    return "speech" if "speaker" in tags or any(item.references for item in items) else None


def _note_reading(
    roles: Mapping[str, str], domain: Domain | None, probe: ProbeTask | None, role: str | None
) -> str:
    uses = "; ".join(f'{name} from "{roles[name]}"' for name in _ROLES_IN_USE if name in roles)
    task = f' The probe is {probe.kind}, of "{roles[role]}".' if probe and role else ""
    return f"Read as {domain or 'audio'}, with {uses}.{task}"


def _read_labels(rows: Sequence[Row], column: str) -> tuple[ProbeTask, Sequence[ProbeTarget]]:
    """What a label column asks of a probe (a class, some tags or some numbers), and each row's target."""
    texts = [text_in(row, column) for row in rows]
    lists = [parse_list(row.cells.get(column)) for row in rows]
    if any(listed is not None for listed in lists) or any("|" in text for text in texts):
        cells = [
            text.split("|") if listed is None else listed for text, listed in zip(texts, lists, strict=True)
        ]
        return _from_lists(rows, column, [list(filter(None, map(tidy, cell))) for cell in cells])
    raise_row_errors(
        [
            f'{row.place}: "{column}" is empty; fill it in, or remove the row'
            for row, text in zip(rows, texts, strict=True)
            if not text
        ]
    )
    if _has_decimals(texts):
        return ProbeTask("regression", target_names=(column,)), _numbers(rows, [[text] for text in texts])
    return ProbeTask("classification", target_names=tuple(sorted(set(texts)))), texts


def _from_lists(
    rows: Sequence[Row], column: str, lists: Sequence[list[str]]
) -> tuple[ProbeTask, Sequence[ProbeTarget]]:
    values = [value for listed in lists for value in listed]
    positions = tuple(f"{column}-{position}" for position in range(len(lists[0])))
    if _has_decimals(values):
        return ProbeTask("regression", target_names=positions), _numbers(rows, lists)
    if len(positions) > 1 and {*map(len, lists)} == {len(positions)} and {*map(_number, values)} <= {0, 1}:
        tags = [[name for name, on in zip(positions, flags, strict=True) if _number(on)] for flags in lists]
        return ProbeTask("tagging", target_names=positions, dropout=0), tags
    return ProbeTask("tagging", target_names=tuple(sorted(set(values))), dropout=0), lists


def _has_decimals(texts: Sequence[str]) -> bool:
    """Whole numbers are classes, even as 3.0. Among mostly decimals, an n/a is a fault and not a class."""
    numbers = [number for number in map(_number, texts) if number is not None]
    return 2 * len(numbers) > len(texts) and not all(number.is_integer() for number in numbers)


def _numbers(rows: Sequence[Row], lists: Sequence[list[str]]) -> list[list[float]]:
    width = len(lists[0])
    wanted = "a number" if width == 1 else f"{width} numbers"
    raise_row_errors(
        [
            f'{row.place}: the label should be {wanted}, like the others, not "{", ".join(texts)}"'
            for row, texts in zip(rows, lists, strict=True)
            if len(texts) != width or None in map(_number, texts)
        ]
    )
    return [list(map(float, texts)) for texts in lists]


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
