"""One codec that was run axis by axis or metric by metric, or one model variant by variant, as one run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from itertools import combinations
from pathlib import Path
from typing import Any, TypeVar

from earmark.benchmarks.audiocodecbench.layout import AXES
from earmark.results.compare.flags import Flag
from earmark.results.run import ScoredRun
from earmark.store.folder import StoredRun
from earmark.store.manifest import CodecEntry, Manifest, Settings
from earmark.store.records import Records
from earmark.types import ORIGINAL, Item, Record

_Part = TypeVar("_Part", Settings, CodecEntry)

_CHANGED = "its files changed, or it was computed afresh."
_NO_FINGERPRINT = (
    "it has no `fingerprint`, so its weights may have changed between the runs. "
    "For one row, give it one, or ask for all axes and metrics in one command."
)
_NOT_RECORDED = "Earmark 0.1 did not record whether its weights stayed the same. For one row, run it again."


class JoinedRun(ScoredRun):
    """It exists only in memory. Its `folder` is the first of `folders`."""

    def __init__(self, parts: Sequence[ScoredRun]) -> None:
        super().__init__(replace(_join([part.stored for part in parts]), folder=parts[0].folder))
        self.folders = [part.folder for part in parts]
        samples = (part.stored for part in parts if len(part.items) < len(self.items))
        self.sampled_axes = sorted({axis for sample in samples for axis in _axes(sample)})


def folders_of(run: ScoredRun) -> list[Path]:
    return run.folders if isinstance(run, JoinedRun) else [run.folder]


def sampled_axes_of(run: ScoredRun) -> list[str]:
    return run.sampled_axes if isinstance(run, JoinedRun) else []


def join_runs(runs: Sequence[ScoredRun]) -> tuple[list[ScoredRun], list[Flag]]:
    """The runs, with those of one system on the same data joined; and a flag where it may have changed."""
    groups: list[list[ScoredRun]] = []
    for run in runs:
        fitting = (group for group in groups if all(_belong_together(run, other) for other in group))
        if (group := next(fitting, None)) is None:
            groups.append([run])
        else:
            group.append(run)
    flags = list(_flag_apart(groups))
    return [group[0] if len(group) == 1 else JoinedRun(group) for group in groups], flags


def _belong_together(a: ScoredRun, b: ScoredRun) -> bool:
    return _same_weights(a, b) and (_complement(a, b) or _differ_only_in_variants(a.stored, b.stored))


def _flag_apart(groups: Sequence[Sequence[ScoredRun]]) -> Iterator[Flag]:
    causes = {
        (a.manifest.benchmark, a.system): _doubt_about(a) or _doubt_about(b) or _CHANGED
        for (a, *_), (b, *_) in combinations(groups, 2)
        if not _same_weights(a, b) and _complement(a, b)
    }
    for (benchmark, name), cause in causes.items():
        yield Flag(benchmark, "system", f"{name} has several rows on {benchmark}: {cause}")


def _same_weights(a: ScoredRun, b: ScoredRun) -> bool:
    """As far as the rule of reuse can tell, if the two have one fingerprint."""
    ours, theirs = a.manifest.system.generation or None, b.manifest.system.generation or None
    return ours == theirs and not (_doubt_about(a) or _doubt_about(b))


def _doubt_about(run: ScoredRun) -> str | None:
    """Why nothing tells that the system was the same in another command."""
    system, stages = run.manifest.system, run.manifest.stages.values()
    if any(stage.serves_one_command and stage.name == system.name for stage in stages):
        return _NO_FINGERPRINT
    if system.spec.startswith("python:") and all(stage.name is None for stage in stages):
        return _NOT_RECORDED
    return None


def _complement(a: ScoredRun, b: ScoredRun) -> bool:
    """Whether they measure different things of one codec, on the same clips and by no rival methods."""
    ours, theirs = a.manifest, b.manifest
    if ours.codec is None or theirs.codec is None or _subject(ours) != _subject(theirs):
        return False
    if _measured(ours.codec) == _measured(theirs.codec):
        return False
    if any(map(_clash, _methods(ours.settings), _methods(theirs.settings))):
        return False
    if any(_clash(entry, theirs.metrics.get(name)) for name, entry in ours.metrics.items()):
        return False
    if _axes(a.stored) & _axes(b.stored):
        same_limits = ours.settings.limits == theirs.settings.limits
        if not same_limits or ours.data.fingerprint != theirs.data.fingerprint:
            return False
    our_clips, their_clips = _contents(a.stored), _contents(b.stored)
    return not any(_clash(content, their_clips.get(key)) for key, content in our_clips.items())


def _differ_only_in_variants(a: StoredRun, b: StoredRun) -> bool:
    """Whether they are of one model, and hold the very same replies wherever both were asked."""
    ours, theirs = a.manifest.settings.variants or {}, b.manifest.settings.variants or {}
    if ours == theirs or any(_clash(identity, theirs.get(name)) for name, identity in ours.items()):
        return False
    if a.manifest.spoken or _design(a.manifest) != _design(b.manifest) or list(a.items) != list(b.items):
        return False  # a spoken reply is played from its own run's folder
    asked = (key for key in {*a.records, *b.records} if key[1] in (ORIGINAL, *(ours.keys() & theirs.keys())))
    return all(_outcome(a.records.get(key)) == _outcome(b.records.get(key)) for key in asked)


def _design(manifest: Manifest) -> tuple[object, ...]:
    """All that decides a model's scores on the original audio, besides its replies."""
    settings = replace(manifest.settings, variants=None, audit=False)
    scoring = manifest.table, manifest.judges, manifest.metrics, manifest.normaliser, manifest.keywords
    return manifest.benchmark, manifest.system, settings, manifest.until, manifest.spoken, *scoring


def _outcome(record: Record | None) -> object:
    return record and (record.request, record.reply)


def _subject(manifest: Manifest) -> tuple[object, ...]:
    system, settings = manifest.system, manifest.settings
    selection = settings.data, settings.columns, settings.where, settings.seed
    return manifest.benchmark, system.name, system.fingerprint, manifest.data.revision, *selection


def _measured(codec: CodecEntry) -> tuple[set[str], set[str]]:
    return set(codec.metrics), set(codec.token_axes)


def _methods(settings: Settings) -> tuple[object, ...]:
    return settings.recogniser, settings.speaker_model, settings.preset, settings.probe


def _clash(ours: object, theirs: object) -> bool:
    return ours is not None and theirs is not None and ours != theirs


def _axes(run: StoredRun) -> set[str]:
    return {axis for item in run.items for axis in item.source.get("axes", ())}


def _contents(run: StoredRun) -> dict[tuple[str, str], object]:
    """By item, the hashes of its text and of its clip, and of the output where one was measured."""
    contents: dict[tuple[str, str], object] = {(item.id, "text"): item.fingerprint for item in run.items}
    for record in run.records.values():
        if record.media:  # an item's first record is of its original
            contents.setdefault((record.item, "clip"), record.media[0].get("hash"))
        if len(record.media) > 1:
            contents[record.item, "output"] = record.media[1].get("hash")
    return contents


def _join(parts: Sequence[StoredRun]) -> StoredRun:
    first, *later = sorted(parts, key=lambda part: part.manifest.created)
    manifest, items = first.manifest, {item.id: item for item in first.items}
    records = Records(first.records.values())
    for part in later:
        manifest = _join_manifests(manifest, part.manifest)
        items |= {item.id: _join_items(items.get(item.id, item), item) for item in part.items}
        for key, new in part.records.items():
            records[key] = _join_records(records.get(key, new), new)
    return replace(first, manifest=manifest, items=list(items.values()), records=records)


def _join_manifests(old: Manifest, new: Manifest) -> Manifest:
    codec = None
    if old.codec and new.codec:
        codec = _union(old.codec, new.codec)
        codec = replace(codec, token_axes=[axis for axis in AXES if axis in codec.token_axes])
    return replace(
        new,
        codec=codec,
        variants=list(dict.fromkeys([*old.variants, *new.variants])),
        settings=_union(old.settings, new.settings),
        metrics=old.metrics | new.metrics,
        stages=old.stages | new.stages,
        notes=list(dict.fromkeys([*old.notes, *new.notes])),
        finished=old.finished and new.finished,
    )


def _join_items(old: Item, new: Item) -> Item:
    if old == new:
        return new
    axes = list(dict.fromkeys([*old.source.get("axes", ()), *new.source.get("axes", ())]))
    return replace(new, tags={**old.tags, **new.tags}, source={**old.source, **new.source, "axes": axes})


def _join_records(old: Record, new: Record) -> Record:
    """A stage that both runs went through may have measured other metrics in each."""
    if old.reply is None or new.reply is None:
        return old if old.reply else new
    return replace(new, reply=replace(new.reply, details=_overlay(old.reply.details, new.reply.details)))


def _overlay(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    nested = (key for key, value in new.items() if isinstance(value, dict) and isinstance(old.get(key), dict))
    return {**old, **new, **{key: _overlay(old[key], new[key]) for key in nested}}


def _union(old: _Part, new: _Part) -> _Part:
    """Each run leaves empty the fields of the axes that it lacks."""
    joined: dict[str, Any] = {}
    for key in (field.name for field in fields(new)):
        held, value = getattr(old, key), getattr(new, key)
        if isinstance(held, list) and isinstance(value, list):
            joined[key] = held + [each for each in value if each not in held]
        elif isinstance(held, dict) and isinstance(value, dict):
            joined[key] = held | value
        else:
            joined[key] = value or held or value
    return replace(new, **joined)
