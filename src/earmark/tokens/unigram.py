"""The baseline for perplexity: each codebook's token frequencies, with no context."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.errors import InputError
from earmark.tokens.arrays import Array, checked_ids
from earmark.tokens.losses import Losses


@dataclass(frozen=True, slots=True, eq=False)
class Unigram:
    log_probabilities: Array
    """Of shape (codebooks, codebook size)."""

    @property
    def details(self) -> Mapping[str, Any]:
        return {"preset": "unigram", "parameters": self.log_probabilities.size}

    def losses(self, ids: Array) -> Losses:
        ids = checked_ids(ids, *self.log_probabilities.shape)
        nats = -np.take_along_axis(self.log_probabilities, ids.T, axis=1)
        return Losses(nats.sum(axis=1).tolist(), len(ids))


def train_unigram(train: Iterable[Array], codebook_size: int) -> Unigram:
    """Counts start at one, so that a token which training lacks has a finite loss."""
    counts = None
    for ids in train:
        if counts is None:
            counts = np.ones((ids.shape[-1], codebook_size))
        np.add.at(counts, (np.arange(len(counts)), checked_ids(ids, *counts.shape)), 1)
    if counts is None:
        raise InputError("perplexity needs at least one training clip")
    return Unigram(np.log(counts / counts.sum(axis=1, keepdims=True)))
