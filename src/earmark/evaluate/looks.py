"""The order in which `--until` asks the items, and the points at which it looks at the result.

Both follow from the items, the seed and any earlier run, so neither a reply nor its speed can change them.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

from earmark.digest import digest
from earmark.scoring.aggregation import Grouping, ItemScoreSet, own_value, value_of
from earmark.stats.intervals import is_one_cluster
from earmark.stats.sequential import look_levels
from earmark.types import Item

_FEWEST_ITEMS = 40
_FEWEST_UNITS = 8
_FEWEST_UNITS_A_GROUP = 4
_LEAST_GROWTH = 1.2
_MOST_LOOKS = 20
_LAST_LOOK_BY = 0.9

_Unit = Sequence[Item]
"""A whole cluster, or an item that is in none."""


@dataclass(frozen=True, slots=True)
class Look:
    items: Sequence[Item]
    """Those that are asked since the look before."""
    level: float
    """The chance that an interval may miss at this look."""


def easy_items(earlier: ItemScoreSet, grouping: Grouping) -> set[str]:
    """The ids of those on which an earlier run is above its own score."""
    if not earlier.rule.is_bounded_mean:
        return set()
    score = value_of(earlier.scored_items, earlier.rule, grouping) or 0.0
    return {item.id for item, its in earlier.scored_items if its.is_counted and own_value(its) > score}


def plan_looks(
    items: Sequence[Item], grouping: Grouping, task_tag: str | None, seed: int, easy: Collection[str] = ()
) -> list[Look]:
    """The last look ends with the last item. It is the only one if the items are too few to stop early."""
    units = _in_order(_units_of(items), grouping, task_tag, seed)
    units = _balanced(units, easy, grouping, task_tag, seed)
    sizes = _sizes(units, _earliest_look(units, grouping))
    ordered = list(chain.from_iterable(units))
    spans = zip(pairwise([0, *sizes]), look_levels(sizes), strict=True)
    return [Look(ordered[start:end], level) for (start, end), level in spans]


def _units_of(items: Sequence[Item]) -> list[_Unit]:
    if is_one_cluster({item.cluster for item in items}):
        return [[item] for item in items]
    units: dict[object, list[Item]] = defaultdict(list)
    for item in items:
        units[item.id if item.cluster is None else (item.cluster,)].append(item)
    return list(units.values())


def _groups_of(unit: _Unit, grouping: Grouping) -> set[tuple[str, ...]]:
    """Among those that count equally in the score."""
    return {grouping.stratum_of(item) for item in unit}


def _task_of(item: Item, grouping: Grouping, task_tag: str | None) -> tuple[tuple[str, ...], str]:
    return grouping.stratum_of(item), item.tags.get(task_tag or "", "")


def _lot(*key: object) -> float:
    """From 0 to 1."""
    return int(digest(*key)[:12], 16) / 16.0**12


def _in_order(units: Sequence[_Unit], grouping: Grouping, task_tag: str | None, seed: int) -> list[_Unit]:
    """Each task's units are shuffled, and spread evenly over the order from a random start.

    So a unit is as likely to come early in a small task as in a large one. The exception is a score that is a
    mean over groups: a few units of each go first, since it cannot be had without them.
    """

    def strata_of(unit: _Unit) -> set[tuple[tuple[str, ...], str]]:
        return {_task_of(item, grouping, task_tag) for item in unit}

    sizes = Counter(chain.from_iterable(map(strata_of, units)))
    strata = defaultdict(list)
    for unit in units:
        rarest = min(strata_of(unit), key=lambda stratum: (sizes[stratum], stratum))
        strata[rarest].append((digest("until", seed, min(item.id for item in unit)), unit))
    placed = []
    for stratum, members in strata.items():
        start = _lot("start", seed, stratum)
        members.sort(key=lambda member: member[0])
        placed += [((rank + start) / len(members), lot, unit) for rank, (lot, unit) in enumerate(members)]
    placed.sort(key=lambda each: each[:2])

    first: list[_Unit] = []
    rest: list[_Unit] = []
    seen = Counter[tuple[str, ...]]()
    for *_, unit in placed:
        groups = _groups_of(unit, grouping)
        (first if any(seen[group] < _FEWEST_UNITS_A_GROUP for group in groups) else rest).append(unit)
        seen.update(groups)
    return [*first, *rest]


def _balanced(
    units: Sequence[_Unit], easy: Collection[str], grouping: Grouping, task_tag: str | None, seed: int
) -> list[_Unit]:
    """A task's lone items change places, so that the easy ones are spread evenly among them.

    The earlier run then scores on each look's items much as on all, which `sampled_contrast` rewards.
    """
    places = defaultdict(list)
    for place, unit in enumerate(units):
        if len(unit) == 1:
            places[_task_of(unit[0], grouping, task_tag)].append(place)
    balanced = list(units)
    for task, its_places in places.items():
        spread = []
        for is_easy in (False, True):
            alike = [place for place in its_places if (units[place][0].id in easy) == is_easy]
            start = _lot("balance", seed, task, is_easy)
            spread += [((rank + start) / len(alike), place) for rank, place in enumerate(alike)]
        for place, (_, source) in zip(its_places, sorted(spread), strict=True):
            balanced[place] = units[source]
    return balanced


def _earliest_look(units: Sequence[_Unit], grouping: Grouping) -> int:
    """How many items it takes for an interval to speak for all of them."""
    ends = list(accumulate(map(len, units)))
    needed = [_FEWEST_ITEMS, ends[:_FEWEST_UNITS][-1]]
    seen = Counter[tuple[str, ...]]()
    for unit, end in zip(units, ends, strict=True):
        groups = _groups_of(unit, grouping)
        if any(seen[group] < _FEWEST_UNITS_A_GROUP for group in groups):
            needed.append(end)
        seen.update(groups)
        # Small clusters say little of a score that a far larger one will sway.
        needed.append(min(2 * len(unit), end))
    return max(needed)


def _sizes(units: Sequence[_Unit], earliest: int) -> list[int]:
    """How many items have been asked at each look. They grow by a constant factor."""
    total = sum(map(len, units))
    growth = max(_LEAST_GROWTH, (total / earliest) ** (1 / (_MOST_LOOKS - 1)))
    sizes, due = [], float(earliest)
    for end in accumulate(map(len, units)):
        if due <= end <= _LAST_LOOK_BY * total:
            sizes.append(end)
            due = end * growth
    return [*sizes, total]
