"""Outcomes too large for a record, such as coded audio. They go to the cache, under the request's hash."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from earmark.cache import cache_folder
from earmark.errors import StoppedError
from earmark.types import Clip, MediaKind, Record, Reply


@dataclass(frozen=True, slots=True)
class Product(Reply):
    payload: Any = field(default=None, repr=False)


class Shelf(Protocol):
    """Where a stage's products are kept. A record whose product is gone is not reused."""

    def put(self, key: str, payload: Any, /) -> None: ...

    def has(self, key: str, /) -> bool: ...


class MediaShelf:
    def __init__(self) -> None:
        self._folder = cache_folder("media")

    def put(self, key: str, payload: bytes, /) -> None:
        path = self._path(key)
        draft = path.with_suffix(f".{os.getpid()}")
        try:
            path.parent.mkdir(exist_ok=True)
            draft.write_bytes(payload)
            draft.replace(path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise StoppedError(
                f"Cannot write to {self._folder}: {error.strerror}. Make room, or set EARMARK_CACHE."
            ) from error

    def has(self, key: str, /) -> bool:
        return self._path(key).is_file()

    def clip(self, record: Record, kind: MediaKind = "audio") -> Clip:
        """The media that a record's request made."""
        return Clip(str(self._path(record.request or "")), kind)

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / key
