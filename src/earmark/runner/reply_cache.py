"""Finding a stored outcome by the hash of its request, in memory that does not grow with what is stored.

A stage may borrow from hundreds of runs, and learns some requests' hashes only as it reads their clips. So
no record is held: a temporary SQLite file notes where each line is, and one that is wanted is read again.
"""

import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earmark.errors import StoppedError
from earmark.runner.generations import model_named_in
from earmark.store.folder import RECORDS
from earmark.store.records import RecordKey, key_of
from earmark.store.schema import parse_record
from earmark.store.stages import stage_kind
from earmark.types import Record

if TYPE_CHECKING:
    from sqlite3 import Connection

# Of several replies, the one that counts comes first by `borrowed`, `age` and `rowid`. The age of the run's
# own is minus their place in its log, and that of another run's is minus their time.
_TABLES = """
    PRAGMA temp_store = FILE;
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -500;
    CREATE TABLE replies (request, key, borrowed, age, model, log, start, size, checksum);
    CREATE TABLE media (stamp, hash);
    CREATE TABLE failures (item, stage);
"""
_INDEXES = (
    "by_request ON replies (request, borrowed, age)",
    "by_key ON replies (request, key, borrowed, age)",
    "by_stamp ON media (stamp, hash)",
    "by_item ON failures (item, stage)",
)
_PLACE = "SELECT log, start, size, checksum FROM replies WHERE {} ORDER BY borrowed, age, rowid LIMIT 1"


class ReplyCache:
    """The stored outcomes of one kind of stage, from its own run and from others under `OUT`.

    Add the run's own, then those of the others, and `seal` it. After that any thread may ask.
    """

    def __init__(self, kind: str, since_s: float, lenders: Sequence[Path]) -> None:
        self.lenders = lenders
        """The other runs' folders, which hold the audio of their spoken replies."""
        self._index = _Index()
        self.failed = _Failures(self._index)
        self.has_replies = False
        self.newest_borrowed_model: str | None = None
        self._newest_s = -1.0
        self._kind, self._since_s = kind, since_s
        self._logs: list[Path] = []

    def add_own(
        self, folder: Path, counts: Callable[[Record], bool], names_model: Callable[[Record], bool]
    ) -> None:
        """Each record wins over those before it."""
        for record, place in self._read(folder, counts):
            model = model_named_in(record.reply) if names_model(record) else None
            self._add(record, (False, -place[1], model, *place))

    def add_borrowed(self, folder: Path, counts: Callable[[Record], bool]) -> None:
        """They yield to the run's own, and to newer ones."""
        for record, place in self._read(folder, counts):
            model, time_s = model_named_in(record.reply), record.time_s or 0
            if model and time_s > self._newest_s:
                self.newest_borrowed_model, self._newest_s = model, time_s
            self._add(record, (True, -time_s, model, *place))

    def own_models(self) -> list[str]:
        """Those that the latest of the run's own replies to each request name."""
        latest = "SELECT model, MIN(age) AS age FROM replies WHERE NOT borrowed GROUP BY request"
        query = f"SELECT model FROM ({latest}) WHERE model NOT NULL GROUP BY model ORDER BY MAX(age) DESC"
        return [model for (model,) in self._index.run(query)]

    def seal(self, model: str | None) -> None:
        """Drops what was borrowed from another model than this."""
        self._index.run("DELETE FROM replies WHERE borrowed AND model != ?", model)
        for index in _INDEXES:
            self._index.run(f"CREATE INDEX {index}")
        self.has_replies = bool(self._index.run("SELECT 1 FROM replies LIMIT 1"))

    def reply_to(self, key: RecordKey, request: str) -> Record | None:
        """An item keeps the reply that it had, or running again would change the score."""
        places = self._index.run(_PLACE.format("request = ? AND key = ?"), request, repr(key))
        for log, start, size, checksum in places or self._index.run(_PLACE.format("request = ?"), request):
            # Another command may have rewritten or removed its run since.
            with suppress(OSError), self._logs[log].open("rb", buffering=0) as file:
                file.seek(start)
                if zlib.crc32(line := file.read(size)) == checksum:
                    return parse_record(line)
        return None

    def media_hash(self, stamp: str | None) -> str | None:
        """By the stamp of its file, so that an unchanged file is not read again."""
        found = self._index.run("SELECT hash FROM media WHERE stamp = ? LIMIT 1", stamp)
        return found[0][0] if found else None

    def _read(
        self, folder: Path, counts: Callable[[Record], bool]
    ) -> Iterator[tuple[Record, tuple[int, int, int, int]]]:
        """Each record that counts, and its place."""
        log, end, mention = len(self._logs), 0, f'"{self._kind}'.encode()
        self._logs.append(folder / RECORDS)
        with suppress(FileNotFoundError), self._logs[log].open("rb") as file:
            for line in file:
                start, end = end, end + len(line)
                if mention not in line:  # most lines of another run are of other stages
                    continue
                try:
                    record = parse_record(line)
                except ValueError:
                    continue
                is_current = stage_kind(record.stage) == self._kind and (record.time_s or 0) >= self._since_s
                if is_current and counts(record):
                    yield record, (log, start, len(line), zlib.crc32(line))

    def _add(self, record: Record, rank_and_place: tuple[object, ...]) -> None:
        for clip in record.media:
            if "stamp" in clip:
                self._index.insert("INSERT INTO media VALUES (?, ?)", clip["stamp"], clip["hash"])
        if record.request is None:
            return
        if record.error is None:
            values = record.request, repr(key_of(record)), *rank_and_place
            self._index.insert("INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *values)
        else:
            self.failed.add(record.item, record.stage)


class _Failures:
    """The item and stage of requests that a model failed on before."""

    def __init__(self, index: "_Index") -> None:
        self._index = index

    def add(self, item: str, stage: str) -> None:
        self._index.insert("INSERT INTO failures VALUES (?, ?)", item, stage)

    def __contains__(self, pair: Any) -> bool:
        return bool(self._index.run("SELECT 1 FROM failures WHERE item = ? AND stage = ? LIMIT 1", *pair))


class _Index:
    """The temporary file. It is made at the first insertion, since a first run has nothing to reuse."""

    def __init__(self) -> None:
        self._connection: Connection | None = None
        self._lock = threading.Lock()

    def insert(self, statement: str, *values: object) -> None:
        if self._connection is None:
            import sqlite3

            self._connection = sqlite3.connect("", check_same_thread=False)
            weakref.finalize(self, self._connection.close)
            self._connection.executescript(_TABLES)
        self.run(statement, *values)

    def run(self, statement: str, *values: object) -> list[Any]:
        """Does nothing before the first insertion."""
        if self._connection is None:
            return []
        try:
            with self._lock:
                return self._connection.execute(statement, values).fetchall()
        except self._connection.OperationalError as error:
            raise StoppedError(
                f"Cannot index the stored replies in a temporary file: {error}. Free some space, or set "
                "TMPDIR to a folder that has some; the same command then goes on."
            ) from error
