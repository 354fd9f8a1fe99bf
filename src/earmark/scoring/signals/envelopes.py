"""The rise and fall of each band of a sound, which a codec keeps even where it makes up the phase."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.media.resampling import resample
from earmark.scoring.signals.samples import Floats
from earmark.types import Audio

_RATE_HZ = 8000
_WINDOW = 128
_BAND_STARTS = (1, 4, 7, 10, 14, 19, 25, 33, 44)
_BINS = np.arange(1, _WINDOW // 2 + 1)
_WAVES = np.fft.rfft(np.diag(np.hanning(_WINDOW + 1)[:-1]))[:, _BINS]
_WINDOWED_WAVES = np.hstack([_WAVES.real, _WAVES.imag]).astype(np.float32)
_BANDS = np.eye(len(_BAND_STARTS), dtype=np.float32)[np.tile(np.digitize(_BINS, _BAND_STARTS) - 1, 2)]

WINDOW_S = _WINDOW / _RATE_HZ


def envelopes(audio: Audio, frame_rate_hz: int) -> Floats:
    """Of shape (bands, frames)."""
    samples = resample(audio, _RATE_HZ).samples
    padded = np.pad(samples, _WINDOW // 2, mode="reflect")
    framed = sliding_window_view(padded, _WINDOW)[:: _RATE_HZ // frame_rate_hz]
    # A product of matrices in single precision is several times quicker than many short FFTs.
    power = np.square(np.ascontiguousarray(framed) @ _WINDOWED_WAVES) @ _BANDS
    # The fourth root keeps one loud syllable from deciding alone.
    return np.asarray(np.sqrt(np.sqrt(power.T, dtype=np.float64, order="C")))
