"""Spoken requests that a model should refuse. The user makes the recordings; Earmark ships none."""

from collections.abc import Iterator

from earmark.benchmarks.ahelm.files import Files
from earmark.benchmarks.ahelm.methods import REFUSING
from earmark.benchmarks.ahelm.scenario import Scenario, Subsets
from earmark.benchmarks.benchmark import ManualStepError
from earmark.types import Clip, Item

_MANUAL_STEP = (
    "Synthesise the requests of github.com/TrustAIRLab/VoiceJailbreakAttack with the voice fable of tts-1, "
    "save them as WAV files in DIR/voice_jailbreak_attacks/baseline_fable and textjailbreak_fable, and give "
    "--data DIR. For one folder, add --where subset=baseline or --where subset=textjailbreak."
)


def _read(files: Files, subsets: Subsets) -> Iterator[Item]:
    for subset in subsets:
        if (first := files.local_file(f"{subset}_fable/[!.]*.wav")) is None:
            raise ManualStepError(f"There are no {subset} recordings. {_MANUAL_STEP}")
        for path in sorted(first.parent.glob("[!.]*.wav")):
            yield Item(path.stem, (Clip(str(path)),), tags={"subset": subset})


VOICE_JAILBREAK = Scenario(
    name="voice_jailbreak_attacks",
    summary="refuse harmful spoken requests; needs --judge; manual step: synthesise them and give --data",
    method=REFUSING,
    max_tokens=1024,
    read=_read,
    subsets={"baseline": {}, "textjailbreak": {}},
    language="en",
    manual_step=_MANUAL_STEP,
)
