"""The fast head: logistic or ridge regression on each clip's mean and deviation over time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from earmark.tokens.arrays import Array, checked_embeddings, is_summary, summarise
from earmark.tokens.probing.targets import Targets, standard_units, targets_for
from earmark.tokens.probing.task import Examples, Prediction, ProbeSetup
from earmark.tokens.schedule import Progress
from earmark.tokens.training import device

# From the strongest down, so that each fit starts from the last and ties go to the simpler one.
_PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.01, 1e-3, 1e-4, 1e-5)
_MOST_ITERATIONS = 200


@dataclass(frozen=True, slots=True, eq=False)
class LinearProbe:
    setup: ProbeSetup
    targets: Targets
    mean: Tensor
    scale: Tensor
    weight: Tensor
    bias: Tensor
    details: Mapping[str, Any]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.targets.labels

    def predict(self, features: Sequence[Array]) -> list[Prediction]:
        pooled = (_pool(clip, self.setup, len(self.mean) // 2).to(self.mean.device) for clip in features)
        outputs = ((row - self.mean) / self.scale @ self.weight + self.bias for row in pooled)
        return [self.targets.decode(output[None]) for output in outputs]


def train_linear(setup: ProbeSetup, train: Examples, validation: Examples, progress: Progress) -> LinearProbe:
    """The problem is convex and quickly solved, so there is no seed and no checkpoint."""
    targets = targets_for(setup.kind, train.targets)
    gold, validation_gold = (targets.encode(split.targets).to(device()) for split in (train, validation))
    pooled: list[Tensor] = []
    clips = len(gold) + len(validation_gold)
    total = clips + len(_PENALTIES)
    for split in (train, validation):
        for clip in split.features:
            progress(len(pooled), total)
            pooled.append(_pool(clip, setup, len(pooled[0]) // 2 if pooled else None))
    table = torch.stack(pooled).to(device())
    del pooled
    mean, scale = standard_units(table[: len(gold)])
    table.sub_(mean).div_(scale)
    rows, validation_rows = table[: len(gold)], table[len(gold) :]

    weight, bias = rows.new_zeros(len(mean), targets.outputs), rows.new_zeros(targets.outputs)
    fits = []
    for done, penalty in enumerate(_PENALTIES, start=clips + 1):
        weight, bias = _solve(rows, gold, targets, penalty, weight, bias)
        loss = float(targets.losses(validation_rows @ weight + bias, validation_gold).mean())
        fits.append((loss, penalty, weight, bias))
        progress(done, total)
    loss, penalty, weight, bias = min(fits, key=lambda fitted: fitted[0])
    details = {
        "head": "linear",
        "parameters": weight.numel() + bias.numel(),
        "penalty": penalty,
        "validation_loss": loss,
        "device": device(),
    }
    return LinearProbe(setup, targets, mean, scale, weight, bias, details)


def _pool(clip: Array, setup: ProbeSetup, width: int | None) -> Tensor:
    """`width` is that of the first clip, once it is known."""
    if is_summary(clip):
        return torch.tensor(checked_embeddings(clip[None], 2 * width if width else len(clip))[0])
    frames = clip[: setup.window_frames] if setup.windowing == "fit" else clip
    return torch.from_numpy(summarise(frames, width))


def _solve(
    rows: Tensor, gold: Tensor, targets: Targets, penalty: float, weight: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    """Minimise the mean loss plus `penalty` times the mean of the outputs' squared weight norms."""
    weight, bias = weight.clone().requires_grad_(), bias.clone().requires_grad_()
    solver: Any = torch.optim.LBFGS(
        [weight, bias], max_iter=_MOST_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
        solver.zero_grad()
        loss = targets.losses(rows @ weight + bias, gold).mean() + penalty * weight.square().sum(dim=0).mean()
        torch.autograd.backward(loss)
        return loss.detach()

    solver.step(objective)
    return weight.detach(), bias.detach()
