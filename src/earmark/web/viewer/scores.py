"""A comparison's tables and charts in the form that the page draws: text, and numbers only to place it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from earmark.benchmarks.ahelm import ASPECTS
from earmark.report.charts import Chart, charts_of, scope_notes, scopes_of
from earmark.report.curves import curve_tables, is_one_curve
from earmark.report.leaderboards import (
    difference_cell,
    difference_tables,
    fact_cells,
    headline_cells,
    leaderboard,
    span,
    variant_tables,
    win_rate_table,
    worst_case_notes,
)
from earmark.report.means import mean_difference_tables, mean_tables
from earmark.report.overview import overview_table
from earmark.report.table import PARTIAL, Cell, ReportTable, mark_best, score_cell
from earmark.results.compare.benchmark import BenchmarkComparison, PairedDifference
from earmark.results.compare.compared import ComparedRuns
from earmark.results.compare.entries import KINDS, Entry, join_notes
from earmark.results.formatting import (
    format_count,
    format_value,
    is_percentage,
    is_ranked,
    metric_name,
    name_before_value,
    name_in_sentence,
    state_p,
)
from earmark.scoring.aggregation import count_states
from earmark.text import listed
from earmark.types import ORIGINAL
from earmark.web.viewer.items import Column

Json = dict[str, Any]

_ASPECT_OF = {scenario: aspect for aspect, scenarios in ASPECTS.items() for scenario in scenarios}
_MOST_GROUPS = 200
_MOST_TIES_NAMED = 4


def describe_ranking(comparison: BenchmarkComparison, columns: Sequence[Column]) -> Json:
    """One benchmark's runs under the comparison's headline: what `compare --metric --rule` prints."""
    headline = comparison.headline
    ranking = {
        "metric": headline.metric,
        "rule": headline.rule,
        "heading": comparison.heading(headline),
        "name": metric_name(headline.metric)
        + ("" if comparison.is_only_careful(headline) else f" ({headline.rule})"),
        "counts": [_count(comparison, column) for column in columns],
    }
    if not any(entry.run.scores for entry in comparison.given):
        return ranking
    pairs = [] if is_one_curve(comparison) else list(difference_tables(comparison, None))
    by_variant = [
        *variant_tables(comparison, None),
        *difference_tables(comparison, None, comparison.variants),
    ]
    return ranking | {
        "verdict": _verdict(comparison),
        "leaderboard": _describe_table(leaderboard(comparison)),
        "charts": [describe_chart(chart) for chart in charts_of(comparison) if chart.kind != "stability"],
        "pairs": _describe_table(pairs[0]) if pairs else None,
        "steps": [_describe_table(table) for table in curve_tables(comparison, drawn=False)],
        "variants": [_describe_table(table) for table in by_variant if len(comparison.given) > 1],
        "groups": list(_group_maps(comparison)),
    }


def _verdict(comparison: BenchmarkComparison) -> Json:
    """Who leads, in words. The first in rank does only if the paired tests put it ahead of all others."""
    headline = comparison.headline
    if len(comparison.given) == 1:
        return _lone_verdict(comparison)
    first, *others = [entry.label for entry in comparison.ranked if entry.label in comparison.ranks] or [""]
    if not others:
        cause = "Fewer than two runs have it." if is_ranked(headline.metric) else "No value of it is best."
        return {"lead": f"{metric_name(headline.metric)} gives no ranking", "reason": cause}
    tested = {
        found.b if found.a == first else found.a: found if found.a == first else found.swapped()
        for found in comparison.differences(headline)
        if first in (found.a, found.b)
    }
    upwards = comparison.higher_is_better(headline)
    tied = [label for label in others if label not in tested or tested[label].winner(upwards) != first]
    nearest = (tied or others)[0]
    rivals = tied if len(tied) <= _MOST_TIES_NAMED else [f"{len(tied)} other runs"]
    reasons = [f"The paired tests do not put {first} ahead of {listed(rivals)}."] if tied else []
    if (found := tested.get(nearest)) and found.value is not None:
        reasons.append(_in_words(found))
    lead = "No clear leader" if tied else f"{first} leads"
    return {"lead": lead, "reason": " ".join(reasons), "pair": [first, nearest]}


def _lone_verdict(comparison: BenchmarkComparison) -> Json:
    (entry,), metric = comparison.given, comparison.headline.metric
    found, audit = comparison.scores[entry], entry.run.audit
    value = format_value(metric, found.score.value if found else None)
    findings = [finding for finding in audit.findings if not finding.startswith(" ")] if audit else []
    left_out = join_notes(entry.scope, found.note if found else "")
    return {
        "lead": f"{entry.label}: {name_before_value(metric)} {value}"
        + (f" ({left_out})" if left_out else ""),
        "reason": " ".join(findings),
    }


def _in_words(found: PairedDifference) -> str:
    is_lower = (found.value or 0) < 0
    cell = difference_cell(found.swapped() if is_lower else found)
    size = [
        cell.text.removeprefix("+"),
        "points" if is_percentage(found.metric) else "",
        _unbroken(cell.detail),
    ]
    words = (
        f"On the {format_count(found.n, 'item')} that both have, {found.a} is {' '.join(filter(None, size))} "
        f"{'lower' if is_lower else 'higher'} in {name_in_sentence(found.metric)} than {found.b}"
    )
    if found.p_holm is not None:
        corrected = " after correcting for all pairs" if found.p_holm != found.p else ""
        words += f", with {_unbroken(state_p(found.p_holm))}{corrected}"
    if found.charged_a or found.charged_b:
        outcome = (
            "the one that leaves out more ranks lower" if found.unbounded else "those get the worst score"
        )
        words += f". Of them, {found.a} leaves out {found.charged_a:,} and {found.b} {found.charged_b:,}; "
        words += outcome
    return f"{words}."


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def _count(comparison: BenchmarkComparison, column: Column) -> Json:
    """What became of a run's items in one variant, under the comparison's headline."""
    entry = column.entry
    row = {"label": column.label, "run": entry.label, "variant": column.variant}
    score_set = entry.score_sets.get(comparison.headline.under(column.variant))
    if score_set is None or not entry.run.scores:
        is_withheld = not entry.run.scores and column.variant == ORIGINAL
        return row | {"counts": asdict(entry.run.counts) if is_withheld else {}}
    states = asdict(count_states(score_set.item_scores))
    others = {KINDS[kind]: count for kind, count in entry.omitted(score_set).items() if kind not in states}
    return row | {"counts": states | others}


# Heat maps. A cell's `merit` is higher where it is better, and sets its colour.


def _group_maps(comparison: BenchmarkComparison) -> Iterator[Json]:
    entries, headline = comparison.ranked, comparison.headline
    upwards = comparison.higher_is_better(headline) if is_ranked(headline.metric) else None
    scopes, shared = scopes_of(entries)
    by_run = [_group_cells(comparison, entry) for entry in entries]
    for tag in dict.fromkeys(tag for entry in entries for tag in entry.grouping.tags):
        groups = [name for name in comparison.groups(tag) if any((tag, name) in cells for cells in by_run)]
        if not 1 < len(groups) <= _MOST_GROUPS:
            continue
        rows = []
        for name in groups:
            cells = [cells.get((tag, name), Cell()) for cells in by_run]
            marked = cells if upwards is None else mark_best(cells, upwards)
            described = [_describe_cell(cell) | {"merit": _merit(cell, upwards)} for cell in marked]
            rows.append(
                {"label": name, "remark": f"n = {span(cell.n for cell in cells)}", "cells": described}
            )
        yield {
            "tag": tag,
            "title": f"{comparison.title}: {comparison.heading(headline, '')} by {tag}",
            "runs": [entry.label for entry in entries],
            "columns": [entry.label + (PARTIAL if scopes[entry.label] else "") for entry in entries],
            "rows": rows,
            "notes": [
                *scope_notes(shared),
                *(f"{PARTIAL} {label}: {scope}." for label, scope in scopes.items() if scope),
            ],
        }


def _group_cells(comparison: BenchmarkComparison, entry: Entry) -> dict[tuple[str, str], Cell]:
    """By tag and value. The run has these scores already, and a bootstrap is slow."""
    headline = comparison.headline
    if (score_set := entry.score_sets.get(headline)) is None:
        return {}
    charged = comparison.charged(headline)[entry]
    return {
        next(iter(score.group.items())): score_cell(entry.in_full(score, score_set, charged, where))
        for score in entry.run.scores
        if (score.metric, score.rule, score.variant, score.judge) == (*headline, score_set.judge)
        and len(where := entry.where_of(score)) == 1
    }


def _merit(cell: Cell, upwards: bool | None) -> float | None:
    """Like a rank, it follows the worst case."""
    value = cell.ranked_by.value if cell.ranked_by else cell.value
    if upwards is None or value is None or cell.unbounded:
        return None
    return value if upwards else -value


def describe_suite(compared: ComparedRuns) -> Json:
    """The page over several benchmarks."""
    comparisons = compared.benchmarks
    rates = win_rate_table(compared) if compared.win_rates.rates and compared.shows_win_rates else None
    leading = [row[0].text for row in rates.rows] if rates else []
    systems = list(dict.fromkeys([*leading, *(entry.label for c in comparisons for entry in c.ranked)]))
    rows = [_benchmark_row(each, systems) | {"board": number} for number, each in enumerate(comparisons)]
    means = (*mean_tables(compared.means), *mean_difference_tables(compared.means))
    return {
        "win_rates": rates and _win_rate_map(rates),
        "headlines": {
            "title": "Headline scores and ranks",
            "columns": systems,
            "rows": sorted(rows, key=lambda row: str(row["label"])),
            "notes": overview_table(compared).notes,
        },
        "means": [_describe_table(table) for table in means],
        "warnings": [flag.message for flag in compared.flags if flag not in compared.load_flags],
    }


def _win_rate_map(table: ReportTable) -> Json:
    aspects = zip(table.header[1:], zip(*(row[1:] for row in table.rows), strict=True), strict=True)
    rows = [
        {"label": aspect.text, "cells": [_describe_cell(cell) | {"merit": cell.value} for cell in cells]}
        for aspect, cells in aspects
    ]
    columns = [row[0].text for row in table.rows]
    return {"title": table.title, "columns": columns, "rows": rows, "notes": [], "caption": table.notes}


def _benchmark_row(comparison: BenchmarkComparison, systems: Sequence[str]) -> Json:
    """Metrics differ from row to row, so the colour shows a place in the row and not a value."""
    cells = {}
    ranks = [cell.text for cell in fact_cells(comparison, "rank")]
    for entry, cell, rank in zip(comparison.ranked, headline_cells(comparison), ranks, strict=True):
        mark = PARTIAL if entry.shortfall or entry.short_copy else ""
        places = comparison.ranks.get(entry.label) if rank else None
        merit = places and 1 - (sum(places) / 2 - 1) / max(1, len(comparison.ranks) - 1)
        cell = replace(cell, text=(cell.text or "n/a") + mark)
        cells[entry.label] = _describe_cell(cell) | {"merit": merit, "rank": rank}
    aspect = _ASPECT_OF.get(comparison.benchmark, "").replace("_", " ").capitalize()
    return {
        "label": f"{aspect}: {comparison.title.removeprefix('ahelm/')}" if aspect else comparison.title,
        "remark": comparison.heading(comparison.headline),
        "cells": [cells.get(system) or _describe_cell(Cell()) for system in systems],
    }


def describe_chart(chart: Chart) -> Json:
    series = [
        {
            "label": each.label,
            "points": [
                {"x": point.x, "run": point.run, "variant": point.variant, "name": chart.name_of(each, point)}
                | _describe_cell(point.cell)
                | {key: getattr(point.cell, key) for key in ("value", "low", "high", "worst")}
                | {"hollow": point.is_hollow}
                for point in each.points
            ],
        }
        for each in chart.series
    ]
    marked = [point.cell for each in chart.series for point in each.points]
    return {
        "kind": chart.kind,
        "title": chart.title,
        "part": chart.part,
        "x": asdict(chart.x),
        "score_label": chart.score_label,
        "percent": chart.percent,
        "series": series,
        "reference": chart.reference and asdict(chart.reference),
        "footnotes": chart.footnotes,
        "notes": [*scope_notes(chart.scope), *chart.notes],
        "worst_case_notes": worst_case_notes(marked),
    }


def _describe_table(table: ReportTable) -> Json:
    return {
        "title": table.title,
        "header": [{"text": cell.text, "detail": cell.detail} for cell in table.header],
        "rows": [[_describe_cell(cell) for cell in row] for row in table.rows],
        "labels": table.labels,
        "notes": table.notes,
    }


def _describe_cell(cell: Cell) -> Json:
    """What is unset is left out, since most cells are only text."""
    rest = {
        "detail": cell.detail,
        "note": cell.note,
        "best": cell.best,
        "omitted": sum(cell.omitted.values()),
    }
    return {"text": cell.text} | {key: value for key, value in (rest | {"n": cell.n}).items() if value}
