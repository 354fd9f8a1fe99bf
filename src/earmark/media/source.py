"""An encoded file, in memory or on disk, and the span of it that is asked for."""

import io
import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from earmark.errors import EmptyMediaError, ItemError

EncodedFile = bytes | Path

EMPTY_FILE = "the file is empty; copy or download it again"
NO_SAMPLES = "the file holds no samples; record or export it again"

# Which files of a folder are taken for recordings. Their format is still told from their content.
AUDIO_EXTENSIONS = {
    *(".wav", ".wave", ".flac", ".aif", ".aiff", ".au", ".caf", ".sph", ".w64"),
    *(".mp3", ".m4a", ".mp4", ".aac", ".ogg", ".oga", ".opus", ".spx", ".webm", ".wma", ".amr"),
}
# Not WebM, which is what browsers record sound to.
VIDEO_EXTENSIONS = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv")

# Annotations are often rounded up to a whole second.
_END_SLACK_S = 1.0


@contextmanager
def open_encoded(source: EncodedFile) -> Iterator[BinaryIO]:
    """Open it without a name, so that no decoder can go by the extension."""
    if isinstance(source, bytes):
        yield io.BytesIO(source)
        return
    try:
        file = io.FileIO(source)
    except OSError as error:
        raise ItemError(f"the file cannot be read ({error.strerror}); check its path") from error
    file.name = ""
    with io.BufferedReader(file) as buffered:
        yield buffered


def read_encoded(source: EncodedFile) -> bytes:
    if isinstance(source, bytes):
        return source
    with open_encoded(source) as file:
        return file.read()


def identity_of(source: EncodedFile) -> Hashable:
    """A key for what this process has learnt of a file. It changes when the file does."""
    if isinstance(source, bytes):
        return len(source), hash(source)
    status = source.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def damaged(detail: str) -> ItemError:
    return ItemError(f"the file is damaged or cut off ({detail}); copy or download it again")


def no_samples() -> ItemError:
    return EmptyMediaError(NO_SAMPLES)


@dataclass(frozen=True, slots=True)
class Span:
    start_s: float = 0.0
    end_s: float | None = None
    """None is the end of the clip."""

    def __post_init__(self) -> None:
        end_s = math.inf if self.end_s is None else self.end_s
        if not 0 <= self.start_s < end_s or self.end_s == math.inf:
            raise ItemError(f"the span {self} is not valid; give a start of 0 or more and a later end")

    def __str__(self) -> str:
        return f"from {self.start_s:g} s to " + ("the end" if self.end_s is None else f"{self.end_s:g} s")

    @property
    def is_whole(self) -> bool:
        return self.start_s == 0 and self.end_s is None

    def end_within(self, duration_s: float) -> float:
        """Where the span ends in a clip of this length."""
        end_s = duration_s if self.end_s is None else self.end_s
        if self.start_s >= duration_s or end_s > duration_s + _END_SLACK_S:
            raise ItemError(
                f"the span {self} runs outside the clip, which lasts {round(duration_s, 2):g} s; "
                "correct the start and end"
            )
        return min(end_s, duration_s)
