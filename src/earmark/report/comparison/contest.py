"""The runs of one benchmark, set against each other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from itertools import combinations

from earmark.errors import InputError
from earmark.report.comparison.flags import Flag, flag_items, flag_settings, flag_variants
from earmark.report.comparison.labels import label_runs
from earmark.report.comparison.overlap import Contents, Overlap, find_overlap
from earmark.report.entries import Entry, Measure, Where, describe_where
from earmark.runs.marking import reviewer_names
from earmark.runs.result import Run
from earmark.scoring.differences import LEVEL, Difference, find_differences, with_holm
from earmark.scoring.tally import Sheet
from earmark.types import ORIGINAL, Score


@dataclass(frozen=True, slots=True)
class Paired(Difference):
    """A difference between two runs, both in one variant."""

    variant: str = ORIGINAL

    @property
    def is_significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < LEVEL


class Contest:
    def __init__(self, runs: Sequence[Run], where: Where, metric: str | None, rule: str | None) -> None:
        self.benchmark = runs[0].benchmark
        filters = [run._stored.manifest.settings.get("where", {}) for run in runs]
        common = {tag: kept for tag, kept in filters[0].items() if all(f.get(tag) == kept for f in filters)}
        self.where: Where = {**common, **where}
        judges = set.intersection(*(set(run._stored.manifest.reviewers) for run in runs))
        entries = [
            Entry(label, run, _choose_sheets(run, judges), self.where)
            for label, run in zip(label_runs(runs), runs, strict=True)
        ]
        self.measures = list(dict.fromkeys(m for e in entries for m in e.sheets if m.variant == ORIGINAL))
        """In the original variant, which the runs are ranked by."""
        self.variants = list(dict.fromkeys(name for entry in entries for name in entry.manifest.variants))
        self.headline = _choose_headline(self.measures, entries, metric, rule)
        self._scales = {
            measure: sheet.rule.scale for entry in entries for measure, sheet in entry.sheets.items()
        }
        self.scores: Mapping[Entry, Score | None] = {entry: entry.score(self.headline) for entry in entries}
        self.given = entries
        """In the user's order, which decides what is subtracted from what."""
        self.ranked = sorted(entries, key=self._standing)
        self._tested = cache(lambda measure, tags: list(self._test_pairs(measure, tags)))

    @property
    def title(self) -> str:
        return f"{self.benchmark}, {describe_where(self.where)}" if self.where else self.benchmark

    def higher_is_better(self, measure: Measure) -> bool:
        return self._scales[measure].higher_is_better

    def name_of(self, measure: Measure) -> str:
        """The metric, with its rule unless it has only the careful one."""
        rules = {known.rule for known in self.measures if known.metric == measure.metric}
        return measure.metric if rules == {"careful"} else f"{measure.metric}, {measure.rule}"

    def groups(self, tag: str) -> list[str]:
        """A tag's values: numbers in rising order, and others in the data's."""
        values = dict.fromkeys(item.tags[tag] for e in self.given for item in e.items if tag in item.tags)
        try:
            return sorted(values, key=float)
        except ValueError:
            return list(values)

    @cached_property
    def overlaps(self) -> dict[tuple[Entry, Entry], Overlap]:
        contents = [Contents(entry) for entry in self.given]
        return {(a.entry, b.entry): find_overlap(a, b) for a, b in combinations(contents, 2)}

    @cached_property
    def flags(self) -> list[Flag]:
        return [
            *flag_settings(self.benchmark, self.given),
            *flag_items(self.benchmark, self.overlaps),
            *flag_variants(self.benchmark, self.overlaps, self.variants),
        ]

    def differences(
        self, measure: Measure, tags: Sequence[str] = (), variants: Sequence[str] = (ORIGINAL,)
    ) -> list[Paired]:
        """Every pair's, corrected in families: one for the whole run, and one for each tag's groups."""
        families = defaultdict(list)
        for variant in variants:
            for found in self._tested(measure.under(variant), tuple(tags)):
                families[tuple(found.group)].append(found)
        return [
            replace(found, p_holm=corrected.p_holm)
            for family in families.values()
            for found, corrected in zip(family, with_holm(family), strict=True)
        ]

    @cached_property
    def ranks(self) -> dict[str, tuple[int, int]]:
        """By label, the best and the worst place that the significant differences leave open."""
        scored = [entry.label for entry, score in self.scores.items() if score and score.value is not None]
        places = {label: [1, len(scored)] for label in scored}
        for found in self.differences(self.headline):
            if found.value and found.is_significant:
                a_leads = (found.value > 0) == self.higher_is_better(self.headline)
                winner, loser = (found.a, found.b) if a_leads else (found.b, found.a)
                places[winner][1] -= 1
                places[loser][0] += 1
        return {label: (best, worst) for label, (best, worst) in places.items()}

    def _test_pairs(self, measure: Measure, tags: tuple[str, ...]) -> Iterator[Paired]:
        for (a, b), overlap in self.overlaps.items():
            if _comparable(a.sheets.get(measure), b.sheets.get(measure)):
                sheets = a.sheets[measure], b.sheets[measure]
                grouping, labels = replace(a.grouping, tags=tags), (a.label, b.label)
                for found in find_differences(*sheets, grouping, labels, leave_out=overlap.changed):
                    yield Paired(**asdict(found), variant=measure.variant)

    def _standing(self, entry: Entry) -> tuple[bool, float]:
        score = self.scores[entry]
        if score is None or score.value is None:
            return True, 0.0
        return False, -score.value if self.higher_is_better(self.headline) else score.value


def _comparable(a: Sheet | None, b: Sheet | None) -> bool:
    """A probe's WER is not a reconstruction's, and a description of a corpus has no paired test."""
    return a is not None and b is not None and a.rule.stage == b.rule.stage and a.rule.summary is None


def _choose_sheets(run: Run, common_judges: set[str]) -> dict[Measure, Sheet]:
    """Of several judges, one that all the runs have; failing that, the one named last."""
    names = reviewer_names(run._stored)
    preferred = [names[key] for key in sorted(common_judges)]
    sheets = defaultdict(list)
    for sheet in run._all_sheets:
        if not sheet.rule.facet:
            sheets[Measure(sheet.rule.metric, sheet.rule.name, sheet.variant)].append(sheet)
    return {
        measure: next((sheet for name in preferred for sheet in found if sheet.judge == name), found[0])
        for measure, found in sheets.items()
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
            f"The runs on {entries[0].run.benchmark} have no such score. They have: {offered}. "
            "--benchmark keeps the runs of one benchmark."
        )
    return max(wanted, key=lambda measure: sum(measure in entry.sheets for entry in entries))
