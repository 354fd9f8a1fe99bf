"""Suites' means as a table, after a run of a suite and in a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from earmark.report.leaderboards import UNLESS_NAMED, difference_table
from earmark.report.table import (
    PARTIAL,
    Cell,
    ReportTable,
    mark_best,
    score_cell,
    table_from_columns,
)
from earmark.results.compare.means import SuiteMean, by_suite_and_rule, mean_differences
from earmark.results.formatting import heading

_RULE = f"Scores follow Earmark's careful rule{UNLESS_NAMED}."


def mean_cell(mean: SuiteMean) -> Cell:
    """Show the mean's `caveats` with it."""
    if mean.full is None:
        return Cell("n/a", note=f"{len(mean.members)} of {len(mean.members) + len(mean.missing)} members")
    cell = score_cell(mean.full)
    return replace(cell, detail=f"{cell.detail} {PARTIAL}".lstrip()) if mean.partial else cell


def mean_tables(means: Sequence[SuiteMean]) -> Iterator[ReportTable]:
    for suite in dict.fromkeys(mean.suite for mean in means):
        own = {(mean.system, mean.rule): mean for mean in means if mean.suite == suite}
        careful = sorted((mean for mean in own.values() if mean.rule == "careful"), key=_merit, reverse=True)
        first = careful[0]
        columns = [[Cell("System"), *(Cell(mean.system) for mean in careful)]]
        for rule in dict.fromkeys(rule for _, rule in own):
            cells = [mean_cell(own[mean.system, rule]) for mean in careful]
            header = Cell(_heading(first, rule), key=f"{first.metric}, {rule}")
            columns.append([header, *mark_best(cells, first.higher_is_better)])
        is_partial = any(mean.full and mean.partial for mean in own.values())
        title = f"{suite}: the mean of {len(first.members) + len(first.missing)} benchmarks"
        yield table_from_columns(
            title, columns, notes=[_RULE, f"{PARTIAL} A partial run."] if is_partial else [_RULE]
        )


def mean_difference_tables(means: Sequence[SuiteMean]) -> Iterator[ReportTable]:
    for family in by_suite_and_rule(means):
        if differences := mean_differences(family):
            first, ranked = family[0], [mean.system for mean in sorted(family, key=_merit, reverse=True)]
            title = f"{first.suite}: differences in the mean {_heading(first, first.rule)}"
            yield difference_table(title, ranked, differences)


def _heading(mean: SuiteMean, rule: str) -> str:
    return heading(mean.metric, mean.higher_is_better, "" if rule == "careful" else rule)


def _merit(mean: SuiteMean) -> tuple[float, ...]:
    return (0,) if mean.full is None else (1, *mean.full.worst.merit(mean.higher_is_better))
