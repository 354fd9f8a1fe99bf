"""What a case found, as text and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from benchmarks.timing import Cost, medians


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    side: Literal["at least", "at most"]
    bound: float

    @property
    def holds(self) -> bool:
        return self.value >= self.bound if self.side == "at least" else self.value <= self.bound


@dataclass(frozen=True)
class Outcome:
    costs: Mapping[str, Sequence[Cost]]
    targets: Sequence[Target]
    figures: Mapping[str, Any] = field(default_factory=dict)
    """What else was measured, with no target."""

    def lines(self) -> Iterator[str]:
        for name, costs in self.costs.items():
            typical, walls_s = medians(costs), [cost.wall_s for cost in costs]
            yield (
                f"{name:<22}{typical.wall_s:8.2f} s ({min(walls_s):.2f} to {max(walls_s):.2f})"
                f"   CPU {typical.cpu_s:.2f} s   peak {typical.peak_mb:.0f} MB"
            )
        for name, value in self.figures.items():
            yield f"{name}: {round(value, 4) if isinstance(value, float) else value}"
        for target in self.targets:
            verdict = "holds " if target.holds else "MISSED"
            yield f"{verdict} {target.name}: {target.value:.2f} ({target.side} {target.bound:g})"

    def to_json(self) -> dict[str, Any]:
        return {
            "medians": {name: asdict(medians(costs)) for name, costs in self.costs.items()},
            "trials": {name: [asdict(cost) for cost in costs] for name, costs in self.costs.items()},
            "targets": [asdict(target) | {"holds": target.holds} for target in self.targets],
            "figures": self.figures,
        }


def times_faster(costs: Mapping[str, Sequence[Cost]], baseline: str, at_least: float) -> Target:
    ratio = medians(costs[baseline]).wall_s / medians(costs["Earmark"]).wall_s
    return Target(f"times faster than {baseline}", ratio, "at least", at_least)


def times_as_long(costs: Mapping[str, Sequence[Cost]], baseline: str, at_most: float) -> Target:
    ratio = medians(costs["Earmark"]).wall_s / medians(costs[baseline]).wall_s
    return Target(f"times as long as {baseline}", ratio, "at most", at_most)
