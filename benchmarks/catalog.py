"""The cases, in the order in which they run."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.bench import Bench
from benchmarks.cases import (
    cluster,
    growth,
    mimi,
    probe,
    requests,
    signals,
    start_up,
    transcripts,
    video,
    whisper,
)
from benchmarks.downloads import (
    FASTER_WHISPER_TINY,
    INSPECT,
    JIWER,
    LMMS_EVAL,
    MIMI,
    MOVIEPY,
    WHISPER_BASE,
    Converted,
    Peer,
    Weights,
)
from benchmarks.outcome import Outcome


@dataclass(frozen=True)
class Case:
    summary: str
    measure: Callable[[Bench], Outcome]
    downloads: tuple[Peer | Weights | Converted, ...] = ()
    repeats: int = 3


CASES = {
    "help": Case("earmark --help", start_up.measure, (INSPECT,)),
    "instant": Case("1,000 items, instant service", requests.measure_instant, (LMMS_EVAL, INSPECT)),
    "latency": Case("1,000 items, 200 ms service", requests.measure_latency),
    "many": Case("10,000 items, instant service", requests.measure_many, (LMMS_EVAL, INSPECT), repeats=1),
    "memory": Case("250,000 items: run, resume, score and export", growth.measure_memory, repeats=1),
    "neighbours": Case("a judged run beside 300 others, and beside 30", growth.measure_neighbours),
    "spans": Case("100 spans at the end of an hour, and at its start", growth.measure_spans),
    "wer": Case("WER under both rules, with the error analysis", transcripts.measure, (JIWER,), repeats=5),
    "video": Case("eight frames and the sound from 720p clips", video.measure, (MOVIEPY,)),
    "signals": Case("PESQ and STOI through Opus on LibriSpeech", signals.measure),
    "whisper": Case("whisper-tiny on LibriSpeech", whisper.measure, (FASTER_WHISPER_TINY,), repeats=1),
    "mimi": Case("Mimi's reconstruction of LibriSpeech", mimi.measure, (MIMI, WHISPER_BASE), repeats=1),
    "probe": Case("a 20-epoch probe of Lyra on ESC-10", probe.measure, repeats=1),
    "ray": Case("two Ray workers against one", cluster.measure),
}
