"""What each chart of a comparison shows. The viewer and `compare --plot` both draw from this."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

from earmark.report.leaderboards import fact_cells, headline_cells
from earmark.report.table import Cell, score_cell
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.curves import BIT_RATE, find_curves, find_rate_curves
from earmark.results.compare.entries import Entry, Measure, join_notes
from earmark.results.formatting import format_interval, format_value, heading, is_percentage, state_p
from earmark.scoring.differences import Difference
from earmark.types import ORIGINAL

Kind = Literal["scores", "checkpoints", "bit_rate", "stability", "degradation", "changes"]

_LEVEL = re.compile(r"(?P<family>\w+):(?P<level>(?P<number>-?\d*\.?\d+)(?P<thousands>k?))", re.IGNORECASE)
_DEGRADATIONS = {"noise": "Signal-to-noise ratio (dB)", "reverb": "Reverberation time (s)", "speed": "Speed"}
_ALL_CODEBOOKS = ""


@dataclass(frozen=True, slots=True)
class Place:
    """One place on a named axis: a system, or a level of noise."""

    name: str
    rank: str = ""
    remark: str = ""


@dataclass(frozen=True, slots=True)
class Axis:
    label: str
    scale: Literal["named", "linear", "log"]
    places: Sequence[Place] = ()
    """Of a named axis, in order. A point's `x` is an index into them."""


@dataclass(frozen=True, slots=True)
class Point:
    x: float
    cell: Cell
    run: str
    variant: str = ORIGINAL
    scope: str = ""
    """Which of the items its run had, if that is not all, and not the same for the whole chart."""

    @property
    def is_hollow(self) -> bool:
        """Whether it leaves items out. An unparsed reply that counts as wrong is not left out."""
        return bool(self.scope or self.cell.left_out)

    @property
    def footnote(self) -> str:
        return join_notes(self.scope, self.cell.note) if self.is_hollow else ""


@dataclass(frozen=True, slots=True)
class Series:
    label: str
    points: Sequence[Point]
    """By rising `x`. One whose `cell.value` is None has nothing to draw but its note."""


@dataclass(frozen=True, slots=True)
class Reference:
    """A line at one score, such as chance."""

    value: float
    label: str


@dataclass(frozen=True, slots=True)
class Chart:
    """Scores with their 95% intervals along one axis."""

    kind: Kind
    title: str
    measure: Measure
    x: Axis
    score_label: str
    series: Sequence[Series]
    reference: Reference | None = None
    notes: Sequence[str] = ()
    """What the chart leaves out. They belong in the picture."""
    part: str = ""
    """What tells it from other charts of its kind: a degradation's name, or a codebook's."""
    scope: str = ""
    """Which of the items its runs had, if all had the same part."""

    @property
    def is_curve(self) -> bool:
        """Whether a series' points are joined. If not, each place is a row, and scores run across."""
        return self.kind not in ("scores", "changes")

    @property
    def percent(self) -> bool:
        """Whether the values are fractions, which `score_label` promises as percentages."""
        return is_percentage(self.measure.metric)

    @property
    def footnotes(self) -> list[str]:
        """What each hollow point leaves out. A curve whose every point leaves out the same has one line."""
        lines = []
        for series in self.series:
            notes = {point.footnote for point in series.points}
            if self.is_curve and len(series.points) > 1 and len(notes) == 1:
                lines += [f"{series.label}: {note}" for note in notes if note]
            else:
                lines += [f"{self.name_of(series, p)}: {p.footnote}" for p in series.points if p.is_hollow]
        return lines

    def name_of(self, series: Series, point: Point) -> str:
        if self.kind in ("bit_rate", "checkpoints"):
            return point.run
        place = self.x.places[int(point.x)].name
        if self.is_curve:
            return f"{series.label} at {place}"
        return f"{place}, {series.label}" if len(self.series) > 1 else place


def charts_of(comparison: BenchmarkComparison) -> list[Chart]:
    """All that the runs allow, of the measure that they are ranked by. The scores come first."""
    return [
        scores_chart(comparison),
        *checkpoint_charts(comparison),
        *bit_rate_charts(comparison),
        *degradation_charts(comparison),
        *change_charts(comparison),
        *stability_charts(comparison),
    ]


def scores_chart(comparison: BenchmarkComparison) -> Chart:
    """A row for each run, by rank. The first series is the headline, and the others are its other rules."""
    entries, headline = comparison.ranked, comparison.headline
    cells = {headline.rule: headline_cells(comparison)} | {
        measure.rule: [score_cell(comparison.score(entry, measure)) for entry in entries]
        for measure in comparison.measures
        if measure.metric == headline.metric and measure != headline
    }
    series = [
        Series(rule, [Point(at, cell, entries[at].label) for at, cell in enumerate(column) if cell.text])
        for rule, column in cells.items()
    ]
    ranks = fact_cells(comparison, "rank")
    scopes, _ = scopes_of(entries)
    places = [Place(e.label, rank.text, scopes[e.label]) for e, rank in zip(entries, ranks, strict=True)]
    axis = Axis("System", "named", places)
    label = comparison.heading(headline, headline.rule if series[1:] else "careful")
    chart = Chart("scores", "Scores", headline, axis, label, series, _chance(comparison))
    return with_scopes(comparison, chart)


def checkpoint_charts(comparison: BenchmarkComparison) -> Iterator[Chart]:
    curves = find_curves(comparison.given)
    if any(len(curve.points) > 1 for curve in curves):
        series = [Series(curve.label, _points(comparison, curve.points.items())) for curve in curves]
        steps = sorted({step for curve in curves for step in curve.points})
        # On a linear axis, steps that double would crowd at the left.
        axis = Axis("Step", "log" if steps[0] > 0 and 5 * median(steps) < steps[-1] else "linear")
        yield _curves(comparison, "checkpoints", "Checkpoints", axis, series)


def bit_rate_charts(comparison: BenchmarkComparison) -> Iterator[Chart]:
    found = find_rate_curves(comparison.given)
    series = [
        Series(curve.label, points) for curve in found.curves if (points := _points(comparison, curve.points))
    ]
    if series and comparison.headline.metric != BIT_RATE:
        axis = Axis(heading(BIT_RATE, None), "log")
        yield _curves(comparison, "bit_rate", "Quality against bit rate", axis, series, found.notes)


def degradation_charts(comparison: BenchmarkComparison) -> Iterator[Chart]:
    """One for each degradation or codec that was applied at several levels."""
    for family, levels in _levels_by_family(comparison.variants).items():
        series = [
            Series(entry.label, points)
            for entry in comparison.ranked
            for points in [list(_points_by_variant(comparison, entry, levels))]
            if any(point.variant != ORIGINAL for point in points)
        ]
        places = [Place(level) for level in levels.values()]
        axis = Axis(_DEGRADATIONS.get(family, f"Bit rate of {family}"), "named", places)
        title = f"{'Under' if family in _DEGRADATIONS else 'Through'} {family}"
        if series:
            yield replace(_curves(comparison, "degradation", title, axis, series), part=family)


def change_charts(comparison: BenchmarkComparison) -> Iterator[Chart]:
    """The original minus each variant, as a run's own table and an audit's notes have it."""
    headline = comparison.headline
    changes = [
        (entry, found)
        for entry in comparison.ranked
        for found in entry.run.differences
        if not found.group and (found.metric, found.rule) == (headline.metric, headline.rule)
    ]
    if not changes:
        return
    several = len(comparison.given) > 1
    places = [
        Place(f"{found.b} · {entry.label}" if several else found.b, remark=_size_and_p(found))
        for entry, found in changes
    ]
    points = [
        Point(at, _change_cell(comparison, entry, found), entry.label, found.b)
        for at, (entry, found) in enumerate(changes)
    ]
    chart = Chart(
        "changes",
        "Original minus variant",
        headline,
        Axis("Variant", "named", places),
        f"{heading(headline.metric, None)}: original minus variant",
        [Series("original minus variant", points)],
        Reference(0, "no change"),
    )
    yield with_scopes(comparison, chart)


def stability_charts(comparison: BenchmarkComparison) -> Iterator[Chart]:
    """The share of token ids that survive each round of coding: in all codebooks, and then in each."""
    measure = Measure("id_match", "careful")
    books: dict[str, dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for entry in comparison.ranked:
        for score in entry.run.scores:
            if score.metric == measure.metric and "round" in score.group:
                cell = score_cell(entry.alone(score, entry.score_set_of(score)))
                point = Point(int(score.group["round"]) - 1, cell, entry.label)
                books[score.group.get("codebook", _ALL_CODEBOOKS)][entry.label].append(point)
    for book, by_run in books.items():
        axis = Axis("Round", "named", [Place(str(at + 1)) for at in range(max(map(len, by_run.values())))])
        series = [Series(label, points) for label, points in by_run.items()]
        part = "all codebooks" if book == _ALL_CODEBOOKS else f"codebook {book}"
        label = f"{heading(measure.metric, True)}, {part}"
        chart = Chart("stability", "Stability by round", measure, axis, label, series, part=part)
        yield with_scopes(comparison, chart)


def _chance(comparison: BenchmarkComparison) -> Reference | None:
    """Only if it holds for all, as it does not for runs on different items."""
    chances = [found.score.chance for found in comparison.scores.values() if found]
    alike = len({format_value(comparison.headline.metric, chance) for chance in chances}) == 1
    return Reference(chances[0], "chance") if alike and chances[0] else None


def _curves(
    comparison: BenchmarkComparison,
    kind: Kind,
    title: str,
    axis: Axis,
    series: Sequence[Series],
    notes: Sequence[str] = (),
) -> Chart:
    headline = comparison.headline
    chart = Chart(kind, title, headline, axis, comparison.heading(headline), series, notes=notes)
    return with_scopes(comparison, chart)


def with_scopes(comparison: BenchmarkComparison, chart: Chart) -> Chart:
    """Marks the points of a run that had only some of the items."""
    drawn = {point.run for each in chart.series for point in each.points}
    scopes, shared = scopes_of([entry for entry in comparison.given if entry.label in drawn])
    series = [
        Series(each.label, [replace(point, scope=scopes[point.run]) for point in each.points])
        for each in chart.series
    ]
    return replace(chart, series=series, scope=shared)


def scopes_of(entries: Sequence[Entry]) -> tuple[dict[str, str], str]:
    """By label, which of the items a partial run had; or else what holds for all alike."""
    scopes = {entry.label: entry.scope for entry in entries}
    if len(set(scopes.values())) == 1:
        return dict.fromkeys(scopes, ""), entries[0].scope
    return scopes, ""


def scope_notes(scope: str, place: str = " here") -> list[str]:
    return [f"Every run{place} is partial: {scope}."] if scope else []


def _points(comparison: BenchmarkComparison, placed: Iterable[tuple[float, Entry]]) -> list[Point]:
    return [
        Point(x, score_cell(found), entry.label) for x, entry in placed if (found := comparison.scores[entry])
    ]


def _points_by_variant(
    comparison: BenchmarkComparison, entry: Entry, variants: Iterable[str]
) -> Iterator[Point]:
    for at, variant in enumerate(variants):
        if found := comparison.score(entry, comparison.headline.under(variant)):
            yield Point(at, score_cell(found), entry.label, variant)


def _levels_by_family(variants: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
    """Each variant's level as it was written, from the original to the hardest. Speeds lie around it."""
    families: dict[str, list[tuple[float, str, str]]] = defaultdict(list)
    for variant in variants:
        if found := _LEVEL.fullmatch(variant):
            amount = float(found["number"]) * (1000 if found["thousands"] else 1)
            rising = found["family"] in ("reverb", "speed")
            families[found["family"]].append((amount if rising else -amount, variant, found["level"]))
    return {
        family: {
            variant: level
            for _, variant, level in sorted(
                [(1.0 if family == "speed" else float("-inf"), ORIGINAL, ORIGINAL), *levels]
            )
        }
        for family, levels in families.items()
        if len(levels) > 1
    }


def _size_and_p(found: Difference) -> str:
    p = "" if found.p is None else f", {state_p(found.p)}"
    return f"n = {found.n:,}{p}"


def _change_cell(comparison: BenchmarkComparison, entry: Entry, found: Difference) -> Cell:
    headline = comparison.headline
    sides = {name: score_cell(comparison.score(entry, headline.under(name))) for name in (found.b, ORIGINAL)}
    left_out = "; ".join(f"{side.left_out} in {name}" for name, side in sides.items() if side.left_out)
    return Cell(
        format_value(found.metric, found.value, unit=False, signed=True),
        format_interval(found.metric, found.low, found.high),
        found.value,
        found.low,
        found.high,
        found.n,
        note=left_out,
        left_out=left_out,
    )
