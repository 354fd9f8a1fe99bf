"""A comparison's curves as tables: checkpoints by step, and codecs by bit rate."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

from earmark.report.leaderboards import (
    difference_cell,
    heading_cell,
    headline_cells,
    partial_notes,
    rule_note,
    worst_case_notes,
)
from earmark.report.table import PARTIAL, Cell, ReportTable, count_cell, score_cell, table_from_columns
from earmark.results.compare.benchmark import BenchmarkComparison, PairedDifference
from earmark.results.compare.curves import BIT_RATE, Curve, find_curves, find_rate_curves
from earmark.results.formatting import format_value, heading, metric_name
from earmark.stats.intervals import LEVEL

_BAR_WIDTH = 32


def curve_tables(comparison: BenchmarkComparison, *, drawn: bool) -> Iterator[ReportTable]:
    """`drawn` adds the curve in characters, for a terminal."""
    yield from _step_tables(comparison, drawn=drawn)
    if drawn:  # otherwise it would only repeat the leaderboard
        yield from _rate_tables(comparison)


def _step_tables(comparison: BenchmarkComparison, *, drawn: bool) -> Iterator[ReportTable]:
    headline = comparison.headline
    for curve in find_curves(comparison.given):
        entries = list(curve.points.values())
        if len(entries) < 2:
            continue
        cells = headline_cells(comparison, entries)
        steps = (
            Cell(f"{step}{PARTIAL if e.shortfall else ''}", value=step) for step, e in curve.points.items()
        )
        changes = (difference_cell(found) if found else Cell() for found in _changes(comparison, curve))
        columns = [
            [Cell("Step"), *steps],
            [Cell("n"), *(count_cell(cell.n) for cell in cells)],
            [heading_cell(comparison, headline), *cells],
            [Cell("Change"), *changes],
            *([[Cell("Curve"), *_bars(cells)]] if drawn else []),
        ]
        notes = [
            rule_note(comparison),
            "Scores have 95% intervals. A change is from the step before, paired on the items that both "
            f"have, and bold at p < {LEVEL}, corrected for all pairs of runs.",
            *worst_case_notes(cells),
            *partial_notes(entries),
        ]
        title, key = (f"{name}: {curve.label} by step" for name in (comparison.title, comparison.key))
        yield table_from_columns(title, columns, notes=notes, key=key)


def _rate_tables(comparison: BenchmarkComparison) -> Iterator[ReportTable]:
    """Only where some codec was run at several rates."""
    headline, found = comparison.headline, find_rate_curves(comparison.given)
    if headline.metric == BIT_RATE or not any(len(curve.points) > 1 for curve in found.curves):
        return
    points = [(curve.label, rate, entry) for curve in found.curves for rate, entry in curve.points]
    cells = [score_cell(comparison.scores[entry]) for *_, entry in points]
    columns = [
        [Cell("Series"), *(Cell(series) for series, *_ in points)],
        [Cell("System"), *(Cell(e.label + (PARTIAL if e.shortfall else "")) for *_, e in points)],
        [
            Cell(heading(BIT_RATE, None)),
            *(Cell(format_value(BIT_RATE, rate), value=rate) for _, rate, _ in points),
        ],
        [heading_cell(comparison, headline), *cells],
        [Cell("Curve"), *_bars(cells)],
    ]
    notes = [*found.notes, *partial_notes([entry for *_, entry in points])]
    yield table_from_columns(
        f"{comparison.title}: {metric_name(headline.metric)} by bit rate", columns, 2, notes
    )


def is_one_curve(comparison: BenchmarkComparison) -> bool:
    """Its table then has the differences that matter. Twenty checkpoints would have 190 pairs."""
    return any(len(curve.points) == len(comparison.given) > 2 for curve in find_curves(comparison.given))


def curves_json(comparison: BenchmarkComparison) -> Iterator[dict[str, Any]]:
    for curve in find_curves(comparison.given):
        points = [
            {
                "step": step,
                "run": str(entry.run.folder),
                "score": asdict(found.score) if (found := comparison.scores[entry]) else None,
                "change": change and asdict(change),
            }
            for (step, entry), change in zip(curve.points.items(), _changes(comparison, curve), strict=True)
        ]
        yield {"benchmark": comparison.benchmark, "system": curve.label, "points": points}


def _changes(comparison: BenchmarkComparison, curve: Curve) -> list[PairedDifference | None]:
    """Each point minus the one before it."""
    tested = {(found.a, found.b): found for found in comparison.differences(comparison.headline)}
    tested |= {(b, a): found.swapped() for (a, b), found in tested.items()}
    return [None, *(tested.get((now.label, before.label)) for before, now in pairwise(curve.points.values()))]


def _bars(cells: Sequence[Cell]) -> Iterator[Cell]:
    """Each score and its interval, on one scale that rises to the right."""
    known = [x for cell in cells for x in (cell.low, cell.value, cell.high) if x is not None]
    least, most = min(known, default=0), max(known, default=0)

    def place(value: float) -> int:
        return round((value - least) / ((most - least) or 1) * (_BAR_WIDTH - 1))

    for cell in cells:
        marks = ["."] * _BAR_WIDTH
        if cell.low is not None and cell.high is not None:
            for at in range(place(cell.low), place(cell.high) + 1):
                marks[at] = "="
        if cell.value is not None:
            marks[place(cell.value)] = "O"
        yield Cell("".join(marks))
