"""What a check can find."""

from dataclasses import dataclass
from typing import Literal

FaultKind = Literal[
    "missing",
    "empty",
    "damaged",
    "silent",
    "clipped",
    "too_long",
    "bad_row",
    "duplicate_id",
    "duplicate_choice",
    "answer_not_a_choice",
    "skewed_positions",
    "unfit_model",
]


@dataclass(frozen=True, slots=True)
class Fault:
    kind: FaultKind
    item: str | None
    """Its id, or the place of a row that could not be read."""
    detail: str
