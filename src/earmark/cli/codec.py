"""`earmark codec`."""

import os
import shlex
from functools import partial
from typing import Annotated

import typer

import earmark
from earmark.cli import flags
from earmark.cli.output import RunPrinter, reporting_errors, reserving_stdout
from earmark.errors import InputError

_measuring = partial(typer.Option, rich_help_panel="What is measured")
_Concurrency = Annotated[
    int | None, flags.running(metavar="N", help="Clips measured at once.  [default: one a core]")
]


def codec(
    context: typer.Context,
    codecs: Annotated[
        list[str] | None,
        typer.Argument(metavar="CODEC...", help="Such as opus:6k,12k or encodec:6k; see `earmark list`."),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="A folder of audio, a table, or a corpus by name. Repeatable."),
    ] = None,
    config: flags.Config = None,
    as_json: flags.Json = False,
    axes: Annotated[
        list[str] | None,
        _measuring(metavar="A,B", help="Of reconstruction, stability, perplexity, probes.  [default: all]"),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        _measuring(metavar="A,B", help="Of reconstruction, such as pesq,stoi or python:FILE.py:NAME."),
    ] = None,
    asr: Annotated[
        str | None, _measuring(metavar="SPEC", help="For WER.  [default: hf:openai/whisper-base]")
    ] = None,
    speaker_model: Annotated[
        str | None,
        _measuring(metavar="SPEC", help="For speaker similarity.  [default: ecapa, or else WavLM]"),
    ] = None,
    preset: Annotated[
        str | None, _measuring(metavar="small|paper", help="The language model.  [default: small, on a CPU]")
    ] = None,
    probe_head: Annotated[
        str | None,
        _measuring(metavar="linear|paper", help="paper adds the paper's head, as the official rule."),
    ] = None,
    probe_epochs: Annotated[
        int | None, _measuring(metavar="N", help="For the paper's head.  [default: the task's]")
    ] = None,
    limit: flags.Limit = None,
    where: flags.Where = None,
    seed: flags.Seed = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    normaliser: flags.Normaliser = None,
    gap: flags.Gap = None,
    out: flags.Out = None,
    fresh: flags.Fresh = False,
    concurrency: _Concurrency = None,
    allow_failed: flags.AllowFailed = None,
    ray: flags.Ray = None,
    ray_workers: flags.RayWorkers = None,
    ray_cpus: flags.RayCpus = None,
    ray_gpus: flags.RayGpus = None,
) -> None:
    """Evaluate codecs: reconstruction, ID stability, perplexity and probes."""
    with reporting_errors(), reserving_stdout() as stdout:
        if codecs and not data and not config:
            _refuse_data_among(codecs)
        results = earmark.run_codecs(
            codecs or [], data or [], **flags.keywords(context, but=["codecs", "data"])
        )
        printer = RunPrinter(
            stdout, as_json=as_json, allow_failed=flags.allowed_failures(allow_failed, config, encoding)
        )
        for result in results:  # so far all is only planned: each turn of this loop makes one run
            printer.show(result)
        printer.finish()


def _refuse_data_among(codecs: list[str]) -> None:
    """`earmark run` takes its data as an argument, so it is natural to try that here."""
    from earmark.benchmarks.audiocodecbench.registry import CORPUS_NAMES

    for at, word in enumerate(codecs):
        if os.path.lexists(word) or word in CORPUS_NAMES or word.startswith("hub:"):
            others = [*codecs[:at], *codecs[at + 1 :]] or ["CODEC"]
            raise InputError(
                f"The audio goes after --data: earmark codec {shlex.join([*others, '--data', word])}"
            )
