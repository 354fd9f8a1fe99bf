"""Files that are whole or absent, whenever the process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from earmark.errors import StoppedError


@contextmanager
def replacing(path: Path, *, locked: bool = False) -> Iterator[Path]:
    """Yield the path of a draft, which becomes `path` if the block succeeds.

    Several processes may write one file at once, so each draft has its own name. A caller that has
    `locked` the others out gets a fixed name, so that a rerun replaces what a kill left behind.
    """
    draft = path.with_name(f".{path.name if locked else uuid4().hex}.partial")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_cache_entry(path: Path) -> Iterator[BinaryIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, draft.open("wb") as file:
            yield file
    except OSError as error:
        raise StoppedError(
            f"Cannot write to {path.parent}: {error.strerror or error}. Make room, or set EARMARK_CACHE."
        ) from error
