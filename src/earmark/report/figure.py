"""What `compare --plot` draws: which charts, and the notes that make them true. `plots` does the drawing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark import extras
from earmark.arguments import PathLike, as_path
from earmark.errors import InputError
from earmark.report import charts
from earmark.report.charts import Chart, Place, Point, Series
from earmark.report.table import score_cell
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.formatting import metric_name
from earmark.text import listed, suggest

_SUFFIXES = (".svg", ".pdf", ".png")

_Panel = tuple[BenchmarkComparison, Chart]
_Maker = Callable[[BenchmarkComparison], Iterable[Chart]]
CHARTS: Mapping[str, _Maker] = {
    "checkpoints": charts.checkpoint_charts,
    "degradation": charts.degradation_charts,
    "bit-rate": charts.bit_rate_charts,
    "scores": lambda comparison: [_headline_chart(comparison)],
    "changes": charts.change_charts,
    "stability": lambda comparison: list(charts.stability_charts(comparison))[:1],
}
"""By the name that `--chart` takes. Unasked, the first that the runs allow is drawn."""


@dataclass(frozen=True, slots=True)
class FigurePlan:
    charts: Sequence[Chart]
    """All of one kind."""
    notes: Sequence[str]
    warnings: Sequence[str] = ()

    @property
    def texts(self) -> Iterator[str]:
        yield from self.notes
        for chart in self.charts:
            yield from (chart.title, chart.score_label, chart.x.label)
            yield from (place.name for place in chart.x.places)
            yield from (series.label for series in chart.series)


def check_plot(path: PathLike, chart: str | None) -> tuple[Path, str | None]:
    """Refuses what is bound to fail, before any run is read."""
    file = as_path(path, "The plot's file")
    if file.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--plot {file}: end the name in .svg, .pdf or .png, which chooses the format.")
    kind = chart and chart.lower().replace("_", "-").replace(" ", "-")
    if kind and kind not in CHARTS:
        raise InputError(f'--chart: there is no chart "{chart}". {suggest(kind, CHARTS)}')
    extras.require("plot", "matplotlib", needed_for="--plot")
    return file, kind


def plan_figure(views: Sequence[BenchmarkComparison], kind: str | None, by: str | None) -> FigurePlan:
    """`views` has one for each benchmark and measure."""
    if not views:
        raise InputError("--plot draws the scores of runs. Name some, or their folder.")
    if by and kind not in (None, "scores"):
        raise InputError(f"--by splits only the chart of scores, and not that of {kind}. Drop one of them.")
    kind, warnings = (kind or "scores", []) if kind or by else _usual_kind(views)
    panels = [
        (view, chart) for view in views for chart in (_group_charts(view, by) if by else CHARTS[kind](view))
    ]
    if not panels:
        offered = [name for name, make in CHARTS.items() if any(list(make(view)) for view in views)]
        raise InputError(f"These runs give no chart of {kind}. They give: {', '.join(offered)}.")
    several = len({view.benchmark for view, _ in panels}) > 1
    drawn = [replace(chart, title=view.title if several else "") for view, chart in panels]
    if kind == "stability":  # the same for every measure
        drawn = list({chart.title: chart for chart in drawn}.values())
    undrawn = {view.title: None for view in views if all(view.title != each.title for each, _ in panels)}
    notes = [_method_note(panels), *_omission_notes(panels)]
    notes += [note for chart in drawn for note in chart.notes]
    notes += _unplaced_variants(panels) if kind == "degradation" else []
    notes += [f"There is no such chart of {listed(undrawn)}."] if undrawn else []
    drawn = drawn if drawn[0].is_curve else _with_same_rows(drawn)
    return FigurePlan(drawn, [*dict.fromkeys(notes)], warnings)


def _usual_kind(views: Sequence[BenchmarkComparison]) -> tuple[str, list[str]]:
    """A curve, if every benchmark has one with more than a point, and no run is missing from it.

    Otherwise the scores, with a warning for each curve that only lacks some runs.
    """

    def missing(make: _Maker, benchmark: str) -> list[str] | None:
        alike = [view for view in views if view.benchmark == benchmark]
        runs = [p.run for view in alike for chart in make(view) for each in chart.series for p in each.points]
        expected = alike[0].given
        if make is charts.checkpoint_charts:  # a later run at its step stands for a checkpoint
            expected = [entry for entry in expected if entry.manifest.system.step is None]
        return [e.label for e in expected if e.label not in runs] if len(runs) > len(alike) else None

    warnings = []
    for kind in ("checkpoints", "degradation", "bit-rate"):
        found = [missing(CHARTS[kind], name) for name in dict.fromkeys(view.benchmark for view in views)]
        if None in found:
            continue
        if not (labels := dict.fromkeys(label for each in found for label in each or ())):
            return kind, []
        warnings.append(
            f"The {kind} chart has no place for {listed(labels)}, so the figure shows the scores. "
            f"--chart {kind} draws it for the other runs."
        )
    return "scores", warnings


def _unplaced_variants(panels: Sequence[_Panel]) -> list[str]:
    drawn = {point.variant for _, chart in panels for series in chart.series for point in series.points}
    others = dict.fromkeys(name for view, _ in panels for name in view.variants if name not in drawn)
    return [f"Not drawn, for lack of several levels: {listed(others)}."] if others else []


def _headline_chart(comparison: BenchmarkComparison) -> Chart:
    """Under the one rule that was asked for."""
    chart = charts.scores_chart(comparison)
    series = [replace(chart.series[0], label="")]
    return replace(chart, series=series, score_label=comparison.heading(comparison.headline))


def _group_charts(comparison: BenchmarkComparison, tag: str) -> Iterator[Chart]:
    groups, series = comparison.groups(tag), []
    for entry in comparison.ranked:
        scores = (comparison.score(entry, comparison.headline, {tag: [group]}) for group in groups)
        points = [Point(at, score_cell(found), entry.label) for at, found in enumerate(scores) if found]
        series.append(Series(entry.label, points))
    axis = charts.Axis(tag, "named", [*map(Place, groups)])
    if groups:
        chart = replace(_headline_chart(comparison), x=axis, series=series, reference=None, part=tag)
        yield charts.with_scopes(comparison, chart)


def _method_note(panels: Sequence[_Panel]) -> str:
    """An axis names any rule but the careful one."""
    rules = {chart.measure.rule for _, chart in panels}
    rule = f"{rules.pop()} rule" if len(rules) == 1 else "careful rule, unless an axis names another"
    return f"95% intervals; {rule}."


def _omission_notes(panels: Sequence[_Panel]) -> Iterator[str]:
    """A sentence for each run with a hollow point. Unlike on a page, they share a few lines."""
    by_run: dict[str, dict[str, None]] = defaultdict(dict)
    benchmarks = {view.title for view, _ in panels}
    several_metrics = len({(view.title, chart.measure) for view, chart in panels}) > len(benchmarks)
    for view, chart in panels:
        on = f" on {view.title}" if len(benchmarks) > 1 else ""
        yield from charts.scope_notes(chart.scope, on)
        metric = metric_name(chart.measure.metric) if several_metrics else ""
        for point in (point for series in chart.series for point in series.points if point.is_hollow):
            where = ", ".join(filter(None, [metric, _where(chart, point)]))
            parts = [
                f"{part} ({where})" if where else part for part in point.cell.left_out.split("; ") if part
            ]
            by_run[point.run + on] |= dict.fromkeys(filter(None, [point.scope, *parts]))
    if by_run:
        runs = "; ".join(f"{run}: {', '.join(said)}" for run, said in by_run.items())
        yield f"Hollow points leave items out. {runs}."


def _where(chart: Chart, point: Point) -> str:
    """What tells the point from the others of its run."""
    if chart.kind == "degradation":
        return point.variant
    is_group = chart.kind == "scores" and chart.part
    return chart.x.places[int(point.x)].name if is_group else ""


def _with_same_rows(panels: Sequence[Chart]) -> list[Chart]:
    """In the first one's order, so that one list of names serves all, unless most rows would be empty."""
    names = list(dict.fromkeys(place.name for chart in panels for place in chart.x.places))
    if any(2 * len(chart.x.places) <= len(names) for chart in panels):
        return list(panels)

    def aligned(chart: Chart) -> Chart:
        rows = [names.index(place.name) for place in chart.x.places]
        series = [
            replace(each, points=[replace(point, x=rows[int(point.x)]) for point in each.points])
            for each in chart.series
        ]
        return replace(chart, x=replace(chart.x, places=[*map(Place, names)]), series=series)

    return [*map(aligned, panels)]
