"""A comparison as its user sees it: as tables in any format, or as JSON."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from earmark.arguments import PathLike, as_names
from earmark.atomic import writing_output
from earmark.errors import InputError
from earmark.report.columns import ChosenColumns
from earmark.report.contents import Contents, views_of
from earmark.report.curves import curves_json
from earmark.report.table import Cell, ReportTable
from earmark.report.writers import WRITERS, check_format
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.compared import ComparedRuns
from earmark.results.compare.flags import Flag
from earmark.results.compare.joining import folders_of
from earmark.results.compare.means import by_suite_and_rule, mean_differences
from earmark.results.transcripts import analysis_json
from earmark.store.manifest import AgainstEntry
from earmark.text import inert, listed
from earmark.types import ORIGINAL, Against


class Comparison:
    """Runs side by side. Get one from `compare`."""

    def __init__(
        self, compared: ComparedRuns, against: AgainstEntry | None = None, chosen: ChosenColumns | None = None
    ) -> None:
        self._compared = compared
        self._against = against
        self._chosen = chosen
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
        named = [*as_names(tables), *(["summary"] if summary else [])]
        contents = Contents(self._compared, self._chosen, format, named)
        shown, kinds = contents.tables(), contents.kinds
        unshown = () if "win-rates" in kinds else self._compared.win_rates.flags
        warnings = [f"Warning: {flag.message}" for flag in self._flags() if flag not in unshown]
        if self._chosen and (lost := self._chosen.without_place(kinds)):
            warnings.append(f"Warning: This table has no place for {listed(lost)}. --tables chooses another.")
        if lacking := contents.lacking():
            warnings.append(f"Warning: These runs give no table of {listed(lacking)}.")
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
        # The columns of a published table are no metrics, and leave the headline to be drawn.
        views = views_of(compared.benchmarks, self._chosen) or compared.benchmarks
        plan = plan_figure(views, kind, compared.by)
        from earmark.report.plots import write_figure

        with writing_output(file, "Name another file for --plot.") as output:
            missing = write_figure(plan, output, file.suffix.lower().removeprefix("."))
        messages = [flag.message for flag in self._flags() if flag not in compared.win_rates.flags]
        messages += plan.warnings
        if missing:
            messages.append(
                f"No installed font has {missing}, so {file} shows code points instead. "
                "Install one that does, such as a Noto font, or write an SVG."
            )
        self._warn([f"Warning: {message}" for message in messages])

    def to_json(self) -> dict[str, Any]:
        return self._json(Contents(self._compared, self._chosen, "json").tables())

    def __repr__(self) -> str:
        runs = sum(len(each.given) for each in self._compared.benchmarks)
        return f"<Comparison of {runs} runs, with {len(self.warnings)} warnings>"

    def _repr_markdown_(self) -> str:
        """A notebook shows all that a terminal does."""
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        verdict = self._against.notes if self._against else []
        tables = Contents(self._compared, self._chosen, "markdown", [] if self._chosen else ["all"]).tables()
        return WRITERS["markdown"](tables, [*warnings, *verdict])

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
    for (a, b), overlap in comparison.pairs.items():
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
