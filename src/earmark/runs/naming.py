"""A run's manifest, and the folder that its settings name."""

import platform
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from earmark.digest import digest
from earmark.errors import InputError
from earmark.media.versions import decoder_versions
from earmark.runs.formats import Manifest
from earmark.runs.options import Options
from earmark.runs.reviewers import Reviewer
from earmark.runs.store import read_items
from earmark.runs.targets import Selection
from earmark.version import VERSION

_LIMITS = ("limit", "limit_per_task")


def describe_run(
    selection: Selection,
    system: dict[str, Any],
    settings: Mapping[str, Any],
    reviewers: Sequence[Reviewer],
    options: Options,
) -> Manifest:
    target = selection.target
    return Manifest(
        benchmark=target.benchmark.name,
        table=None if target.layout is None else asdict(target.layout),
        system=system,
        settings={
            **settings,
            "data": None if target.local is None else str(target.local),
            "columns": dict(options.columns),
            "where": options.filters,
            "seed": options.seed,
            "limit": options.limit,
            "limit_per_task": options.limit_per_task,
        },
        data={
            "revision": selection.dataset.revision,
            "fingerprint": digest(sorted((item.id, item.fingerprint) for item in selection.items))[:16],
            "available": len(selection.dataset.items),
        },
        reviewers={reviewer.id: reviewer.describe() for reviewer in reviewers},
        normaliser=options.normaliser,
        gap_tags=options.gap_tags,
        notes=list(selection.dataset.notes),
        versions={"earmark": VERSION, "python": platform.python_version(), **decoder_versions()},
        created=datetime.now(UTC).isoformat(timespec="seconds"),
    )


def run_folder(manifest: Manifest, selection: Selection, options: Options) -> Path:
    """`OUT/BENCHMARK/NAME-HASH`.

    Limits are not in the hash, so that a sample grows into the full run in place. But a sample never
    replaces a run that holds other items: it then gets a folder of its own, and borrows the replies.
    """
    system, transcriber = manifest.system, manifest.system.get("transcriber") or {}
    settings = {name: value for name, value in manifest.settings.items() if name not in _LIMITS}
    identity = [
        system["name"],
        system["fingerprint"],
        transcriber.get("fingerprint"),
        transcriber.get("overrides"),
    ]
    # Rows held in memory have no path to tell one table from another.
    rows = manifest.data["fingerprint"] if manifest.table and not settings["data"] else None
    parent = Path(options.out).joinpath(*(_slug(part) for part in manifest.benchmark.split("/")))
    name = "+".join(_slug(re.split(r"[/\\]", half)[-1]) for half in system["name"].split("+")[:2])
    folder = parent / f"{name}-{digest(identity, settings, rows)[:8]}"
    limits = [manifest.settings[limit] for limit in _LIMITS]
    if any(limits) and _holds_other_items(folder, selection):
        return parent / f"{name}-{digest(identity, settings, rows, limits)[:8]}"
    return folder


def _holds_other_items(folder: Path, selection: Selection) -> bool:
    selected = {item.id for item in selection.items}
    with suppress(InputError, OSError):
        return any(item.id not in selected for item in read_items(folder))
    return False


def _slug(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text).strip("-.")[:48] or "unnamed"
