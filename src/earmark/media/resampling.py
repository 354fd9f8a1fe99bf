"""Decoded sound at another rate. Kept out of `audio.py`, so that using it imports no decoder."""

import soxr

from earmark.types import Audio


def resample(audio: Audio, rate_hz: int | None) -> Audio:
    """None keeps the clip's own rate."""
    if rate_hz is None or rate_hz == audio.rate_hz:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate_hz, rate_hz), rate_hz)
