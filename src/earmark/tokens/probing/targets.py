"""The kinds of target that belong to a whole clip: how each is encoded, learnt and read back."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.errors import InputError
from earmark.tokens.networks import IGNORED
from earmark.tokens.probing.task import Kind, Prediction


class Targets(Protocol):
    labels: tuple[str, ...]
    outputs: int

    def encode(self, targets: Sequence[Any]) -> Tensor: ...

    def losses(self, outputs: Tensor, encoded: Tensor) -> Tensor:
        """One for each row."""

    def decode(self, windows: Tensor) -> Prediction:
        """One clip's prediction, from outputs of shape (windows, outputs)."""


class Classes:
    def __init__(self, train: Sequence[str]) -> None:
        self.labels = tuple(sorted(set(train)))
        self.outputs = len(self.labels)
        if self.outputs < 2:
            raise InputError(f'every training clip has the label "{train[0]}"; a probe needs two or more')

    def encode(self, targets: Sequence[str]) -> Tensor:
        """A class that training lacks cannot be predicted, so it has no say in the selection."""
        index_of = {label: index for index, label in enumerate(self.labels)}
        if index_of.keys().isdisjoint(targets):
            raise InputError("no validation clip has a label that occurs in training")
        return torch.tensor([index_of.get(label, IGNORED) for label in targets])

    def losses(self, outputs: Tensor, encoded: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, encoded, reduction="none")

    def decode(self, windows: Tensor) -> Prediction:
        return self.labels[int(windows.softmax(dim=1).mean(dim=0).argmax())]


class Tags:
    def __init__(self, train: Sequence[Sequence[str]]) -> None:
        self.labels = tuple(sorted({tag for tags in train for tag in tags}))
        self.outputs = len(self.labels)
        if not self.labels:
            raise InputError("no training clip has a tag")

    def encode(self, targets: Sequence[Sequence[str]]) -> Tensor:
        return torch.tensor([[label in tags for label in self.labels] for tags in map(set, targets)]).float()

    def losses(self, outputs: Tensor, encoded: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(outputs, encoded, reduction="none").mean(dim=1)

    def decode(self, windows: Tensor) -> Prediction:
        # In single precision, confident scores would all round to 1 and tie.
        return windows.double().sigmoid().mean(dim=0).tolist()


class Values:
    """Learnt in standard units, so that one learning rate suits tempo and valence alike."""

    labels: tuple[str, ...] = ()

    def __init__(self, train: Sequence[Sequence[float]]) -> None:
        self.outputs = len(train[0])
        self._mean, self._scale = standard_units(self._table(train))

    def encode(self, targets: Sequence[Sequence[float]]) -> Tensor:
        return ((self._table(targets) - self._mean) / self._scale).float()

    def losses(self, outputs: Tensor, encoded: Tensor) -> Tensor:
        return (outputs - encoded).square().mean(dim=1)

    def decode(self, windows: Tensor) -> Prediction:
        return (windows.mean(dim=0).cpu() * self._scale + self._mean).tolist()

    def _table(self, targets: Sequence[Sequence[float]]) -> Tensor:
        if any(len(values) != self.outputs for values in targets) or not np.isfinite(targets).all():
            raise InputError(f"every clip needs {self.outputs} finite target values, as the first one has")
        return torch.from_numpy(np.array(targets, dtype=float))


def targets_for(kind: Kind, train: Sequence[Any]) -> Targets:
    if kind == "classification":
        return Classes(train)
    return Tags(train) if kind == "tagging" else Values(train)


def standard_units(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's mean and scale. A column that is constant, but for rounding, keeps its own scale."""
    scale, mean = torch.std_mean(rows, dim=0, correction=0)
    return mean, torch.where(scale > 1e-6 * mean.abs(), scale, 1.0)
