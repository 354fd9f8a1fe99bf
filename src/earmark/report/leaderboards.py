"""A comparison's tables: leaderboards, scores by group and variant, win rates and paired differences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from math import floor, log10

from earmark.report.run import idle_tags
from earmark.report.table import (
    PARTIAL,
    Cell,
    ReportTable,
    count_cell,
    mark_best,
    score_cell,
    table_from_columns,
    with_unit,
)
from earmark.results.compare.benchmark import BenchmarkComparison, PairedDifference
from earmark.results.compare.compared import ComparedRuns
from earmark.results.compare.entries import Entry, FullScore, Measure, describe_omitted, describe_worst_case
from earmark.results.compare.win_rates import OVERALL, WinRate
from earmark.results.formatting import (
    PARTS_OF_WER,
    format_interval,
    format_p,
    format_value,
    heading,
    is_percentage,
    is_ranked,
    name_in_sentence,
)
from earmark.stats.intervals import LEVEL
from earmark.text import listed
from earmark.types import ORIGINAL

UNLESS_NAMED = ", unless a heading names another"

_MOST_GROUPS_ACROSS = 4
_MOST_GROUPS_UNASKED = 30
_AT_WORST = (
    "Ranks and bold give the worst score to an item that a score leaves out, unless all runs fail it alike."
)
_NO_WORST = (
    "Where a metric has no worst score, a run that leaves out more items ranks lower, and is never bold."
)


FACTS = {
    "rank": "Rank",
    "size": "Size",
    "n": "n",
    "input_tokens": "Tokens in",
    "output_tokens": "Tokens out",
    "cost": "Cost of 1,000",
    "latency": "Latency (s)",
}
"""The headings of the columns that hold no score, by the name that `--show` takes."""
_BEFORE_SCORES = ("rank", "size", "n")


def leaderboard(comparison: BenchmarkComparison, chosen: Sequence[Measure | str] = ()) -> ReportTable:
    """`chosen` are its columns: measures, which then all have intervals, and keys of `FACTS`."""
    entries, headline = comparison.ranked, comparison.headline
    shown = chosen or _usual_columns(comparison)
    scores = {
        each: _score_cells(comparison, each, with_interval=bool(chosen), alone=headline not in shown)
        for each in shown
        if isinstance(each, Measure)
    }
    columns = {
        each: [heading_cell(comparison, each, headline.rule), *scores[each]]
        if isinstance(each, Measure)
        else [Cell(FACTS[each]), *fact_cells(comparison, each)]
        for each in shown
    }
    columns = {each: column for each, column in columns.items() if any(cell.text for cell in column[1:])}
    notes = [rule_note(comparison, list(scores)) + " " + _items_note(comparison, shown)] if scores else []
    if "rank" in columns and any(best != worst for best, worst in comparison.ranks.values()):
        notes.append("A range of ranks is a statistical tie: the places that the paired tests leave open.")
    elif "rank" not in columns and any(cell.best for cells in scores.values() for cell in cells):
        notes.append("Bold is a column's best figure, which may be a statistical tie.")
    if entries[1:] and (headline not in scores or ("rank" in columns and chosen and len(scores) > 1)):
        notes.append(f"Systems are ranked by {name_in_sentence(headline.metric)}.")
    if comparison.is_ranked_on_shared_items:
        notes.append("Where runs hold different items, their order is that on the items that they share.")
    if columns.keys() & {"input_tokens", "output_tokens"}:
        notes.append("Tokens are the mean for an item.")
    if "latency" in columns:
        notes.append("Latency is the median for an item.")
    if len(entries) > 1:
        notes += worst_case_notes(list(chain.from_iterable(scores.values())))
    notes += partial_notes(entries)
    labels = [columns.pop("rank", None), [Cell("System"), *map(_name, entries)], columns.pop("size", None)]
    leading = list(filter(None, labels))
    every = [*leading, *columns.values()]
    return table_from_columns(comparison.title, every, len(leading), notes, comparison.key)


def _usual_columns(comparison: BenchmarkComparison) -> list[Measure | str]:
    """Beside the headline, its metric under each other rule, and each other metric under its rule."""
    headline = comparison.headline
    others = [
        measure
        for measure in comparison.measures
        if (measure.metric == headline.metric) != (measure.rule == headline.rule)
        and measure.metric not in PARTS_OF_WER
    ]
    return [*_BEFORE_SCORES, headline, *others, *(fact for fact in FACTS if fact not in _BEFORE_SCORES)]


def fact_cells(comparison: BenchmarkComparison, fact: str) -> list[Cell]:
    """In rank order."""
    entries = comparison.ranked
    match fact:
        case "rank":
            return [_rank(comparison.ranks.get(entry.label) if entries[1:] else None) for entry in entries]
        case "size":
            return [Cell(entry.size) for entry in entries]
        case "n":
            return [count_cell(found.score.n if (found := comparison.scores[e]) else None) for e in entries]
        case "cost":
            return [_cost(entry.usage["cost_per_1000"]) for entry in entries]
        case "latency":
            return [_two_places(entry.usage["latency_s"]) for entry in entries]
    return [count_cell(entry.usage[fact]) for entry in entries]


def heading_cell(comparison: BenchmarkComparison, measure: Measure, stated_rule: str = "careful") -> Cell:
    return Cell(comparison.heading(measure, stated_rule), key=comparison.name_of(measure))


def rule_note(comparison: BenchmarkComparison, measures: Sequence[Measure] = ()) -> str:
    """States the headline's rule, which headings then leave out."""
    rule = comparison.headline.rule
    apart = [measure for measure in measures if measure.rule != rule]
    note = f"Scores follow Earmark's {rule} rule"
    if not all(map(comparison.is_only_careful, apart)):
        note += UNLESS_NAMED
    if careful := [name_in_sentence(each.metric) for each in apart if comparison.is_only_careful(each)]:
        note += f"; for {listed(careful)} there is only the careful one"
    return note + "."


def _items_note(comparison: BenchmarkComparison, shown: Sequence[Measure | str]) -> str:
    found = (
        comparison.score(e, each) for e in comparison.given for each in shown if isinstance(each, Measure)
    )
    size = "" if "n" in shown else f" (n={span(each.score.n for each in found if each)})"
    return f"Each is on the run's own items{size}, with its 95% interval."


def span(sizes: Iterable[int | None]) -> str:
    known = sorted(filter(None, sizes))
    return "–".join(f"{size:,}" for size in dict.fromkeys(known[:1] + known[-1:])) or "0"


def group_table(comparison: BenchmarkComparison, tag: str, variant: str = ORIGINAL) -> ReportTable:
    measure = comparison.headline.under(variant)
    entries = [entry for entry in comparison.ranked if variant == ORIGINAL or measure in entry.score_sets]
    parts = {
        value: _marked_cells(comparison, [comparison.score(e, measure, {tag: [value]}) for e in entries])
        for value in comparison.groups(tag)
    }
    table = _split_table(comparison, entries, tag, parts)
    under = "" if variant == ORIGINAL else f", under {variant}"
    return replace(table, title=table.title + under, key=table.key + under)


def variant_tables(comparison: BenchmarkComparison, tag: str | None) -> Iterator[ReportTable]:
    """The headline in every variant, and then in each variant by the tag's groups."""
    entries, headline = comparison.ranked, comparison.headline
    variants = [
        name for name in comparison.variants if any(headline.under(name) in e.score_sets for e in entries)
    ]
    if not variants:
        return
    parts = {
        name: _marked_cells(comparison, [comparison.score(e, headline.under(name)) for e in entries])
        for name in variants
    }
    yield _split_table(comparison, entries, "variant", {ORIGINAL: headline_cells(comparison), **parts})
    if tag:
        yield from (group_table(comparison, tag, name) for name in variants)


def _split_table(
    comparison: BenchmarkComparison,
    entries: Sequence[Entry],
    by: str,
    parts: Mapping[str, Sequence[Cell]],
) -> ReportTable:
    """The entries' scores in each group or variant, which go down the side if they are many."""
    headline = comparison.headline
    columns = [[Cell("System"), *map(_name, entries)]]
    for part, cells in parts.items():
        sizes = [*{cell.n for cell in cells if cell.n}]
        header = Cell(part, f"n={span(sizes)}", n=sizes[0] if len(sizes) == 1 else None)
        columns.append([header, *cells])
    title = f"{comparison.title}: {comparison.heading(headline)} by {by}"
    key = f"{comparison.key}: {with_unit(comparison.name_of(headline), headline.metric)} by {by}"
    notes = [f"{rule_note(comparison)} {_items_note(comparison, ['n'])}"]
    notes += worst_case_notes(list(chain.from_iterable(columns))) if len(entries) > 1 else []
    table = table_from_columns(title, columns, notes=[*notes, *partial_notes(entries)], key=key)
    return table.transposed(by) if len(parts) > max(_MOST_GROUPS_ACROSS, len(entries)) else table


def leading_tag(comparison: BenchmarkComparison) -> str | None:
    """The first of the benchmark's tags that splits the items into a readable number of groups."""
    first = comparison.given[0]
    idle = idle_tags(first.run)
    tags = [tag for tag in first.grouping.tags if tag not in idle]
    return next((tag for tag in tags if 1 < len(comparison.groups(tag)) <= _MOST_GROUPS_UNASKED), None)


def win_rate_table(compared: ComparedRuns) -> ReportTable:
    win_rates, names = compared.win_rates, {each.benchmark: each.name for each in compared.benchmarks}
    overall = [rate for rate in win_rates.rates if rate.aspect == OVERALL]
    systems = [rate.system for rate in sorted(overall, key=lambda rate: -(rate.value or 0))]
    columns = [[Cell("System"), *map(Cell, systems)]]
    for aspect in dict.fromkeys(rate.aspect for rate in win_rates.rates):
        rates = {rate.system: rate for rate in win_rates.rates if rate.aspect == aspect}
        cells = [_win_rate_cell(rates[system]) for system in systems]
        columns.append(
            [Cell(aspect.replace("_", " ").replace("-", " ").capitalize()), *mark_best(cells, True)]
        )
    scenarios = listed(names[benchmark] for benchmark in overall[0].scenarios)
    note = f"The share of the other systems that each one beats, averaged over {scenarios}."
    notes = [note, _AT_WORST] if any(rate.omitted for rate in overall) else [note]
    return table_from_columns(heading("mean_win_rate", True), columns, notes=notes, key="Mean win rate")


def _win_rate_cell(rate: WinRate) -> Cell:
    words = describe_omitted(rate.omitted) if rate.aspect == OVERALL else ""
    return Cell(format_value("mean_win_rate", rate.value), value=rate.value, omitted=rate.omitted, note=words)


def headline_cells(comparison: BenchmarkComparison, entries: Sequence[Entry] = ()) -> list[Cell]:
    """Of these runs, or else of all in rank order.

    One that another of them leads on their shared items is not the best, whatever its figure.
    """
    entries = entries or comparison.ranked
    labels = {entry.label for entry in entries}
    cells = _marked_cells(comparison, [comparison.scores[entry] for entry in entries])
    return [
        replace(cell, best=cell.best and labels.isdisjoint(comparison.led_by[entry.label]))
        for cell, entry in zip(cells, entries, strict=True)
    ]


def _marked_cells(comparison: BenchmarkComparison, scores: Sequence[FullScore | None]) -> Sequence[Cell]:
    """For scores in the headline's metric."""
    return _with_best(comparison, comparison.headline, [*map(score_cell, scores)])


def _score_cells(
    comparison: BenchmarkComparison, measure: Measure, *, with_interval: bool, alone: bool
) -> Sequence[Cell]:
    """Unless it stands `alone`, a further cell does not repeat what the headline's says."""
    if measure == comparison.headline:
        return headline_cells(comparison)
    cells = []
    for entry in comparison.ranked:
        found, leading = comparison.score(entry, measure), comparison.scores[entry]
        cell = score_cell(found) if with_interval else replace(score_cell(found), detail="")
        if found and leading and found.omitted == leading.omitted and not alone:
            cell = replace(cell, note=describe_worst_case(measure.metric, found.worst))
        cells.append(cell)
    return _with_best(comparison, measure, cells)


def worst_case_notes(cells: Sequence[Cell]) -> list[str]:
    notes = [_AT_WORST] if any(cell.worst is not None for cell in cells) else []
    return [*notes, _NO_WORST] if any(cell.unbounded for cell in cells) else notes


def _name(entry: Entry) -> Cell:
    return Cell(entry.label + PARTIAL if entry.shortfall else entry.label)


def _rank(places: tuple[int, int] | None) -> Cell:
    # An en dash, since a spreadsheet reads 1-3 as a date.
    return Cell("–".join(map(str, dict.fromkeys(places or ()))))


def _two_places(value: float | None) -> Cell:
    return Cell() if value is None else Cell(f"{value:.2f}", value=value)


def _cost(value: float | None) -> Cell:
    """A cheap model must not read as a free one."""
    if value and value < 0.1:
        return Cell(f"{value:.{1 - floor(log10(value))}f}", value=value)
    return _two_places(value)


def _with_best(comparison: BenchmarkComparison, measure: Measure, cells: Sequence[Cell]) -> Sequence[Cell]:
    return mark_best(cells, comparison.higher_is_better(measure)) if is_ranked(measure.metric) else cells


def partial_notes(entries: Sequence[Entry]) -> list[str]:
    labels = defaultdict(list)
    for entry in entries:
        if entry.shortfall:
            labels[entry.shortfall].append(entry.label)
    if len(entries) > 2 and [*map(len, labels.values())] == [len(entries)]:
        return [f"{PARTIAL} Every run is partial: {entries[0].shortfall}."]
    return [
        f"{PARTIAL} {listed(names)} {'are' if len(names) > 1 else 'is'} partial: {shortfall}."
        for shortfall, names in labels.items()
    ]


def difference_tables(
    comparison: BenchmarkComparison, tag: str | None, variants: Sequence[str] = (ORIGINAL,)
) -> Iterator[ReportTable]:
    """One table for all items, and one for the tag's groups. Each is a family of corrected tests."""
    found = comparison.differences(comparison.headline, [tag] if tag else [], variants)
    title = f"{comparison.title}: differences in {comparison.heading(comparison.headline)}"
    ranked = [entry.label for entry in comparison.ranked]
    for family, by in (([d for d in found if not d.group], None), ([d for d in found if d.group], tag)):
        if family:
            table = difference_table(title, ranked, family, by)
            yield replace(table, key=comparison.key + table.title.removeprefix(comparison.title))


def difference_table(
    title: str, ranked: Sequence[str], differences: Sequence[PairedDifference], tag: str | None = None
) -> ReportTable:
    """Each pair with the higher-ranked system first."""
    place = {label: position for position, label in enumerate(ranked)}
    rows = [found if place[found.a] < place[found.b] else found.swapped() for found in differences]
    rows.sort(key=lambda found: (place[found.a], place[found.b]))
    varied, tests = rows[0].variant != ORIGINAL, sum(found.p is not None for found in rows)
    columns = [
        [Cell("A"), *(Cell(found.a) for found in rows)],
        [Cell("B"), *(Cell(found.b) for found in rows)],
        [Cell("variant"), *(Cell(found.variant if varied else "") for found in rows)],
        [Cell(tag or ""), *(Cell(found.group.get(tag or "", "")) for found in rows)],
        [Cell("n"), *(count_cell(found.n) for found in rows)],
        [Cell("A - B"), *map(difference_cell, rows)],
        [Cell("p (Holm)" if tests > 1 else "p"), *(Cell(format_p(r.p_holm), value=r.p_holm) for r in rows)],
    ]
    unit = "in percentage points, " if is_percentage(rows[0].metric) else ""
    notes = [f"Paired on n items that both have, under the {rows[0].rule} rule; {unit}with 95% intervals."]
    if tests and is_ranked(rows[0].metric):
        notes.append(f"Bold: p < {LEVEL}" + (f", corrected for these {tests} tests." if tests > 1 else "."))
    if any(found.unbounded for found in rows):
        notes.append(
            "There is no test where the two leave out different items, as this metric has no worst score."
        )
    if clusters := [found.clusters for found in rows if found.clusters]:
        notes.append(f"Tests are clustered by speaker or recording, on {min(clusters):,} clusters or more.")
    if splits := [name for name in ("variant" if varied else None, tag) if name]:
        title += f" by {listed(splits)}"
    return table_from_columns(title, columns, labels=4, notes=notes)


def difference_cell(found: PairedDifference) -> Cell:
    text = format_value(found.metric, found.value, unit=False, signed=True)
    bounds = format_interval(found.metric, found.low, found.high)
    best = found.is_significant and is_ranked(found.metric)
    return Cell(
        text, bounds, found.value, found.low, found.high, found.n, best, note=_describe_charges(found)
    )


def _describe_charges(found: PairedDifference) -> str:
    sides = [
        f"{count:,} of {side}'s" for side, count in (("A", found.charged_a), ("B", found.charged_b)) if count
    ]
    if not sides:
        return ""
    return f"{listed(sides)} " + ("left out" if found.unbounded else "at the worst score")
