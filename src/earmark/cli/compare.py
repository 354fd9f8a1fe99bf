"""`earmark compare`."""

from pathlib import Path
from typing import Annotated

import typer

import earmark
from earmark.cli import flags
from earmark.cli.output import reporting_errors, warn
from earmark.errors import InputError, WorseError


def compare(
    runs: Annotated[
        list[Path] | None, typer.Argument(metavar="RUN...", help="Runs, or folders that hold runs.")
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Set the runs among their benchmark's published figures.")
    ] = False,
    benchmark: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep only this benchmark or suite.")
    ] = None,
    where: flags.Where = None,
    by: Annotated[str | None, typer.Option(metavar="TAG", help="Scores and differences by group.")] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="The metric to rank by.  [default: the headline]")
    ] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="NAME", help="careful, official or aligned.  [default: careful]")
    ] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC,...", help="The columns, such as pesq,stoi or wer,wer:official,size."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="FORMAT", help="table, markdown, latex, csv or json.  [default: table]"
        ),
    ] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Print only the table of systems by benchmarks.")
    ] = False,
    tables: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...",
            help="Print only these: leaderboard, groups, differences, variants, steps, means, win-rates, "
            "published, summary or all.  [default: in Markdown and LaTeX, the one that the options ask for]",
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the runs' scores, as .svg, .pdf or .png.")
    ] = None,
    chart: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="What --plot draws: checkpoints, degradation, bit-rate, scores, changes or stability.  "
            "[default: the first that holds all the runs]",
        ),
    ] = None,
    fail_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Of two runs: exit with status 4 if the second is worse.")
    ] = False,
    allow_failed: Annotated[
        int | None, typer.Option(metavar="N", help="Failed items that --fail-if-worse accepts.  [default: 0]")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Rank runs and test their differences, alone or among published figures."""
    with reporting_errors():
        if as_json and format not in (None, "json"):
            raise InputError(f"--json means --format json, not --format {format}. Keep one.")
        format = "json" if as_json else format or "table"
        if chart and not plot:
            raise InputError("--chart says what --plot draws. Add --plot FILE.")
        if plot:
            from earmark.report.figure import check_plot

            check_plot(plot, chart)

        def report(comparison: "earmark.Comparison") -> None:
            print(comparison.render(format, summary=summary, tables=tables or ()), end="", flush=True)
            if plot:
                comparison.plot(plot, chart=chart)
                warn(f"Saved the figure in {plot}")

        try:
            comparison = earmark.compare(
                runs or [],
                published=published,
                benchmark=benchmark,
                where=flags.parse_where(where),
                by=by,
                metric=metric,
                rule=rule,
                show=show or (),
                fail_if_worse=fail_if_worse,
                allow_failed=allow_failed,
            )
        except WorseError as error:
            report(error.result)
            raise
        report(comparison)
