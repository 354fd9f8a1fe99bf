"""A local recogniser, against the loop that evaluation scripts run."""

import operator

from benchmarks.bench import EARMARK, Bench, program
from benchmarks.downloads import WHISPER_TINY
from benchmarks.outcome import Outcome, times_faster
from benchmarks.results import Agreement
from benchmarks.timing import Contender, race


def measure(bench: Bench) -> Outcome:
    table, model = bench.labels("librispeech"), WHISPER_TINY.hub_id
    transcripts = Agreement("answer", operator.itemgetter("text"), operator.eq)
    earmark = [EARMARK, "run", table, "--model", f"hf:{model},language=en,device=cpu", "--json"]
    contenders = {
        "Earmark": Contender(earmark, transcripts.note_earmark, warm_up=[*earmark, "--limit", 1]),
        "the loop": Contender([*program("whisper_loop"), table, model], transcripts.check_baseline),
    }
    costs = race(contenders, bench.repeats, bench.work)
    figures = {"identical_transcripts": len(transcripts.values)}
    return Outcome(costs, [times_faster(costs, "the loop", at_least=1.4)], figures)
