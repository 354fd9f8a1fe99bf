"""What commands print, and the status that they end with."""

import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from enum import IntEnum
from pathlib import Path
from typing import TextIO

import typer

import earmark
from earmark.errors import EarmarkError, InputError, WorseError
from earmark.text import inert


class ExitStatus(IntEnum):
    STOPPED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    WORSE = 4
    INTERRUPTED = 130


@contextmanager
def reporting_errors() -> Iterator[None]:
    """End the command with a message and its exit status, in place of a traceback."""
    try:
        yield
    except InputError as error:
        warn(f"Error: {error}")
        raise typer.Exit(ExitStatus.BAD_INPUT) from None
    except WorseError as error:
        warn(str(error))
        raise typer.Exit(ExitStatus.WORSE) from None
    except EarmarkError as error:
        warn(f"Stopped: {error}")
        raise typer.Exit(ExitStatus.STOPPED) from None
    except KeyboardInterrupt:
        warn("Interrupted. What was done is saved; the same command goes on from here.")
        raise typer.Exit(ExitStatus.INTERRUPTED) from None


@contextmanager
def reserving_stdout() -> Iterator[TextIO]:
    """Yield standard output, for the results alone.

    Meanwhile, all that models and libraries print, from Python or from native code, goes to standard error.
    """
    stdout = sys.stdout
    writes_to_descriptor = stdout is sys.__stdout__  # a caller may have put another stream in its place
    with ExitStack() as stack:
        descriptor = stack.enter_context(_diverting_descriptor())
        if writes_to_descriptor:
            stdout = stack.enter_context(
                open(descriptor, "w", encoding=stdout.encoding, errors=stdout.errors, closefd=False)
            )
        stack.enter_context(redirect_stdout(sys.stderr))
        yield stdout


@contextmanager
def _diverting_descriptor() -> Iterator[int]:
    """Point descriptor 1 at standard error, and yield a new one for where it led."""
    import ctypes

    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        yield original
    finally:
        sys.stdout.flush()
        if os.name == "posix":  # C's own buffer would otherwise be emptied at exit, after the JSON
            ctypes.CDLL(None).fflush(None)
        os.dup2(original, 1)
        os.close(original)


def warn(text: str) -> None:
    print(inert(text), file=sys.stderr)


def print_json(value: object, file: TextIO | None = None) -> None:
    print(json.dumps(value, allow_nan=False), file=file, flush=True)


class RunPrinter:
    """Prints each run of a command as it ends, and then sums the command up."""

    def __init__(self, stdout: TextIO, *, as_json: bool, allow_failed: int | None) -> None:
        self.folders: list[Path] = []
        self._stdout = stdout
        self._as_json = as_json
        self._allow_failed = allow_failed or 0
        self._benchmarks: set[str] = set()
        self._skipped: list[str] = []
        self._averaged: list[earmark.Run] = []
        self._too_many_failed = False
        self._compared = False

    def show(self, result: "earmark.Run | earmark.Skipped") -> None:
        from earmark.report.run import notes_on, print_run
        from earmark.results.run import unwrap

        if isinstance(result, earmark.Skipped):
            self._skipped.append(result.benchmark)
            warn(f"Skipping {result.benchmark}: {result.reason}")
            return
        self._count(result)
        if self._as_json:
            print_json(result.to_json(), self._stdout)
            for note in notes_on(unwrap(result)):
                warn(note)
        else:
            print_run(unwrap(result), self._stdout)

    def show_rivals(self, runs: "Sequence[earmark.Run]") -> None:
        """Several systems on one benchmark, as one comparison."""
        from earmark.report.run import print_briefly
        from earmark.results.run import unwrap

        for run in runs:
            self._count(run)
        print_briefly([unwrap(run) for run in runs], self._stdout)
        print(earmark.compare(runs).render(), end="", file=self._stdout)
        self._compared = True

    def _count(self, run: "earmark.Run") -> None:
        from earmark.benchmarks.registry import averaged_suites

        self.folders.append(run.folder)
        self._benchmarks.add(run.benchmark)
        if averaged_suites([run.benchmark]):
            self._averaged.append(run)
        if len(run.failures) > self._allow_failed:
            self._too_many_failed = True

    def finish(self) -> None:
        """Say what to do next. Exit with status 3 if a benchmark was skipped, or too many items failed."""
        if len(self._averaged) > 1:
            self._show_means()
        if self._skipped:
            warn(f"Skipped, for the reasons above: {', '.join(self._skipped)}")
        if self.folders and not self._as_json:
            print("", *self._next_steps(), sep="\n", file=self._stdout)
        if self._skipped or self._too_many_failed:
            raise typer.Exit(ExitStatus.INCOMPLETE)

    def _next_steps(self) -> list[str]:
        last = shlex.quote(str(self.folders[-1]))
        if len(self.folders) == 1:
            return [
                "Next, listen to the items or take them to a spreadsheet:",
                f"  earmark view {last}",
                f"  earmark export {last} --format csv --to {last}/items.csv",
            ]
        out = shlex.quote(os.path.relpath(os.path.commonpath([each.absolute() for each in self.folders])))
        if self._compared:
            return [
                "Next, look at the items, or at one system's full report:",
                f"  earmark view {out}",
                f"  earmark score {last}",
            ]
        return [
            "Next, compare the runs or listen to the items:",
            f"  earmark compare {out}{' --summary' if len(self._benchmarks) > 1 else ''}",
            f"  earmark view {out}",
        ]

    def _show_means(self) -> None:
        from earmark.report.means import mean_tables
        from earmark.report.writers import WRITERS
        from earmark.results.compare.means import means_of_runs, warnings_on
        from earmark.results.run import unwrap

        means = means_of_runs([unwrap(run) for run in self._averaged], self._skipped)
        warnings = [f"Warning: {text}" for text in warnings_on(means)]
        if not self._as_json:
            print(WRITERS["table"](list(mean_tables(means)), warnings), end="", file=self._stdout)
            return
        for mean in means:
            print_json(mean.to_json(), self._stdout)
        for warning in warnings:
            warn(warning)
