"""The media that a manifest names: where its relative paths start, and how one channel is asked for."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from earmark.errors import InputError
from earmark.redaction import public_url
from earmark.types import Clip

_MOST_PATHS_TRIED = 50
# A tag of such a name would change what is heard.
_RESERVED = {
    "id",
    "audio",
    "video",
    "start",
    "end",
    "offset",
    "duration",
    "channel",
    "channel_id",
    "recording",
    "cut",
}


def folders_holding(names: Iterable[str], folders: Sequence[Path]) -> dict[Path, str]:
    """The folders in which the first relative paths are found, each with the real path of one."""
    relative = (name for name in names if name and "://" not in name and name[0] not in "/~")
    tried = [name.replace("\\", "/") for name in islice(relative, _MOST_PATHS_TRIED)]
    found = {}
    for folder in folders:
        # Unlike pathlib, `os.path` raises nothing for a name that is too long.
        if file := next(filter(os.path.isfile, (folder / name for name in tried)), None):
            found[folder] = str(file.resolve())
    return found


def first_holding(names: Iterable[str], *folders: Path) -> Path:
    """With none, the first folder, where the files are then reported missing."""
    return next(iter(folders_holding(names, folders)), folders[0])


def recipe_root(names: Iterable[str], manifest: Path) -> Path:
    """Kaldi's and Lhotse's paths start where the recipe was run: here, or somewhere above the manifest."""
    found = folders_holding(names, [Path.cwd(), *manifest.resolve().parents])
    if len(set(found.values())) > 1:
        raise InputError(
            f"{manifest.name} has relative paths that fit files in {' and in '.join(map(str, found))}. "
            "Say where they start with --data FOLDER."
        )
    return next(iter(found), Path.cwd())


def media_cell(name: str, channel: int | None, folder: Path) -> str | Clip:
    """A clip states its channel from 0, where a column of numbers could count from 1."""
    if channel is None:
        return name
    if name.lower().startswith(("http://", "https://")):
        return Clip(public_url(name).partition("?")[0].rpartition("/")[2], url=name, channel=channel)
    return Clip(str(folder.absolute() / Path(name.replace("\\", "/")).expanduser()), channel=channel)


def tag_column(name: str) -> str:
    return f"custom_{name}" if name.lower() in _RESERVED else name


def name_command(command: str) -> str:
    """For a message. Its arguments may hold a password or a key, so only its program is named."""
    program = re.match(r"\s*([\w./-]{1,80})(?:\s|\||$)", command)
    return "a command, which Earmark never runs" + (f": {program[1]} ..." if program else ".")
