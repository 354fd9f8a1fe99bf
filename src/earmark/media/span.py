"""The part of a clip that is asked for."""

import math
from dataclasses import dataclass

from earmark.errors import ItemError

# Annotations are often rounded up to a whole second.
_END_SLACK_S = 1.0


@dataclass(frozen=True, slots=True)
class Span:
    start_s: float = 0.0
    end_s: float | None = None
    """None is the end of the clip."""

    def __post_init__(self) -> None:
        end_s = math.inf if self.end_s is None else self.end_s
        if not 0 <= self.start_s < end_s or self.end_s == math.inf:
            raise ItemError(f"the span {self} is not valid; give a start of 0 or more and a later end")

    def __str__(self) -> str:
        return f"from {self.start_s:g} s to " + ("the end" if self.end_s is None else f"{self.end_s:g} s")

    @property
    def is_whole(self) -> bool:
        return self.start_s == 0 and self.end_s is None

    def end_within(self, duration_s: float) -> float:
        """Where the span ends in a clip of this length."""
        end_s = duration_s if self.end_s is None else self.end_s
        if self.start_s >= duration_s or end_s > duration_s + _END_SLACK_S:
            raise ItemError(
                f"the span {self} runs outside the clip, which lasts {round(duration_s, 2):g} s; "
                "correct the start and end"
            )
        return min(end_s, duration_s)
