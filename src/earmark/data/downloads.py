"""Getting the remote files that clips are kept in: many ahead of a run, or one when it is read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

from earmark.data.files import MissingFileError, inside_name, url_file
from earmark.errors import ItemError, StoppedError
from earmark.types import Clip

AT_ONCE = 8
_MOST_HUB_FAILURES_IN_A_ROW = 24


@dataclass(frozen=True, slots=True)
class _HubFile:
    pinned_repo: str
    name: str

    def is_cached(self) -> bool:
        from earmark.data.hub import Snapshot

        return Snapshot.parse(self.pinned_repo).cached(self.name) is not None

    def download(self) -> Path:
        from earmark.data.hub import Snapshot

        if (name := inside_name(self.name)) is None:
            raise MissingFileError("the path points outside the data set")
        return Snapshot.parse(self.pinned_repo).download(name)


@dataclass(frozen=True, slots=True)
class _WebFile:
    url: str
    holds_many_clips: bool

    def is_cached(self) -> bool:
        return url_file(self.url).exists()

    def download(self) -> Path:
        from earmark.data import web

        return web.download(self.url, web.ARCHIVE if self.holds_many_clips else web.ONE_FILE)


# Why a file could not be prefetched, until it is next prefetched. One archive may hold thousands of clips.
_failures: dict[_HubFile | _WebFile, tuple[type[ItemError], str]] = {}


def downloaded_file(clip: Clip) -> Path | None:
    """The file that holds a remote clip, downloaded if need be; None for a local clip."""
    file = _remote_file(clip)
    if file is None:
        return None
    if (failure := _failures.get(file)) and not file.is_cached():
        kind, message = failure
        raise kind(message)
    return file.download()


def needs_download(clip: Clip) -> bool:
    file = _remote_file(clip)
    return file is not None and not file.is_cached()


def prefetch(clips: Iterable[Clip], on_progress: Callable[[int, int], None]) -> None:
    """Download the files that hold these clips, reporting (files done, files in all) on the calling thread.

    Only files that are not yet cached count. A file that fails is left for `read_clip` to report.
    """
    needed = dict.fromkeys(file for clip in clips if (file := _remote_file(clip)))
    files = [file for file in needed if not file.is_cached()]
    if not files:
        return
    on_progress(0, len(files))
    failures_in_a_row = 0
    # This pool's threads are daemons, so Ctrl-C does not wait for a download or a rate-limit window.
    with ThreadPool(AT_ONCE) as pool:
        for done, hub_failure in enumerate(pool.imap_unordered(_fetch, files), start=1):
            failures_in_a_row = failures_in_a_row + 1 if hub_failure else 0
            if failures_in_a_row >= _MOST_HUB_FAILURES_IN_A_ROW:
                raise StoppedError(f"{failures_in_a_row} files in a row could not be had: {hub_failure}")
            on_progress(done, len(files))


def _fetch(file: _HubFile | _WebFile) -> ItemError | None:
    """Download a file, and return its failure if that may be a sign that the hub is down."""
    _failures.pop(file, None)
    try:
        file.download()
    except ItemError as error:
        _failures[file] = type(error), str(error)
        if isinstance(file, _HubFile) and not isinstance(error, MissingFileError):
            return error
    return None


def _remote_file(clip: Clip) -> _HubFile | _WebFile | None:
    if clip.data is not None:
        return None
    if clip.repo:
        return _HubFile(clip.repo, clip.path)
    return _WebFile(clip.url, holds_many_clips=clip.member is not None) if clip.url else None
