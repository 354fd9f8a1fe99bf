"""The options of a run, shared by the command line and the Python API."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from earmark.errors import InputError
from earmark.extras import require
from earmark.runs.cluster.address import check_address
from earmark.scoring.normalisers import check_normaliser

PathLike = str | os.PathLike[str]
Media = Literal["audio", "video", "both"]


@dataclass(frozen=True, kw_only=True)
class Options:
    out: PathLike = "runs"
    data: PathLike | None = None
    limit: int | None = None
    limit_per_task: int | None = None
    where: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    prompt: PathLike | None = None
    normaliser: str | None = None
    media: Media = "both"
    judge: object | None = None
    judge_prompt: PathLike | None = None
    align: object | None = None
    gap: str | Sequence[str] = ()
    through: object | Sequence[object] = ()
    degrade: str | Sequence[str] = ()
    controls: str | Sequence[str] | None = None
    """Given only by an audit; empty for every control that applies."""
    asr: object | None = None
    max_cost: float | None = None
    concurrency: int | None = None
    ray: str | None = None
    """`local`, `auto`, or a Ray cluster's HOST:PORT."""
    ray_workers: int | None = None
    ray_cpus: int | None = None
    ray_gpus: float | None = None
    allow_failed: int = 0
    third_party_downloads: bool = False
    fresh: bool = False
    seed: int = 0
    progress: bool = True

    def __post_init__(self) -> None:
        for name, least in (
            ("limit", 1),
            ("limit_per_task", 1),
            ("concurrency", 1),
            ("ray_workers", 1),
            ("ray_cpus", 1),
            ("ray_gpus", 0),
            ("allow_failed", 0),
            ("max_cost", 0),
        ):
            value = getattr(self, name)
            if value is not None and value < least:
                raise InputError(f"--{name.replace('_', '-')} must be at least {least}, not {value}.")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"--seed must be from 0 to {2**63 - 1}, not {self.seed}.")
        if self.media not in ("audio", "video", "both"):
            raise InputError(f'--media must be audio, video or both, not "{self.media}".')
        if self.judge_prompt is not None and self.judge is None:
            raise InputError("--judge-prompt needs a judge to read it. Add --judge SPEC.")
        if self.data is not None and not Path(self.data).exists():
            raise InputError(f"--data: {self.data} does not exist.")
        check_normaliser(self.normaliser)
        self._check_ray()

    def _check_ray(self) -> None:
        if self.ray is not None:
            check_address(self.ray)
            require("ray", "ray", needed_for="--ray")
        elif (self.ray_workers, self.ray_cpus, self.ray_gpus) != (None, None, None):
            raise InputError("--ray-workers, --ray-cpus and --ray-gpus need a cluster. Add --ray local.")
        if (gpus := self.ray_gpus) and not (0.01 <= gpus < 1 or gpus % 1 == 0):
            raise InputError(f"--ray-gpus must be a whole number, or from 0.01 to 1, not {gpus}.")

    @property
    def filters(self) -> dict[str, list[str]]:
        return {tag: sorted(set(as_texts(values))) for tag, values in self.where.items()}

    @property
    def gap_tags(self) -> list[str]:
        return as_texts(self.gap)


def as_names(values: object) -> list[str]:
    """From one text or several, each of which may be a list with commas."""
    return [name for text in as_texts(values) for name in map(str.strip, text.split(",")) if name]


def as_texts(values: object) -> list[str]:
    return [str(value) for value in values] if isinstance(values, list | tuple | set) else [str(values)]
