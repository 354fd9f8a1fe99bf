"""From a benchmark's `data` to its items, whether that is a table, rows or a function."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from earmark.arguments import PathLike, as_list, as_texts, is_several
from earmark.benchmarks.base import Benchmark, Dataset, LoadOptions
from earmark.benchmarks.table.benchmark import of_kind, open_table
from earmark.benchmarks.table.columns import Kind, find_roles
from earmark.benchmarks.table.items import language_code
from earmark.benchmarks.table.media import media_column, read_row_clips
from earmark.benchmarks.table.rows import BadRowsError, Refused, read_each, read_past_bad_rows
from earmark.data.reader import Location, read_data
from earmark.data.tables import Row, Table
from earmark.errors import InputError
from earmark.plugins import raising
from earmark.types import Clip, Item, MediaKind, Turn


@dataclass(frozen=True, slots=True)
class Loaded:
    dataset: Dataset
    kind: Kind | None
    """None for items that do not show theirs."""


def read_source(benchmark: Benchmark, options: LoadOptions, base: Path = Path()) -> Table | Dataset:
    """A relative path starts at `base`."""
    data, local = benchmark.data, options.local
    if isinstance(data, str | os.PathLike):
        return _read_copy(Location.parse(data, base), local)
    made = data(options) if callable(data) else data
    if isinstance(made, Dataset):
        return made
    if not is_several(made):
        raise InputError(f"it must give a list of items or of rows, not {type(made).__name__}.")
    entries = as_list(made)
    return Dataset(entries) if not entries or isinstance(entries[0], Item) else read_data(entries, local)


def _read_copy(place: Location, local: Path | None) -> Table:
    """`--data` is a copy of the data, or the folder that holds that; or else where the media are."""
    if place.path is not None and local is not None:
        copy = local if local.is_file() or place.path.is_dir() else local / place.path.name
        if copy.exists():
            return read_data(replace(place, path=copy))
    return read_data(place, local)


def make_items(benchmark: Benchmark, source: Table | Dataset, refused: Refused | None = None) -> Loaded:
    if isinstance(source, Table) and benchmark.to_item is not None:
        source = _past_bad_rows(source, benchmark.columns, benchmark.to_item, refused)
    if isinstance(source, Dataset):
        return Loaded(source, benchmark.kind)
    opened, layout = open_table(source, benchmark.columns, benchmark.answers, refused, needs_media=True)
    return Loaded(opened.load(LoadOptions()), layout.kind)


def _past_bad_rows(
    table: Table,
    columns: Mapping[str, str],
    to_item: Callable[[dict[str, Any]], Item],
    refused: Refused | None,
) -> Dataset:
    dataset, _ = read_past_bad_rows(
        table.rows, lambda rows: _item_by_item(replace(table, rows=rows), columns, to_item), refused
    )
    if dataset is None:  # with no item, not even the benchmark's kind is known
        raise BadRowsError(refused.faults if refused else ())
    return dataset


def _item_by_item(
    table: Table, columns: Mapping[str, str], to_item: Callable[[dict[str, Any]], Item]
) -> Dataset:
    roles, _ = find_roles(table, columns, needs_media=False)
    rows = table.rows
    if column := media_column(roles):
        found, _ = read_row_clips(rows, roles, table.folder)
        media = (own[0].clip if len(own) == 1 else [named.clip for named in own] for own in found)
        rows = [Row(row.place, {**row.cells, column: clips}) for row, clips in zip(rows, media, strict=True)]

    def item_of(row: Row) -> Item:
        with raising(InputError, "to_item failed"):
            return to_item(dict(row.cells))

    return Dataset(read_each(rows, item_of), table.origin.revision if table.origin else None, table.notes)


# Items that a user's code made


def check_items(dataset: Dataset, kind: Kind | None) -> Loaded:
    """With each field of the type that is stored, or a run would differ from its own folder."""
    items = [_plain_item(item) for item in dataset.items]
    if not any(item.clips or kind == "synthesis" for item in items):
        lack = 'no item has a clip. Among the parts, write a file as earmark.Clip("a.wav")'
        raise InputError(f"{lack if items else 'it gives no items'}.")
    kind = kind or _kind_of(items)
    checked = replace(dataset, items=items, revision=dataset.revision and str(dataset.revision))
    if kind is None:
        return Loaded(checked, None)
    _require(items, "choices", lambda item: bool(item.choices) == (kind in _WITH_CHOICES), kind)
    _require(items, "references", lambda item: bool(item.references) or kind == "rated", kind)
    return Loaded(of_kind(kind, checked), kind)


_WITH_CHOICES = ("multiple choice", "classification")


def _kind_of(items: Sequence[Item]) -> Kind | None:
    """A recording and a text alone may be a transcript, or the answer to a spoken question."""
    if any(item.choices for item in items):
        return "multiple choice"
    if not any(item.references for item in items):
        return "rated"
    return "open" if any(item.question for item in items) else None


def _require(items: Iterable[Item], field: str, fits: Callable[[Item], bool], kind: Kind) -> None:
    if odd := next((item for item in items if not fits(item)), None):
        has = "has" if getattr(odd, field) else "has no"
        raise InputError(f'item "{odd.id}" {has} {field}, which does not suit the kind "{kind}".')


def _plain_item(item: object) -> Item:
    if not isinstance(item, Item):
        raise InputError(f"each item must be an earmark.Item, not {type(item).__name__}.")
    turns = as_list(item.history or ())
    if not all(
        isinstance(turn, Turn) and turn.role in ("user", "assistant") and turn.parts for turn in turns
    ):
        raise InputError(
            f'item "{item.id}" needs a history of turns such as earmark.Turn("user", ["Hello"]), '
            'each of the "user" or the "assistant".'
        )
    return replace(
        item,
        id=str(item.id),
        parts=_plain_parts(item, item.parts),
        history=tuple(Turn(turn.role, _plain_parts(item, turn.parts)) for turn in turns),
        choices=tuple(as_texts(item.choices or ())),
        references=tuple(as_texts(() if item.references is None else item.references)),
        tags={str(tag): str(value) for tag, value in item.tags.items() if value is not None},
        cluster=None if item.cluster is None else str(item.cluster),
        language=language_code(item.language or ""),
        system=None if item.system is None else str(item.system),
    )


def _plain_parts(item: Item, given: object) -> tuple[str | Clip, ...]:
    parts = as_list(given)
    if not all(isinstance(part, str | Clip) for part in parts) or item.id in (None, ""):
        raise InputError(f'item "{item.id}" needs an id, and parts that are each a text or an earmark.Clip.')
    return tuple(part if isinstance(part, str) else _plain_clip(part) for part in parts)


def _plain_clip(clip: Clip) -> Clip:
    path: PathLike = clip.path
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a Clip takes a path, not {type(path).__name__}.")
    if clip.kind not in get_args(MediaKind):
        raise InputError(f'the kind of a Clip is one of {", ".join(get_args(MediaKind))}, not "{clip.kind}".')
    is_local = clip.repo is None and clip.url is None and clip.data is None
    return replace(clip, path=str(Path(path).absolute() if is_local else path))
