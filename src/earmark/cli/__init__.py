"""The command line: one module for each command. They import the API only when run, to start quickly."""

import atexit
import gc
import io
import os
import sys
import threading
from typing import Annotated

import typer

from earmark.cli import audit, check, codec, compare, export, listen, listing, run, score, synth, view
from earmark.cli.output import ExitStatus
from earmark.cli.parsing import RefusingRepeats, SectionedCommand
from earmark.cli.speakerbench import RunCommand
from earmark.version import VERSION

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_COLLECTIONS_BETWEEN_DEEPER_ONES = 50

app = typer.Typer(
    cls=RefusingRepeats, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.command("run", cls=RunCommand, no_args_is_help=True)(run.run)
app.command("score", cls=SectionedCommand, no_args_is_help=True)(score.score)
app.command("compare", no_args_is_help=True)(compare.compare)
app.command("view", no_args_is_help=True)(view.view)
app.command("check", no_args_is_help=True)(check.check)
app.command("audit", cls=SectionedCommand, no_args_is_help=True)(audit.audit)
app.command("codec", cls=SectionedCommand, no_args_is_help=True)(codec.codec)
app.command("listen", no_args_is_help=True)(listen.listen)
app.command("export", no_args_is_help=True)(export.export)
app.command("synth", no_args_is_help=True)(synth.synth)
app.command("list")(listing.list_names)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"earmark {VERSION}")
        raise typer.Exit


@app.callback()
def _earmark(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Evaluate systems that listen. Start with: earmark run starter --model baseline:random"""


def main() -> None:
    # Imports and items live to the end, so by default the collector walks them again and again for nothing.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, _COLLECTIONS_BETWEEN_DEEPER_ONES)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a group's name may be outside the locale's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="earmark")
    except SystemExit as ending:
        threads_left = any(not thread.daemon for thread in threading.enumerate()[1:])
        if ending.code == ExitStatus.INTERRUPTED and threads_left:
            os._exit(ExitStatus.INTERRUPTED)  # all is saved, and Python would wait for the model's threads
        raise
