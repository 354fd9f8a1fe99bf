"""A plan: all of a run that is settled before its first request, down to its manifest and its folder."""

import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from earmark.benchmarks.base import Dataset, ManualStepError
from earmark.digest import digest, digest_bytes
from earmark.errors import InputError, StoppedError
from earmark.evaluate.judges import Judge
from earmark.evaluate.options import CommonOptions
from earmark.evaluate.resolve import ResolvedBenchmark
from earmark.media.convert import decoder_versions
from earmark.redaction import public_url
from earmark.runner.runner import Runner
from earmark.scoring.own_metrics import OwnMetric
from earmark.store.folder import read_items, read_manifest
from earmark.store.hashes import folder_hash
from earmark.store.manifest import DataEntry, Manifest, Settings, SystemEntry, TableEntry
from earmark.types import Clip, Item, Skipped
from earmark.version import VERSION

Step = Callable[[Runner], None]
"""Runs one stage or several. It may read the records of the steps before it."""

_Resolved = TypeVar("_Resolved", bound=ResolvedBenchmark)


@dataclass(frozen=True, slots=True)
class Plan:
    """One run, whether of a model, of a codec or of saved replies."""

    folder: Path
    manifest: Manifest
    items: Sequence[Item]
    steps: Sequence[Step]
    judges: Sequence[Judge] = ()
    reads_media: bool = True
    metrics: Sequence[OwnMetric] = ()
    """Users' functions that measure each reply."""
    schedule: Callable[[Runner, Callable[[], None]], None] = lambda runner, work: work()
    """Calls the run's work: once or, under `--until`, for one part of the items after another."""
    last_steps: Sequence[Step] = ()
    """Those that the headline does not rest on, and that need not come round for each part."""


def plan_each(
    benchmarks: Iterable[_Resolved], plan: Callable[[_Resolved, Dataset], Iterable[Plan]]
) -> list[Plan | Skipped]:
    """Load each benchmark's data, and plan its runs. A suite goes on without a member that cannot be had."""
    planned: list[Plan | Skipped] = []
    for resolved in benchmarks:
        try:
            dataset = resolved.load()
        except (ManualStepError, StoppedError) as error:
            if not resolved.in_suite:
                raise
            planned.append(Skipped(resolved.benchmark.name, str(error)))
        else:
            planned += plan(resolved, dataset)
    return planned


def describe_run(
    resolved: ResolvedBenchmark,
    dataset: Dataset,
    items: Sequence[Item],
    system: SystemEntry,
    settings: Settings,
    options: CommonOptions,
) -> Manifest:
    """`items` are those selected from `dataset`. How they were selected is added to `settings`."""
    limit, limit_per_task = options.limits
    are_rows = resolved.table is not None and resolved.location is None
    declared = None if resolved.table is None else resolved.table.declared
    return Manifest(
        benchmark=resolved.benchmark.name,
        table=None if resolved.table is None else TableEntry.of(resolved.table),
        system=system,
        settings=replace(
            settings,
            data=resolved.location,
            declared=None if declared is None else declared.place,
            columns=dict(options.columns),
            where={tag: list(values) for tag, values in resolved.where.items()},
            seed=options.seed,
            limit=limit,
            limit_per_task=limit_per_task,
        ),
        data=DataEntry(
            revision=dataset.revision,
            fingerprint=items_fingerprint(items),
            available=len(dataset.items),
            media=_media_digest(items) if are_rows else None,
        ),
        inputs=[str(declared.file.resolve())] if declared and declared.file else [],
        normaliser=options.normaliser,
        gap_tags=list(resolved.gap_tags),
        notes=list(dataset.notes),
        versions={"earmark": VERSION, "python": platform.python_version(), **decoder_versions()},
        created=datetime.now(UTC).isoformat(timespec="seconds"),
    )


def items_fingerprint(items: Sequence[Item]) -> str:
    return digest(sorted((item.id, item.fingerprint) for item in items))[:16]


def run_folder(manifest: Manifest, items: Sequence[Item], out: Path, *marks: str) -> Path:
    """`OUT/BENCHMARK/NAME-HASH`.

    Limits are not in the hash, so that a sample grows into the full run in place. But a sample never
    replaces a run that holds other items: it then gets a folder of its own, and borrows the replies. Nor
    do rows from Python replace a run of the same rows with other media. Any `marks` set a folder apart too.
    """
    # Rows held in memory have no path to tell one table from another.
    rows = manifest.data.fingerprint if manifest.table and not manifest.settings.data else None
    parent = out.joinpath(*(_slug(part) for part in manifest.benchmark.split("/")))
    name = "+".join(_slug(re.split(r"[/\\]", half)[-1]) for half in manifest.system.name.split("+")[:2])
    if manifest.system.step is not None:
        name += f"-step{manifest.system.step}"

    def folder(*apart_by: object) -> Path:
        return parent / f"{name}-{folder_hash(manifest.system, manifest.settings, rows, *apart_by, *marks)}"

    if (media := manifest.data.media) and _holds_other_media(folder(), media):
        return folder(media)
    if any(limits := manifest.settings.limits) and _holds_other_items(folder(), items):
        return folder(limits)
    return folder()


def _media_digest(items: Sequence[Item]) -> str:
    return digest(sorted(digest(item.id, [*map(_origin, item.clips)]) for item in items))[:16]


def _origin(clip: Clip) -> object:
    # A path may hold bytes that are not text, which JSON cannot carry.
    content = digest_bytes(
        os.fsencode(public_url(clip.url) if clip.url else str(clip)) if clip.data is None else clip.data
    )
    return content, clip.start_s, clip.end_s, clip.sound and _origin(clip.sound)


def _holds_other_media(folder: Path, media: str) -> bool:
    with suppress(InputError, OSError):
        return read_manifest(folder).data.media not in (None, media)
    return False


def _holds_other_items(folder: Path, items: Sequence[Item]) -> bool:
    selected = {item.id for item in items}
    with suppress(InputError, OSError):
        return any(item.id not in selected for item in read_items(folder))
    return False


def _slug(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text).strip("-.")[:48] or "unnamed"
