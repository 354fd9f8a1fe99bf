"""Intervals for metrics that are no ratio of two sums, by resampling whole clusters."""

from collections.abc import Sequence

from earmark.scoring.rules import Statistic
from earmark.scoring.statistics import Estimate, Observation, average, cluster_units

_RESAMPLES = 1000


def estimate_from_counts(
    observations: Sequence[Observation],
    counts: Sequence[Sequence[float]],
    statistic: Statistic,
) -> Estimate:
    """Apply `statistic` to each stratum's counts and average, with a seeded percentile interval."""
    import numpy as np

    if not observations:
        return Estimate()
    numbers = {unit: number for number, unit in enumerate(dict.fromkeys(cluster_units(observations)))}
    unit_of = np.array([numbers[unit] for unit in cluster_units(observations)])
    table = np.array(counts, dtype=float)
    rows_of: dict[tuple[str, ...], list[int]] = {}
    for row, seen in enumerate(observations):
        rows_of.setdefault(seen.stratum, []).append(row)
    strata = [(stratum, unit_of[rows], table[rows]) for stratum, rows in rows_of.items()]

    def evaluate(times_drawn: "np.typing.NDArray[np.int64]") -> float | None:
        drawn = ((stratum, times_drawn[units], part) for stratum, units, part in strata)
        values = (
            (stratum, statistic(part, times.astype(float))) for stratum, times, part in drawn if times.any()
        )
        return average(
            [Observation(value, stratum=stratum) for stratum, value in values if value is not None]
        )

    units = len(numbers)
    value = evaluate(np.ones(units, dtype=np.int64))
    if value is None or units < 2:
        return Estimate(value)
    generator = np.random.default_rng(0)
    draws = (
        evaluate(np.bincount(generator.integers(units, size=units), minlength=units))
        for _ in range(_RESAMPLES)
    )
    low, high = np.quantile([draw for draw in draws if draw is not None], [0.025, 0.975]).tolist()
    return Estimate(value, min(low, value), max(high, value), units if units < len(observations) else None)
