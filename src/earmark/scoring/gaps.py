"""Whether a system does worse for one group of items than for another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from earmark.scoring.aggregation import Grouping, ItemScoreSet, ScoredItem, split_by
from earmark.stats.intervals import influence
from earmark.stats.significance import Moments, TTest, group_contrast, independent_t_test, paired_t_test
from earmark.types import Item

REST = "(the rest)"

_Sums = Mapping[str, tuple[float, int]]
"""By what pairs share, the sum of the items' own scores and their number."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Group `a`'s score minus group `b`'s. The interval and `p` respect clusters; the t-tests do not."""

    tag: str
    a: str
    b: str
    metric: str
    rule: str
    judge: str | None
    value: float
    low: float | None
    high: float | None
    p: float | None
    n: int
    clusters: tuple[int, int] | None
    """How many speakers or recordings each group has, where items share them."""
    independent: TTest
    """Welch's test on the items' own scores."""
    pooled: TTest
    """Student's test, with pooled variance."""
    paired: TTest | None
    """On content that both groups share, averaged within each group; None if they share none."""
    failed: tuple[int, int] = (0, 0)
    """How many items of each group failed, and are left out."""


def find_gaps(
    score_set: ItemScoreSet, grouping: Grouping, tag: str, pair_key: Callable[[Item], str | None]
) -> Iterator[Gap]:
    """Two groups are set against each other; of more, each is set against the rest."""
    rule = score_set.rule
    counted = [(item, score) for item, score in score_set.scored_items if score.is_counted]
    groups = {name: members for name, members in split_by(tag, counted).items() if _own_values(members)}
    names = sorted(groups, reverse=True)  # male minus female, as papers report it
    if len(names) < 2 or not rule.is_ratio or rule.link is not None:
        return
    failed = Counter(
        item.tags[tag]
        for item, score in score_set.scored_items
        if score.state == "failed" and tag in item.tags
    )
    from earmark.stats.rest import Rest

    # The rest is all less the group, so that many groups cost no more than a pass over the items.
    everyone = [member for name in names for member in groups[name]]
    observations = [grouping.observe(item, score.value, score.weight) for item, score in everyone]
    rest, all_values, all_failed = Rest(observations), Moments.of(_own_values(everyone)), failed.total()
    all_clusters, all_keys, end = _clusters(everyone), _sums_by_key(everyone, pair_key), 0
    for name in names if len(names) > 2 else names[:1]:
        first = groups[name]
        start, end = end, end + len(first)
        contrast = group_contrast(influence(observations[start:end]), rest.without(range(start, end)))
        contrast = replace(contrast, level=score_set.level)
        low = high = p = None
        if contrast.degrees_of_freedom:
            low, high = rule.scale.bounds_of_difference(*contrast.bounds)
            p = contrast.p
        ours = _clusters(first)
        clusters = len(ours), len(all_clusters) - sum(ours[key] == all_clusters[key] for key in ours)
        values = Moments.of(_own_values(first))
        yield Gap(
            tag=tag,
            a=name,
            b=REST if len(names) > 2 else names[1],
            metric=rule.metric,
            rule=rule.name,
            judge=score_set.judge,
            value=contrast.value,
            low=low,
            high=high,
            p=p,
            n=len(everyone),
            clusters=clusters if all(clusters) else None,
            independent=independent_t_test(values, all_values.without(values), pooled=False),
            pooled=independent_t_test(values, all_values.without(values), pooled=True),
            paired=_test_pairs(_sums_by_key(first, pair_key), all_keys),
            failed=(failed[name], all_failed - failed[name]),
        )


def _clusters(group: Sequence[ScoredItem]) -> Counter[str]:
    return Counter(item.cluster for item, _ in group if item.cluster is not None)


def _own_values(group: Sequence[ScoredItem]) -> list[float]:
    """An item with no speech has no rate of its own."""
    return [score.value / score.weight for _, score in group if score.weight]


def _test_pairs(ours: _Sums, everyone: _Sums) -> TTest | None:
    shared = [(*ours[key], *everyone[key]) for key in ours if everyone[key][1] > ours[key][1]]
    if len(shared) < 2:
        return None
    theirs = [(total - part) / (count - its_count) for part, its_count, total, count in shared]
    return paired_t_test([part / count for part, count, *_ in shared], theirs)


def _sums_by_key(group: Sequence[ScoredItem], pair_key: Callable[[Item], str | None]) -> _Sums:
    values = defaultdict(list)
    for item, score in group:
        if score.weight and (key := pair_key(item)) is not None:
            values[key].append(score.value / score.weight)
    return {key: (sum(found), len(found)) for key, found in values.items()}
