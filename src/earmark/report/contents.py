"""Which tables a comparison gives, and in what order."""

import re
from collections.abc import Collection, Iterator, Sequence
from copy import copy

from earmark.errors import InputError
from earmark.report import leaderboards
from earmark.report.columns import ChosenColumns
from earmark.report.curves import curve_tables, is_one_curve
from earmark.report.means import mean_difference_tables, mean_tables
from earmark.report.overview import overview_table
from earmark.report.published import published_table
from earmark.report.table import ReportTable
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.compared import ComparedRuns
from earmark.text import listed, suggest

_OF_ALL_RUNS = ("summary", "published", "means", "win-rates")
KINDS = (*_OF_ALL_RUNS, "leaderboard", "groups", "steps", "variants", "differences")
"""By the names that `--tables` takes."""

_FOR_PAPERS = ("markdown", "latex")
_FOR_PROGRAMS = ("csv", "json")


class Contents:
    """The tables of one format. Unless some are named, a terminal or a program gets all, and a paper one."""

    def __init__(
        self, compared: ComparedRuns, chosen: ChosenColumns | None, format: str, named: Sequence[str] = ()
    ) -> None:
        self._compared, self._chosen, self._format = compared, chosen, format
        kinds = self._named = set(map(_read_kind, named))
        self._is_whole = "all" in kinds or not (kinds or chosen or format in _FOR_PAPERS)
        """If so, a table that would only repeat another is left out."""
        self.kinds = set(KINDS) if self._is_whole else kinds or self._implied_kinds()
        if format in _FOR_PROGRAMS and not kinds:
            self.kinds.discard("differences")

    def tables(self) -> list[ReportTable]:
        """People read the summary first. Programs find it last, since some count the tables before it."""
        summary, details = list(self._summary(self.kinds)), list(self._details(self.kinds))
        if not summary and not details:
            offered = [kind for kind in KINDS if self._gives(kind)]
            lacking = listed(sorted(self.kinds))
            raise InputError(f"These runs give no table of {lacking}. --tables takes: {', '.join(offered)}.")
        return [*details, *summary] if self._format in _FOR_PROGRAMS else [*summary, *details]

    def lacking(self) -> list[str]:
        """The kinds that were named in vain."""
        return [kind for kind in KINDS if kind in self._named and not self._gives(kind)]

    def _gives(self, kind: str) -> bool:
        return any(self._summary([kind])) or any(self._details([kind]))

    def _implied_kinds(self) -> set[str]:
        compared, chosen, benchmarks = self._compared, self._chosen, self._compared.benchmarks
        asked = {"groups"} if compared.by and views_of(benchmarks, chosen) else set()
        if any(not chosen or chosen.published(placing) for placing in compared.placings):
            asked.add("published")
        if asked:
            return asked
        if chosen:  # only a leaderboard has a place for sizes or costs
            only_scores = all(chosen.of(each) == chosen.measures(each) for each in benchmarks)
            return {"summary" if benchmarks[1:] and only_scores else "leaderboard"}
        if benchmarks[1:]:
            return {"summary"}
        if is_one_curve(benchmarks[0]):
            return {"steps"}
        return {"variants" if any(leaderboards.variant_tables(benchmarks[0], None)) else "leaderboard"}

    def _summary(self, kinds: Collection[str]) -> Iterator[ReportTable]:
        if "summary" not in kinds or (self._is_whole and len(self._compared.benchmarks) < 2):
            return
        viewed = copy(self._compared)
        viewed.benchmarks = views_of(viewed.benchmarks, self._chosen)
        if self._chosen:
            metrics = {view.headline.metric for view in viewed.benchmarks}
            viewed.means = [mean for mean in viewed.means if mean.metric in metrics]
        if viewed.benchmarks:
            yield overview_table(viewed)

    def _details(self, kinds: Collection[str]) -> Iterator[ReportTable]:
        compared = self._compared
        for placing in compared.placings if "published" in kinds else ():
            if columns := (self._chosen.published(placing) if self._chosen else placing.board.columns):
                yield published_table(placing, columns)
        if "means" in kinds:
            yield from mean_tables(compared.means)
        if "differences" in kinds:
            yield from mean_difference_tables(compared.means)
        if "win-rates" in kinds and compared.win_rates.rates and compared.shows_win_rates:
            yield leaderboards.win_rate_table(compared)
        for comparison in compared.benchmarks:
            # A lone run's published table says all that its leaderboard would.
            is_said = len(comparison.given) == 1 and not compared.by and compared.is_placed(comparison)
            repeats = {"leaderboard", "groups"} if is_said and self._is_whole else set()
            yield from self._of_benchmark(comparison, {*kinds} - repeats)

    def _of_benchmark(self, comparison: BenchmarkComparison, kinds: Collection[str]) -> Iterator[ReportTable]:
        compared, chosen = self._compared, self._chosen
        if "leaderboard" in kinds and not chosen:
            yield leaderboards.leaderboard(comparison)
        elif "leaderboard" in kinds and chosen and (columns := chosen.of(comparison)):
            yield leaderboards.leaderboard(comparison.under(chosen.lead(comparison)), columns)
        asked = compared.by if compared.by and comparison.groups(compared.by) else None
        may_choose = not compared.by and not (self._is_whole and compared.benchmarks[1:])
        tag = leaderboards.leading_tag(comparison) if may_choose else asked
        for view in views_of([comparison], chosen):
            if "groups" in kinds and tag:
                yield leaderboards.group_table(view, tag)
            if "differences" in kinds and (asked or not (self._is_whole and is_one_curve(view))):
                yield from leaderboards.difference_tables(view, asked)
            if "steps" in kinds:
                yield from curve_tables(view, drawn=self._format == "table")
            if "variants" in kinds:
                yield from leaderboards.variant_tables(view, asked)
            if "differences" in kinds:
                yield from leaderboards.difference_tables(view, asked, view.variants)


def views_of(
    benchmarks: Sequence[BenchmarkComparison], chosen: ChosenColumns | None
) -> list[BenchmarkComparison]:
    """Each with every chosen measure in turn as its headline. Most tables have room for one."""
    if chosen is None:
        return list(benchmarks)
    return [each.under(measure) for each in benchmarks for measure in chosen.measures(each)]


def _read_kind(name: str) -> str:
    typed = re.sub("[ _]", "-", name.lower()).removesuffix("s")
    for kind in (*KINDS, "all"):
        if typed == kind.removesuffix("s"):
            return kind
    raise InputError(f'--tables: there is no table "{name}". {suggest(name, [*KINDS, "all"])}')
