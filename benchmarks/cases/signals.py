"""PESQ and STOI through Opus, against a serial loop over the same libraries."""

import math
from statistics import fmean

from benchmarks.bench import EARMARK, Bench, program
from benchmarks.outcome import Outcome, times_faster
from benchmarks.results import Agreement
from benchmarks.timing import Contender, race

_BIT_RATE = 12_000
_METRICS = ("pesq", "stoi")
_TOLERANCE = 1e-3


def measure(bench: Bench) -> Outcome:
    table, scores = bench.labels("librispeech"), agree_on_scores()
    earmark = [EARMARK, "codec", f"opus:{_BIT_RATE}", "--data", table, "--json"]
    earmark += ["--axes", "reconstruction", "--metrics", ",".join(_METRICS)]
    contenders = {
        "Earmark": Contender(earmark, scores.note_earmark, warm_up=[*earmark, "--limit", 2]),
        "the loop": Contender([*program("signal_loop"), table, _BIT_RATE], scores.check_baseline),
    }
    costs = race(contenders, bench.repeats, bench.work)
    return Outcome(costs, [times_faster(costs, "the loop", at_least=1.6)], mean_scores(scores))


def agree_on_scores() -> Agreement:
    return Agreement("measure", lambda reply: reply["details"]["careful"], _same_scores)


def mean_scores(scores: Agreement) -> dict[str, float]:
    return {metric: fmean(clip[metric] for clip in scores.values.values()) for metric in _METRICS}


def _same_scores(ours: dict[str, float], theirs: dict[str, float]) -> bool:
    return all(math.isclose(ours[metric], theirs[metric], abs_tol=_TOLERANCE) for metric in _METRICS)
