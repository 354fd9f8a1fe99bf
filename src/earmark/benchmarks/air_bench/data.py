"""AIR-Bench's items, from the hub or from a copy in the official layout or a Parquet mirror's."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from earmark.benchmarks.air_bench.items import (
    CHAT_KEYS,
    FOUNDATION_KEYS,
    chat_item,
    foundation_item,
    in_upstream_layout,
)
from earmark.benchmarks.benchmark import Dataset, Wanted
from earmark.data.sources import Source, open_source
from earmark.data.tables import Row
from earmark.errors import InputError
from earmark.types import Clip, Item

REPO = "qyang1021/AIR-Bench-Dataset"

_MIRROR_SPLITS = ("speech", "sound", "music", "mixed")


def foundation_items(wanted: Wanted) -> Dataset:
    return _load(wanted, "Foundation", FOUNDATION_KEYS, foundation_item)


def chat_items(wanted: Wanted) -> Dataset:
    return _load(wanted, "Chat", CHAT_KEYS, chat_item)


def _load(wanted: Wanted, track: str, keys: tuple[str, ...], item_of: Callable[[Row], Item]) -> Dataset:
    source, items = open_source(REPO, wanted.local), list[Item]()
    index = f"{track}/{track}_meta.json"
    for name in [index] if wanted.local is None else _local_tables(source, track, index):
        for row in in_upstream_layout(source.table(name), ("uniq_id", *keys)).rows:
            item = item_of(row)
            clip = row.cells.get("audio")
            if not isinstance(clip, Clip):
                clip = source.clip(str(PurePosixPath(name).parent / _audio_name(item)))
            items.append(replace(item, parts=(clip, *item.parts)))
    return Dataset(items, source.revision)


def _audio_name(item: Item) -> str:
    name: str = item.source["path"]
    if item.tags["task"] == "Audio_Grounding":  # listed as WAV, shipped as FLAC
        name = f"{name.rpartition('.')[0]}.flac"
    return f"{item.tags['subset']}/{name}"


def _local_tables(source: Source, track: str, index: str) -> list[str]:
    """The copy may be the whole data set, one track's folder, or a mirror."""
    for name in (index, PurePosixPath(index).name):
        if source.has(name):
            return [name]
    if shards := list(_mirror_shards(source, track)):
        return shards
    raise InputError(
        f"{source.label} has no {index} and no Parquet files of that track. "
        f"--data takes a folder laid out like {REPO} or lmms-lab/AIR_Bench."
    )


def _mirror_shards(source: Source, track: str) -> Iterator[str]:
    for config, split in (*((track, split) for split in _MIRROR_SPLITS), (None, "test")):
        with suppress(InputError):  # a copy need not hold every split
            yield from source.split_files(config, split)
