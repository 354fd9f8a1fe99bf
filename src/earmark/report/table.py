"""The one table model, for runs, comparisons and listening tests alike. `writers` turn it into text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

from earmark.results.compare.entries import FullScore, Omitted, describe_omitted
from earmark.results.formatting import format_interval, format_value, is_percentage

PARTIAL = "†"
REWORDED = "‡"

_COUNTED = {"unparsed", "refused"}
"""Such replies are part of a score, as wrong ones, unless it has a worst case."""


class RankedValue(NamedTuple):
    """What a figure competes for bold with."""

    value: float
    text: str


@dataclass(frozen=True, slots=True)
class Cell:
    """Text for people, and the unrounded numbers behind it for CSV and JSON."""

    text: str = ""
    detail: str = ""
    """What follows in a quieter type: an interval or a sample size."""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    best: bool = False
    own: bool = False
    """Whether this names the user's own system, among published ones."""
    role: Literal["plain", "total", "heading"] = "plain"
    """Whether it belongs to the row for all items, or names the rows below it."""
    key: str = ""
    """For a header: its name in CSV and JSON, if not `text`. Programs rely on it, so it never changes."""
    lines: Sequence[str] = ()
    """For a header: how the terminal breaks it, in place of `text` over `detail`."""
    omitted: Omitted = field(default_factory=dict)
    worst: float | None = None
    """The value with the worst score for what it leaves out, where that is any and has one."""
    careful: float | None = None
    """The careful score, beside an official one that leaves out replies."""
    note: str = ""
    """The three above in words."""
    left_out: str = ""
    """`omitted` in words, unless all of them count in the figure, as wrong."""
    ranked_by: RankedValue | None = None
    """In place of `value` and `text`."""
    unbounded: bool = False
    """Whether it leaves out items on a scale with no worst score, and so cannot be the best."""

    @property
    def is_italic(self) -> bool:
        return self.own or self.role == "heading"

    @property
    def aside(self) -> str:
        """All that follows the text."""
        return f"{self.detail} ({self.note})".lstrip() if self.note else self.detail


@dataclass(frozen=True, slots=True)
class ReportTable:
    title: str
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    """Each as long as the header."""
    labels: int = 1
    """How many leading columns say what a row is. They are repeated if the table is split."""
    notes: Sequence[str] = ()
    key: str = ""
    """Its title in CSV and JSON, if not `title`."""

    def holds_text(self, column: int) -> bool:
        return column < self.labels and all(row[column].value is None for row in self.rows)

    def transposed(self, corner: str) -> "ReportTable":
        """The headers' details, which are sample sizes, get a column of their own."""
        names = [Cell(corner), *(replace(cell, detail="") for cell in self.header[1:])]
        sizes = [Cell("n"), *(Cell(cell.detail.removeprefix("n="), value=cell.n) for cell in self.header[1:])]
        return table_from_columns(self.title, [names, sizes, *self.rows], 2, self.notes, self.key)


def table_from_columns(
    title: str, columns: Sequence[Sequence[Cell]], labels: int = 1, notes: Sequence[str] = (), key: str = ""
) -> ReportTable:
    """Each column starts with its header. One with nothing under its header is dropped."""
    filled = [any(cell.text for cell in column[1:]) for column in columns]
    header, *rows = zip(*(column for column, keep in zip(columns, filled, strict=True) if keep), strict=True)
    return ReportTable(title, header, rows, sum(filled[:labels]), notes, key)


def with_unit(title: str, metric: str) -> str:
    return f"{title} (%)" if is_percentage(metric) else title


def count_cell(count: float | None) -> Cell:
    return Cell() if count is None else Cell(f"{count:,.0f}", value=count)


def score_cell(found: FullScore | None) -> Cell:
    """For a column whose header has the unit."""
    if found is None:
        return Cell()
    score, show = found.score, partial(format_value, found.score.metric, unit=False)
    bounds = format_interval(score.metric, score.low, score.high)
    cell = Cell(show(score.value), bounds, score.value, score.low, score.high, score.n, note=found.note)
    return with_worst_case(cell, found, show)


def with_worst_case(cell: Cell, found: FullScore, show: Callable[[float], str]) -> Cell:
    worst = found.worst
    has_all = not worst.charged and not worst.unbounded and _COUNTED.issuperset(found.omitted)
    left_out = "" if has_all else describe_omitted(found.omitted)
    cell = replace(cell, omitted=found.omitted, left_out=left_out, unbounded=worst.unbounded > 0)
    if not worst.charged or worst.value is None:
        return cell
    return replace(cell, worst=worst.value, ranked_by=RankedValue(worst.value, show(worst.value)))


def mark_best(cells: Sequence[Cell], higher_is_better: bool) -> list[Cell]:
    """Mark the best figure and any that print the same. Where none is worse, none is the best."""
    values = [_ranked_value(cell) for cell in cells]
    rivals = [value for value in values if value is not None]
    some_are_worse = len({rival.text for rival in rivals}) > 1 or any(cell.unbounded for cell in cells)
    if not rivals or not some_are_worse:
        return list(cells)
    best = max(rivals) if higher_is_better else min(rivals)
    return [
        replace(cell, best=cell.value is not None and value is not None and value.text == best.text)
        for cell, value in zip(cells, values, strict=True)
    ]


def _ranked_value(cell: Cell) -> RankedValue | None:
    if cell.unbounded:
        return None
    return cell.ranked_by or (None if cell.value is None else RankedValue(cell.value, cell.text))


def code_point(character: str) -> str:
    """For one that no font has. Unlike an empty box, it keeps two names apart."""
    return f"[U+{ord(character):04X}]"
