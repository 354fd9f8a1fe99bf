"""How long it takes to ask for help."""

from pathlib import Path

from benchmarks.bench import EARMARK, Bench
from benchmarks.downloads import INSPECT
from benchmarks.outcome import Outcome, times_faster
from benchmarks.timing import Contender, race, require


def measure(bench: Bench) -> Outcome:
    commands = {"Earmark": EARMARK, "Inspect": INSPECT.executable(bench.work, "inspect")}
    contenders = {
        name: Contender([command, "--help"], _shows_usage, warm_up=[command, "--help"])
        for name, command in commands.items()
    }
    costs = race(contenders, bench.repeats, bench.work)
    return Outcome(costs, [times_faster(costs, "Inspect", at_least=8)])


def _shows_usage(printed: str, folder: Path) -> None:
    require("Usage:" in printed, "it printed no help")
