"""All that a comparison works out, from the runs that the user named."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from earmark.benchmarks.selection import tag_values
from earmark.errors import InputError
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.entries import Where
from earmark.results.compare.flags import Flag
from earmark.results.compare.joining import join_runs
from earmark.results.compare.load import RunSource, by_benchmark, load_runs
from earmark.results.compare.means import find_means, warnings_on
from earmark.results.compare.published import Placing, boards_alone, place_runs
from earmark.results.compare.win_rates import find_win_rates, rated
from earmark.results.run import ScoredRun


class ComparedRuns:
    """The arguments are those of `earmark.compare`. The viewer also keeps runs whose answers are withheld."""

    def __init__(
        self,
        sources: Iterable[RunSource],
        *,
        where: Where,
        published: bool = False,
        benchmark: str | None = None,
        by: str | None = None,
        metric: str | None = None,
        rule: str | None = None,
        keep_unscored: bool = False,
    ) -> None:
        runs, left_out = load_runs(sources, benchmark, where, keep_unscored=keep_unscored)
        runs, kept_apart = join_runs(runs)
        if not runs and not benchmark:
            raise InputError("Name some runs or their folder, or ask for --published --benchmark NAME.")
        if not runs and not published:
            raise InputError(f"None of the runs is on {benchmark}.")
        if by is not None:
            tag_values([item for run in runs for item in run.items], by, "--by")  # raises if no item has it

        self.by = by
        self.benchmarks = [
            BenchmarkComparison(rivals, where, metric, _rule_for(rivals, runs, rule))
            for rivals in by_benchmark(runs)
        ]
        uses = Counter(each.name for each in self.benchmarks)
        for each in self.benchmarks:
            if uses[each.name] > 1 and each.name != each.benchmark:
                each.name += f" ({each.benchmark})"
        scored = [each for each in self.benchmarks if any(entry.run.scores for entry in each.given)]
        self.win_rates = find_win_rates(scored)
        self.means = find_means(scored)
        self.placings: list[Placing] = []
        """The published leaderboards, if they were asked for, with the runs among their rows."""
        self.load_flags = [*left_out, *kept_apart]
        self._flags = [
            Flag(
                each.benchmark,
                "rule",
                f"{each.benchmark} has no official score, so its careful one is shown.",
            )
            for each in self.benchmarks
            if rule not in (None, each.headline.rule)
        ]
        if published:
            entries = [entry for each in self.benchmarks for entry in each.ranked]
            self.placings = (
                list(place_runs(entries, self.means, rule)) if runs else boards_alone(benchmark or "", where)
            )
            self._flags += [
                Flag(each.benchmark, "published", f"There are no published figures for {each.title}.")
                for each in self.benchmarks
                if not self.is_placed(each)
            ]

    @cached_property
    def flags(self) -> list[Flag]:
        of_each = [flag for each in self.benchmarks for flag in each.flags]
        of_means = [Flag(None, "mean", text) for text in warnings_on(self.means)]
        of_rates = self.win_rates.flags if self.shows_win_rates else ()
        return [*self.load_flags, *self._flags, *of_each, *of_means, *of_rates]

    @property
    def shows_win_rates(self) -> bool:
        """They need several benchmarks, unless they are a benchmark's own headline."""
        is_ahelm = any(each.benchmark.startswith("ahelm/") for each in self.benchmarks)
        return is_ahelm or len(rated(self.benchmarks)) > 1

    def is_placed(self, comparison: BenchmarkComparison) -> bool:
        """Whether any of its runs stands in a published leaderboard."""
        return any(placed.entry in comparison.given for placing in self.placings for placed in placing.placed)


def _rule_for(rivals: Sequence[ScoredRun], runs: Sequence[ScoredRun], rule: str | None) -> str | None:
    """A report's table is official wherever it can be, though some of its benchmarks have no such rule."""

    def have_official(some: Sequence[ScoredRun]) -> bool:
        return any(score.rule == "official" for run in some for score in run.scores)

    return "careful" if rule == "official" and have_official(runs) and not have_official(rivals) else rule
