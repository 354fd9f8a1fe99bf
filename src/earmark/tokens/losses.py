"""What every model of tokens gives for a clip."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from earmark.tokens.arrays import Array


@dataclass(frozen=True, slots=True)
class Losses:
    nats: list[float]
    """For each codebook, the cross-entropy summed over the clip."""
    tokens: int
    """How many tokens each sum covers: the clip's frames."""


class LanguageModel(Protocol):
    @property
    def details(self) -> Mapping[str, Any]:
        """How it was trained, as JSON values."""

    def losses(self, ids: Array) -> Losses:
        """Score every frame of one clip, of shape (frames, codebooks), once."""
