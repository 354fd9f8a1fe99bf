"""What decoding the clips shows."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from earmark.data.clips import read_clip, storage_order
from earmark.data.downloads import Prefetcher, needs_download
from earmark.data.files import MissingFileError
from earmark.errors import EmptyMediaError, ItemError
from earmark.media.audio import decode_audio
from earmark.media.span import Span
from earmark.media.video import VideoInfo, check_plays, probe_video
from earmark.runs.checks.faults import Fault, FaultKind
from earmark.runs.runner import Progress
from earmark.types import Audio, Clip

_SILENT_PEAK = 1e-4
_FULL_SCALE = 0.98  # the largest sample of µ-law
# Loud recordings touch full scale now and then.
_MOST_CLIPPED_SHARE = 0.01


@dataclass(frozen=True, slots=True)
class _Heard:
    duration_s: float | None
    """Of its sound; None if that could not be read."""
    fault: tuple[FaultKind, str] | None = None


@dataclass(frozen=True)
class Survey:
    heard: Mapping[Clip, _Heard]
    remote: Collection[Clip]
    """The clips that were left unchecked."""

    def faults(self, uses: Sequence[tuple[str, Clip]], limit_s: float | None) -> Iterator[Fault]:
        for item, clip in uses:
            heard = self.heard.get(clip, _Heard(None))
            if heard.fault:
                yield Fault(heard.fault[0], item, f"{clip}: {heard.fault[1]}")
            if limit_s and heard.duration_s and heard.duration_s > limit_s:
                lengths = f"lasts {heard.duration_s:.1f} s; the model hears {limit_s:g} s"
                yield Fault("too_long", item, f"{clip} {lengths}")

    def measured_s(self, clip: Clip) -> float | None:
        return 0.0 if clip.kind == "silent_video" else self.heard.get(clip, _Heard(None)).duration_s

    def total_s(self, clips: Collection[Clip], limit_s: float | None = None) -> float | None:
        """Their sound's length, each cut at the limit. The mean stands in for one that was not measured."""
        total_s = 0.0
        for length_s in map(self.measured_s, clips):
            if length_s is None and (length_s := self._mean_s) is None:
                return None
            total_s += min(length_s, limit_s or math.inf)
        return total_s

    @cached_property
    def _mean_s(self) -> float | None:
        lengths_s = [heard.duration_s for heard in self.heard.values() if heard.duration_s]
        return fmean(lengths_s) if lengths_s else None


def survey_clips(clips: Collection[Clip], progress: Progress, *, download: bool) -> Survey:
    prefetcher = Prefetcher()
    if download:
        prefetcher.prefetch(clips, lambda done, total: progress("Downloading", done, total))
    remote = set() if download else set(filter(needs_download, clips))
    at_hand = sorted((clip for clip in clips if clip not in remote), key=storage_order)
    heard, played = {}, dict[Clip, VideoInfo]()
    for done, clip in enumerate(at_hand, 1):
        heard[clip] = _listen_to(clip, prefetcher, played)
        progress("Decoding", done, len(at_hand))
    return Survey(heard, remote)


def _listen_to(clip: Clip, prefetcher: Prefetcher, played: dict[Clip, VideoInfo]) -> _Heard:
    if clip.data == b"":
        return _Heard(None, ("missing", "its row names no file and holds no media"))
    try:
        source = read_clip(clip, prefetcher)
        if clip.kind != "audio":
            whole = replace(clip, start_s=None, end_s=None)
            if whole not in played:  # many items may cut spans from one long video
                check_plays(source)
                played[whole] = probe_video(source)
            Span(clip.start_s or 0.0, clip.end_s).end_within(played[whole].duration_s)
            if clip.kind == "silent_video":
                return _Heard(0.0)
            if not played[whole].has_sound:
                return _Heard(0.0, ("silent", "the video has no sound track"))
        audio = decode_audio(source, None, clip.start_s, clip.end_s)
    except MissingFileError as error:
        return _Heard(None, ("missing", str(error)))
    except EmptyMediaError as error:
        return _Heard(None, ("empty", str(error)))
    except ItemError as error:
        return _Heard(None, ("damaged", str(error)))
    return _Heard(audio.duration_s, _level_fault(audio))


def _level_fault(audio: Audio) -> tuple[FaultKind, str] | None:
    if np.ptp(audio.samples) < 2 * _SILENT_PEAK:
        return "silent", "mixed to mono, it has no sound above -80 dBFS"
    levels = np.abs(audio.samples[1:])
    # A lossy codec turns flat tops into ripples, half of which are above full scale.
    clipped = (levels > 1) | ((levels >= _FULL_SCALE) & (np.diff(audio.samples) == 0))
    if (share := np.count_nonzero(clipped) / len(audio.samples)) > _MOST_CLIPPED_SHARE:
        return "clipped", f"{share:.1%} of the samples are stuck at full scale, or above it"
    return None
