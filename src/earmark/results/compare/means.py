"""A suite's mean: one figure for each system, from its runs on the members."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from functools import cache
from itertools import combinations, cycle, islice
from statistics import fmean
from typing import Any, NamedTuple

from earmark.benchmarks.base import Suite
from earmark.benchmarks.registry import averaged_suites
from earmark.results.compare.benchmark import BenchmarkComparison, PairedDifference
from earmark.results.compare.entries import Entry, FullScore, Measure, describe_where, in_order
from earmark.results.compare.load import by_benchmark
from earmark.results.run import ScoredRun
from earmark.scoring.differences import with_holm
from earmark.scoring.worst_case import WorstCase
from earmark.stats.intervals import Estimate, mean_of_estimates
from earmark.stats.significance import contrast_behind, mean_contrast
from earmark.text import listed
from earmark.types import ORIGINAL, Counts, Item, Score


class Member(NamedTuple):
    """One system's share of the mean, before any factor."""

    entry: Entry
    full: FullScore
    shortfall: str | None
    factor: float
    comparison: BenchmarkComparison


@dataclass(frozen=True, slots=True)
class SuiteMean:
    suite: str
    system: str
    metric: str
    rule: str
    higher_is_better: bool
    full: FullScore | None
    """None unless every member has a score: a mean of some of them would be another figure."""
    members: Mapping[str, Member]
    missing: Sequence[str]

    @property
    def partial(self) -> dict[str, str]:
        """How each member that is not whole falls short."""
        return {name: member.shortfall for name, member in self.members.items() if member.shortfall}

    @property
    def caveats(self) -> Iterator[str]:
        """What must be said wherever the figure, or its absence, is shown."""
        name = f"mean of {self.suite} for {self.system}"
        if self.missing:
            yield f"There is no {self.rule} {name}, which has no score on {listed(self.missing)}."
            return
        if self.partial:
            reasons = "; ".join(f"{member}: {reason}" for member, reason in self.partial.items())
            yield f"The {name} is partial, and so is not the suite's figure ({reasons})."
        models = {member.entry.model for member in self.members.values()} - {None}
        if len(models) > 1:
            yield f"The {name} rests on {len(models)} models of that name."

    def without(self, member: str | None) -> FullScore:
        """The mean of the other members."""
        return _average(
            [each for name, each in self.members.items() if name != member], self.metric, self.rule
        )

    def to_json(self) -> dict[str, Any]:
        worst = self.full.worst if self.full else None
        return {
            "suite": self.suite,
            "system": self.system,
            "rule": self.rule,
            "score": asdict(self.full.score) if self.full else None,
            "ranked_by": worst.value if worst and not worst.unbounded else None,
            "members": {name: member.full.score.value for name, member in self.members.items()},
            "missing": list(self.missing),
            "partial": self.partial,
        }


def warnings_on(means: Iterable[SuiteMean]) -> list[str]:
    return list(dict.fromkeys(text for mean in means for text in mean.caveats))


def means_of_runs(runs: Sequence[ScoredRun], skipped: Sequence[str]) -> list[SuiteMean]:
    """After a command: those of the suites that it was asked to run in whole."""
    asked = {*(run.manifest.benchmark for run in runs), *skipped}
    means = find_means([BenchmarkComparison(rivals, {}, None, None) for rivals in by_benchmark(runs)])
    return [mean for mean in means if asked.issuperset(mean.missing)]


def find_means(comparisons: Sequence[BenchmarkComparison]) -> list[SuiteMean]:
    """Under each rule, for each suite of which more than one member was run."""
    built_in = {each.benchmark: each for each in comparisons if each.given[0].manifest.table is None}
    means = []
    for suite in averaged_suites(built_in):
        present = [built_in[member] for member in suite.members if member in built_in]
        if len(present) > 1:
            systems = dict.fromkeys(entry.label for each in present for entry in each.given)
            rules = dict.fromkeys(["careful", *(_measure(each, "official").rule for each in present)])
            means += [_mean(suite, present, system, rule) for rule in rules for system in systems]
    return means


def _measure(comparison: BenchmarkComparison, rule: str) -> Measure:
    """The declared headline, whatever a run has. With no official rule, the careful one stands in."""
    rules = comparison.given[0].run.benchmark.rules
    is_declared = any((each.metric, each.name) == (rules[0].metric, rule) for each in rules)
    return Measure(rules[0].metric, rule if is_declared else "careful")


def _mean(suite: Suite, present: Sequence[BenchmarkComparison], system: str, rule: str) -> SuiteMean:
    found = {
        each.benchmark: _member(each, system, rule, suite.factors.get(each.benchmark, 1.0))
        for each in present
    }
    members = {name: member for name, member in found.items() if member}
    missing = [member for member in suite.members if member not in members]
    upwards = present[0].given[0].run.benchmark.rules[0].scale.higher_is_better
    metric = str(suite.mean)
    full = None if missing else _average(list(members.values()), metric, rule)
    return SuiteMean(suite.name, system, metric, rule, upwards, full, members, missing)


def _member(comparison: BenchmarkComparison, system: str, rule: str, factor: float) -> Member | None:
    entry = next((entry for entry in comparison.given if entry.label == system), None)
    full = comparison.score(entry, _measure(comparison, rule)) if entry else None
    if entry is None or full is None or full.score.value is None:
        return None
    if lacking := _lacking_rows(entry):
        whole, score_set = replace(entry, absent=lacking), entry.score_sets[_measure(comparison, rule)]
        full = replace(full, worst=whole.alone(full.score, score_set).worst)
    reasons = [f"only {describe_where(comparison.where)}" if comparison.where else None, entry.shortfall]
    return Member(entry, full, ", ".join(filter(None, reasons)) or entry.short_copy, factor, comparison)


def _lacking_rows(entry: Entry) -> list[Item]:
    """Stand-ins for the rows that a file of replies lacks, so that it gains nothing by keeping its best."""
    manifest = entry.manifest
    if not manifest.system.is_saved_replies or any(manifest.settings.limits) or entry.where:
        return []
    lacking = islice(cycle(entry.items), max(0, entry.run.benchmark.size - len(entry.items)))
    return [replace(item, id=f"{item.id}, stand-in {number}") for number, item in enumerate(lacking)]


def _average(members: Sequence[Member], metric: str, rule: str) -> FullScore:
    parts, factors = [member.full for member in members], [member.factor for member in members]
    scores = [part.score for part in parts]
    mean = mean_of_estimates([Estimate(each.value, each.low, each.high) for each in scores], factors)
    judges = dict.fromkeys(each.judge for each in scores if each.judge)
    score = Score(
        metric=metric,
        rule=rule,
        group={},
        variant=ORIGINAL,
        judge=listed(judges) if judges else None,
        value=mean.value,
        low=mean.low,
        high=mean.high,
        n=sum(each.n for each in scores),
        counts=Counts(*map(sum, zip(*(astuple(each.counts) for each in scores), strict=True))),
    )
    worst = WorstCase(
        fmean(factor * (part.worst.value or 0.0) for factor, part in zip(factors, parts, strict=True)),
        sum(part.worst.charged for part in parts),
        sum(part.worst.unbounded for part in parts),
    )
    omitted = sum((Counter(part.omitted) for part in parts), Counter[str]())
    return FullScore(score, in_order(omitted), worst, sum(part.items for part in parts))


def by_suite_and_rule(means: Sequence[SuiteMean]) -> Iterator[list[SuiteMean]]:
    for key in dict.fromkeys((mean.suite, mean.rule) for mean in means):
        yield [mean for mean in means if (mean.suite, mean.rule) == key]


def mean_differences(means: Sequence[SuiteMean]) -> list[PairedDifference]:
    """For one suite and rule: each pair's, as the mean of the members' paired differences."""
    pairs = list(combinations([mean for mean in means if mean.full], 2))
    tested = cache(_by_pair)
    family = [found for a, b in pairs if (found := _difference(a, b, tested))]
    # As in a member, the pairs of a long curve that are not tested count too.
    corrected = with_holm(family, len(pairs) / max(1, len(family)))
    return [replace(found, p_holm=each.p_holm) for found, each in zip(family, corrected, strict=True)]


_ByPair = Mapping[frozenset[str], PairedDifference]


def _by_pair(comparison: BenchmarkComparison, measure: Measure) -> _ByPair:
    return {frozenset((found.a, found.b)): found for found in comparison.differences(measure)}


def _difference(
    a: SuiteMean, b: SuiteMean, tested: Callable[[BenchmarkComparison, Measure], _ByPair]
) -> PairedDifference | None:
    """None unless the two share items of every member."""
    parts, is_tested = [], True
    for member in a.members.values():
        measure = _measure(member.comparison, a.rule)
        found = tested(member.comparison, measure).get(frozenset((a.system, b.system)))
        if found is None or found.value is None:
            return None
        parts.append(found if found.a == a.system else found.swapped())
        # A tie on a few items, whose interval fills the scale, does not tell its spread.
        anything = member.entry.score_sets[measure].rule.scale.bounds_of_difference(-math.inf, math.inf)
        is_tested &= found.p is not None and (found.value, found.low, found.high) != (0, *anything)
    tests = [(Estimate(p.value, p.low, p.high), p.p, p.clusters or p.n) for p in parts]
    factors = [member.factor for member in a.members.values()]
    below, above = (
        mean_contrast([contrast_behind(*test, upwards=upwards) for test in tests], factors)
        for upwards in (False, True)
    )
    mean = below if below.value > 0 else above  # the side that faces 0
    is_tested &= below.has_spread and above.has_spread
    return PairedDifference(
        a=a.system,
        b=b.system,
        metric=a.metric,
        rule=a.rule,
        group={},
        value=mean.value,
        low=below.bounds[0] if is_tested else None,
        high=above.bounds[1] if is_tested else None,
        p=mean.p if is_tested else None,
        n=sum(part.n for part in parts),
        charged_a=sum(part.charged_a for part in parts),
        charged_b=sum(part.charged_b for part in parts),
        unbounded=any(part.unbounded for part in parts),
    )
