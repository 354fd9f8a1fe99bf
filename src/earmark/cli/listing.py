"""`earmark list`."""

from collections.abc import Mapping
from shlex import quote
from typing import Annotated

import typer

import earmark
from earmark.cli import flags
from earmark.cli.output import print_json, reporting_errors


def list_names(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="A suite, such as fleurs, or your own benchmark's file."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Show the benchmarks, the kinds of model, and the codecs."""
    from earmark.benchmarks.audiocodecbench.registry import CORPUS_NAMES, PROTOCOL, describe_corpora
    from earmark.codecs.registry import CODEC_FORMS
    from earmark.models.system import SCHEMES, registered_schemes
    from earmark.report.listing import by_kind, under
    from earmark.report.table import Cell, ReportTable
    from earmark.report.terminal import open_console, print_line, print_table

    benchmarks = earmark.list_benchmarks()
    corpora = describe_corpora(name) if name else {}
    if corpora:
        benchmarks = {}
    elif name is not None:
        with reporting_errors():
            benchmarks = under(name, benchmarks)
    schemes = SCHEMES | {each: f"NAME: from {entry.value}" for each, entry in registered_schemes().items()}
    if as_json:
        names = [*corpora] or CORPUS_NAMES
        print_json({"benchmarks": benchmarks, "models": schemes, "codecs": CODEC_FORMS, "corpora": names})
        return
    console = open_console()

    def show(title: str, meanings: Mapping[str, str]) -> None:
        rows = [[Cell(each), Cell(meaning)] for each, meaning in meanings.items()]
        print_table(console, ReportTable(title, [Cell(title), Cell()], rows, labels=2))
        console.print()

    if corpora:
        show("CORPUS", corpora)
        first = next(iter(corpora))
        print_line(console, f"To evaluate a codec: earmark codec CODEC --data {name}")
        if name == PROTOCOL:
            print_line(console, "That takes every corpus above, so begin with a sample of one:")
            print_line(console, f"  earmark codec opus:6k --data {first} --metrics pesq,stoi --limit 20")
        print_line(console, f"To read a copy that you have: --data {first}=FOLDER")
        print_line(console, "`earmark list` shows the codecs.")
        return
    if name is not None:
        show("BENCHMARK", benchmarks)
        print_line(console, f"To try a model on a sample: earmark run {quote(name)} --model SPEC --limit 20")
        return
    models = {}
    for scheme, description in schemes.items():
        form, _, meaning = description.partition(": ")
        models[f"{scheme}:{form}"] = meaning
    sections = {
        **by_kind(benchmarks),
        "Your own": {
            "FILE": "your own table: CSV, TSV, JSON, JSONL, Parquet or xlsx",
            "FILE.yaml": "your own benchmark",
            "python:FILE.py:NAME": "your own earmark.Benchmark",
        },
        "--model": {**models, "ASR+LM": "a cascade: the first SPEC transcribes, the second answers"},
        "CODEC": CODEC_FORMS,
    }
    for title, meanings in sections.items():
        show(title, meanings)
    print_line(console, f"Corpora for `earmark codec --data`: {', '.join(CORPUS_NAMES)}")
    print_line(
        console, "\n`earmark list NAME` shows a suite's members, and the further benchmarks of that name."
    )
