"""What every adapter starts from: a base class, samples at its rate, and bit rates."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError, ItemError
from earmark.media.audio import resample
from earmark.spec import Spec
from earmark.types import Audio, Codec, CodecTraits, Reconstruction, Tokens

_LOWEST_BIT_RATE = 50  # about what speech's words alone take; a lower figure was meant as kbit/s


class BaseCodec:
    """A `Codec` that gives nothing. An adapter overrides what its traits promise."""

    traits: CodecTraits
    identity: Mapping[str, Any]

    def load(self) -> Mapping[str, Any]:
        return {}

    def reconstruct(self, audio: Audio, name: str = "") -> Reconstruction:
        raise NotImplementedError("This codec has no decoder.")

    def tokenize(self, audio: Audio) -> Tokens:
        raise NotImplementedError("This codec has no token ids.")

    def embed(self, audio: Audio, *, quantised: bool = True) -> NDArray[np.float32]:
        raise NotImplementedError("This codec has no embeddings.")

    def unload(self) -> None:
        pass


def reconstruct(codec: Codec, audio: Audio, name: str = "") -> Reconstruction:
    """Take a clip at any rate through a codec, and check that something came out."""
    made = codec.reconstruct(resample(audio, codec.traits.rate_hz), name)
    if not len(made.audio.samples) or not np.isfinite(made.audio.samples).all():
        raise ItemError("the codec's output is empty or not finite")
    return made


def samples_at(audio: Audio, rate_hz: int) -> NDArray[np.float32]:
    """The clip's samples at a codec's rate; there is at least one."""
    samples = resample(audio, rate_hz).samples
    if len(samples) == 0:
        raise ItemError("the clip has no samples; check the file, and the start and end")
    return np.ascontiguousarray(samples, np.float32)


def pad_to_frames(samples: NDArray[np.float32], frame_samples: int) -> NDArray[np.float32]:
    """Fill the last frame with silence, so that a codec that drops a partial frame keeps the clip's end."""
    return np.pad(samples, (0, -len(samples) % frame_samples))


def token_bits(count: int, codebook_size: int) -> float:
    """The size of that many ids with no entropy coding, as papers count it."""
    return count * math.log2(codebook_size)


def read_bit_rate(spec: Spec, text: str, allowed: Sequence[int]) -> int:
    """In bit/s, from `6k`, `3.2k` or `3200`.

    Encoders quietly swap a rate that they lack for another, so any other is refused.
    """
    bit_rate = _parse_bit_rate(text)
    if bit_rate not in allowed:
        fault = f'"{text}" is not a bit rate that it has' if text else "the bit rate is missing"
        raise InputError(f"{spec}: {fault}. Give {_describe(allowed)}.")
    return bit_rate


def read_stated_bit_rate(spec: Spec) -> int | None:
    """It is not called `bit_rate`, which a user's class may take for itself, in any unit."""
    text = spec.text("stated_bit_rate")
    if text is not None and _parse_bit_rate(text) < _LOWEST_BIT_RATE:
        raise InputError(f'{spec}: write stated_bit_rate in bit/s, such as 6k or 1500, not "{text}".')
    return None if text is None else _parse_bit_rate(text)


def _parse_bit_rate(text: str) -> int:
    """0 if it is none."""
    written = re.fullmatch(r"(\d{1,7}(?:\.\d+)?)(k?)", text, re.IGNORECASE)
    return round(float(written[1]) * (1000 if written[2] else 1)) if written else 0


def _describe(allowed: Sequence[int]) -> str:
    if isinstance(allowed, range):
        return f"one from {allowed[0] / 1000:g}k to {allowed[-1] / 1000:g}k"
    return "one of " + ", ".join(f"{bit_rate / 1000:g}k" for bit_rate in allowed)
