"""MMAU's items, from the hub or from a copy of the official files or of a mirror."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import PurePosixPath

from earmark.benchmarks.benchmark import Dataset, Wanted
from earmark.benchmarks.mmau.items import Split, in_json_layout, item_of
from earmark.benchmarks.mmau.revisions import revision_of
from earmark.data.sources import Source, open_source
from earmark.data.tables import Row
from earmark.errors import InputError
from earmark.types import Clip, Item


def load(split: Split, wanted: Wanted) -> Dataset:
    if wanted.local is not None and wanted.local.is_file():
        source, names = open_source(split.repo, wanted.local.parent), [wanted.local.name]
    else:
        source = open_source(split.repo, wanted.local)
        names = _question_files(source, split)
    archive_of, items = cache(partial(_archive_of, source, wanted)), list[Item]()
    for name in names:
        for row in in_json_layout(source.table(name)).rows:
            item = item_of(row, split)
            items.append(replace(item, parts=(_clip(row, source, archive_of), *item.parts)))
    return Dataset(items, source.revision or revision_of(items))


def _question_files(source: Source, split: Split) -> list[str]:
    for name in split.names:
        with suppress(InputError):  # another layout has another name
            if not name.endswith(".json"):
                return source.split_files(None, name)
            if source.has(name):
                return [name]
    raise InputError(
        f"{source.label} has no file or Parquet split named {' or '.join(split.names)}. --data takes a "
        f"folder laid out like {split.repo}, or a question file with its audio beside it."
    )


def _clip(row: Row, source: Source, archive_of: Callable[[str], str | None]) -> Clip:
    if isinstance(embedded := row.cells.get("audio"), Clip):
        return embedded
    if not row.text("audio_id"):
        raise InputError(f'{row.place} holds no audio and has no "audio_id".')
    name = PurePosixPath(row.text("audio_id"))
    archive = archive_of(str(name.parent))
    return source.clip(archive, member=str(name)) if archive else source.clip(str(name))


def _archive_of(source: Source, wanted: Wanted, folder: str) -> str | None:
    """The tarball that holds a folder of audio; None if the folder is there, unpacked."""
    if source.glob(f"{folder}/*"):
        return None
    archive = f"{folder}.tar.gz"
    if not source.has(archive):
        if wanted.may_lack_media:
            return None
        raise InputError(f"{source.label} has no audio. Put {folder}/ or {archive} beside the questions.")
    return archive
