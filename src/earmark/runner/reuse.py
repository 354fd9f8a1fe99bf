"""The one rule of reuse: a stored outcome counts only if the same system is known to make it again.

The outcomes of any other system are retired: set aside in the run's folder, and never deleted.
"""

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from earmark.errors import InputError
from earmark.models.system import System
from earmark.runner.generations import NAMED, PRECISION, Command, Generation, Reported, agree
from earmark.runner.reply_cache import ReplyCache
from earmark.store.artifacts import MediaCache
from earmark.store.folder import RunWriter, StoredRun, find_runs, read_manifest
from earmark.store.manifest import Manifest, PriceEntry, Reused, StageEntry
from earmark.store.records import key_of
from earmark.store.stages import DERIVE, ENCODE, NOT_DONE, is_verdict, stage_group, stage_kind
from earmark.types import ANSWER, Record

_GIVEN_NAME = re.compile(r",name=([^,]*)")
_STAGES_THAT_MAKE_AUDIO = ("reconstruct", DERIVE)


@dataclass(frozen=True, slots=True)
class Reusable:
    """What a stage may rely on."""

    generation: str | None
    cache: ReplyCache
    reported: Reported


class Reuse:
    """What one command reuses in one run."""

    def __init__(self, writer: RunWriter, out: Path, command: Command) -> None:
        self._writer, self._out, self._command = writer, out, command
        self._ended: set[tuple[str, str]] = set()
        self._settled: list[Record] = []
        self._count = 0
        self._oldest_s, self._newest_s = float("inf"), 0.0

    def begin(self, group: str, system: System) -> Reusable:
        """Make the group of stages this system's, and retire the records of any other that had it."""
        manifest, provenance = self._writer.run.manifest, system.provenance
        stored = (entry for run in (manifest, *self._neighbours.values()) for entry in run.stages.values())
        generation = self._command.generation_of(provenance, stored)
        entry, earlier = _stage_entry(system, generation), manifest.stages.get(group)
        failed = self._failed_in(group)
        if earlier is not None and _is_same_system(earlier, entry):
            entry.reported = _reported_by(manifest, group)
        elif earlier is not None and earlier.fingerprint == system.fingerprint:
            self._retire(group)
        manifest.stages[group] = entry
        if provenance is not None:
            manifest.inputs = sorted({*manifest.inputs, *map(str, provenance.files.paths)})
            if provenance.fingerprint == manifest.system.fingerprint and generation.lasting:
                manifest.system.generation = generation.lasting
        self._writer.save_manifest()

        def save(known: dict[str, str]) -> None:
            if known != entry.reported:
                entry.reported = known
                self._writer.save_manifest()

        cache, known, models = _load_reply_cache(self._writer.run, self._neighbours, group, system)
        for item, stage in failed:
            cache.failed.add(item, stage)
        reported = Reported(_name_of(system), known, save)
        for model in models:
            reported.check(NAMED, model)
        return Reusable(generation.id, cache, reported)

    def settle(self, record: Record) -> None:
        """Record an outcome that an earlier stage has decided. No later retirement undoes it."""
        self._settled.append(record)
        self._writer.append(record)

    def note(self, outcomes: Iterable[Record]) -> None:
        """Call with the outcomes of each stage that has ended."""
        started_s, now_s = self._command.started_s, time.time() + 0.001  # times are stored rounded
        for record in outcomes:
            self._ended.add((record.variant, record.stage))
            if record.time_s and not record.error and not started_s <= record.time_s <= now_s:
                self._count += 1
                self._oldest_s = min(self._oldest_s, record.time_s)
                self._newest_s = max(self._newest_s, record.time_s)

    def summary(self) -> Reused:
        if not self._count:
            return Reused(count=0, oldest=None, newest=None)
        return Reused(count=self._count, oldest=_moment(self._oldest_s), newest=_moment(self._newest_s))

    def _retire(self, group: str) -> None:
        """The stages that are yet to come may have been made from the retired outcomes.

        So they count again only once their hashes have been checked. A verdict needs no check, since it is
        tied to the content of its reply.
        """
        writer = self._writer
        _discard_artifacts(writer, [group])
        writer.set_aside(lambda record: _group(record) == group)
        writer.run.manifest.loaded.pop(group, None)
        if not is_verdict(group):
            for record in writer.run.records.values():  # no key is added
                has_ended = (record.variant, record.stage) in self._ended
                if not (record.error or is_verdict(record.stage) or has_ended):
                    writer.append(Record(*key_of(record), record.basis, error=NOT_DONE))
        for record in self._settled:
            writer.append(record)

    def _failed_in(self, group: str) -> set[tuple[str, str]]:
        """What a retired system failed on is tried last too, so that it cannot stop the rest."""
        return {
            (record.item, record.stage)
            for record in self._writer.run.records.values()
            if record.error and record.request and _group(record) == group
        }

    @cached_property
    def _neighbours(self) -> Mapping[Path, Manifest]:
        return _read_neighbours(self._writer.run.folder, self._out)


def _stage_entry(system: System, generation: Generation) -> StageEntry:
    return StageEntry(
        spec=system.model_spec,
        fingerprint=system.fingerprint,
        prices=PriceEntry.of(system.prices),
        name=_name_of(system),
        system=system.provenance.key if system.provenance else None,
        fresh_since_s=generation.fresh_since_s,
        generation=generation.id,
        serves_one_command=generation.command is not None,
        reported={},
    )


def _name_of(system: System) -> str:
    return system.provenance.name if system.provenance else system.label


def _moment(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")


# Gathering what is stored.


def _load_reply_cache(
    run: StoredRun, neighbours: Mapping[Path, Manifest], group: str, system: System
) -> tuple[ReplyCache, dict[str, str], list[str]]:
    """Gather one stage's outcomes from this run and its neighbours. Its own win, and then the newest.

    With them go what the system showed of itself as it made them, and the models that the run's own name.
    """
    manifest, entry, kind = run.manifest, run.manifest.stages[group], stage_kind(group)
    lenders = _lenders(run, neighbours, group)
    since_s = manifest.fresh_since_s
    if kind == ANSWER and entry.generation is None:  # a `--fresh` from before there were generations
        since_s = max(other.fresh_since_s for other in (manifest, *lenders.values()))

    cache, reported = ReplyCache(kind, since_s, list(lenders)), _reported_by(manifest, group)
    namesakes = {
        name
        for name, stored in manifest.stages.items()
        if stored.fingerprint == entry.fingerprint and not _is_same_system(stored, entry)
    }
    cache.add_own(run.folder, lambda each: _group(each) not in namesakes, partial(_is_in, {group}))
    models = cache.own_models() if system.names_its_model else []
    if models:
        reported.setdefault(NAMED, models[0])
    for other in (manifest, *neighbours.values()):
        for name in _groups_of(other, entry):
            if agree(shown := _reported_by(other, name), reported):
                reported |= shown

    for folder, other in lenders.items():
        groups = {name for name in _groups_of(other, entry) if agree(_reported_by(other, name), reported)}
        cache.add_borrowed(folder, partial(_is_in, groups))
    model = None
    if system.names_its_model and cache.newest_borrowed_model:
        model = reported.setdefault(NAMED, cache.newest_borrowed_model)
    cache.seal(model)
    return cache, reported, models


def _read_neighbours(run: Path, out: Path) -> dict[Path, Manifest]:
    """The other runs under `out`, the newest first. What may be long, and reuse never reads, is let go."""
    found = {}
    for folder in sorted(find_runs(out)):
        with suppress(InputError, OSError):  # another run's damage is no reason to stop this one
            if not folder.samefile(run):
                manifest = read_manifest(folder)
                found[folder] = replace(manifest, judges={}, inputs=[], keywords=[], notes=[], versions={})
    return dict(sorted(found.items(), key=lambda pair: pair[1].created, reverse=True))


def _is_same_system(stored: StageEntry, entry: StageEntry) -> bool:
    if (stored.fingerprint, stored.generation) != (entry.fingerprint, entry.generation):
        return False
    if stored.name is None:  # in an older run, only the SPEC holds it
        return _GIVEN_NAME.findall(stored.spec) == _GIVEN_NAME.findall(entry.spec)
    return stored.name == entry.name


def _reported_by(manifest: Manifest, group: str) -> dict[str, str]:
    if (reported := manifest.stages[group].reported) is not None:
        return dict(reported)
    precision = manifest.loaded.get(group, {}).get(PRECISION)  # all that an older run tells
    return {PRECISION: precision} if precision else {}


def _lenders(run: StoredRun, neighbours: Mapping[Path, Manifest], group: str) -> dict[Path, Manifest]:
    """Transcripts, verdicts and codec outputs come from any run in which the system has worked.

    Answers come only from the same benchmark, that is, from another selection of its items or variants; or
    from a built-in one with the very same items, as LibriSpeech is also a member of open-asr.
    """
    manifest = run.manifest
    entry, name = manifest.stages[group], manifest.system.name

    def asks_alike(folder: Path, other: Manifest) -> bool:
        is_twin = other.data.fingerprint == manifest.data.fingerprint and not (other.table or manifest.table)
        return other.system.name == name and (folder.parent == run.folder.parent or is_twin)

    return {
        folder: other
        for folder, other in neighbours.items()
        if stage_kind(group) != ANSWER or asks_alike(folder, other)
        if _groups_of(other, entry)
    }


def _groups_of(manifest: Manifest, entry: StageEntry) -> list[str]:
    return [group for group, stored in manifest.stages.items() if _is_same_system(stored, entry)]


def _group(record: Record) -> str:
    return stage_group(record.stage, record.variant)


def _is_in(groups: Collection[str], record: Record) -> bool:
    return _group(record) in groups


# Retiring it.


def retire_all(writer: RunWriter, since_s: float, judges: Collection[str]) -> None:
    """What `--fresh` does to a run. Of its judges, only those named stay."""
    manifest = writer.run.manifest
    _discard_artifacts(writer, manifest.stages)
    writer.set_aside(lambda record: True)
    manifest.judges = {key: entry for key, entry in manifest.judges.items() if key in judges}
    manifest.stages, manifest.loaded, manifest.fresh_since_s = {}, {}, since_s
    manifest.recogniser = None
    writer.save_manifest()


def _discard_artifacts(writer: RunWriter, groups: Collection[str]) -> None:
    """Or each retirement would add as much to the cache. Audio stays if another run's page may play it."""
    discards: dict[str, Callable[[str], None]] = {}
    for group in groups:
        entry = writer.run.manifest.stages[group]
        if stage_kind(group) == ENCODE:
            from earmark.training.arrays import ArrayStore  # it loads NumPy

            discards[group] = ArrayStore(entry.fingerprint).discard
        elif stage_kind(group) in _STAGES_THAT_MAKE_AUDIO and entry.serves_one_command:
            discards[group] = MediaCache().discard
    for record in writer.run.records.values():
        if record.request and (discard := discards.get(_group(record))):
            discard(record.request)
