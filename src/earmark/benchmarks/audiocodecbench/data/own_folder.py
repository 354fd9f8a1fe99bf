"""A plain folder of audio, or one recording."""

from pathlib import Path

from earmark.benchmarks.audiocodecbench.data.corpus import AXES_WITHOUT_LABELS, Corpus
from earmark.benchmarks.audiocodecbench.data.files import folder_files, recordings, text_beside
from earmark.benchmarks.audiocodecbench.data.splits import split_named, with_splits
from earmark.benchmarks.benchmark import Dataset
from earmark.errors import InputError
from earmark.types import Clip, Item

_TABLE_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
# Folder names that say nothing without their parent's.
_GENERIC_NAMES = {"audio", "clips", "data", "test", "wav", "wavs"}


def folder_corpus(path: Path) -> Corpus:
    """A text file of a recording's name is its transcript, and subfolders such as train/ are splits."""
    files = folder_files(path) if path.is_dir() else {path.name: Clip(str(path))}
    tables = [path / name for name in sorted(files) if "/" not in name and name.endswith(_TABLE_EXTENSIONS)]
    notes = [f"For labels, speakers or transcripts, give the table: --data {table}" for table in tables[:1]]
    names = recordings(files)
    if not names:
        raise InputError(" ".join([f"{path} holds no audio files, such as .wav, .flac or .mp3.", *notes]))
    items = [
        Item(str(name), (files[str(name)],), references=(text,) if text else ())
        for name in names
        for text in [text_beside(files, name, ".normalized.txt", ".txt", ".lab")]
    ]
    splits = [split for name in names if len(name.parts) > 1 and (split := split_named(name.parts[0]))]
    if len(splits) == len(items):
        items, split_notes = with_splits(items, splits)
        notes += split_notes
    dataset = Dataset(items, notes=[f"Read as a folder of {len(items):,} audio files.", *notes])
    return Corpus(
        name=_name_of(path),
        axes=AXES_WITHOUT_LABELS,
        load=lambda _: dataset,
        local=path,
        domain="speech" if any(item.references for item in items) else None,
    )


def _name_of(path: Path) -> str:
    name = path.name if path.is_dir() else path.stem
    return f"{path.parent.name}-{name}" if name.lower() in _GENERIC_NAMES and path.parent.name else name
