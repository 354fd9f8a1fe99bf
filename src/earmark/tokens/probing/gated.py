"""The paper's head for classes, tags and values: squeeze-and-excitation gates, with frames as channels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from earmark.tokens.arrays import Array, batch_at, cached, checked_embeddings, in_batches, spread
from earmark.tokens.probing.targets import Targets, targets_for
from earmark.tokens.probing.task import Examples, Prediction, ProbeSetup
from earmark.tokens.schedule import Progress
from earmark.tokens.training import device, fit

_REDUCTION = 16
_LONGEST_CHOSEN_WINDOW = 750


class _Gate(nn.Module):
    def __init__(self, frames: int) -> None:
        super().__init__()
        self.squeeze = nn.Linear(frames, _shrink(frames, _REDUCTION), bias=False)
        self.excite = nn.Linear(_shrink(frames, _REDUCTION), frames, bias=False)

    def forward(self, windows: Tensor) -> Tensor:
        return windows * torch.sigmoid(self.excite(self.squeeze(windows.mean(dim=2)).relu()))[..., None]


def gated_network(frames: int, width: int, outputs: int) -> nn.Sequential:
    """From (windows, frames, width) to (windows, outputs)."""
    layers: list[nn.Module] = []
    for _ in range(2):
        layers += [_Gate(frames) for _ in range(3)]
        layers.append(nn.Conv1d(frames, frames, 3, padding=1, groups=frames, bias=False))
        layers.append(nn.Conv1d(frames, _shrink(frames, 2), 1, bias=False))
        frames = _shrink(frames, 2)
    narrow = _shrink(width, _REDUCTION)
    return nn.Sequential(*layers, nn.Linear(width, narrow), nn.Flatten(), nn.Linear(frames * narrow, outputs))


@dataclass(frozen=True, slots=True)
class _Cutter:
    frames: int
    width: int
    splits: bool

    def __call__(self, clip: Array) -> Array:
        """Of shape (windows, frames, width). Only a clip shorter than one window is padded."""
        clip = checked_embeddings(clip, self.width)
        if len(clip) < self.frames:
            return np.pad(clip, ((0, self.frames - len(clip)), (0, 0)))[None]
        # Windows overlap to take in a remainder, unless it is under a tenth of one.
        count = math.ceil(len(clip) / self.frames - 0.1) if self.splits else 1
        starts = np.linspace(0, len(clip) - self.frames, count).round().astype(int)
        return np.stack([clip[start : start + self.frames] for start in starts])


@dataclass(frozen=True, slots=True, eq=False)
class GatedProbe:
    network: nn.Module
    cut: _Cutter
    targets: Targets
    details: Mapping[str, Any]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.targets.labels

    @torch.no_grad()
    def predict(self, features: Sequence[Array]) -> list[Prediction]:
        windows = (torch.from_numpy(self.cut(clip)).to(device()) for clip in features)
        return [self.targets.decode(self.network(clip)) for clip in windows]


def train_gated(
    setup: ProbeSetup, train: Examples, validation: Examples, seed: int, checkpoint: Path, progress: Progress
) -> GatedProbe:
    targets = targets_for(setup.kind, train.targets)
    cut = _Cutter(
        _window_frames(setup, train.features), train.features[0].shape[-1], setup.windowing != "fit"
    )
    dropout = 0.0 if setup.kind == "tagging" else setup.dropout
    train_clips, train_gold = cached(train.features, cut), targets.encode(train.targets)
    validation_clips, validation_gold = cached(validation.features, cut), targets.encode(validation.targets)

    def losses(network: nn.Module, clips: Sequence[Array], gold: Tensor, batch: Sequence[int]) -> Tensor:
        windows = [clips[index] for index in batch]
        counts = [len(clip) for clip in windows]
        outputs = network(torch.from_numpy(np.concatenate(windows)).to(device()))
        gold = gold[list(batch)]
        if setup.kind == "regression":
            outputs = torch.stack([clip.mean(dim=0) for clip in outputs.split(counts)])
        else:
            gold = gold.repeat_interleave(torch.tensor(counts), dim=0)
        # The paper's dropout acts on the outputs themselves.
        return targets.losses(nn.functional.dropout(outputs, dropout, network.training), gold.to(device()))

    def batch_loss(network: nn.Module, step: int) -> Tensor:
        batch = batch_at(step, len(train_clips), min(setup.batch_size, len(train_clips)), seed)
        return losses(network, train_clips, train_gold, batch).mean()

    def validation_loss(network: nn.Module) -> float:
        batches = in_batches(range(len(validation_clips)), setup.batch_size)
        return float(
            torch.cat([losses(network, validation_clips, validation_gold, b) for b in batches]).mean()
        )

    network, details = fit(
        partial(gated_network, cut.frames, cut.width, targets.outputs),
        batch_loss,
        validation_loss,
        setup.paper_schedule(len(train_clips)),
        basis=("gated", setup, train.fingerprint, validation.fingerprint),
        seed=seed,
        checkpoint=checkpoint,
        progress=progress,
    )
    return GatedProbe(network, cut, targets, {"head": "paper", "window_frames": cut.frames, **details})


def _window_frames(setup: ProbeSetup, clips: Sequence[Array]) -> int:
    """This head has a fixed length, so whole clips are split into windows that most of them fit in."""
    if setup.windowing != "whole" and setup.window_frames:
        return setup.window_frames
    lengths = [len(clips[index]) for index in spread(len(clips), 100)]
    return int(np.clip(np.quantile(lengths, 0.9), 1, _LONGEST_CHOSEN_WINDOW))


def _shrink(size: int, factor: int) -> int:
    return max(1, size // factor)
