"""Opus, MP3, AAC and G.722, coded in memory by the FFmpeg inside PyAV."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from numpy.typing import NDArray

from earmark.codecs.base import BaseCodec, read_bit_rate, samples_at
from earmark.errors import InputError, ItemError
from earmark.media.decoders import to_float
from earmark.spec import Spec
from earmark.types import Audio, Codec, CodecTraits, Reconstruction

_MPEG_1_KBIT = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG_2_KBIT = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_AAC_MOST_BITS_PER_SAMPLE = 6
# With less, the encoders misreport how much of their output a decoder should skip.
_FEWEST_SAMPLES = 576


def _mp3_has(bit_rate: int, rate_hz: int) -> bool:
    if rate_hz >= 32_000:
        return bit_rate / 1000 in _MPEG_1_KBIT
    return bit_rate / 1000 in _MPEG_2_KBIT and (rate_hz >= 16_000 or bit_rate <= 64_000)


@dataclass(frozen=True)
class _Format:
    encoder: str
    decoder: str
    bit_rates: Sequence[int]
    rates_hz: Sequence[int]
    has: Callable[[int, int], bool] = lambda bit_rate, rate_hz: True
    """Whether the format has this bit rate at this sample rate."""
    priming_samples: int = 0
    """Output from before the clip's start, which a container would tell a player to skip."""
    held_samples: int = 0
    """Input that stays in the codec's filters even when it is flushed."""


_FORMATS = {
    "opus": _Format("libopus", "opus", range(6_000, 256_001), (8_000, 12_000, 16_000, 24_000, 48_000)),
    "mp3": _Format(
        "libmp3lame",
        "mp3float",
        [1000 * kbit for kbit in sorted({*_MPEG_1_KBIT, *_MPEG_2_KBIT})],
        (8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000),
        has=_mp3_has,
    ),
    "aac": _Format(
        "aac",
        "aac",
        range(8_000, 288_001),
        (8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000),
        has=lambda bit_rate, rate_hz: bit_rate <= _AAC_MOST_BITS_PER_SAMPLE * rate_hz,
        priming_samples=1024,
    ),
    "g722": _Format("g722", "g722", (64_000,), (16_000,), held_samples=22),
}


def build(spec: Spec) -> Codec:
    form = _FORMATS[spec.scheme]
    if form.encoder not in av.codecs_available:
        raise InputError(f"{spec}: this build of PyAV lacks {form.encoder}. Install PyAV from its wheel.")
    only_rate = str(form.bit_rates[0]) if len(form.bit_rates) == 1 else ""
    bit_rate = read_bit_rate(spec, spec.target or only_rate, form.bit_rates)
    rates_hz = [rate_hz for rate_hz in form.rates_hz if form.has(bit_rate, rate_hz)]
    chosen = spec.choice("rate_hz", [str(rate_hz) for rate_hz in rates_hz])
    return PyAvCodec(form, bit_rate, [int(chosen)] if chosen else rates_hz)


class PyAvCodec(BaseCodec):
    """Codes each clip at the lowest of `rates_hz` that keeps its whole band, or else at the highest."""

    def __init__(self, form: _Format, bit_rate: int, rates_hz: Sequence[int]) -> None:
        self._format, self._bit_rate, self._rates_hz = form, bit_rate, rates_hz
        self.traits = CodecTraits(rates_hz[0] if len(rates_hz) == 1 else None, thread_safe=True)
        self.identity = {
            "encoder": form.encoder,
            "bit_rate": bit_rate,
            "rate_hz": self.traits.rate_hz,
            "av": av.__version__,
        }

    def load(self) -> Mapping[str, Any]:
        return {"av": av.__version__, "ffmpeg": av.ffmpeg_version_info}

    def reconstruct(self, audio: Audio, name: str = "") -> Reconstruction:
        rate_hz = next((rate for rate in self._rates_hz if rate >= audio.rate_hz), self._rates_hz[-1])
        samples = samples_at(audio, rate_hz)
        samples = np.pad(samples, (0, max(self._format.held_samples, _FEWEST_SAMPLES - len(samples))))
        encoder, decoder = (
            _context(self._format.encoder, rate_hz),
            _context(self._format.decoder, rate_hz, "r"),
        )
        encoder.bit_rate, encoder.time_base = self._bit_rate, Fraction(1, rate_hz)
        encoder.format = (encoder.codec.audio_formats or [])[0]
        try:
            packets = [*encoder.encode(_frame(samples, rate_hz)), *encoder.encode(None)]
            decoder.extradata = encoder.extradata
            frames = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
        except av.FFmpegError as error:
            raise ItemError(f"{self._format.encoder} cannot code this clip ({error.strerror})") from error
        decoded = to_float(_joined(frames)).astype(np.float32)
        output = Audio(decoded[self._format.priming_samples :], frames[0].sample_rate)
        # FFmpeg decodes all Opus at 48 kHz, though it holds nothing above the band that was coded.
        return Reconstruction(
            Audio(samples_at(output, rate_hz), rate_hz), bits=8 * sum(packet.size for packet in packets)
        )


def _joined(frames: Sequence[av.AudioFrame]) -> NDArray[np.generic]:
    """Of mono frames. An array for each would cost as much as decoding it."""
    width, kind = frames[0].format.bytes, frames[0].to_ndarray().dtype
    return np.frombuffer(
        b"".join([memoryview(each.planes[0])[: each.samples * width] for each in frames]), kind
    )


def _context(codec: str, rate_hz: int, mode: Any = "w") -> AudioCodecContext:
    context = cast(AudioCodecContext, av.CodecContext.create(codec, mode))
    context.sample_rate, context.layout = rate_hz, "mono"
    return context


def _frame(samples: NDArray[np.float32], rate_hz: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples.clip(-1, 1)[None], format="fltp", layout="mono")
    frame.sample_rate, frame.pts = rate_hz, 0
    return frame
