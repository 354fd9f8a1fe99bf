"""How far a codec's output lags its input."""

import numpy as np

from earmark.media.resampling import resample
from earmark.scoring.signals.samples import Floats, frames, magnitudes
from earmark.types import Audio

LONGEST_DELAY_S = 0.3

_EXCERPT_S = 20
# Below these correlations, a peak may be chance.
_WAVEFORM_KEPT = 0.7
_ENVELOPE_KEPT = 0.4
_ENVELOPE_RATE_HZ = 8000
_ENVELOPE_WINDOW = 128
_ENVELOPE_HOP = 8
_BAND_STARTS = (1, 4, 7, 10, 14, 19, 25, 33, 44)


def measure_delay(reference: Audio, output: Audio) -> int:
    """In samples, of two signals at one rate. It is negative if the output is early, 0 if nothing matches."""
    reference, output = _around_the_peak(reference, output)
    if min(reference.duration_s, output.duration_s) * _ENVELOPE_RATE_HZ < _ENVELOPE_WINDOW:
        return 0
    lag, correlation = _best_lag(_waveform(reference), _waveform(output), reference.rate_hz, either_sign=True)
    if correlation >= _WAVEFORM_KEPT:
        return lag
    # A vocoder makes up its own phase, so only the rise and fall of each band tells the time.
    frame_rate_hz = _ENVELOPE_RATE_HZ // _ENVELOPE_HOP
    coarse_lag, correlation = _best_lag(_envelopes(reference), _envelopes(output), frame_rate_hz)
    if correlation < _ENVELOPE_KEPT:
        return 0
    coarse = round(coarse_lag * reference.rate_hz / frame_rate_hz)
    # Where the two agree to within a frame, the waveform is the more exact.
    return lag if abs(lag - coarse) <= reference.rate_hz / frame_rate_hz else coarse


def _around_the_peak(reference: Audio, output: Audio) -> tuple[Audio, Audio]:
    """An excerpt that is sure to hold sound, so that the cost does not grow with the recording."""
    size = _EXCERPT_S * reference.rate_hz
    peak = int(np.abs(reference.samples).argmax()) if len(reference.samples) else 0
    start = max(0, min(peak - size // 2, len(reference.samples) - size))
    span = slice(start, start + size)
    return Audio(reference.samples[span], reference.rate_hz), Audio(output.samples[span], output.rate_hz)


def _waveform(audio: Audio) -> Floats:
    return audio.samples.astype(np.float64)[None]


def _envelopes(audio: Audio) -> Floats:
    """Of shape (bands, frames)."""
    samples = resample(audio, _ENVELOPE_RATE_HZ).samples
    power = magnitudes(frames(samples, _ENVELOPE_WINDOW, _ENVELOPE_HOP)) ** 2
    # The fourth root keeps one loud syllable from deciding alone.
    return np.asarray(np.add.reduceat(power, _BAND_STARTS, axis=1).T ** 0.25)


def _best_lag(
    reference: Floats, output: Floats, rate_hz: int, *, either_sign: bool = False
) -> tuple[int, float]:
    """The lag, and its correlation. In periodic sound many lags fit, so the least of the best is taken."""
    reach = min(round(LONGEST_DELAY_S * rate_hz), min(reference.shape[1], output.shape[1]) // 2)
    lags = np.arange(-reach, reach + 1)
    fit = _correlations(reference, output, lags)
    if either_sign:
        fit = np.abs(fit)
    edged = np.pad(fit, 1, constant_values=-np.inf)
    is_peak = (fit >= edged[:-2]) & (fit >= edged[2:])
    as_good_as_the_best = 1 - fit <= 1.1 * max(0, 1 - fit.max()) + 1e-4
    best = min(np.flatnonzero(is_peak & as_good_as_the_best), key=lambda index: abs(lags[index]))
    return int(lags[best]), float(fit[best])


def _correlations(reference: Floats, output: Floats, lags: np.ndarray) -> Floats:
    """For each lag, the normalised correlation of the parts that then overlap, over all rows."""
    reference, output = (rows - rows.mean(axis=1, keepdims=True) for rows in (reference, output))
    size = _quick_fft_size(int(max(reference.shape[1], output.shape[1]) + lags[-1]) + 1)
    spectrum = (np.fft.rfft(reference, size).conj() * np.fft.rfft(output, size)).sum(axis=0)
    products = np.fft.irfft(spectrum, size)[lags]
    starts, stops = np.maximum(0, -lags), np.minimum(reference.shape[1], output.shape[1] - lags)
    scale = np.sqrt(_energies(reference, starts, stops) * _energies(output, starts + lags, stops + lags))
    # An overlap that holds next to none of the sound would match by chance.
    return np.asarray(np.divide(products, scale, out=np.zeros(len(lags)), where=scale > 0.25 * scale.max()))


def _quick_fft_size(at_least: int) -> int:
    """A small multiple of a power of two, since the next whole power can be twice the work."""
    unit = 1 << max(0, at_least.bit_length() - 4)
    return next(size for times in (8, 9, 10, 12, 15, 16) if (size := times * unit) >= at_least)


def _energies(rows: Floats, starts: np.ndarray, stops: np.ndarray) -> Floats:
    running = np.concatenate([[0], np.square(rows).sum(axis=0).cumsum()])
    return np.asarray(running[stops] - running[starts])
