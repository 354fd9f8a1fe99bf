"""The runs of one benchmark, set against each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from typing import Self

from earmark.errors import InputError
from earmark.results.compare.curves import flag_repeats
from earmark.results.compare.entries import Entry, FullScore, Measure, Subsets, Where, describe_where
from earmark.results.compare.flags import (
    Flag,
    flag_absent,
    flag_items,
    flag_settings,
    flag_unheard,
    flag_variants,
)
from earmark.results.compare.joining import sampled_axes_of
from earmark.results.compare.load import label_runs
from earmark.results.compare.overlap import Overlap, find_absent, find_overlaps
from earmark.results.compare.pairs import choose_pairs
from earmark.results.formatting import heading, is_ranked
from earmark.results.run import ScoredRun
from earmark.results.scores import judge_names
from earmark.scoring.aggregation import ItemScoreSet
from earmark.scoring.differences import Difference, find_differences, with_holm
from earmark.scoring.worst_case import charge
from earmark.stats.intervals import LEVEL
from earmark.store.manifest import benchmark_title
from earmark.types import ORIGINAL

_LostByGroup = dict[tuple[tuple[str, str], ...], set[str]]


@dataclass(frozen=True, slots=True)
class PairedDifference(Difference):
    """A difference between two runs, both in one variant, with the worst score for what either leaves out."""

    variant: str = ORIGINAL
    charged_a: int = 0
    """How many of the shared items count at the worst score for `a`."""
    charged_b: int = 0
    unbounded: bool = False
    """Whether that score is infinite. The value then rests on the other items, and is not tested."""

    @property
    def is_significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < LEVEL

    def winner(self, higher_is_better: bool) -> str | None:
        if self.unbounded and self.charged_a != self.charged_b:
            return self.a if self.charged_a < self.charged_b else self.b
        if self.value and self.is_significant:
            return self.a if (self.value > 0) == higher_is_better else self.b
        return None

    def swapped(self) -> Self:
        """B minus A."""
        # Unlike negation, subtraction leaves a zero without a sign.
        value, low, high = (None if x is None else 0.0 - x for x in (self.value, self.high, self.low))
        return replace(
            self,
            a=self.b,
            b=self.a,
            value=value,
            low=low,
            high=high,
            charged_a=self.charged_b,
            charged_b=self.charged_a,
        )


class BenchmarkComparison:
    """The scores, paired differences and ranks of the runs on one benchmark."""

    def __init__(self, runs: Sequence[ScoredRun], where: Where, metric: str | None, rule: str | None) -> None:
        self.benchmark = runs[0].manifest.benchmark
        self.name = benchmark_title([run.manifest for run in runs])
        """For people, as `benchmark` is for programs."""
        filters = [run.manifest.settings.where for run in runs]
        common = {tag: kept for tag, kept in filters[0].items() if all(f.get(tag) == kept for f in filters)}
        self.where: Where = {**common, **where}
        judges = set.intersection(*(set(run.manifest.judges) for run in runs))
        entries = [
            Entry(
                label,
                run,
                _choose_score_sets(run, judges),
                self.where,
                find_absent(run, runs),
                sampled_axes_of(run),
            )
            for label, run in zip(label_runs(runs), runs, strict=True)
        ]
        self.measures = list(dict.fromkeys(m for e in entries for m in e.score_sets if m.variant == ORIGINAL))
        """In the original variant, which the runs are ranked by."""
        self.variants = list(dict.fromkeys(name for entry in entries for name in entry.manifest.variants))
        self.headline = _choose_headline(self.measures, entries, metric, rule)
        self._scales = {
            measure: score_set.rule.scale
            for entry in entries
            for measure, score_set in entry.score_sets.items()
        }
        self.given = entries
        """In the user's order, which decides what is subtracted from what."""
        self.charged = cache(self._charge)
        """For a measure, each entry's item scores with the worst score for what it leaves out."""
        self._pairs = cache(self._choose_pairs)
        self._tested = cache(lambda measure, tags: list(self._test_pairs(measure, tags)))
        self.scores = {entry: self.score(entry, self.headline) for entry in entries}

    @property
    def title(self) -> str:
        return f"{self.name}, {describe_where(self.where)}" if self.where else self.name

    @property
    def key(self) -> str:
        """Its title in CSV and JSON."""
        return self.benchmark + self.title.removeprefix(self.name)

    def higher_is_better(self, measure: Measure) -> bool:
        return self._scales[measure].higher_is_better

    def score(self, entry: Entry, measure: Measure, where: Where | None = None) -> FullScore | None:
        if (score := entry.score(measure, where)) is None:
            return None
        return entry.in_full(score, entry.score_sets[measure], self.charged(measure)[entry], where)

    def name_of(self, measure: Measure) -> str:
        """For programs: the metric, with its rule unless it has only the careful one."""
        return measure.metric if self.is_only_careful(measure) else f"{measure.metric}, {measure.rule}"

    def heading(self, measure: Measure, stated_rule: str = "careful") -> str:
        """For people. It names a rule other than the one that a caption or a note states."""
        goes_unsaid = measure.rule == stated_rule or self.is_only_careful(measure)
        return heading(measure.metric, self.higher_is_better(measure), "" if goes_unsaid else measure.rule)

    def is_only_careful(self, measure: Measure) -> bool:
        return all(known.rule == "careful" for known in self.measures if known.metric == measure.metric)

    def under(self, headline: Measure) -> Self:
        """The same runs, ranked by another of their measures. The two share their paired tests."""
        if headline == self.headline:
            return self
        other = copy(self)
        for by_headline in ("ranked", "ranks", "led_by", "_wins"):
            vars(other).pop(by_headline, None)
        other.headline = headline
        other.scores = {entry: self.score(entry, headline) for entry in self.given}
        return other

    def groups(self, tag: str) -> list[str]:
        """A tag's values: numbers in rising order, and others in the data's."""
        values = dict.fromkeys(item.tags[tag] for e in self.given for item in e.items if tag in item.tags)
        try:
            return sorted(values, key=float)
        except ValueError:
            return list(values)

    @cached_property
    def overlaps(self) -> dict[tuple[Entry, Entry], Overlap]:
        return find_overlaps(self.given)

    @property
    def pairs(self) -> dict[tuple[Entry, Entry], Overlap]:
        """Those that are tested in the headline's metric."""
        return self._pairs(self.headline)

    @cached_property
    def flags(self) -> list[Flag]:
        return [
            *flag_settings(self.benchmark, self.given),
            *flag_items(self.benchmark, self.overlaps),
            *flag_absent(self.benchmark, self.given),
            *flag_repeats(self.benchmark, self.given),
            *flag_unheard(self.benchmark, self.given),
            *flag_variants(self.benchmark, self.pairs, self.variants),
        ]

    def differences(
        self, measure: Measure, tags: Sequence[str] = (), variants: Sequence[str] = (ORIGINAL,)
    ) -> list[PairedDifference]:
        """Every pair's, corrected in families: one for the whole run, and one for each tag's groups."""
        families = defaultdict(list)
        for variant in variants:
            for found in self._tested(measure.under(variant), tuple(tags)):
                families[tuple(found.group)].append(found)
        # The best checkpoint is picked by its score, so the pairs that are not tested count too.
        times = len(self.overlaps) / max(1, len(self._pairs(measure)))
        return [
            replace(found, p_holm=corrected.p_holm)
            for family in families.values()
            for found, corrected in zip(family, with_holm(family, times), strict=True)
        ]

    @cached_property
    def ranked(self) -> list[Entry]:
        """By worst case, but never ahead of a run that leads it on the items that they share."""
        if not is_ranked(self.headline.metric):
            return self.given
        waiting = self._by_score()
        placed = []
        while waiting:
            labels = {entry.label for entry in waiting}
            unled = next((entry for entry in waiting if labels.isdisjoint(self.led_by[entry.label])), None)
            placed.append(unled or min(waiting, key=lambda entry: len(self.led_by[entry.label] & labels)))
            waiting.remove(placed[-1])
        return placed

    @property
    def is_ranked_on_shared_items(self) -> bool:
        """Whether a run stands above one with a better figure."""
        return is_ranked(self.headline.metric) and self.ranked != self._by_score()

    @cached_property
    def ranks(self) -> dict[str, tuple[int, int]]:
        """By label, the best and the worst place that the significant differences leave open."""
        if not is_ranked(self.headline.metric):
            return {}
        scored = [entry.label for entry, found in self.scores.items() if found and found.worst.is_known]
        wins, losses = (Counter(pair[side] for pair in self._wins) for side in (0, 1))
        return {label: (1 + losses[label], len(scored) - wins[label]) for label in scored}

    @cached_property
    def led_by(self) -> dict[str, set[str]]:
        """By label, the runs that beat it or, where their items differ, are ahead on the shared ones."""
        leaders: dict[str, set[str]] = {entry.label: set() for entry in self.given}
        for winner, loser in self._wins:
            leaders[loser].add(winner)
        unlike = {(a.label, b.label) for (a, b), o in self.pairs.items() if o.changed or o.only_a or o.only_b}
        for found in self.differences(self.headline):
            if found.value and not found.unbounded and (found.a, found.b) in unlike:
                a_leads = (found.value > 0) == self.higher_is_better(self.headline)
                leaders[found.b if a_leads else found.a].add(found.a if a_leads else found.b)
        return leaders

    @cached_property
    def _wins(self) -> set[tuple[str, str]]:
        """The winner's and the loser's label, for each pair that the items tell apart."""
        upwards = self.higher_is_better(self.headline)
        return {
            (winner, found.b if winner == found.a else found.a)
            for found in self.differences(self.headline)
            if (winner := found.winner(upwards)) is not None
        }

    def _by_score(self) -> list[Entry]:
        return sorted(self.given, key=lambda e: self._merit(self.scores[e], self.headline), reverse=True)

    def _choose_pairs(self, measure: Measure) -> dict[tuple[Entry, Entry], Overlap]:
        chosen = choose_pairs(self.given, lambda entry: self._merit(self.score(entry, measure), measure))
        return {pair: self.overlaps[pair] for pair in chosen}

    def _merit(self, found: FullScore | None, measure: Measure) -> tuple[float, ...]:
        if found is None or not found.worst.is_known:
            return (0,)
        return 1, *found.worst.merit(self.higher_is_better(measure))

    def _charge(self, measure: Measure) -> dict[Entry, Subsets]:
        rivals = defaultdict(list)
        for entry in self.given:
            if measure in entry.score_sets:
                rivals[entry.score_sets[measure].rule.stage].append(entry)
        charged: dict[Entry, Subsets] = {}
        for entries in rivals.values():
            score_sets = [entry.with_absent(entry.score_sets[measure]) for entry in entries]
            settled = charge(score_sets) if is_ranked(measure.metric) else score_sets
            charged.update(zip(entries, map(Subsets, settled), strict=True))
        return charged

    def _test_pairs(self, measure: Measure, tags: tuple[str, ...]) -> Iterator[PairedDifference]:
        for (a, b), overlap in self._pairs(measure.under(ORIGINAL)).items():
            comparable = _comparable(a.score_sets.get(measure), b.score_sets.get(measure))
            if a.run.scores and b.run.scores and comparable:
                ours, theirs = (self.charged(measure)[entry].score_set for entry in (a, b))
                grouping, labels = replace(a.grouping, tags=tags), (a.label, b.label)
                lost_a, lost_b = _lost(ours, theirs, overlap, tags), _lost(theirs, ours, overlap, tags)
                for found in find_differences(ours, theirs, grouping, labels, leave_out=overlap.changed):
                    group = tuple(found.group.items())
                    yield _paired(found, ours, lost_a[group], lost_b[group])


def _lost(
    score_set: ItemScoreSet, rival: ItemScoreSet, overlap: Overlap, tags: Sequence[str]
) -> _LostByGroup:
    """The ids of the shared items that count at the worst score."""
    lost: _LostByGroup = defaultdict(set)
    charged = [item for item, item_score in score_set.scored_items if item_score.charged]
    shared = {item.id for item, _ in rival.scored_items} - overlap.changed if charged else set()
    for item in charged:
        if item.id in shared:
            for group in ((), *(((tag, item.tags[tag]),) for tag in tags if tag in item.tags)):
                lost[group].add(item.id)
    return lost


def _paired(
    found: Difference, score_set: ItemScoreSet, lost_a: set[str], lost_b: set[str]
) -> PairedDifference:
    paired = PairedDifference(
        **asdict(found), variant=score_set.variant, charged_a=len(lost_a), charged_b=len(lost_b)
    )
    if score_set.rule.has_worst_score:
        return paired
    if lost_a == lost_b:  # the other items decide
        return replace(paired, charged_a=0, charged_b=0)
    return replace(paired, low=None, high=None, p=None, unbounded=True)


def _comparable(a: ItemScoreSet | None, b: ItemScoreSet | None) -> bool:
    """A probe's WER is not a reconstruction's, and a description of a corpus has no paired test."""
    return a is not None and b is not None and a.rule.stage == b.rule.stage and a.rule.summary is None


def _choose_score_sets(run: ScoredRun, common_judges: set[str]) -> dict[Measure, ItemScoreSet]:
    """Of several judges, one that all the runs have; failing that, the one named last."""
    names = judge_names(run.stored)
    preferred = [names[key] for key in sorted(common_judges)]
    score_sets = defaultdict(list)
    for each in run.all_score_sets:
        if not each.rule.facet:
            score_sets[Measure(each.rule.metric, each.rule.name, each.variant)].append(each)
    return {
        measure: next((each for name in preferred for each in found if each.judge == name), found[0])
        for measure, found in score_sets.items()
    }


def _choose_headline(
    measures: Sequence[Measure], entries: Sequence[Entry], metric: str | None, rule: str | None
) -> Measure:
    wanted = [
        measure for measure in measures if metric in (None, measure.metric) and rule in (None, measure.rule)
    ]
    if not wanted:
        offered = ", ".join(dict.fromkeys(f"{measure.metric} ({measure.rule})" for measure in measures))
        raise InputError(
            f"The runs on {entries[0].run.manifest.benchmark} have no such score. They have: {offered}. "
            "--benchmark keeps the runs of one benchmark."
        )
    return max(wanted, key=lambda measure: sum(measure in entry.score_sets for entry in entries))
