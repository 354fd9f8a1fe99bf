"""Files that are whole or absent, whenever the process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from earmark.errors import StoppedError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    # Several processes may write the same entry at once, so each has a name of its own.
    partial = path.with_name(f"{path.name}.{uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StoppedError(f"cannot write {path} ({error}); check that its folder has free space") from error
