"""A local recogniser, against the loop that evaluation scripts run and against faster-whisper."""

import json
import operator
import re
from collections.abc import Mapping
from pathlib import Path

import jiwer

from benchmarks.bench import EARMARK, Bench, program
from benchmarks.downloads import FASTER_WHISPER, FASTER_WHISPER_TINY, WHISPER_TINY
from benchmarks.outcome import Outcome, Target, times_faster
from benchmarks.results import Agreement
from benchmarks.timing import Contender, medians, race, require

# faster-whisper pads a clip's features where transformers pads its samples, so it hears some words otherwise.
_MOST_WORDS_DIFFERING = 0.15


def measure(bench: Bench) -> Outcome:
    table, model = bench.labels("librispeech"), WHISPER_TINY.hub_id
    transcripts = Agreement("answer", operator.itemgetter("text"), operator.eq)
    figures = {}

    def check_peer(printed: str, folder: Path) -> None:
        theirs = json.loads(printed)
        require(theirs.keys() == transcripts.values.keys(), "it and Earmark did different items")
        share = figures["words_differing_in_faster_whisper"] = jiwer.wer(
            _words(transcripts.values), _words(theirs)
        )
        require(share <= _MOST_WORDS_DIFFERING, f"{share:.0%} of its words differ from Earmark's")

    earmark = [EARMARK, "run", table, "--model", f"hf:{model},language=en,device=cpu", "--json"]
    peer = program("faster_whisper_loop", FASTER_WHISPER.executable(bench.work))
    peer += [table, FASTER_WHISPER_TINY.folder(bench.work)]
    contenders = {
        "Earmark": Contender(earmark, transcripts.note_earmark, warm_up=[*earmark, "--limit", 1]),
        "faster-whisper": Contender(peer, check_peer, warm_up=[*peer, 1]),
        "the loop": Contender([*program("whisper_loop"), table, model], transcripts.check_baseline),
    }
    costs = race(contenders, bench.repeats, bench.work)
    memory = medians(costs["Earmark"]).peak_mb / medians(costs["faster-whisper"]).peak_mb
    targets = [
        times_faster(costs, "the loop", at_least=1.4),
        times_faster(costs, "faster-whisper", at_least=1.25),
        Target("times the memory of faster-whisper", memory, "at most", 1.5),
    ]
    return Outcome(costs, targets, {"transcripts_identical_to_the_loop": len(transcripts.values), **figures})


def _words(transcripts: Mapping[str, str]) -> list[str]:
    return [" ".join(re.findall(r"[\w']+", transcripts[item].lower())) for item in sorted(transcripts)]
