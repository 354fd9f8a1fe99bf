"""Ways to make a recording worse. Each is a function of the audio, one number and a seed."""

import numpy as np
import soxr

from earmark.types import Audio

_TELEPHONE_BAND_HZ = (300, 3400)
_TELEPHONE_RATE_HZ = 8000


def silence(audio: Audio, _amount: float, _seed: int) -> Audio:
    return Audio(np.zeros_like(audio.samples), audio.rate_hz)


def add_noise(audio: Audio, snr_db: float, seed: int) -> Audio:
    """White noise, at this ratio to the power of the whole clip."""
    noise = np.random.default_rng(seed).standard_normal(len(audio.samples))
    noise *= _level(audio.samples) / _level(noise) / 10 ** (snr_db / 20)
    return Audio((audio.samples + noise).astype(np.float32), audio.rate_hz)


def telephone(audio: Audio, _amount: float, _seed: int) -> Audio:
    """Only what a telephone line carries."""
    from scipy.signal import butter, sosfilt

    narrow = soxr.resample(audio.samples, audio.rate_hz, _TELEPHONE_RATE_HZ)
    band = butter(8, _TELEPHONE_BAND_HZ, "bandpass", fs=_TELEPHONE_RATE_HZ, output="sos")
    passed = sosfilt(band, narrow).astype(np.float32) if len(narrow) else narrow
    return Audio(soxr.resample(passed, _TELEPHONE_RATE_HZ, audio.rate_hz), audio.rate_hz)


def reverberate(audio: Audio, rt60_s: float, seed: int) -> Audio:
    """A diffuse room: the direct sound, and a tail of equal energy that falls by 60 dB in `rt60_s`."""
    from scipy.signal import oaconvolve

    times_s = np.arange(1, max(2, round(rt60_s * audio.rate_hz))) / audio.rate_hz
    tail = np.random.default_rng(seed).standard_normal(len(times_s)) * 10 ** (-3 * times_s / rt60_s)
    wet = oaconvolve(audio.samples, np.concatenate([[1], tail / np.linalg.norm(tail)]))[: len(audio.samples)]
    return Audio((wet * _level(audio.samples) / (_level(wet) or 1)).astype(np.float32), audio.rate_hz)


def change_speed(audio: Audio, factor: float, _seed: int) -> Audio:
    """As a tape does it: the pitch changes too."""
    return Audio(soxr.resample(audio.samples, audio.rate_hz * factor, audio.rate_hz), audio.rate_hz)


def _level(samples: np.typing.ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))
