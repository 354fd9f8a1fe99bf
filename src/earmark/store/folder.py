"""A run's folder: read whole, and written so that a kill at any moment loses only work in flight."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import count, filterfalse
from pathlib import Path
from typing import BinaryIO

import orjson

from earmark.atomic import replacing
from earmark.errors import InputError, StoppedError
from earmark.store import schema
from earmark.store.hashes import renamed_judge_id
from earmark.store.manifest import FORMAT_VERSION, Manifest
from earmark.store.records import RecordKey, Records, key_of
from earmark.types import ANSWER, Item, Record

MANIFEST, ITEMS, RECORDS, SCORES = "manifest.json", "items.jsonl", "records.jsonl", "scores.json"

_SYNC_EVERY_S = 2.0
_RESTORE = "Run the same command again: it restores the file and keeps the replies."


class DamagedRunError(InputError):
    """A file of a run that its command can write again."""


@dataclass
class StoredRun:
    folder: Path
    manifest: Manifest
    items: Sequence[Item]
    records: MutableMapping[RecordKey, Record]
    """The latest record under each key."""
    damaged_lines: Sequence[int] = ()


def read_run(folder: Path) -> StoredRun:
    manifest, damaged = read_manifest(folder), list[int]()
    records = Records(read_records(folder, damaged))
    return StoredRun(folder, manifest, read_items(folder), records, damaged)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        inside = sorted(str(found) for found in find_runs(folder))[:5]
        hint = (
            f"Did you mean one of: {', '.join(inside)}?" if inside else "Give the folder that a run printed."
        )
        raise InputError(f"{folder} is not a run: it has no {MANIFEST}. {hint}")
    try:
        stored = orjson.loads(path.read_bytes())
        refuse_newer_format(path, stored["format"], FORMAT_VERSION)
        return Manifest.from_json(stored)
    except (ValueError, TypeError, KeyError) as error:
        raise DamagedRunError(f"{path} is damaged ({error}). {_RESTORE}") from error


def refuse_newer_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{path} has format {found}, and this Earmark reads up to {newest}. Upgrade Earmark."
        )


def read_items(folder: Path) -> list[Item]:
    items: list[Item] = []
    try:
        with (folder / ITEMS).open("rb") as file:
            items.extend(schema.parse_item(line) for line in file if line.strip())
    except (FileNotFoundError, ValueError) as error:
        place = f"{folder / ITEMS}, line {len(items) + 1}"
        raise DamagedRunError(f"{place} cannot be read ({error}). {_RESTORE}") from error
    if not items:
        raise DamagedRunError(f"{folder / ITEMS} is empty. {_RESTORE}")
    return items


def read_records(folder: Path, damaged: list[int] | None = None) -> Iterator[Record]:
    """Every record in order. The numbers of lines that hold none go into `damaged`, a torn last one aside."""
    with suppress(FileNotFoundError), (folder / RECORDS).open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield schema.parse_record(line)
            except ValueError:
                if damaged is not None and line.strip() and line.endswith(b"\n"):
                    damaged.append(number)


def find_runs(out: Path) -> Iterator[Path]:
    """The run folders under a folder, hidden ones aside. A benchmark's name may have two parts."""
    return (path.parent for depth in (1, 2, 3) for path in out.glob("[!.]*/" * depth + MANIFEST))


class RunWriter:
    """The only writer of a run. Use `open_for_writing`."""

    def __init__(self, run: StoredRun, log: BinaryIO) -> None:
        self.run = run
        self._log = log
        self._aside: Path | None = None
        self._synced_at = time.monotonic()

    def append(self, record: Record) -> None:
        if self.run.records.get(key_of(record)) == record:
            return
        if _is_spoken(record) and not self.run.manifest.spoken:
            self.run.manifest.spoken = True
            self.save_manifest()  # first, so that an older release never takes the record for its own
        record, line = schema.storable_record(record)
        with _writing(self.run.folder):
            while line:  # unbuffered, so the record outlives this process as soon as the call returns
                line = line[self._log.write(line) :]
            if time.monotonic() - self._synced_at > _SYNC_EVERY_S:
                os.fsync(self._log.fileno())
                self._synced_at = time.monotonic()
        self.run.records[key_of(record)] = record

    def save_manifest(self) -> None:
        self._replace(MANIFEST, [schema.manifest_bytes(self.run.manifest)])

    def save_items(self) -> None:
        items: list[Item] = []

        def lines() -> Iterator[bytes]:
            for item, line in map(schema.storable_item, self.run.items):
                items.append(item)
                yield line

        self._replace(ITEMS, lines())
        self.run.items = items

    def save_scores(self, result: object) -> None:
        self._replace(SCORES, [schema.to_json(result, orjson.OPT_INDENT_2)])

    def set_aside(self, is_retired: Callable[[Record], bool]) -> None:
        """Move records to `records.N.jsonl`: they no longer count, but paid-for replies are never deleted."""
        folder = self.run.folder
        if not any(map(is_retired, self.run.records.values())):
            return
        names = (folder / f"records.{number}.jsonl" for number in count(1))
        self._aside = self._aside or next(path for path in names if not path.exists())
        self._log.close()
        self._replace(RECORDS, _moving_aside(folder / RECORDS, self._aside, is_retired))
        with _writing(folder):
            self._log = (folder / RECORDS).open("ab", buffering=0)
        self.run.records = Records(filterfalse(is_retired, self.run.records.values()))
        self.run.damaged_lines = ()
        _note_speech(self.run)

    def close(self) -> None:
        if not self._log.closed:
            with _writing(self.run.folder), closing(self._log):
                os.fsync(self._log.fileno())

    def _replace(self, name: str, chunks: Iterable[bytes]) -> None:
        replace_file(self.run.folder / name, chunks, locked=True)


def replace_file(path: Path, chunks: Iterable[bytes], *, locked: bool) -> None:
    with _writing(path.parent):
        path.parent.mkdir(exist_ok=True)
        with replacing(path, locked=locked) as draft, draft.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())


def _moving_aside(log: Path, aside: Path, is_retired: Callable[[Record], bool]) -> Iterator[bytes]:
    """The lines that stay. When it ends, the others are safely in `aside`, damaged ones too."""
    with log.open("rb") as lines, aside.open("ab") as file:
        for line in lines:
            try:
                stays = not is_retired(schema.parse_record(line))
            except ValueError:
                stays = False
            if stays:
                yield line
            else:
                file.write(line)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def open_for_writing(folder: Path, manifest: Manifest, items: Sequence[Item]) -> Iterator[RunWriter]:
    """Lock the folder and bring its manifest and items up to date. Its records and judges are kept."""
    with _locked(folder):
        if (folder / MANIFEST).exists():
            with suppress(DamagedRunError):
                _carry_over(read_manifest(folder), manifest)
        damaged: list[int] = []
        with _writing(folder):
            (folder / SCORES).unlink(missing_ok=True)
            _drop_torn_line(folder / RECORDS)
            records = Records(read_records(folder, damaged))
            log = (folder / RECORDS).open("ab", buffering=0)
        with closing(RunWriter(StoredRun(folder, manifest, items, records, damaged), log)) as writer:
            _note_speech(writer.run)
            writer.save_items()
            writer.save_manifest()
            yield writer


def _is_spoken(record: Record) -> bool:
    return record.speech is not None and record.stage == ANSWER


def _note_speech(run: StoredRun) -> None:
    manifest = run.manifest
    manifest.spoken = manifest.settings.reply == "audio" or any(map(_is_spoken, run.records.values()))


def _carry_over(earlier: Manifest, manifest: Manifest) -> None:
    manifest.recogniser = manifest.recogniser or earlier.recogniser
    manifest.created, manifest.fresh_since_s = earlier.created, earlier.fresh_since_s
    manifest.loaded, manifest.stages = earlier.loaded, earlier.stages
    manifest.inputs = sorted({*earlier.inputs, *manifest.inputs})
    if manifest.codec is None:  # a metric of replies stays, as a judge does
        manifest.metrics = earlier.added_metrics | manifest.metrics
    # The judges named now go last. One that differs from an earlier one by its name alone gets its own id.
    named = {}
    for key, judge in manifest.judges.items():
        is_taken = earlier.judges.get(key, judge).name != judge.name
        renamed = renamed_judge_id(key, judge.name)
        named[renamed if is_taken or renamed in earlier.judges else key] = judge
    manifest.judges = {key: judge for key, judge in earlier.judges.items() if key not in named} | named


def _drop_torn_line(path: Path) -> None:
    """Drop half a record left by a kill, which would otherwise swallow the next one."""
    with suppress(FileNotFoundError), path.open("rb+") as file:
        last = b"\n"
        for line in file:
            last = line
        if not last.endswith(b"\n"):
            try:
                schema.parse_record(last)
                file.write(b"\n")
            except ValueError:
                file.truncate(file.tell() - len(last))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise StoppedError(
            f"Another process is writing {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoppedError(
            f"Cannot write to {folder}: {error.strerror}. What is recorded is kept; "
            "fix that, and the same command goes on."
        ) from error
