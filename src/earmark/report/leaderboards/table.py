"""A table, apart from how it is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from earmark.scoring.figures import figure, interval
from earmark.types import Score

PARTIAL = "†"


@dataclass(frozen=True, slots=True)
class Cell:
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


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    labels: int = 1
    """How many leading columns say what a row is. They are repeated if the table is split."""
    notes: Sequence[str] = ()

    def holds_text(self, column: int) -> bool:
        return column < self.labels and all(row[column].value is None for row in self.rows)

    def transposed(self, corner: str) -> "Table":
        """The headers' details, which are sample sizes, get a column of their own."""
        names = [Cell(corner), *(replace(cell, detail="") for cell in self.header[1:])]
        sizes = [Cell("n"), *(Cell(cell.detail.removeprefix("n="), value=cell.n) for cell in self.header[1:])]
        return table_from_columns(self.title, [names, sizes, *self.rows], 2, self.notes)


def table_from_columns(
    title: str, columns: Sequence[Sequence[Cell]], labels: int = 1, notes: Sequence[str] = ()
) -> Table:
    """Each column starts with its header. One with nothing under its header is dropped."""
    filled = [any(cell.text for cell in column[1:]) for column in columns]
    header, *rows = zip(*(column for column, keep in zip(columns, filled, strict=True) if keep), strict=True)
    return Table(title, header, rows, sum(filled[:labels]), notes)


def score_cell(score: Score | None) -> Cell:
    if score is None:
        return Cell()
    text = figure(score.metric, score.value, unit=False)
    return Cell(
        text, interval(score.metric, score.low, score.high), score.value, score.low, score.high, score.n
    )


def count_cell(count: float | None) -> Cell:
    return Cell() if count is None else Cell(f"{count:,.0f}", value=count)


def with_unit(title: str, metric: str) -> str:
    return f"{title} (%)" if figure(metric, 0).endswith("%") else title


def mark_best(cells: Sequence[Cell], higher_is_better: bool) -> list[Cell]:
    """Mark the best figure and any that print the same. Where none is worse, none is the best."""
    rivals = [(cell.value, cell.text) for cell in cells if cell.value is not None]
    if len({text for _, text in rivals}) < 2:
        return list(cells)
    _, best = (max if higher_is_better else min)(rivals)
    return [replace(cell, best=cell.text == best) for cell in cells]
