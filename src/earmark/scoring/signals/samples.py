"""What the signal metrics share."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.types import Audio

Floats = NDArray[np.float64]


class UndefinedError(Exception):
    """A metric has no value on this clip. The message says why."""


def frames(samples: NDArray[np.floating], size: int, hop: int) -> Floats:
    """Centred, overlapping frames of shape (frames, size). They are a view, so they cost no memory."""
    padded = np.pad(samples.astype(np.float64), size // 2, mode="reflect")
    return sliding_window_view(padded, size)[::hop]


def magnitudes(framed: Floats) -> Floats:
    """The spectrum of each frame under a periodic Hann window."""
    window = np.hanning(framed.shape[1] + 1)[:-1]
    return np.abs(np.fft.rfft(framed * window))


def refuse_silence(reference: Audio, output: Audio | None = None) -> None:
    for name, audio in (("reference", reference), ("output", output)):
        if audio is not None and np.ptp(audio.samples) == 0:
            raise UndefinedError(f"the {name} is silent")
