"""The signal metrics by name, and all of them on one clip."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from earmark.scoring.signals import distances, perceptual
from earmark.scoring.signals.alignment import align, is_finite, overlap
from earmark.scoring.signals.samples import UndefinedError, resample
from earmark.types import Audio


@dataclass(frozen=True, slots=True, kw_only=True)
class SignalMetric:
    compute: Callable[[Audio, Audio], float]
    higher_is_better: bool
    floor: float | None = None
    ceiling: float | None = None
    rate_hz: int
    """The rate at which every codec is scored, so that all are judged over the same band."""
    music_rate_hz: int | None = None
    """Where music has a rate of its own."""
    takes_any_rate: bool = True
    """If so, the official rule scores each codec at the rate of its output."""
    modules: tuple[str, ...] = ()
    extra: str | None = None
    """The extra that installs `modules`."""

    def rate_for(self, *, music: bool) -> int:
        return self.music_rate_hz if music and self.music_rate_hz else self.rate_hz


SIGNAL_METRICS: Mapping[str, SignalMetric] = {
    "pesq": SignalMetric(
        compute=perceptual.wideband_pesq,
        higher_is_better=True,
        floor=1.0,
        ceiling=4.644,
        rate_hz=perceptual.PESQ_RATE_HZ,
        takes_any_rate=False,
        modules=("pesq",),
        extra="signal",
    ),
    "stoi": SignalMetric(
        compute=perceptual.classic_stoi,
        higher_is_better=True,
        floor=0.0,
        ceiling=1.0,
        rate_hz=16_000,
        modules=("pystoi",),
        extra="signal",
    ),
    "mel_distance": SignalMetric(
        compute=distances.mel_distance, higher_is_better=False, floor=0.0, rate_hz=24_000
    ),
    "stft_distance": SignalMetric(
        compute=distances.stft_distance, higher_is_better=False, floor=0.0, rate_hz=24_000
    ),
    "si_snr": SignalMetric(compute=distances.si_snr, higher_is_better=True, rate_hz=16_000),
    "visqol": SignalMetric(
        compute=perceptual.visqol,
        higher_is_better=True,
        floor=1.0,
        ceiling=5.0,
        rate_hz=perceptual.VISQOL_SPEECH_RATE_HZ,
        music_rate_hz=perceptual.VISQOL_MUSIC_RATE_HZ,
        takes_any_rate=False,
        modules=("visqol", "ai_edge_litert"),
        extra="visqol",
    ),
}


def measure(
    reference: Audio, output: Audio, metrics: Sequence[str], *, official: bool, music: bool
) -> dict[str, float | str]:
    """Each metric's value, or why it has none on this clip. Unless `official`, also `delay_ms`."""
    for name, audio in (("reference", reference), ("output", output)):
        if not is_finite(audio):
            names = metrics if official else [*metrics, "delay_ms"]
            return dict.fromkeys(names, f"the {name} has non-finite samples")
    delay: dict[str, float] = {}
    if official:
        reference, output = overlap(reference, output)
    else:
        reference, output, delay_s = align(reference, output)
        delay["delay_ms"] = 1000 * delay_s
    values = {}
    for name in metrics:
        metric = SIGNAL_METRICS[name]
        rate_hz = output.rate_hz if official and metric.takes_any_rate else metric.rate_for(music=music)
        values[name] = _value(metric, resample(reference, rate_hz), resample(output, rate_hz))
    return values | delay


def _value(metric: SignalMetric, reference: Audio, output: Audio) -> float | str:
    if not len(reference.samples):
        return "too short: there are no samples to compare"
    try:
        value = metric.compute(reference, output)
    except UndefinedError as reason:
        return str(reason)
    return value if math.isfinite(value) else "the result is non-finite"
