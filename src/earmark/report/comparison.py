"""A comparison as its user sees it: as tables in any format, or as JSON."""

import json
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import asdict
from typing import Any

from earmark.arguments import PathLike, as_names
from earmark.atomic import writing_output
from earmark.errors import InputError
from earmark.report import leaderboards
from earmark.report.columns import ChosenColumns
from earmark.report.curves import curve_tables, curves_json, is_one_curve
from earmark.report.means import mean_difference_tables, mean_tables
from earmark.report.overview import overview_table
from earmark.report.published import published_table
from earmark.report.table import Cell, ReportTable
from earmark.report.writers import WRITERS, check_format
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.compared import ComparedRuns
from earmark.results.compare.flags import Flag
from earmark.results.compare.joining import folders_of
from earmark.results.compare.means import by_suite_and_rule, mean_differences
from earmark.results.transcripts import analysis_json
from earmark.store.manifest import AgainstEntry
from earmark.text import inert, listed, suggest
from earmark.types import ORIGINAL, Against

TABLES = (
    "summary",
    "published",
    "means",
    "win-rates",
    "leaderboard",
    "groups",
    "steps",
    "variants",
    "differences",
)
"""The kinds of table, by the names that `--tables` takes."""

PAPER_FORMATS = ("markdown", "latex")
"""These hold only the table that was asked for."""


class Comparison:
    """Runs side by side. Get one from `compare`."""

    def __init__(
        self, compared: ComparedRuns, against: AgainstEntry | None = None, show: Sequence[str] = ()
    ) -> None:
        self._compared = compared
        self._against = against
        self._chosen = ChosenColumns(show, compared) if show else None
        self._warned: set[str] = set()

    @property
    def against(self) -> Against | None:
        """With `fail_if_worse`, the verdict on the second run."""
        return None if self._against is None else self._against.result

    @property
    def warnings(self) -> tuple[str, ...]:
        """What makes the comparison less than like for like."""
        return tuple(flag.message for flag in self._flags())

    def render(
        self, format: str = "table", *, summary: bool = False, tables: str | Iterable[str] = ()
    ) -> str:
        """The comparison as `table` (for a terminal), `markdown`, `latex`, `csv` or `json`.

        Markdown and LaTeX hold only the table that was asked for. Warnings are part of `table`, and
        otherwise go to standard error.

        Args:
            summary: Only the table of systems by benchmarks.
            tables: Only these kinds of table, such as `"differences"`, or `"all"`.
        """
        check_format(format, [*WRITERS, "json"])
        if summary and not self._compared.benchmarks:
            raise InputError("--summary needs runs. Name some, or their folder.")
        named = _read_kinds([*as_names(tables), *(["summary"] if summary else [])])
        kinds = named or self._usual_kinds(format)
        shown = self._tables(kinds, format, named=bool(named) and kinds != set(TABLES))
        unshown = () if "win-rates" in kinds else self._compared.win_rates.flags
        warnings = [f"Warning: {flag.message}" for flag in self._flags() if flag not in unshown]
        verdict = self._against.notes if self._against else []
        if format == "table":
            self._warned.update(warnings)
            return WRITERS[format](shown, [*warnings, *verdict])
        self._warn(warnings)
        if format == "json":
            whole = _table_json(shown[0]) if summary and kinds == {"summary"} else self._json(shown)
            return json.dumps(whole, allow_nan=False) + "\n"
        return WRITERS[format](shown, verdict)

    def plot(self, path: PathLike, *, chart: str | None = None) -> None:
        """Write a figure for a paper, with a panel for each benchmark and shown metric.

        Args:
            path: Its ending chooses the format: `.svg`, `.pdf` or `.png`.
            chart: `"checkpoints"`, `"degradation"`, `"bit-rate"`, `"scores"`, `"changes"` or `"stability"`.
                By default the first of these that holds all the runs.
        """
        from earmark.report.figure import check_plot, plan_figure

        file, kind = check_plot(path, chart)
        compared = self._compared
        plan = plan_figure(
            [view for each in compared.benchmarks for view in self._views(each)], kind, compared.by
        )
        from earmark.report.plots import write_figure

        with writing_output(file, "Name another file for --plot.") as output:
            missing = write_figure(plan, output, file.suffix.lower().removeprefix("."))
        messages = [flag.message for flag in self._flags() if flag not in compared.win_rates.flags]
        if missing:
            messages.append(
                f"No installed font has {missing}, so {file} shows code points instead. "
                "Install one that does, such as a Noto font, or write an SVG."
            )
        self._warn([f"Warning: {message}" for message in messages])

    def to_json(self) -> dict[str, Any]:
        return self._json(self._tables(self._usual_kinds("json"), "json"))

    def __repr__(self) -> str:
        runs = sum(len(each.given) for each in self._compared.benchmarks)
        return f"<Comparison of {runs} runs, with {len(self.warnings)} warnings>"

    def _repr_markdown_(self) -> str:
        """A notebook shows all that a terminal does."""
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        verdict = self._against.notes if self._against else []
        return WRITERS["markdown"](
            self._tables(self._usual_kinds("table"), "markdown"), [*warnings, *verdict]
        )

    def _warn(self, warnings: Sequence[str]) -> None:
        """Each only once, though a table and a figure both rest on it."""
        for warning in warnings:
            if warning not in self._warned:
                print(inert(warning), file=sys.stderr)
        self._warned.update(warnings)

    def _json(self, tables: Sequence[ReportTable]) -> dict[str, Any]:
        # Keys may be added, here and below, but none may change.
        compared, benchmarks = self._compared, self._compared.benchmarks
        curves = [curve for each in benchmarks for curve in curves_json(each)]
        return {
            "runs": [run for each in benchmarks for run in _runs_json(each)],
            "differences": [found for each in benchmarks for found in _differences_json(each, compared.by)],
            "pairs": [pair for each in benchmarks for pair in _pairs_json(each)],
            "flags": [asdict(flag) for flag in self._flags()],
            "win_rates": [asdict(rate) for rate in compared.win_rates.rates],
            "means": [mean.to_json() for mean in compared.means],
            "mean_differences": [
                {"suite": family[0].suite, **asdict(found)}
                for family in by_suite_and_rule(compared.means)
                for found in mean_differences(family)
            ],
            **({"curves": curves} if curves else {}),
            "tables": list(map(_table_json, tables)),
            **({"against": asdict(self.against)} if self.against else {}),
        }

    def _flags(self) -> list[Flag]:
        compared, chosen = self._compared, self._chosen
        left_out = [
            Flag(each.benchmark, "show", f"{each.title} is left out: it has no column that --show names.")
            for each in compared.benchmarks
            if chosen and not chosen.of(each) and not compared.is_placed(each)
        ]
        return [*compared.flags, *left_out]

    def _usual_kinds(self, format: str) -> set[str]:
        """Where none is named: the one that the options ask for, or else all."""
        compared, chosen = self._compared, self._chosen
        benchmarks = compared.benchmarks
        if format not in PAPER_FORMATS and not chosen:
            return set(TABLES) - ({"differences"} if format in ("csv", "json") else set())
        asked = {"groups"} if compared.by and any(map(self._views, benchmarks)) else set()
        if any(not chosen or chosen.published(placing) for placing in compared.placings):
            asked.add("published")
        if asked:
            return asked
        if chosen and any(chosen.of(each) != chosen.measures(each) for each in benchmarks):
            return {"leaderboard"}  # no other has a place for sizes or costs
        if len(benchmarks) > 1:
            return {"summary"}
        if chosen:
            return {"leaderboard"}
        headline, entries = benchmarks[0].headline, benchmarks[0].given
        if is_one_curve(benchmarks[0]):
            return {"steps"}
        varied = any(headline.under(name) in e.score_sets for name in benchmarks[0].variants for e in entries)
        return {"variants" if varied else "leaderboard"}

    def _views(self, comparison: BenchmarkComparison) -> list[BenchmarkComparison]:
        """It, with each chosen measure as its headline. Most tables have room for only one."""
        return (
            list(map(comparison.under, self._chosen.measures(comparison))) if self._chosen else [comparison]
        )

    def _tables(self, kinds: Collection[str], format: str, *, named: bool = False) -> list[ReportTable]:
        """People read the summary first. Programs find it last, since some count the tables before it."""
        compared = self._compared
        summary = list(self._summary()) if "summary" in kinds and (named or compared.benchmarks[1:]) else []
        details = list(self._details(kinds, drawn=format == "table"))
        if not summary and not details:
            offered = [kind for kind in TABLES[1:] if next(self._details([kind], drawn=False), None)]
            raise InputError(
                f"--tables: these runs give no table of {listed(sorted(kinds))}. "
                f"They give: {', '.join(['summary', *offered])}."
            )
        return [*details, *summary] if format in ("csv", "json") else [*summary, *details]

    def _summary(self) -> Iterator[ReportTable]:
        viewed = copy(self._compared)
        viewed.benchmarks = [view for each in viewed.benchmarks for view in self._views(each)]
        if self._chosen:
            metrics = {view.headline.metric for view in viewed.benchmarks}
            viewed.means = [mean for mean in viewed.means if mean.metric in metrics]
        if viewed.benchmarks:
            yield overview_table(viewed)

    def _details(self, kinds: Collection[str], *, drawn: bool) -> Iterator[ReportTable]:
        compared, chosen = self._compared, self._chosen
        everything = {*kinds, "differences"} == {*TABLES}
        if "published" in kinds:
            for placing in compared.placings:
                if columns := (chosen.published(placing) if chosen else placing.board.columns):
                    yield published_table(placing, columns)
        if "means" in kinds:
            yield from mean_tables(compared.means)
        if "differences" in kinds:
            yield from mean_difference_tables(compared.means)
        if "win-rates" in kinds and compared.win_rates.rates and compared.shows_win_rates:
            yield leaderboards.win_rate_table(compared.win_rates)
        for comparison in compared.benchmarks:
            asked = compared.by if compared.by and comparison.groups(compared.by) else None
            unasked = (
                leaderboards.leading_tag(comparison) if not (everything and compared.benchmarks[1:]) else None
            )
            # A lone run's published table says all that its leaderboard would.
            is_said = (
                everything
                and len(comparison.given) == 1
                and not compared.by
                and compared.is_placed(comparison)
            )
            if "leaderboard" in kinds and not is_said:
                if not chosen:
                    yield leaderboards.leaderboard(comparison)
                elif chosen.of(comparison):
                    yield leaderboards.leaderboard(
                        comparison.under(chosen.lead(comparison)), chosen.of(comparison)
                    )
            for view in self._views(comparison):
                if (
                    "groups" in kinds
                    and not is_said
                    and (tag := asked or (unasked if everything or not compared.by else None))
                ):
                    yield leaderboards.group_table(view, tag)
                if "differences" in kinds and (asked or not (everything and is_one_curve(view))):
                    yield from leaderboards.difference_tables(view, asked)
                if "steps" in kinds:
                    yield from curve_tables(view, drawn=drawn)
                if "variants" in kinds:
                    yield from leaderboards.variant_tables(view, asked)
                if "differences" in kinds:
                    yield from leaderboards.difference_tables(view, asked, view.variants)


def _read_kinds(names: Sequence[str]) -> set[str]:
    kinds = set[str]()
    for name in names:
        typed = re.sub("[ _]", "-", name.lower()).removesuffix("s")
        found = [kind for kind in TABLES if typed in (kind.removesuffix("s"), "all")]
        if not found:
            raise InputError(f'--tables: there is no table "{name}". {suggest(name, [*TABLES, "all"])}')
        kinds.update(found)
    return kinds


def _runs_json(comparison: BenchmarkComparison) -> Iterator[dict[str, Any]]:
    for entry in comparison.ranked:
        found, rank = comparison.scores[entry], comparison.ranks.get(entry.label)
        analysis = entry.run.transcript_analysis
        varied = (entry.score(comparison.headline.under(variant)) for variant in comparison.variants)
        yield {
            "benchmark": comparison.benchmark,
            "system": entry.label,
            "run": str(entry.run.folder),
            "size": entry.size or None,
            "folders": [str(folder) for folder in folders_of(entry.run)],
            "score": asdict(found.score) if found else None,
            "omitted": dict(found.omitted) if found else {},
            "ranked_by": found.worst.value if found and rank and not found.worst.unbounded else None,
            "variants": [asdict(score) for score in varied if score],
            "rank": {"best": rank[0], "worst": rank[1]} if rank else None,
            "partial": entry.shortfall,
            "usage": dict(entry.usage),
            **({"transcripts": analysis_json(analysis)} if analysis else {}),
        }


def _differences_json(comparison: BenchmarkComparison, by: str | None) -> Iterator[dict[str, Any]]:
    tags = list(dict.fromkeys([*comparison.given[0].grouping.tags, *([by] if by else [])]))
    for variants in ([ORIGINAL], comparison.variants):
        for measure in dict.fromkeys([comparison.headline, *comparison.measures]):
            for found in comparison.differences(measure, tags, variants):
                yield {"benchmark": comparison.benchmark, **asdict(found)}


def _pairs_json(comparison: BenchmarkComparison) -> Iterator[dict[str, Any]]:
    for (a, b), overlap in comparison.overlaps.items():
        counts = asdict(overlap) | {"changed": len(overlap.changed)}
        yield {"benchmark": comparison.benchmark, "a": a.label, "b": b.label, **counts}


def _table_json(shown: ReportTable) -> dict[str, Any]:
    return {
        "title": shown.key or shown.title,
        "columns": [cell.key or cell.text.removesuffix(" (%)") for cell in shown.header],
        "headings": [cell.text for cell in shown.header],
        "rows": [[_cell_json(cell) for cell in row] for row in shown.rows],
        "notes": list(shown.notes),
    }


def _cell_json(cell: Cell) -> dict[str, Any]:
    return {
        "text": cell.key or cell.text,
        "value": cell.value,
        "low": cell.low,
        "high": cell.high,
        "n": cell.n,
        "best": cell.best,
        "remark": cell.note,
        "worst": cell.worst,
        "careful": cell.careful,
        "omitted": dict(cell.omitted),
    }
