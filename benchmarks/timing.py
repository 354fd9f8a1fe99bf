"""Whole processes, timed in turn, so that a slow minute on the machine falls on all of them alike."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.bench import program

Command = Sequence[object]

_OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "WANDB_MODE": "disabled",
    "NO_PROXY": "127.0.0.1",
    "OPENAI_API_KEY": "unused",
}


class UnequalWorkError(Exception):
    """A program failed, or did other work than its rival, so its time means nothing."""


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise UnequalWorkError(fault)


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    """Of the largest single process."""


@dataclass(frozen=True)
class Contender:
    command: Command
    check: Callable[[str, Path], None]
    """Gets what the program printed and the folder that it ran in, and raises if it did not do the work."""
    warm_up: Command | None = None
    """A short run that is not timed: it writes bytecode and fills the page cache."""


def race(contenders: Mapping[str, Contender], repeats: int, work: Path) -> dict[str, list[Cost]]:
    for contender in contenders.values():
        if contender.warm_up is not None:
            time_once(contender.warm_up, work)
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            costs[name].append(time_once(contender.command, work, contender.check))
    return costs


def medians(costs: Sequence[Cost]) -> Cost:
    return Cost(*(median(getattr(cost, field.name) for cost in costs) for field in fields(Cost)))


def time_once(command: Command, work: Path, check: Callable[[str, Path], None] | None = None) -> Cost:
    """Run in an empty folder with empty caches, so that nothing is resumed or reused."""
    with TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        printed, errors, report = folder / "stdout.txt", folder / "stderr.txt", folder / "cost.txt"
        with printed.open("wb") as stdout, errors.open("wb") as stderr:
            process = subprocess.run(
                [str(word) for word in (*program("measured"), report, *command)],
                cwd=folder,
                env=_environment(folder),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                check=False,
            )
        try:
            require(process.returncode == 0, f"it ended with status {process.returncode}")
            if check is not None:
                check(printed.read_text(), folder)
        except (UnequalWorkError, LookupError, ValueError) as error:  # or its output cannot be read
            raise UnequalWorkError(
                f"{list(map(str, command))}: {error!r}\n{errors.read_text()[-2000:]}"
            ) from None
        return Cost(*map(float, report.read_text().split()))


def _environment(folder: Path) -> dict[str, str]:
    caches = {name: str(folder / "cache") for name in ("EARMARK_CACHE", "HF_DATASETS_CACHE", "XDG_DATA_HOME")}
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return inherited | _OFFLINE | caches
