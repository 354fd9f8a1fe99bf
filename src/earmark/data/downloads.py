"""Getting the remote files that clips are kept in: many ahead of a run, or one when it is read."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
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


_RemoteFile = _HubFile | _WebFile


def downloaded_file(clip: Clip) -> Path | None:
    """The file that holds a remote clip, downloaded if need be; None for a local clip."""
    file = _remote_file(clip)
    return None if file is None else file.download()


def needs_download(clip: Clip) -> bool:
    file = _remote_file(clip)
    return file is not None and not file.is_cached()


class Prefetcher:
    """Downloads ahead of one piece of work, and holds its failures for that work alone."""

    def __init__(self) -> None:
        self._failures: dict[_RemoteFile, tuple[type[ItemError], str]] = {}

    def prefetch(self, clips: Iterable[Clip], on_progress: Callable[[int, int], None]) -> None:
        """Download the files that hold these clips, reporting (files done, files in all) on this thread.

        Only files that are not yet cached count.
        """
        needed = dict.fromkeys(file for clip in clips if (file := _remote_file(clip)))
        files = [file for file in needed if not file.is_cached()]
        if not files:
            return
        on_progress(0, len(files))
        failures_in_a_row = 0
        with _fetching(files) as outcomes:
            for done, (file, error) in enumerate(outcomes, start=1):
                if error:
                    self._failures[file] = type(error), str(error)
                hub_may_be_down = (
                    error and isinstance(file, _HubFile) and not isinstance(error, MissingFileError)
                )
                failures_in_a_row = failures_in_a_row + 1 if hub_may_be_down else 0
                if failures_in_a_row >= _MOST_HUB_FAILURES_IN_A_ROW:
                    raise StoppedError(f"{failures_in_a_row} files in a row could not be had: {error}")
                on_progress(done, len(files))

    def raise_failure(self, clip: Clip) -> None:
        """Spares a second try for each clip of a file that failed: one archive may hold thousands."""
        if self._failures and (file := _remote_file(clip)) in self._failures and not file.is_cached():
            kind, message = self._failures[file]
            raise kind(message)


@contextmanager
def _fetching(files: Sequence[_RemoteFile]) -> Iterator[Iterator[tuple[_RemoteFile, ItemError | None]]]:
    """Each file with its failure, as it ends. A stop waits for those under way and begins no more."""
    stopped = threading.Event()

    def fetch(file: _RemoteFile) -> tuple[_RemoteFile, ItemError | None]:
        try:
            if not stopped.is_set():
                file.download()
        except ItemError as error:
            return file, error
        except StoppedError:
            stopped.set()
            raise
        return file, None

    # This pool's threads are daemons, so Ctrl-C does not wait for a download or a rate-limit window.
    with ThreadPool(AT_ONCE) as pool:
        try:
            yield pool.imap_unordered(fetch, files)
        except StoppedError:
            pool.terminate()
            pool.join()
            raise


def _remote_file(clip: Clip) -> _RemoteFile | None:
    if clip.data is not None:
        return None
    if clip.repo:
        return _HubFile(clip.repo, clip.path)
    return _WebFile(clip.url, holds_many_clips=clip.member is not None) if clip.url else None
