"""What decoding a clip shows."""

from dataclasses import dataclass

import numpy as np

from earmark.data.clips import read_clip
from earmark.errors import ItemError
from earmark.media.audio import decode_audio
from earmark.media.video import check_plays, probe_video
from earmark.types import Audio, Clip

_SILENT_PEAK = 1e-4
_FULL_SCALE = 0.99
# Loud recordings touch full scale now and then.
_MOST_FLAT_SHARE = 0.01
_KINDS = {"no such file": "missing", "is empty": "empty", "no samples": "empty"}


@dataclass(frozen=True, slots=True)
class Heard:
    duration_s: float = 0.0
    fault: tuple[str, str] | None = None
    """Its kind, and what was found."""


def listen_to(clip: Clip) -> Heard:
    try:
        source = read_clip(clip)
        if clip.kind != "audio":
            check_plays(source)
            if clip.kind == "silent_video":
                return Heard()
            if not probe_video(source).has_sound:
                return Heard(fault=("silent", "the video has no sound track"))
        audio = decode_audio(source, None, clip.start_s, clip.end_s)
    except ItemError as error:
        kind = next((kind for words, kind in _KINDS.items() if words in str(error)), "damaged")
        return Heard(fault=(kind, str(error)))
    return Heard(audio.duration_s, _level_fault(audio))


def _level_fault(audio: Audio) -> tuple[str, str] | None:
    if np.ptp(audio.samples) < 2 * _SILENT_PEAK:
        return "silent", "no sample is above -80 dBFS"
    flat = (np.abs(audio.samples[1:]) >= _FULL_SCALE) & (np.diff(audio.samples) == 0)
    if (share := np.count_nonzero(flat) / len(audio.samples)) > _MOST_FLAT_SHARE:
        return "clipped", f"{share:.1%} of the samples are stuck at full scale"
    return None
