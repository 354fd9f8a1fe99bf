"""The content hash of a local checkpoint."""

from collections.abc import Sequence
from pathlib import Path

from earmark.atomic import writing_cache_entry
from earmark.cache import cache_folder
from earmark.digest import digest, digest_file

# What a trainer leaves beside the weights. It can be larger than they are, and changes no reply.
_TRAINING_STATE = ("optimizer", "scheduler", "rng_state", "trainer_state", "training_args", "README")


def digest_folder(folder: Path, subfolders: Sequence[str]) -> str:
    """Hash the files that a model loads from. Other subfolders hold earlier checkpoints and logs."""
    return digest(
        {
            file.relative_to(folder).as_posix(): _remembered_digest(file)
            for part in (".", *subfolders)
            for file in (folder / part).glob("*")
            if file.is_file() and not file.name.startswith((".", *_TRAINING_STATE))
        }
    )


def _remembered_digest(file: Path) -> str:
    status = file.stat()
    note = cache_folder("weight-hashes") / digest(str(file.resolve()), status.st_size, status.st_mtime_ns)
    if not note.exists():
        content = digest_file(file)
        with writing_cache_entry(note) as entry:
            entry.write(content.encode())
    return note.read_text()
