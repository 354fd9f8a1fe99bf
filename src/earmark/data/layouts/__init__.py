"""The layouts of speech toolkits and corpora, which are read as tables with the usual columns.

Without `needs_media`, as for scoring, audio that cannot be had is left out and not refused.
"""

import re
from dataclasses import replace
from pathlib import Path

from earmark.data.layouts import corpora, kaldi, lhotse, nemo, seed_tts, sentences
from earmark.data.layouts.unsupported import refuse_unsupported, refuse_unsupported_table
from earmark.data.tables import Table, read_table
from earmark.data.tables.read import read_text
from earmark.data.tables.table import format_suffix
from earmark.errors import InputError
from earmark.text import first_few

_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".arrow")


def read_layout(
    path: Path, split: str | None, media_folder: Path | None, *, needs_media: bool = True
) -> Table | None:
    """The file or folder as a table, if it is in one of these layouts. Its `path` is what was read.

    `split` and `media_folder` are what the user stated, if anything.
    """
    if path.is_dir():
        return _read_folder(path, split, media_folder, needs_media)
    table = _read_file(path, media_folder, needs_media) if path.is_file() else None
    return table and _whole(table, split)


def as_layout(table: Table, media_folder: Path | None, *, needs_media: bool = True) -> Table:
    """A local file's table, reshaped if its columns show it to be in one of these layouts."""
    if lhotse.is_lhotse(table):
        return lhotse.from_lhotse(table, media_folder, needs_media=needs_media)
    if nemo.is_nemo(table):
        return nemo.from_nemo(table, media_folder, needs_media=needs_media)
    if corpora.is_common_voice(table):
        return corpora.from_common_voice(table, media_folder)
    if corpora.is_esc50(table):
        return corpora.from_esc50(table, media_folder)
    refuse_unsupported_table(table)
    return table


def has_manifest(folder: Path) -> bool:
    """Whether the folder lists its recordings in one of these layouts."""
    return bool(
        kaldi.is_kaldi_folder(folder)
        or corpora.common_voice_lists(folder)
        or corpora.esc50_table(folder)
        or corpora.is_ljspeech(folder / "metadata.csv")
        or lhotse.manifests_in(folder)
    )


def is_yaml_list(path: Path) -> bool:
    """A Lhotse manifest is a list, where a benchmark's file is a mapping."""
    return path.is_file() and bool(re.match(r"(?>\s|#.*|---)*+-\s", read_text(path)))


def _read_file(path: Path, media_folder: Path | None, needs_media: bool) -> Table | None:
    # To a scorer, a file called `text` is transcripts alone, and may well be a system's.
    if kaldi.is_kaldi_file(path) and (needs_media or path.name != "text"):
        return kaldi.read_kaldi(path.absolute().parent, media_folder, needs_media=needs_media)
    if needs_media and corpora.is_librispeech(path):
        return corpora.read_librispeech(path, media_folder)
    if needs_media and seed_tts.is_list(path):
        return seed_tts.read_list(path, media_folder)
    if corpora.is_ljspeech(path):
        return corpora.read_ljspeech(path, media_folder)
    if format_suffix(path) in lhotse.YAML_SUFFIXES:
        return as_layout(lhotse.read_manifest(path), media_folder, needs_media=needs_media)
    refuse_unsupported(path)
    return sentences.read_sentences(path) if needs_media else None


def _read_folder(
    folder: Path, split: str | None, media_folder: Path | None, needs_media: bool
) -> Table | None:
    if kaldi.is_kaldi_folder(folder):
        return _whole(kaldi.read_kaldi(folder, media_folder, needs_media=needs_media), split)
    if corpora.is_ljspeech(folder / "metadata.csv"):
        return _whole(corpora.read_ljspeech(folder / "metadata.csv", media_folder), split)
    if file := corpora.esc50_table(folder):
        return _whole(as_layout(read_table(file), media_folder), split)
    if lists := corpora.common_voice_lists(folder):
        file = corpora.choose_list(folder, lists, split)
    elif manifests := lhotse.manifests_in(folder):
        lhotse.refuse_shar(folder)
        file = _choose(folder, manifests, split)
    elif corpora.is_librispeech(folder):
        return _whole(corpora.read_librispeech(folder, media_folder), split)
    elif inside := _layouts_inside(folder):
        chosen = _choose(folder, inside, split if len(inside) > 1 else None)
        found = _read_folder(chosen, None if _is_named(chosen, split) else split, media_folder, needs_media)
        return found and _as_part(found, chosen)
    else:
        return None
    return _as_part(as_layout(lhotse.read_manifest(file), media_folder, needs_media=needs_media), file)


def _as_part(table: Table, read: Path) -> Table:
    return replace(table, notes=(f"Of this folder, {read.name} was read.", *table.notes))


def _layouts_inside(folder: Path) -> list[Path]:
    """Such as a recipe's sets, or the languages of a release."""
    entries = sorted(folder.iterdir())
    if any(format_suffix(path) in _TABLE_SUFFIXES for path in entries):
        return []
    return [
        path for path in entries if path.is_dir() and (has_manifest(path) or corpora.is_librispeech(path))
    ]


def _choose(folder: Path, paths: list[Path], split: str | None) -> Path:
    fitting = [path for path in paths if path.name == split] or [
        path for path in paths if split is None or _is_named(path, split)
    ]
    if len(fitting) != 1:
        problem = "several sets" if fitting else f'no set "{split}"'
        names = first_few([path.name for path in fitting or paths])
        raise InputError(f"{folder} holds {problem}. Name one of these in it: {names}.")
    return fitting[0]


def _is_named(path: Path, split: str | None) -> bool:
    return split is not None and bool(re.search(rf"(?:^|[._-]){re.escape(split)}(?:$|[._-])", path.name))


def _whole(table: Table, split: str | None) -> Table:
    if split is not None:
        raise InputError(f"{table.path.name} is one set, so leave out split={split}. --where picks by a tag.")
    return table
