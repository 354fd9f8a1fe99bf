"""What every adapter starts from."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import ItemError
from earmark.media.resampling import resample
from earmark.types import Audio, CodecTraits, Reconstruction, Tokens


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
