"""The memory of a neural codec's reconstruction, beside a loop that gives it whole clips."""

from benchmarks.bench import EARMARK, Bench, program
from benchmarks.cases.signals import agree_on_scores, mean_scores
from benchmarks.downloads import MIMI, WHISPER_BASE
from benchmarks.outcome import Outcome, Target
from benchmarks.timing import Contender, medians, race


def measure(bench: Bench) -> Outcome:
    table, scores = bench.labels("librispeech"), agree_on_scores()
    earmark = [EARMARK, "codec", "mimi,device=cpu", "--data", table, "--json", "--axes", "reconstruction"]
    # The recogniser is part of the peak. Metrics that are named cannot be left out.
    earmark += ["--metrics", "pesq,stoi,wer", "--asr", f"hf:{WHISPER_BASE.hub_id},device=cpu"]
    contenders = {
        "Earmark": Contender(earmark, scores.note_earmark),
        "the loop": Contender([*program("mimi_loop"), table, MIMI.hub_id], scores.check_baseline),
    }
    costs = race(contenders, bench.repeats, bench.work)
    peak = Target("peak memory in MB", medians(costs["Earmark"]).peak_mb, "at most", 1_500)
    return Outcome(costs, [peak], mean_scores(scores))
