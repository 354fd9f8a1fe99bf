"""Whether one system, or one variant, does better than another on the same items."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from earmark.scoring.aggregation import Grouping, ItemScoreSet, ScoredItem, observe_scores, split_by
from earmark.scoring.rules import ItemScore, Rule, Scale
from earmark.stats.intervals import (
    LEVEL,
    ROUNDING,
    RUNAWAY,
    Influence,
    Observation,
    bounds_without_spread,
    estimate_from_counts,
    influence,
    is_one_cluster,
    widest,
)
from earmark.stats.significance import (
    Contrast,
    bootstrap_contrast,
    holm,
    p_after_looks,
    paired_contrast,
    sampled_contrast,
)
from earmark.types import Item

_Test = tuple[float | None, float | None, float | None, float | None]
"""A difference, its bounds and p."""


@dataclass(frozen=True, slots=True)
class Difference:
    """`a` minus `b` on the items that both have and neither failed. What is undefined is None."""

    a: str
    b: str
    metric: str
    rule: str
    group: Mapping[str, str]
    value: float | None
    low: float | None
    high: float | None
    p: float | None
    n: int
    clusters: int | None = None
    """How many speakers or recordings the test rests on, where items share them."""
    p_holm: float | None = None
    """`p`, corrected for the other differences that were tested with it."""


def find_differences(
    a: ItemScoreSet,
    b: ItemScoreSet,
    grouping: Grouping,
    names: tuple[str, str],
    *,
    leave_out: Collection[str] = (),
) -> Iterator[Difference]:
    """The difference over all shared items, then in each group. Items are paired on id and fingerprint."""
    theirs = {item.id: (item, item_score) for item, item_score in b.scored_items if _has_outcome(item_score)}
    shared = [
        (item, item_score)
        for item, item_score in a.scored_items
        if _has_outcome(item_score)
        and item.id in theirs
        and item.id not in leave_out
        and (item is theirs[item.id][0] or item.fingerprint == theirs[item.id][0].fingerprint)
    ]
    groups: list[tuple[dict[str, str], list[ScoredItem]]] = [({}, shared)]
    tags = grouping.tags if a.rule.has_groups else ()
    groups += [({tag: name}, part) for tag in tags for name, part in split_by(tag, shared).items()]
    look = _look_at(a, b)
    for group, first in groups:
        has_clusters = not is_one_cluster({item.cluster for item, score in first if not score.no_speech})
        by_unit = _ByUnit(grouping.tags, grouping.average_over, has_clusters)
        second = [(item, theirs[item.id][1]) for item, _ in first]
        units = len({by_unit.unit_of(item) for item, _ in first})
        if contrast := None if group else _against_whole(first, second, a, b, by_unit):
            test = _test_at(look, contrast, first, second, a.rule.scale)
        else:
            test = _test_despite_runaways(first, second, a.rule, by_unit, look)
        clusters = units if units < len(first) else None
        yield Difference(*names, a.rule.metric, a.rule.name, group, *test, len(first), clusters)


def with_holm(family: Sequence[Difference], times: float = 1) -> list[Difference]:
    corrected = holm([found.p for found in family], times)
    return [replace(found, p_holm=p) for found, p in zip(family, corrected, strict=True)]


class _Look(NamedTuple):
    level: float
    loss: float
    """How much an item that has not come up yet may take from a lead."""


def _look_at(a: ItemScoreSet, b: ItemScoreSet) -> _Look:
    """A runaway reply can only be among the items that were not asked, so it counts less as they run out."""
    early, late = sorted((a, b), key=lambda side: (side.level, len(side.scored_items)))
    scale = a.rule.scale
    if math.isfinite(width := scale.ceiling - scale.floor) or math.isinf(scale.total_loss):
        return _Look(early.level, width)
    asked, held = len(early.scored_items), len(late.scored_items)
    unasked = 1 - asked / held if late.level == LEVEL and 0 < asked <= held else 1.0
    return _Look(early.level, RUNAWAY * scale.total_loss * unasked)


def _test_despite_runaways(
    a: Sequence[ScoredItem], b: Sequence[ScoredItem], rule: Rule, grouping: Grouping, look: _Look
) -> _Test:
    """One looping reply adds so much variance that the worse system would tie with the better.

    It is no worse with its items capped at a total loss. So if it loses even then, that test's p and nearer
    bound hold for the real difference too.
    """

    def test(first: Sequence[ScoredItem], second: Sequence[ScoredItem]) -> _Test:
        measure = _jackknife if rule.is_ratio else _bootstrap
        return _test_at(look, measure(first, second, rule, grouping), first, second, rule.scale)

    value, low, high, p = test(a, b)
    if not value or p is None or p < LEVEL or not rule.is_ratio or math.isinf(rule.scale.total_loss):
        return value, low, high, p
    loss = rule.scale.total_loss
    capped = [
        (item, replace(item_score, value=min(item_score.value, loss * max(item_score.weight, 1))))
        for item, item_score in (a if value > 0 else b)
    ]
    least, least_low, least_high, least_p = test(capped, b) if value > 0 else test(a, capped)
    if not least or least * value < 0 or least_p is None or least_p >= LEVEL:
        return value, low, high, p
    return (value, least_low, high, least_p) if value > 0 else (value, low, least_high, least_p)


def _test_at(
    look: _Look, contrast: Contrast | None, a: Sequence[ScoredItem], b: Sequence[ScoredItem], scale: Scale
) -> _Test:
    if contrast is not None:  # between -1 and 1, a difference of successes has no long tail
        contrast = replace(contrast, level=look.level, skew=0.0 if scale.binary else contrast.skew)
    found = _test(contrast, a, b, scale)
    return _with_room(found, len(a), look) if look.level < LEVEL else found


def _with_room(test: _Test, items: int, look: _Look) -> _Test:
    """A lead counts at an early look only if the few total losses that may be yet to come cannot undo it."""
    value, low, high, p = test
    level, width = look
    if value is None or p is None or not 0 < width < math.inf:
        return test
    room = bounds_without_spread(value, items, min(-width, value), max(width, value), level=level)
    # The chance of missing so many losses, which is the level at which `room` ends at 0.
    undone = 2 * (width / (width + abs(value))) ** items
    return value, *widest((low, high), room), max(p, p_after_looks(undone, level))


def _has_outcome(item_score: ItemScore) -> bool:
    """A clip with no delay to measure has none. A reply that an official rule drops has one."""
    return item_score.state != "failed" and (item_score.is_counted or item_score.state != "scored")


@dataclass(frozen=True, slots=True)
class _ByUnit(Grouping):
    """Names every item's unit, so that the two sides line up even where a rule leaves out other items."""

    has_clusters: bool = True

    def unit_of(self, item: Item) -> str:
        return item.cluster if self.has_clusters and item.cluster is not None else f"\0{item.id}"

    def observe(self, item: Item, value: float, weight: float = 1.0) -> Observation:
        return Observation(value, weight, self.unit_of(item), self.stratum_of(item))


def _jackknife(
    a: Sequence[ScoredItem], b: Sequence[ScoredItem], rule: Rule, grouping: Grouping
) -> Contrast | None:
    observed = [observe_scores(side, rule, grouping) for side in (a, b)]
    if not all(any(seen.weight for seen in side) for side in observed):
        return None
    first, second = (_linked(influence(side), rule) for side in observed)
    return paired_contrast(first, second)


def _against_whole(
    first: Sequence[ScoredItem],
    second: Sequence[ScoredItem],
    a: ItemScoreSet,
    b: ItemScoreSet,
    grouping: Grouping,
) -> Contrast | None:
    """For the shared items of a run that stopped early, and of a whole run that holds more."""
    if b.level < a.level:
        found = _against_whole(second, first, b, a, grouping)
        return found and replace(found, value=-found.value, skew=-found.skew)
    rule = a.rule
    if not (a.level < b.level == LEVEL and rule.is_bounded_mean and len(second) < len(b.scored_items)):
        return None
    observed = [observe_scores(side, rule, grouping) for side in (first, second, b.scored_items)]
    return sampled_contrast(*map(influence, observed)) if all(observed) else None


def _linked(found: Influence, rule: Rule) -> Influence:
    if (link := rule.link) is None:
        return found
    shifts = {unit: link(found.value + shift) - link(found.value) for unit, shift in found.by_cluster.items()}
    return replace(found, value=link(found.value), by_cluster=shifts)


def _bootstrap(
    a: Sequence[ScoredItem], b: Sequence[ScoredItem], rule: Rule, grouping: Grouping
) -> Contrast | None:
    """Both sides' counts sit in one row, so each resample draws the same clusters for both."""
    pairs = [(item, x, y) for (item, x), (_, y) in zip(a, b, strict=True) if x.weight and y.weight]
    metric = rule.statistic
    if not pairs or metric is None:
        return None
    width = len(pairs[0][1].counts)

    def lead(rows: Any, drawn: Any) -> float | None:
        first, second = metric(rows[:, :width], drawn), metric(rows[:, width:], drawn)
        return None if first is None or second is None else first - second

    observations = [grouping.observe(item, 0.0) for item, _, _ in pairs]
    found = estimate_from_counts(observations, [(*x.counts, *y.counts) for _, x, y in pairs], lead)
    if found.value is None:
        return None
    if found.low is None or found.high is None:
        return Contrast(found.value, 0.0, 0.0)
    return bootstrap_contrast(found.value, found.low, found.high, found.clusters or len(pairs))


def _test(contrast: Contrast | None, a: Sequence[ScoredItem], b: Sequence[ScoredItem], scale: Scale) -> _Test:
    if contrast is None:
        return None, None, None, None
    if abs(contrast.value) <= ROUNDING:
        contrast = replace(contrast, value=0.0)
    if not contrast.degrees_of_freedom:
        return contrast.value, None, None, None
    if not contrast.has_spread:
        differing = sum(ours != theirs for ours, theirs in zip(_amounts(a), _amounts(b), strict=True))
        return _test_without_spread(contrast.value, len(a), differing, scale, contrast.level)
    return contrast.value, *scale.bounds_of_difference(*contrast.bounds), contrast.p


def _amounts(scored_items: Sequence[ScoredItem]) -> Iterator[tuple[float, ...]]:
    return ((item_score.value, item_score.weight, *item_score.counts) for _, item_score in scored_items)


def _test_without_spread(
    value: float, items: int, differing: int, scale: Scale, level: float
) -> tuple[float, float | None, float | None, float]:
    """Every unit shows the same difference, so a t-test would claim certainty. A sign test does not."""
    signs = max(1, round(abs(value) * items) if scale.binary else differing)
    p = p_after_looks(0.5 ** (signs - 1), level) if value else 1.0
    if not scale.binary:
        return value, None, None, p
    return value, *bounds_without_spread(value, items, -1, 1, level=level), p
