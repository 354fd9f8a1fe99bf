"""Models of hearing, from their own libraries, kept from the clips on which those crash or make values up."""

import warnings
from functools import cache
from typing import Any

import numpy as np

from earmark.scoring.signals.samples import UndefinedError, refuse_silence
from earmark.types import Audio

PESQ_RATE_HZ = 16_000
VISQOL_SPEECH_RATE_HZ = 16_000
VISQOL_MUSIC_RATE_HZ = 48_000

# The reference code has room for 50 utterances, and writes past it when a recording holds more.
_PESQ_LONGEST_S = 60
_STOI_SHORTEST_S = 0.384
_STOI_TOO_SHORT = f"too short for STOI, which needs {_STOI_SHORTEST_S:.1f} s of sound"


def wideband_pesq(reference: Audio, output: Audio) -> float:
    import pesq

    if reference.duration_s > _PESQ_LONGEST_S:
        raise UndefinedError(f"too long for PESQ, which is safe up to {_PESQ_LONGEST_S} s")
    refuse_silence(reference, output)
    try:
        return float(pesq.pesq(reference.rate_hz, reference.samples, output.samples, "wb"))
    except pesq.BufferTooShortError:
        raise UndefinedError("too short for PESQ, which needs 0.25 s") from None
    except pesq.NoUtterancesError:
        raise UndefinedError("PESQ finds no utterance: the sound is too short or too faint") from None
    except ValueError:  # how the library reports a score of NaN
        raise UndefinedError("the output is too faint for PESQ") from None


def classic_stoi(reference: Audio, output: Audio) -> float:
    import pystoi

    if reference.duration_s < _STOI_SHORTEST_S:
        raise UndefinedError(_STOI_TOO_SHORT)
    refuse_silence(reference)
    with warnings.catch_warnings():
        # After this warning, the library would return 1e-5 as if it were a score.
        warnings.filterwarnings("error", "Not enough STFT frames", RuntimeWarning)
        try:
            return float(pystoi.stoi(reference.samples, output.samples, reference.rate_hz))
        except RuntimeWarning:
            raise UndefinedError(_STOI_TOO_SHORT) from None


def visqol(reference: Audio, output: Audio) -> float:
    """MOS-LQO, by the audio model at 48 kHz and by the speech model otherwise."""
    refuse_silence(reference, output)
    judge = _visqol("audio" if reference.rate_hz == VISQOL_MUSIC_RATE_HZ else "speech")
    signals = (audio.samples.astype(np.float64) for audio in (reference, output))
    try:
        return float(judge.measure_from_arrays(*signals, reference.rate_hz).moslqo)
    except (IndexError, ValueError):  # how the library reports that it found no patch of sound
        raise UndefinedError("too short or too faint for ViSQOL") from None


@cache
def _visqol(mode: str) -> Any:
    from visqol import VisqolApi  # type: ignore[import-not-found, unused-ignore]

    judge = VisqolApi()
    # Left to itself, the library falls back on another scale when the lattice model's runtime is missing.
    judge.create(mode=mode, use_lattice_model=mode == "speech")
    return judge
