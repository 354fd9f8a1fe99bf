"""An item before it is spoken."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Script:
    id: str
    turns: tuple[tuple[str, str], ...]
    """Each turn's voice and words."""
    question: str
    choices: tuple[str, ...]
    answer: str
    tags: Mapping[str, str]
