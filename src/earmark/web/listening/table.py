"""A test's results as a table: listeners' ratings first, then the objective metrics of the same clips."""

from collections.abc import Mapping, Sequence
from typing import Any

from earmark.errors import InputError
from earmark.report.leaderboards import latex, markdown, terminal
from earmark.report.leaderboards.table import Cell, table_from_columns, with_unit
from earmark.scoring.figures import figure

_WRITERS = {"table": terminal.write, "markdown": markdown.write, "latex": latex.write}


def render(results: Mapping[str, Any], format: str) -> str:
    if format not in _WRITERS:
        raise InputError(f'There is no format "{format}". Choose one of: {", ".join(_WRITERS)}.')
    rows, listeners = results["conditions"], results["listeners"]
    columns = [
        [Cell("condition"), *(Cell(row["name"]) for row in rows)],
        [Cell("mean [95% interval]"), *(_rating(row["mean"], row["low"], row["high"]) for row in rows)],
        [Cell("median [quartiles]"), *(_rating(row["median"], row["q1"], row["q3"]) for row in rows)],
        *(_metric(name, rows) for name in dict.fromkeys(name for row in rows for name in row["metrics"])),
    ]
    title = (
        f"MUSHRA on {results['benchmark']} (items: {len(results['items'])}; "
        f"listeners kept: {listeners['kept']} of {listeners['started']})"
    )
    exclusions = [f"Left out: {entry['listener']}, who {entry['reason']}." for entry in results["exclusions"]]
    return _WRITERS[format]([table_from_columns(title, columns, notes=[*exclusions, *results["notes"]])], [])


def _rating(value: float | None, low: float | None, high: float | None) -> Cell:
    if value is None:
        return Cell()
    return Cell(f"{value:.1f}", "" if low is None else f"[{low:.1f}, {high:.1f}]", value)


def _metric(name: str, rows: Sequence[Mapping[str, Any]]) -> list[Cell]:
    values = (row["metrics"].get(name, {}).get("value") for row in rows)
    cells = (
        Cell() if value is None else Cell(figure(name, value, unit=False), value=value) for value in values
    )
    return [Cell(with_unit(name, name)), *cells]
