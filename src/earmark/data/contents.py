"""What a data set's folder holds, here or on the hub: a config's splits, and the files of each."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import orjson

from earmark.data.cards import DEFAULT_CONFIG, Card, Config, choose
from earmark.data.files import inside_name
from earmark.data.layouts.unsupported import refuse_annotations
from earmark.data.sources import Source
from earmark.data.splits import glob_all, splits_by_folder, splits_by_name
from earmark.data.tables import Row, Table
from earmark.data.tables.read import read_text
from earmark.data.tables.table import format_suffix
from earmark.errors import InputError
from earmark.media.source import AUDIO_EXTENSIONS, VIDEO_EXTENSIONS
from earmark.text import and_others

SHARD_LIST = "state.json"
FILE_NAME = "file_name"

_SPLIT_LIST = "dataset_dict.json"
_SAVED_INFO = "dataset_info.json"
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_NO_DATA = {"config.json", "dataset_infos.json", "dummy_data.zip", SHARD_LIST, _SAVED_INFO, _SPLIT_LIST}
_MEDIA_EXTENSIONS = (*AUDIO_EXTENSIONS, *VIDEO_EXTENSIONS)
# Where kinds of file are equally many, the first wins.
_KINDS = {
    "parquet": (".parquet",),
    "arrow": (".arrow",),
    "json": (".jsonl", ".json", ".ndjson"),
    "csv": (".csv", ".tsv"),
    "media": _MEDIA_EXTENSIONS,
    "archive": (".tar", ".tgz", ".zip"),
}
_KIND_OF = {extension: kind for kind, extensions in _KINDS.items() for extension in extensions}
_TABLE_KINDS = ("parquet", "arrow", "json", "csv")
# A card may hand these to the library's readers, which then give other rows than the files hold.
_ROW_OPTIONS = ("filters", "names", "column_names", "header", "skiprows", "nrows", "drop_metadata")
_ROWS_LOOKED_AT = 100
_HEADER_CHARACTERS = 10_000


@dataclass(frozen=True, slots=True)
class Files:
    """Those of one split."""

    tables: Sequence[str] = ()
    media: Sequence[str] = ()
    """The recordings. With no table, each is a row."""
    only: frozenset[str] | None = None
    """Where splits share one metadata file, the `file_name`s of this one."""


@dataclass(frozen=True, slots=True)
class Contents:
    config: Config
    splits: Mapping[str, Callable[[], Files]]
    """Only the files of a split that is read are looked for."""
    has_other_configs: bool = False
    is_saved: bool = False
    notes: tuple[str, ...] = ()


def find_contents(source: Source, card: Card, wanted: str | None) -> Contents:
    if is_saved(source):
        return _saved_contents(source, wanted)
    if card.configs:
        config = card.config(wanted)
    elif wanted is None or (wanted == DEFAULT_CONFIG and not source.glob(f"{wanted}/**")):
        config = Config()
    else:
        config = _config_in_subfolder(source, wanted)
    if options := [option for option in _ROW_OPTIONS if option in config.fields]:
        raise InputError(f'its card sets "{options[0]}", which is not supported. Save the rows as Parquet')
    has_others = len(card.configs) > 1 or (not card.configs and bool(config.folder))
    if declared := config.patterns:
        splits = {split: partial(_declared_files, source, patterns) for split, patterns in declared.items()}
        return Contents(config, splits, has_others)
    if is_saved(source, config.folder):
        return Contents(config, _saved_splits(source, config.folder), has_others, is_saved=True)
    found, notes = _undeclared_splits(source, config.folder)
    return Contents(
        config, {split: partial(found.__getitem__, split) for split in found}, has_others, notes=notes
    )


def converted_contents(source: Source, wanted: str | None) -> Contents:
    """The hub's own conversion to Parquet, which is laid out as `CONFIG/SPLIT/0000.parquet`."""
    shards: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name in source.glob("*/*/*.parquet"):
        config, folder, _ = name.split("/")
        # A split of very many shards is spread over `train-part0`, `train-part1` and so on.
        shards[config][folder.removeprefix("partial-").partition("-part")[0]].append(name)
    if not shards:
        raise InputError("the hub's conversion to Parquet is empty")
    config = choose("config", list(shards), wanted or (DEFAULT_CONFIG if DEFAULT_CONFIG in shards else None))

    def whole(names: list[str]) -> Files:
        if "/partial-" in names[0]:
            raise InputError("the hub has converted only a part of this split. Give a whole copy with --data")
        return Files(names)

    splits = {split: partial(whole, names) for split, names in shards[config].items()}
    return Contents(Config(config), splits, len(shards) > 1)


def _config_in_subfolder(source: Source, wanted: str) -> Config:
    """For a copy that was made without the card, or of the config's folder alone."""
    for folder in (wanted, f"data/{wanted}"):
        if source.glob(f"{folder}/**"):
            return Config(wanted, {"data_dir": folder, "data_files": _shard_patterns(source, f"{folder}/")})
    if isinstance(root := source.folder(""), Path) and root.name == wanted:
        return Config(wanted, {"data_files": _shard_patterns(source, "")})
    raise InputError(
        f'there is no config "{wanted}": no README.md declares any, and no subfolder has that name'
    )


def _shard_patterns(source: Source, folder: str) -> dict[str, str]:
    """What the card would declare: the library uploads a config as `SPLIT-00000-of-00001.parquet`."""
    numbers = f"-{'[0-9]' * 5}-of-*.parquet"
    names = (posixpath.basename(name) for name in source.glob(f"{folder}*{numbers}"))
    return {split: split + numbers for split in (re.split(r"-\d{5}-of-", name)[0] for name in names)}


# Folders that `save_to_disk` wrote.


def is_saved(source: Source, folder: str = "") -> bool:
    return source.has(folder + SHARD_LIST) or source.has(folder + _SPLIT_LIST)


def _saved_contents(source: Source, wanted: str | None) -> Contents:
    infos = source.glob(_SAVED_INFO) or source.glob(f"*/{_SAVED_INFO}")
    name = (_saved_field(source, infos[0], "config_name") if infos else None) or DEFAULT_CONFIG
    return Contents(Config(choose("config", [name], wanted)), _saved_splits(source, ""), is_saved=True)


def _saved_splits(source: Source, folder: str) -> dict[str, Callable[[], Files]]:
    def files(listing: str) -> Files:
        return Files(
            [posixpath.join(posixpath.dirname(listing), name) for name in shard_names(source, listing)]
        )

    if source.has(listing := folder + SHARD_LIST):
        return {_saved_field(source, listing, "_split") or "train": partial(files, listing)}
    if not (listings := source.glob(f"{folder}*/{SHARD_LIST}")):
        raise InputError(f"no subfolder has a {SHARD_LIST}; fetch or save the data set again")
    return {PurePosixPath(listing).parent.name: partial(files, listing) for listing in listings}


def _saved_field(source: Source, name: str, key: str) -> str | None:
    try:
        value = orjson.loads(source.file(name).read_bytes()).get(key)
    except (OSError, ValueError, AttributeError):  # what the rows need is checked when they are read
        return None
    return value if isinstance(value, str) else None


def shard_names(source: Source, listing: str) -> list[str]:
    """The Arrow files that hold a saved data set's rows. Others beside them are caches of the library."""
    try:
        shards = orjson.loads(source.file(listing).read_bytes())["_data_files"]
        names = [inside_name(shard["filename"]) for shard in shards]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{listing} does not list Arrow files; fetch or save the data set again") from error
    if None in names:
        raise InputError(f"{listing} lists a file outside its folder; fetch or save the data set again")
    if len(set(names)) < len(names):
        raise InputError(f"{listing} lists a file twice; fetch or save the data set again")
    return [name for name in names if name]


# Tables and recordings.


def _declared_files(source: Source, patterns: list[str]) -> Files:
    names = _data_files(glob_all(source.glob, patterns))
    if not names:
        raise InputError(f"no table or recording matches {', '.join(patterns)}, which its card names")
    files = _of_one_kind(names)
    if files.tables or not (tables := _tables_of_media(source, names)):
        return files
    return Files(tables)


def _undeclared_splits(source: Source, folder: str) -> tuple[dict[str, Files], tuple[str, ...]]:
    """As the library finds them, but for two cases in which it drops the table or most of the recordings."""
    names = _data_files(source.glob(f"{folder}**"))
    if not names:
        refuse_annotations(source.glob(f"{folder}**"))
        raise InputError("it holds no audio files, and no Parquet, Arrow, CSV or JSON files")
    splits = {split: _of_one_kind(files) for split, files in splits_by_name(names, folder).items()}
    if not any(files.tables for files in splits.values()):
        everything = _of_one_kind(names)
        if len(everything.tables) == 1 and is_metadata(everything.tables[0]):
            return _sharing_metadata(source, everything), ()
        if tables := _tables_of_media(source, names):
            splits = {split: Files(files) for split, files in splits_by_name(tables, folder).items()}
        elif {name for files in splits.values() for name in files.media} != set(everything.media):
            return {"train": everything}, ()  # a class or a file is merely called "train"
    used = {name for files in splits.values() for name in files.tables}
    kinds = {(_kind(name), is_metadata(name)) for name in used}
    unused = [name for name in names if (_kind(name), is_metadata(name)) in kinds and name not in used]
    return splits, (f"{and_others(unused)} is left out, since its name fits no split.",) if unused else ()


def _sharing_metadata(source: Source, files: Files) -> dict[str, Files]:
    """One metadata file above the folders of the splits."""
    listed = [row.text(FILE_NAME) for row in source.table(files.tables[0]).renamed({FILE_NAME: ()}).rows]
    splits = splits_by_folder(listed)
    if sorted(name for names in splits.values() for name in names) != sorted(listed) or not splits:
        return {"train": files}
    return {split: Files(files.tables, only=frozenset(names)) for split, names in splits.items()}


def _data_files(names: Sequence[str]) -> list[str]:
    """Without what tools leave in a folder, among it Earmark's own runs."""
    present = set(names)
    runs = tuple(
        folder
        for name in names
        if name.endswith("/items.jsonl")
        and (folder := name.removesuffix("items.jsonl")) + "manifest.json" in present
    )
    return [
        name
        for name in names
        if _kind(name)
        and posixpath.basename(name) not in _NO_DATA
        and "/__" not in f"/{posixpath.dirname(name)}"
        and not name.startswith(runs)
    ]


def _of_one_kind(names: Sequence[str]) -> Files:
    """The most common kind of file is the data. Metadata files count last, and list the recordings."""
    metadata = [name for name in names if is_metadata(name)]
    kind, files = _commonest([name for name in names if not is_metadata(name)] or names)
    if kind == "archive":
        raise InputError(
            f"its data lie in archives or WebDataset shards, such as {files[0]}, which are not read. "
            "Unpack them, and name the folder"
        )
    if kind != "media" and set(files) != set(metadata):
        return Files(files)
    if len({_kind(name) for name in metadata}) > 1:
        raise InputError(f"it has metadata in several formats ({', '.join(metadata[:4])}); keep one")
    return Files(metadata, files if kind == "media" else ())


def _commonest(names: Sequence[str]) -> tuple[str, list[str]]:
    by_kind: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    for name in names:
        by_kind[_kind(name)].append(name)
    return max(by_kind.items(), key=lambda pair: len(pair[1]))


def _tables_of_media(source: Source, names: Sequence[str]) -> list[str]:
    """Tables that lie among many recordings are the data if they name or hold recordings."""
    _, tables = _commonest([name for name in names if _kind(name) in _TABLE_KINDS])
    if tables and _kind(tables[0]) in ("parquet", "arrow"):
        return tables
    return tables if tables and any(media_names(source.table(tables[0]))) else []


def media_names(table: Table) -> Iterator[str]:
    """The relative paths of recordings in the first rows."""

    def texts(row: Row) -> Iterator[object]:
        for cell in row.cells.values():
            yield from cell if isinstance(cell, list) else [cell]

    for row in table.rows[:_ROWS_LOOKED_AT]:
        yield from (text.strip() for text in texts(row) if isinstance(text, str) and is_media_name(text))


def is_media_name(text: str) -> bool:
    return has_media_extension(text) and "://" not in text and bool(inside_name(text))


def has_media_extension(text: str) -> bool:
    return text.strip().lower().endswith(_MEDIA_EXTENSIONS)


def has_metadata(source: Source) -> bool:
    """Whether a metadata file lists recordings as the library wants. LJSpeech's has only the name."""
    for name in filter(is_metadata, _data_files(source.glob("**/metadata.*"))):
        text = (
            " ".join(source.table(name).columns)
            if name.endswith(".parquet")
            else read_text(source.file(name))
        )
        if re.search(r"(?i)file[ _-]?name", text[:_HEADER_CHARACTERS]):
            return True
    return False


def is_metadata(name: str) -> bool:
    return posixpath.basename(name).removesuffix(".gz") in _METADATA


def _kind(name: str) -> str:
    return _KIND_OF.get(format_suffix(PurePosixPath(name)), "")
