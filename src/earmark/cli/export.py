"""`earmark export`."""

from pathlib import Path
from typing import Annotated

import typer

import earmark
from earmark.cli.output import reporting_errors, warn


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    format: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="jsonl, csv, the benchmark's own (such as mmau), model-index (a model card's metadata), "
            "or audio: spoken replies, or a codec's.",
        ),
    ],
    to: Annotated[Path, typer.Option(metavar="PATH", help="The file to write; for audio, a new folder.")],
) -> None:
    """Write a run's items, replies and scores to a file."""
    from earmark.results.formatting import format_count

    with reporting_errors():
        stored = earmark.load_run(run)
        stored.export(format, to)
        if stored.stopped_early:
            warn("This run stopped early. For all the items, run its command again without --until.")
        if format == "audio":
            _report_audio(stored, to)
            return
        items = format_count(stored.counts.items, "item")
        if format == "model-index":
            warn(f"Wrote the scores of {items} to {to}.")
            return
        warn(f"Wrote {items} to {to}.")
        if stored.counts.failed and format not in ("jsonl", "csv"):
            warn(f"{stored.counts.failed:,} of them failed, and are marked so under earmark_state.")


def _report_audio(run: "earmark.Run", folder: Path) -> None:
    from earmark.results.export import AUDIO_TABLE, reconstructions
    from earmark.results.formatting import format_count
    from earmark.results.run import unwrap
    from earmark.results.scores import answer_record

    stored = unwrap(run).stored
    if stored.manifest.spoken:
        system, noun = "model", "item"
        made = [bool((record := answer_record(stored, item)) and record.speech) for item in stored.items]
    else:
        system, noun = "codec", "clip"
        made = [bool(record and record.reply) for _, record in reconstructions(stored)]
    warn(f"Wrote {format_count(sum(made), 'WAV file')} to {folder}, and listed them in {AUDIO_TABLE}.")
    if not all(made):
        warn(f"The {system} gave no audio for {format_count(made.count(False), noun)}; that table says why.")
