"""Both rules, their intervals and the error analysis, against a script for one WER."""

import json
import math
from pathlib import Path

from benchmarks.bench import EARMARK, Bench, CannotRunError, program
from benchmarks.downloads import JIWER
from benchmarks.outcome import Outcome, times_as_long
from benchmarks.timing import Contender, race, require


def measure(bench: Bench) -> Outcome:
    if bench.transcripts is None:
        raise CannotRunError("it needs --transcripts, English JSON lines with text and model_output")
    wers: dict[str, float] = {}

    def note_earmark(printed: str, folder: Path) -> None:
        (stored,) = folder.glob("runs/*/*/scores.json")
        result = json.loads(stored.read_text())
        whole = [score for score in result["scores"] if score["metric"] == "wer" and not score["group"]]
        wers.update((score["rule"], score["value"]) for score in whole)
        require(wers.keys() == {"careful", "official"}, "it did not score under both rules")
        require(bool(result["transcripts"]["worst_items"]), "it analysed no errors")

    def check_script(printed: str, folder: Path) -> None:
        require(
            math.isclose(float(printed), wers["official"]), f"its WER is not Earmark's {wers['official']}"
        )

    earmark = [EARMARK, "score", bench.transcripts]
    script = [*program("jiwer_wer", JIWER.executable(bench.work)), bench.transcripts]
    contenders = {
        "Earmark": Contender(earmark, note_earmark, warm_up=earmark),
        "the jiwer script": Contender(script, check_script, warm_up=script),
    }
    costs = race(contenders, bench.repeats, bench.work)
    figures = {f"{rule}_wer": value for rule, value in wers.items()}
    return Outcome(costs, [times_as_long(costs, "the jiwer script", at_most=1.5)], figures)
