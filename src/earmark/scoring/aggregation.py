"""Item scores add up to scores: for the whole run, and for each group of items."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from earmark.scoring.accuracy import always_first, chance
from earmark.scoring.rules import ItemScore, Rule
from earmark.stats.intervals import (
    LEVEL,
    Estimate,
    Observation,
    average,
    estimate_from_counts,
    widen_percentiles,
)
from earmark.types import ORIGINAL, Counts, Item, Score

ScoredItem = tuple[Item, ItemScore]


@dataclass(frozen=True, slots=True)
class Grouping:
    """Which groups a benchmark reports, and how they add up."""

    tags: tuple[str, ...] = ()
    average_over: tuple[str, ...] = ()
    """Tags, outermost first, whose groups count equally in a score. With none, items are pooled."""

    def stratum_of(self, item: Item) -> tuple[str, ...]:
        return tuple([item.tags.get(tag, "") for tag in self.average_over]) if self.average_over else ()

    def observe(self, item: Item, value: float, weight: float = 1.0) -> Observation:
        return Observation(value, weight, item.cluster, self.stratum_of(item))


@dataclass(frozen=True, slots=True)
class ItemScoreSet:
    """One rule's score for every item of a run, in one variant and by one judge."""

    rule: Rule
    scored_items: Sequence[ScoredItem]
    judge: str | None = None
    variant: str = ORIGINAL
    level: float = LEVEL
    """The chance that an interval on these items may miss. It is stricter in a run that stopped early."""

    @property
    def item_scores(self) -> list[ItemScore]:
        return [item_score for _, item_score in self.scored_items]


def count_states(item_scores: Sequence[ItemScore]) -> Counts:
    states = Counter(item_score.state for item_score in item_scores)
    return Counts(len(item_scores), states["scored"], states["unparsed"], states["refused"], states["failed"])


def split_by(tag: str, scored_items: Sequence[ScoredItem]) -> dict[str, list[ScoredItem]]:
    groups: dict[str, list[ScoredItem]] = defaultdict(list)
    for item, item_score in scored_items:
        if tag in item.tags:
            groups[item.tags[tag]].append((item, item_score))
    return groups


def rules_disagree(ours: ItemScore, theirs: ItemScore) -> bool:
    """Whether two rules that both count an item score it differently."""
    return ours.is_counted and theirs.is_counted and abs(own_value(ours) - own_value(theirs)) > 1e-9


def own_value(item_score: ItemScore) -> float:
    """An item's own score or, where nobody spoke, its errors."""
    return item_score.value / (item_score.weight or 1)


def aggregate(score_set: ItemScoreSet, grouping: Grouping) -> Iterator[Score]:
    """The score of all items, then that of each group."""
    yield _score(score_set, score_set.scored_items, score_set.rule.facet, grouping)
    if score_set.rule.facet or not score_set.rule.has_groups:
        return
    for tag in grouping.tags:
        for value, members in split_by(tag, score_set.scored_items).items():
            yield _score(score_set, members, {tag: value}, grouping)


def value_of(scored_items: Sequence[ScoredItem], rule: Rule, grouping: Grouping) -> float | None:
    """The score alone, without the work of its interval."""
    counts = [item_score.counts for _, item_score in scored_items if item_score.is_counted]
    observations = observe_scores(scored_items, rule, grouping)
    if rule.summary is not None:
        return rule.summary(counts) if counts else None
    if rule.statistic is not None:
        return estimate_from_counts(observations, counts, rule.statistic, resamples=0).value
    value = average(observations)
    return value if value is None or rule.link is None else rule.link(value)


def observe_scores(scored_items: Sequence[ScoredItem], rule: Rule, grouping: Grouping) -> list[Observation]:
    """What a score is the average of."""
    counted = [
        grouping.observe(item, item_score.value, item_score.weight)
        for item, item_score in scored_items
        if item_score.is_counted
    ]
    return counted + _empty_strata(scored_items, counted, rule, grouping)


def _score(
    score_set: ItemScoreSet, scored_items: Sequence[ScoredItem], group: Mapping[str, str], grouping: Grouping
) -> Score:
    rule = score_set.rule
    counted = [pair for pair in scored_items if pair[1].is_counted]
    observations = observe_scores(scored_items, rule, grouping)
    estimate = _estimate(
        rule, observations, [item_score.counts for _, item_score in counted], score_set.level
    )
    worst, best = _extremes(rule, scored_items, observations, grouping)
    answered = []
    if rule.metric == "accuracy" and all(item.choices for item, _ in counted):  # so it can be guessed
        answered = [item for item, score in scored_items if score.state != "failed" and item.choices]
    return Score(
        metric=rule.metric,
        rule=rule.name,
        group=group,
        variant=score_set.variant,
        judge=score_set.judge,
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
        n=len(counted),
        counts=count_states([item_score for _, item_score in scored_items]),
        clusters=estimate.clusters,
        worst=worst,
        best=best,
        chance=average([grouping.observe(item, chance(item)) for item in answered]),
        always_first=average([grouping.observe(item, always_first(item)) for item in answered]),
    )


def _estimate(
    rule: Rule, observations: Sequence[Observation], counts: Sequence[Sequence[float]], level: float
) -> Estimate:
    if rule.summary is not None:
        return Estimate(rule.summary(counts) if counts else None)
    if rule.statistic is not None:
        percentiles = estimate_from_counts(observations, counts, rule.statistic)
        return widen_percentiles(percentiles, len(counts), rule.scale.floor, rule.scale.ceiling, level)
    found = rule.scale.estimate(observations, level)
    if rule.link is None:
        return found
    value, low, high = (None if x is None else rule.link(x) for x in (found.value, found.low, found.high))
    return Estimate(value, low, high, found.clusters)


def _empty_strata(
    scored_items: Sequence[ScoredItem], observations: Sequence[Observation], rule: Rule, grouping: Grouping
) -> list[Observation]:
    """A task in which a rule read no reply at all scores zero, rather than leaving the average."""
    if rule.metric != "accuracy":
        return []
    present = {seen.stratum for seen in observations}
    dropped = (
        grouping.observe(item, 0.0)
        for item, item_score in scored_items
        if not item_score.weight and item_score.state != "failed"
    )
    return list({seen.stratum: seen for seen in dropped if seen.stratum not in present}.values())


def _extremes(
    rule: Rule, scored_items: Sequence[ScoredItem], observations: list[Observation], grouping: Grouping
) -> tuple[float | None, float | None]:
    """The score's worst and best case, had the failed items been answered."""
    failed = [(item, item_score.stake) for item, item_score in scored_items if item_score.stake]
    if not failed or not rule.is_ratio or rule.link is not None:
        return None, None

    def at(bound: float) -> float | None:
        if math.isinf(bound):
            return None
        return average(
            observations + [grouping.observe(item, bound * stake, stake) for item, stake in failed]
        )

    lowest, highest = at(rule.scale.floor), at(rule.scale.ceiling)
    return (lowest, highest) if rule.scale.higher_is_better else (highest, lowest)
