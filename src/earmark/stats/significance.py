"""Whether a difference between two scores is more than chance. Tests are two-sided, and intervals 95%."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from earmark.stats.intervals import (
    LEVEL,
    ROUNDING,
    Estimate,
    Influence,
    margins,
    skew_of,
    t_quantile,
    without_skew,
)

_FEWEST_FOR_A_SLOPE = 30


@dataclass(frozen=True, slots=True)
class Contrast:
    """One estimate minus another, with its standard error."""

    value: float
    error: float
    degrees_of_freedom: float
    level: float = LEVEL
    """Stricter after many looks. `bounds` and `p` allow for it, and so still read as at 95%."""
    skew: float = 0.0

    @property
    def has_spread(self) -> bool:
        return self.error >= ROUNDING

    @property
    def bounds(self) -> tuple[float, float]:
        below, above = margins(self.error, t_quantile(self.degrees_of_freedom, self.level), self.skew)
        return self.value - below, self.value + above

    @property
    def p(self) -> float:
        from scipy.special import stdtr

        plain = float(2 * stdtr(self.degrees_of_freedom, -without_skew(self.value / self.error, self.skew)))
        return p_after_looks(plain, self.level)


def p_after_looks(p: float, level: float) -> float:
    """It is below `LEVEL` just where `p` is below the look's own level."""
    return min(1.0, p * (LEVEL / level))


def paired_contrast(first: Influence, second: Influence) -> Contrast:
    """Of two scores on the same clusters, each of which is left out of both at once."""
    shifts = _paired_shifts(first, second).values()
    freedom = min(first.degrees_of_freedom, second.degrees_of_freedom)
    return Contrast(first.value - second.value, math.hypot(*shifts), freedom, skew=skew_of(shifts))


def _paired_shifts(first: Influence, second: Influence) -> dict[Hashable, float]:
    shifts: dict[Hashable, float] = defaultdict(float, first.by_cluster)
    for unit, shift in second.by_cluster.items():
        shifts[unit] -= shift
    return shifts


def sampled_contrast(first: Influence, second: Influence, whole: Influence) -> Contrast:
    """The same on a sample, where `whole` is the second score on all the items.

    Part of a sample's error in the difference follows from its error in the second score, which is known. As
    in a regression estimate, that part counts at its real size, and only the rest at its likely one. So a
    sample on which the second score is typical gives a narrower interval, and any other a wider one.
    """
    plain, shifts = paired_contrast(first, second), _paired_shifts(first, second)
    if not second.has_spread or plain.degrees_of_freedom < _FEWEST_FOR_A_SLOPE:
        return plain
    slope = sum(shifts[unit] * shift for unit, shift in second.by_cluster.items()) / second.variance
    freedom = plain.degrees_of_freedom - 1
    rest = max(0.0, plain.error**2 - slope**2 * second.variance) * (freedom + 1) / freedom
    known = slope**2 * ((second.value - whole.value) ** 2 + whole.variance)
    return replace(plain, error=math.sqrt(rest + known), degrees_of_freedom=freedom)


def group_contrast(first: Influence, second: Influence) -> Contrast:
    """Of two groups' scores. The groups share no item, but may share a cluster."""
    value = first.value - second.value
    shifts: dict[Hashable, float] = defaultdict(float)
    for sign, side in ((1, first), (-1, second)):
        for unit, shift in side.by_cluster.items():
            is_lone_item = isinstance(unit, int)  # numbered within its own group
            shifts[(sign, unit) if is_lone_item else unit] += sign * shift
    variance = first.unlisted + second.unlisted + sum(shift * shift for shift in shifts.values())
    error = math.sqrt(variance)
    if error < ROUNDING or not (first.degrees_of_freedom and second.degrees_of_freedom):
        return Contrast(value, error, 0.0)
    if len(shifts) < len(first.by_cluster) + len(second.by_cluster):  # a speaker is in both groups
        freedom = min(first.degrees_of_freedom, second.degrees_of_freedom)
    else:  # Welch and Satterthwaite
        freedom = variance**2 / sum(side.variance**2 / side.degrees_of_freedom for side in (first, second))
    return Contrast(value, error, freedom)


def bootstrap_contrast(value: float, low: float, high: float, units: int) -> Contrast:
    """From a percentile interval of the difference.

    The draws give only the spread: their own percentiles are too narrow with few clusters, and too coarse for
    the small p that a correction over many pairs needs.
    """
    spread = (high - low) / (2 * t_quantile(math.inf))
    return Contrast(value, spread * math.sqrt(units / (units - 1)), units - 1)


def contrast_behind(found: Estimate, p: float | None, units: int, *, upwards: bool) -> Contrast:
    """From one side of a test's interval, and its p. The scale may have cut that short: the larger counts."""
    from scipy.special import stdtrit

    value, freedom = found.value or 0.0, units - 1
    if found.low is None or found.high is None:  # every unit shows the same difference
        return Contrast(value, 0.0, freedom)
    by_interval = (found.high - value if upwards else value - found.low) / t_quantile(freedom)
    by_p = abs(value / float(stdtrit(freedom, p / 2))) if p and p < 1 else 0.0
    return Contrast(value, max(by_interval, by_p), freedom)


def mean_contrast(parts: Sequence[Contrast], factors: Sequence[float]) -> Contrast:
    """The mean of independent contrasts, each times its factor, with Satterthwaite's degrees of freedom."""
    shares = [(part, factor / len(parts)) for part, factor in zip(parts, factors, strict=True)]
    value = sum(part.value * share for part, share in shares)
    spread = [
        ((part.error * share) ** 2, part.degrees_of_freedom) for part, share in shares if part.has_spread
    ]
    variance = sum(each for each, _ in spread)
    freedom = variance**2 / sum(each**2 / its for each, its in spread) if spread else 0.0
    return Contrast(value, math.sqrt(variance), freedom)


def holm(ps: Sequence[float | None], times: float = 1) -> list[float | None]:
    """Holm's step-down correction, which keeps the chance of any false finding in the family at the level.

    The family has so many `times` the tests that were made.
    """
    tested = sorted((p, position) for position, p in enumerate(ps) if p is not None)
    corrected, highest = list(ps), 0.0
    for rank, (p, position) in enumerate(tested):
        highest = max(highest, min(1.0, p * (len(tested) * times - rank)))
        corrected[position] = highest
    return corrected


@dataclass(frozen=True, slots=True)
class TTest:
    """A textbook test, which takes values to be independent. It is undefined for too few or equal ones."""

    t: float | None
    df: float | None
    p: float | None
    n: int


class Moments(NamedTuple):
    """All that a t-test needs of some values."""

    n: int
    mean: float
    squares: float
    """Summed, about the mean."""

    @classmethod
    def of(cls, values: Sequence[float]) -> "Moments":
        mean = fmean(values)
        return cls(len(values), mean, math.fsum((value - mean) ** 2 for value in values))

    def without(self, part: "Moments") -> "Moments":
        n = self.n - part.n
        mean = self.mean + (self.mean - part.mean) * part.n / n
        squares = self.squares - part.squares - (part.mean - mean) ** 2 * part.n * n / self.n
        return Moments(n, mean, squares if squares > ROUNDING * self.squares else 0.0)


def independent_t_test(first: Moments, second: Moments, *, pooled: bool) -> TTest:
    """Student's test with a pooled variance, or else Welch's."""
    sides, value, n = (first, second), first.mean - second.mean, first.n + second.n
    if pooled and n > 2:
        variance = (first.squares + second.squares) / (n - 2) * (1 / first.n + 1 / second.n)
        return _t_test(Contrast(value, math.sqrt(variance), n - 2), n)
    if min(first.n, second.n) < 2:
        return TTest(None, None, None, n)
    errors = [Contrast(0, math.sqrt(side.squares / (side.n - 1) / side.n), side.n - 1) for side in sides]
    return _t_test(replace(mean_contrast(errors, [2, 2]), value=value), n)


def paired_t_test(first: Sequence[float], second: Sequence[float]) -> TTest:
    n, mean, squares = Moments.of([a - b for a, b in zip(first, second, strict=True)])
    return _t_test(Contrast(mean, math.sqrt(squares / (n - 1) / n), n - 1), n)


def _t_test(found: Contrast, n: int) -> TTest:
    if not found.has_spread:
        return TTest(None, None, None, n)
    return TTest(found.value / found.error, float(found.degrees_of_freedom), found.p, n)
