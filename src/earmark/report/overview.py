"""A report's table: each system's headline on each benchmark."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from earmark.report.leaderboards import UNLESS_NAMED, headline_cells, worst_case_notes
from earmark.report.means import mean_cell
from earmark.report.table import PARTIAL, Cell, ReportTable, mark_best, table_from_columns
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.compared import ComparedRuns
from earmark.results.compare.entries import Entry, Measure
from earmark.results.compare.means import SuiteMean
from earmark.results.formatting import arrow, heading
from earmark.text import listed

_MOST_ACROSS = 12
_NOT_RUN = Cell("not run")


@dataclass(frozen=True, slots=True)
class _Column:
    name: str
    header: Cell
    cells: Mapping[str, Cell]
    """By system, as are the others."""
    entries: Mapping[str, Sequence[Entry]]
    shortfalls: Mapping[str, str] = field(default_factory=dict)


def overview_table(compared: ComparedRuns) -> ReportTable:
    rule = _rules_of(compared.benchmarks)[0]
    columns = list(_columns(compared, rule))
    systems = list(dict.fromkeys(entry.label for each in compared.benchmarks for entry in each.given))
    grid = [[each.header, *(each.cells.get(system, _NOT_RUN) for system in systems)] for each in columns]
    unless = "" if all(each.headline.rule == rule for each in compared.benchmarks) else UNLESS_NAMED
    notes = [
        f"Scores follow Earmark's {rule} rule{unless}. "
        "Each is on the run's own items, with its 95% interval. ↑: higher is better; ↓: lower is."
    ]
    if any(cell.best for column in grid for cell in column):
        notes.append("Bold is a benchmark's best figure, which may be a statistical tie.")
    notes += worst_case_notes([cell for column in grid for cell in column])
    notes += _notes(f"{PARTIAL} Partial", columns, [each.shortfalls for each in columns])
    notes += _notes("Not the usual protocol", columns, [_departures(each) for each in columns])
    notes += _notes("In the authors' words", columns, [_paper_prompts(each) for each in columns])
    notes += _namesake_notes(compared.benchmarks)
    names = [Cell("System"), *map(Cell, systems)]
    if len(columns) > max(_MOST_ACROSS, len(systems)):
        rows = [[Cell("Benchmark"), *names[1:]], *grid]
        return table_from_columns("Summary", list(zip(*rows, strict=True)), notes=notes)
    return table_from_columns("Summary", [names, *grid], notes=notes)


def _columns(compared: ComparedRuns, stated_rule: str) -> Iterator[_Column]:
    """A suite's mean stands for its members, unless they are all that there is."""
    left = list(compared.benchmarks)
    suites = {
        name: means
        for name in dict.fromkeys(mean.suite for mean in compared.means)
        if (means := _means(compared, name))
    }
    while left:
        suite = left[0].benchmark.rpartition("/")[0]
        if suite not in suites:
            yield _benchmark_column(left.pop(0), stated_rule)
            continue
        members = _members(left, suites[suite][0]) or left[:1]
        left = [each for each in left if each not in members]
        if len(members) == len(compared.benchmarks) or len(members) == 1:
            yield from (_benchmark_column(member, stated_rule) for member in members)
        if len(members) > 1:
            yield from (_suite_column(means, stated_rule) for means in suites[suite])


def _members(
    comparisons: Sequence[BenchmarkComparison], means: Sequence[SuiteMean]
) -> list[BenchmarkComparison]:
    entries = {member.entry for mean in means for member in mean.members.values()}
    return [each for each in comparisons if entries.intersection(each.given)]


def _means(compared: ComparedRuns, suite: str) -> list[list[SuiteMean]]:
    """For each rule that is shown. None unless some system has each, and they are of the shown metric."""
    means = [mean for mean in compared.means if mean.suite == suite]
    members = _members(compared.benchmarks, means)
    by_rule = [[mean for mean in means if mean.rule == rule] for rule in _rules_of(members)]
    are_declared = all(
        each.headline.metric == each.given[0].run.benchmark.rules[0].metric for each in members
    )
    return by_rule if are_declared and all(any(mean.full for mean in each) for each in by_rule) else []


def _rules_of(comparisons: Sequence[BenchmarkComparison]) -> list[str]:
    """Those that were asked for. A metric that has only the careful one says nothing of that."""
    rules = (each.headline.rule for each in comparisons if not each.is_only_careful(each.headline))
    return [*dict.fromkeys(rules)] or ["careful"]


def _benchmark_column(comparison: BenchmarkComparison, stated_rule: str) -> _Column:
    headline, entries = comparison.headline, comparison.ranked
    upwards = comparison.higher_is_better(headline)
    cells = {}
    shortfalls = {entry.label: text for entry in entries if (text := entry.shortfall or entry.short_copy)}
    for entry, cell in zip(entries, headline_cells(comparison), strict=True):
        detail = f"{cell.detail} {PARTIAL}".lstrip() if entry.label in shortfalls else cell.detail
        cells[entry.label] = replace(cell, text=cell.text or "n/a", detail=detail)
    return _Column(
        comparison.title,
        _header(
            comparison.title,
            f"{comparison.key}: {comparison.name_of(headline)}",
            headline,
            upwards,
            stated_rule,
        ),
        cells,
        {entry.label: [entry] for entry in entries},
        shortfalls,
    )


def _suite_column(means: Sequence[SuiteMean], stated_rule: str) -> _Column:
    first = means[0]
    cells = mark_best([mean_cell(mean) for mean in means], first.higher_is_better)
    name = f"{first.suite}, mean of {len(first.members) + len(first.missing)}"
    key = first.metric if first.rule == "careful" else f"{first.metric}, {first.rule}"
    return _Column(
        first.suite,
        _header(
            name, f"{name}: {key}", Measure(first.metric, first.rule), first.higher_is_better, stated_rule
        ),
        {mean.system: cell for mean, cell in zip(means, cells, strict=True)},
        {mean.system: [member.entry for member in mean.members.values()] for mean in means},
        {mean.system: f"{len(mean.partial)} of its members" for mean in means if mean.full and mean.partial},
    )


def _header(name: str, key: str, measure: Measure, upwards: bool, stated_rule: str) -> Cell:
    below = heading(measure.metric, upwards, "" if measure.rule == stated_rule else measure.rule)
    key = f"{key} {arrow(measure.metric, upwards)}".rstrip()
    return Cell(f"{name}: {below}", key=key, lines=(name, below))


def _departures(column: _Column) -> dict[str, str]:
    found = {
        system: ", ".join(dict.fromkeys(text for each in entries for text in each.departures))
        for system, entries in column.entries.items()
    }
    return {system: text for system, text in found.items() if text}


def _paper_prompts(column: _Column) -> dict[str, str]:
    return {
        system: "--prompt paper"
        for system, entries in column.entries.items()
        if any(each.manifest.settings.paper for each in entries)
    }


def _notes(lead: str, columns: Sequence[_Column], reasons: Sequence[Mapping[str, str]]) -> Iterator[str]:
    """One for each reason, with the columns that it holds in, and for whom unless it is for all."""
    places = defaultdict(list)
    for column, by_system in zip(columns, reasons, strict=True):
        for reason in dict.fromkeys(by_system.values()):
            systems = [system for system, its in by_system.items() if its == reason]
            is_all = len(systems) == len(column.cells)
            places[reason].append(column.name if is_all else f"{column.name} for {listed(systems)}")
    return (f"{lead} ({reason}): {'; '.join(dict.fromkeys(names))}." for reason, names in places.items())


def _namesake_notes(comparisons: Sequence[BenchmarkComparison]) -> Iterator[str]:
    """A row is known by its name, which two checkpoints may have had in turn."""
    models: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for comparison in comparisons:
        for entry in comparison.given:
            if entry.model:
                models[entry.label][entry.model].append(comparison.name)
    for label, benchmarks in models.items():
        if len(benchmarks) > 1:
            parts = "; another on ".join(map(listed, benchmarks.values()))
            yield f"{label} is not one model throughout: one on {parts}."
