"""`earmark score`."""

from typing import Annotated

import typer

import earmark
from earmark.cli import flags
from earmark.cli.output import RunPrinter, reporting_errors, reserving_stdout


def score(
    context: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN | FILE... | REFERENCES REPLIES...",
            help="A run's folder; files that each hold references and replies; "
            "or a benchmark or references, and then files of replies.",
        ),
    ],
    name: Annotated[
        list[str] | None,
        typer.Option(
            "--name", metavar="NAME", help="The system's name; once for each file of replies, in order."
        ),
    ] = None,
    as_json: flags.Json = False,
    reply_key: Annotated[
        str | None, flags.own_files(metavar="KEY", help="The column of the replies.")
    ] = None,
    language: Annotated[
        str | None, flags.own_files(metavar="CODE", help="The language of the rows that state none.")
    ] = None,
    format: Annotated[
        str | None,
        flags.own_files(metavar="kaldi|trn|lines", help="Of files with no header.  [default: by content]"),
    ] = None,
    data: flags.Data = None,
    limit: flags.Limit = None,
    limit_per_task: flags.LimitPerTask = None,
    where: flags.Where = None,
    seed: flags.Seed = None,
    column: flags.Column = None,
    answers: flags.Answers = None,
    encoding: flags.Encoding = None,
    asr: flags.Asr = None,
    speaker_model: flags.SpeakerModel = None,
    judge: flags.Judge = None,
    judge_prompt: flags.JudgePrompt = None,
    align: flags.Align = None,
    normaliser: flags.Normaliser = None,
    keywords: flags.Keywords = None,
    metrics: flags.Metrics = None,
    gap: flags.Gap = None,
    out: flags.Out = None,
    fresh: flags.Fresh = False,
    max_cost: flags.MaxCost = None,
    concurrency: flags.Concurrency = None,
    allow_failed: flags.AllowFailed = None,
    ray: flags.Ray = None,
    ray_workers: flags.RayWorkers = None,
    ray_cpus: flags.RayCpus = None,
    ray_gpus: flags.RayGpus = None,
) -> None:
    """Score a run again, or saved replies, without the model."""
    from earmark.api import run_folder_named_by

    with reporting_errors(), reserving_stdout() as stdout:
        is_run = len(sources) == 1 and run_folder_named_by(sources[0]) is not None
        # A stored run stays where it is.
        results = earmark.score_all(**flags.keywords(context, but=["out"] if is_run else []))
        printer = RunPrinter(stdout, as_json=as_json, allow_failed=allow_failed)
        runs = [] if as_json else list(results)  # JSON lines come as each run ends
        if len(runs) > 1 and len({run.benchmark for run in runs}) == 1 and all(run.scores for run in runs):
            printer.show_rivals(runs)
        else:
            for run in runs or results:
                printer.show(run)
        printer.finish()
