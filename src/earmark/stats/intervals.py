"""Estimates with 95% intervals. Items of one cluster (a speaker, a recording) are not independent.

A `level` is the chance that an interval misses. It is below `LEVEL` only where a result was looked at many
times (`sequential.py`).
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean
from typing import TYPE_CHECKING, NamedTuple

from earmark.stats.student import two_sided_point

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


LEVEL = 0.05
"""A p below this is significant, which matches the 95% intervals."""

ROUNDING = 1e-12
"""A difference or a spread below this is rounding error."""

RUNAWAY = 3
"""On a scale with an open end: how many total losses an early look allows for in a reply to come."""

_Z_95 = 1.959963984540054
_RESAMPLES = 1000
_FEWEST_FOR_SKEW = 8

Bounds = tuple[float | None, float | None]
Statistic = Callable[["NDArray[np.float64]", "NDArray[np.float64]"], float | None]
"""A metric of the items' counts, a row each, and of how many times each row was drawn."""


class Observation(NamedTuple):
    """One item's share of a ratio of sums: 1 of 1 for a right answer, 3 of 20 for word errors."""

    value: float
    weight: float = 1.0
    """May be 0, as for words invented where nobody spoke."""
    cluster: Hashable | None = None
    """None for an item that is independent of all others."""
    stratum: tuple[str, ...] = ()
    """A path such as (domain, task). Each level is the unweighted mean of the level below it."""


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    clusters: int | None = None
    """How many clusters the interval rests on; None where it rests on independent items."""


@dataclass(frozen=True, slots=True)
class Influence:
    """An estimate, with how far it moves when each cluster is left out."""

    value: float
    by_cluster: dict[Hashable, float]
    clustered: bool
    degrees_of_freedom: float
    unlisted: float = 0.0
    """The variance from the clusters that `by_cluster` leaves out."""

    @property
    def variance(self) -> float:
        return self.unlisted + sum(shift * shift for shift in self.by_cluster.values())

    @property
    def has_spread(self) -> bool:
        return self.variance > ROUNDING**2 * max(1.0, self.value**2)


def average(observations: Sequence[Observation]) -> float | None:
    """The ratio of sums in each stratum, averaged level by level."""
    totals = _stratum_totals(observations)
    shares = stratum_shares(totals)
    return sum(shares[key] * value / weight for key, (value, weight) in totals.items()) if totals else None


def influence(observations: Sequence[Observation]) -> Influence:
    """The delete-one-cluster jackknife, which stays honest with few and unequal clusters.

    Within a single cluster (one speaker's own score) the items are the units instead.
    """
    value = average(observations)
    if value is None:
        raise ValueError("influence needs at least one observation")
    totals = _stratum_totals(observations)
    shares = stratum_shares(totals)
    units = cluster_units(observations)
    cells: dict[tuple[str, ...], dict[Hashable, list[float]]] = defaultdict(dict)
    for unit, seen in zip(units, observations, strict=True):
        cell = cells[seen.stratum].setdefault(unit, [0.0, 0.0])
        cell[0] += seen.value
        cell[1] += seen.weight
    shifts: dict[Hashable, float] = defaultdict(float)
    leverages: dict[Hashable, float] = defaultdict(float)
    for stratum, (total, weight) in totals.items():
        by_unit = cells[stratum]
        count = len(by_unit)
        for unit, (part, part_weight) in by_unit.items():
            if count == 1 or part_weight == weight:
                # There is nothing to compare with inside the stratum, so compare with the whole.
                shift = total / weight - value
            else:
                left_out = (total - part) / (weight - part_weight)
                shift = (total / weight - left_out) * math.sqrt((count - 1) / count)
            shifts[unit] += shares[stratum] * shift
            leverages[unit] += shares[stratum] * part_weight / weight
    return Influence(
        value, dict(shifts), len(shifts) < len(observations), _degrees_of_freedom(leverages.values())
    )


def _degrees_of_freedom(leverages: Collection[float]) -> float:
    """Bell and McCaffrey's: one less than the number of clusters if they weigh the same, else fewer."""
    leverages = [share for share in leverages if share]
    if len(leverages) < 2:
        return 0.0
    terms = [share * share / (1 - share) for share in leverages]
    across = sum(terms) ** 2 - sum(term * term for term in terms)
    return max(1.0, 1 / (sum(share * share for share in leverages) + across))


def skew_of(shifts: Collection[float]) -> float:
    """An estimate's skewness, from its jackknife. It is 0 unless it is beyond what normal values show."""
    count = len(shifts)
    if count < _FEWEST_FOR_SKEW:
        return 0.0
    centre = fmean(shifts)
    centred = [shift - centre for shift in shifts]
    squares, cubes = sum(x * x for x in centred), sum(x * x * x for x in centred)
    if squares < ROUNDING**2:
        return 0.0
    skew = cubes / squares / math.sqrt(squares) * math.sqrt(count * (count - 1)) / (count - 2)
    by_chance = math.sqrt(6 * (count - 1) / ((count - 2) * (count + 1) * (count + 3)))
    return skew if abs(skew) > _Z_95 * by_chance else 0.0


def margins(error: float, quantile: float, skew: float) -> tuple[float, float]:
    """How far an interval goes below and above its estimate.

    A sample that holds too few of a long tail's values has both a low mean and a low spread, so Student's
    interval falls short on that side. There the bound is DiCiccio and Efron's ABC, which is the BCa bootstrap
    without its resampling, at Student's quantile. The other side stays Student's, since the skewness of a
    sample is too unsure to narrow an interval by. Hall's transformation covers about as often, but with ten
    speakers it can go past every one of them.
    """
    acceleration = abs(skew) / 6
    shifted = quantile + acceleration
    far = shifted / max(0.5, 1 - acceleration * shifted) ** 2  # which would otherwise have a pole
    return (quantile * error, far * error) if skew > 0 else (far * error, quantile * error)


def without_skew(t: float, skew: float) -> float:
    """The quantile at which `margins` just reaches 0 from an estimate with this t statistic."""
    if t * skew >= 0:
        return abs(t)
    acceleration, product = abs(skew) / 6, abs(t * skew) / 6
    shifted = abs(t) / min(4, 0.5 + product + math.sqrt(0.25 + product))
    return max(0.0, shifted - acceleration)


def cluster_units(observations: Sequence[Observation]) -> list[Hashable]:
    """For each observation, the unit that is sampled as a whole: its cluster, or else itself."""
    if is_one_cluster({seen.cluster for seen in observations if seen.weight}):
        return list(range(len(observations)))
    return [index if seen.cluster is None else (seen.cluster,) for index, seen in enumerate(observations)]


def is_one_cluster(clusters: Collection[Hashable | None]) -> bool:
    return len(clusters) == 1 and None not in clusters


def estimate_mean(
    observations: Sequence[Observation],
    floor: float = -math.inf,
    ceiling: float = math.inf,
    reach: float = math.inf,
    level: float = LEVEL,
) -> Estimate:
    """A mean or ratio with a cluster-robust t-interval, corrected for skew, within the metric's range.

    `reach` is how far from the others an item may plausibly lie, on a scale with an open end.
    """
    if sum(seen.weight > 0 for seen in observations) < 2:
        return Estimate(average(observations))
    found = influence(observations)
    value, items = found.value, len(observations)
    if found.has_spread:
        skew = skew_of(found.by_cluster.values())
        below, above = margins(math.sqrt(found.variance), t_quantile(found.degrees_of_freedom, level), skew)
        # The sample may hold too little of its tail. That goes to the reach, or else as far as was seen.
        seen = [each.value / each.weight for each in observations if each.weight]
        ends = (floor, ceiling) if math.isfinite(reach) else (min(seen), max(seen))
        low, high = bounds_without_spread(value, items, *ends, reach, level)
        bounds: Bounds = widest(
            (max(floor, value - below), min(ceiling, value + above)),
            (low if skew < 0 else value, high if skew > 0 else value),
        )
    else:
        bounds = bounds_without_spread(value, found.degrees_of_freedom + 1, floor, ceiling, reach, level)
    if level < LEVEL:
        # A run may have stopped just because it has met no runaway reply yet.
        bounds = widest(bounds, bounds_without_spread(value, items, floor, ceiling, RUNAWAY * reach, level))
    return Estimate(value, *bounds, len(found.by_cluster) if found.clustered else None)


def bounds_without_spread(
    value: float, units: float, floor: float, ceiling: float, reach: float = math.inf, level: float = LEVEL
) -> Bounds:
    """Where all units agree: room for the share that may yet lie at either end. An open end gives none."""
    below, above = min(value - floor, reach), min(ceiling - value, reach)
    if math.isinf(below + above):
        return None, None
    share = unseen_share(units, level)
    return value - share * max(0.0, below), value + share * max(0.0, above)


def widest(bounds: Bounds, room: Bounds) -> Bounds:
    """Early looks need the `room` of items that all agree: a rare, large error is not yet in the spread."""
    (low, high), (room_low, room_high) = bounds, room
    if room_low is None or room_high is None:
        return bounds
    return room if low is None or high is None else (min(low, room_low), max(high, room_high))


def unseen_share(count: float, level: float = LEVEL) -> float:
    """When so many items all agree: the largest share of others that may yet differ."""
    return float(1 - (level / 2) ** (1 / count))


def estimate_proportion(observations: Sequence[Observation], level: float = LEVEL) -> Estimate:
    """A share of successes with Wilson's interval, which stays open at 0% and 100%.

    With clusters or strata it is taken at the effective sample size, and with clusters at Student's quantile.
    """
    count = len(observations)
    if count == 0:
        return Estimate()
    totals, z = _stratum_totals(observations), _Z_95 if level == LEVEL else -NormalDist().inv_cdf(level / 2)
    if len(totals) == 1 and len(set(cluster_units(observations))) == count:
        share = sum(seen.value for seen in observations) / count
        return Estimate(share, *wilson(share, count, z))
    found = influence(observations)
    share, units = min(1.0, found.value), len(found.by_cluster)
    if found.has_spread:
        size = share * (1 - share) / found.variance
    else:
        size = 1 / sum(part * part / totals[key][1] for key, part in stratum_shares(totals).items())
    if not found.clustered:
        return Estimate(share, *wilson(share, size, z))
    low, high = wilson(share, size, t_quantile(found.degrees_of_freedom, level))
    # Clusters that happen to agree are no reason to claim more than independent items would give.
    plain = estimate_proportion([seen._replace(cluster=None) for seen in observations], level)
    return Estimate(share, min(low, plain.low or 0.0), max(high, plain.high or 0.0), units)


def wilson(share: float, size: float, quantile: float = _Z_95) -> tuple[float, float]:
    pull = quantile * quantile / size
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return max(0.0, min(share, centre - margin)), min(1.0, max(share, centre + margin))


def t_quantile(degrees_of_freedom: float, level: float = LEVEL) -> float:
    """Student's two-sided point."""
    return two_sided_point(degrees_of_freedom, level)


def mean_of_estimates(estimates: Sequence[Estimate], factors: Sequence[float]) -> Estimate:
    """The mean of independent estimates, each times its factor.

    Their margins add in squares, each side by itself, so that a lopsided interval stays so (Zou and Donner).
    """

    def scaled(values: Iterable[float | None]) -> list[float] | None:
        known = [
            x * factor / len(factors) for x, factor in zip(values, factors, strict=True) if x is not None
        ]
        return known if len(known) == len(factors) else None

    values, lows, highs = map(scaled, zip(*((e.value, e.low, e.high) for e in estimates), strict=True))
    if values is None:
        return Estimate()
    mean = sum(values)
    if lows is None or highs is None:
        return Estimate(mean)
    return Estimate(mean, mean - math.dist(values, lows), mean + math.dist(values, highs))


def _stratum_totals(observations: Sequence[Observation]) -> dict[tuple[str, ...], list[float]]:
    totals: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for seen in observations:
        total = totals[seen.stratum]
        total[0] += seen.value
        total[1] += seen.weight
    return {stratum: total for stratum, total in totals.items() if total[1]}


def stratum_shares(strata: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], float]:
    """Each stratum's weight in the mean of means."""
    paths = list(strata)
    branches: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path):
            branches[path[:depth]].add(name)
    return {path: 1 / math.prod(len(branches[path[:depth]]) for depth in range(len(path))) for path in paths}


# Metrics that are no ratio of two sums get their intervals by resampling whole clusters.


def estimate_from_counts(
    observations: Sequence[Observation],
    counts: Sequence[Sequence[float]],
    statistic: Statistic,
    resamples: int = _RESAMPLES,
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

    def evaluate(times_drawn: "NDArray[np.int64]") -> float | None:
        drawn = ((stratum, times_drawn[units], part) for stratum, units, part in strata)
        values = (
            (stratum, statistic(part, times.astype(float))) for stratum, times, part in drawn if times.any()
        )
        return average(
            [Observation(value, stratum=stratum) for stratum, value in values if value is not None]
        )

    units = len(numbers)
    value = evaluate(np.ones(units, dtype=np.int64))
    if value is None or units < 2 or not resamples:
        return Estimate(value)
    generator = np.random.default_rng(0)
    draws = (
        evaluate(np.bincount(generator.integers(units, size=units), minlength=units))
        for _ in range(resamples)
    )
    low, high = np.quantile([draw for draw in draws if draw is not None], [0.025, 0.975]).tolist()
    return Estimate(value, min(low, value), max(high, value), units if units < len(observations) else None)


def widen_percentiles(
    found: Estimate, items: int, floor: float, ceiling: float, level: float = LEVEL
) -> Estimate:
    """Percentiles are too narrow with few units, so they are stretched as Student's interval is."""
    if found.value is None or found.low is None or found.high is None:
        return found
    value, units = found.value, found.clusters or items
    if found.high - found.low < ROUNDING:
        low, high = bounds_without_spread(value, units, floor, ceiling, level=level)
        return replace(found, low=low, high=high)
    stretch = t_quantile(units - 1, level) / t_quantile(math.inf) * math.sqrt(units / (units - 1))
    return replace(
        found,
        low=min(value, max(floor, value - stretch * (value - found.low))),
        high=max(value, min(ceiling, value + stretch * (found.high - value))),
    )
