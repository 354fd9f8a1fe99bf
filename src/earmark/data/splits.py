"""Which Parquet files make up a split, by the conventions of the hub."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from earmark.errors import InputError

Glob = Callable[[str], list[str]]

_FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n---", re.DOTALL)
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+")


def find_split(card: str, glob: Glob, config: str | None, split: str) -> list[str]:
    """The shards that a data set's README declares for a split or, failing that, whose names fit it."""
    configs = _declared_configs(card)
    if not configs:
        folders = ["data/", ""] if config in (None, "default") else [f"{config}/", f"data/{config}/"]
        return _by_name(glob, folders, split)
    chosen = _choose_config(configs, config)
    folder = f"{chosen['data_dir']}/" if chosen.get("data_dir") else ""
    if not chosen.get("data_files"):
        return _by_name(glob, [f"{folder}data/", folder], split)
    declared = list(_split_patterns(chosen["data_files"]))
    patterns = [folder + pattern for name, pattern in declared if name == split]
    if not patterns:
        splits = ", ".join(dict.fromkeys(name for name, _ in declared))
        raise InputError(f'there is no split "{split}" (found {splits})')
    names = (name for pattern in patterns for name in glob(pattern) if name.endswith(".parquet"))
    return list(dict.fromkeys(names))


def _declared_configs(card: str) -> dict[str, dict[str, Any]]:
    front_matter = _FRONT_MATTER.match(card)
    try:
        # The base loader keeps every value as typed: the config `no` is Norwegian, not False.
        fields = yaml.load(front_matter[1], yaml.BaseLoader) if front_matter else None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError("the YAML at the top of README.md cannot be read") from error
    configs = fields.get("configs", []) if isinstance(fields, dict) else []
    return {str(entry.get("config_name", "default")): entry for entry in configs if isinstance(entry, dict)}


def _choose_config(configs: dict[str, dict[str, Any]], wanted: str | None) -> dict[str, Any]:
    if wanted is None:
        defaults = (name for name, entry in configs.items() if entry.get("default") in ("true", "True"))
        wanted = next(iter(configs)) if len(configs) == 1 else next(defaults, "default")
    if wanted not in configs:
        raise InputError(f'there is no config "{wanted}" (found {", ".join(configs)})')
    return configs[wanted]


def _split_patterns(data_files: Any) -> Iterator[tuple[str, str]]:
    """Pairs of split and pattern. Files that are listed with no split belong to `train`."""
    if isinstance(data_files, dict):
        data_files = [{"split": split, "path": paths} for split, paths in data_files.items()]
    for entry in _as_list(data_files):
        split, paths = (
            (entry.get("split"), entry.get("path")) if isinstance(entry, dict) else ("train", entry)
        )
        yield from ((str(split), path) for path in _as_list(paths) if isinstance(path, str))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _by_name(glob: Glob, folders: list[str], split: str) -> list[str]:
    for pattern in (f"{split}-[0-9]*.parquet", f"{split}.parquet", f"{split}/**/*.parquet"):
        for folder in folders:
            if names := glob(folder + pattern):
                return names
    # The hub serves `test_mini.parquet` as the split `test`, but `test_mini-00000-of-00001` as its own.
    loose = (name for folder in folders for name in glob(f"{folder}{split}[-._ 0-9]*.parquet"))
    return [name for name in loose if not _SHARD_NUMBER.search(name)]
