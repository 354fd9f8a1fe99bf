"""What earlier work can be reused: replies by the hash of their request, media hashes by file stamp."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from earmark.errors import InputError
from earmark.models.system import System
from earmark.runs.formats import Manifest
from earmark.runs.store import RecordKey, StoredRun, find_runs, key_of, read_manifest, read_records
from earmark.scoring.rules import ANSWER
from earmark.types import Record


@dataclass
class Memory:
    replies: dict[str, Record] = field(default_factory=dict)
    displaced: dict[tuple[RecordKey, str], Record] = field(default_factory=dict)
    """Replies to a request that another item made too, and may have got another reply to."""
    failed: set[tuple[str, str]] = field(default_factory=set)
    """The item and stage of requests that a model failed on before."""
    media_hashes: dict[str, str] = field(default_factory=dict)

    def learn(self, records: Iterable[Record]) -> None:
        for record in records:
            self.media_hashes.update(
                (clip["stamp"], clip["hash"]) for clip in record.media if "stamp" in clip
            )
            if record.request is None:
                continue
            if record.error is None:
                earlier = self.replies.get(record.request)
                if earlier is not None and key_of(earlier) != key_of(record):
                    self.displaced[key_of(earlier), record.request] = earlier
                self.replies[record.request] = record
            else:
                self.failed.add((record.item, record.stage))

    def reply_to(self, key: RecordKey, request: str) -> Record | None:
        """An item keeps the reply that it had, or running again would change the score."""
        latest = self.replies.get(request)
        if latest is None or key_of(latest) == key:
            return latest
        return self.displaced.get((key, request), latest)


def remember(run: StoredRun, out: Path, stage: str, system: System, *, fresh: bool) -> Memory:
    """Gather one stage's outcomes from this run and its neighbours. Its own win, and then the newest.

    Transcripts, verdicts and codec outputs come from any run under `out`. Answers come only from the same
    system on the same benchmark, that is, from another selection of its items or variants.
    """
    memory, folder = Memory(), run.folder
    if fresh:
        return memory
    if stage == ANSWER:
        neighbours = [other for other in find_runs(folder.parent) if other.parent == folder.parent]
    else:
        neighbours = list(find_runs(out))
    borrowed = (
        record
        for other in sorted(neighbours)
        if other != folder and _used(other, stage, system)
        for record in _records_of(other, stage)
        if (record.time_s or 0) >= run.manifest.fresh_since_s
    )
    memory.learn(sorted(borrowed, key=lambda record: record.time_s or 0))
    memory.learn(_records_of(folder, stage))
    return memory


def _records_of(folder: Path, stage: str) -> Iterator[Record]:
    return (record for record in read_records(folder) if record.stage.partition("/")[0] == stage)


def _used(run: Path, stage: str, system: System) -> bool:
    with suppress(InputError, OSError):  # another run's damage is no reason to stop this one
        return _lists(read_manifest(run), stage, system)
    return False


def _lists(manifest: Manifest, stage: str, system: System) -> bool:
    if stage == ANSWER:
        mine = manifest.system
        return bool(mine.get("fingerprint") == system.fingerprint and mine.get("name") == system.label)
    helpers = manifest.stages.values()
    return any(helper.get("fingerprint") == system.fingerprint for helper in helpers)
