"""Tones, notes and noise, as mono samples in [-1, 1]."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]

RATE_HZ = 16_000
FADE_S = 0.01
LEAD_IN_S = 0.4
# One length for every clip, or a silent clip as long as the original would still tell the count.
CLIP_S = 5.0


def beep(pitch_hz: float = 880, duration_s: float = 0.25) -> Samples:
    return _faded(np.sin(2 * np.pi * pitch_hz * _times(duration_s)))


def hiss(duration_s: float = 0.25) -> Samples:
    return _faded(np.random.default_rng(0).uniform(-0.6, 0.6, _count(duration_s)))


def knock() -> Samples:
    times = _times(0.15)
    partials = np.sin(2 * np.pi * np.outer(times, (190, 430, 910, 1650)))
    return np.asarray(partials.mean(axis=1) * np.exp(-40 * times))


def note(midi_pitch: int, duration_s: float = 0.5) -> Samples:
    """A plucked note. Middle C is 60, and each step is a semitone."""
    pitch_hz = 440 * 2 ** ((midi_pitch - 69) / 12)
    times = _times(duration_s)
    harmonics = np.sin(2 * np.pi * pitch_hz * np.outer(times, (1, 2, 3, 4)))
    return _faded(harmonics @ (0.6, 0.25, 0.1, 0.05) * np.exp(-2 * times / duration_s))


def sweep(pitches_hz: Sequence[float], duration_s: float = 4.0) -> Samples:
    """A tone that glides through the pitches, evenly to the ear."""
    stops_s = np.linspace(0, duration_s, len(pitches_hz))
    pitch_hz = np.exp(np.interp(_times(duration_s), stops_s, np.log(pitches_hz)))
    return _faded(np.sin(2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ))


def in_turn(sounds: Sequence[Samples], gaps_s: float | Sequence[float] = 0.4) -> Samples:
    """A whole clip: the sounds one after another, with silence between and around them."""
    silences_s = [LEAD_IN_S, *np.broadcast_to(gaps_s, len(sounds) - 1)]
    played = np.concatenate(
        [np.pad(sound, (_count(gap_s), 0)) for sound, gap_s in zip(sounds, silences_s, strict=True)]
    )
    return np.pad(played, (0, _count(CLIP_S) - len(played)))


def _count(duration_s: float) -> int:
    return round(duration_s * RATE_HZ)


def _times(duration_s: float) -> Samples:
    return np.arange(_count(duration_s), dtype=np.float64) / RATE_HZ


def _faded(samples: Samples) -> Samples:
    """Soften both ends: an abrupt edge clicks, and the click could be counted as a sound."""
    rise = np.minimum(np.arange(len(samples)) / _count(FADE_S), 1)
    return np.asarray(samples * rise * rise[::-1])
