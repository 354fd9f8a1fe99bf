"""The media that the page may play.

A run folder can come from anyone and name any path. So no file is ever passed on as it is: what the page
gets has been decoded as media and encoded again. Nor is anything downloaded on a run's word.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from earmark.data.clips import needs_download, read_clip, stamp
from earmark.digest import digest, digest_bytes, digest_file
from earmark.errors import EarmarkError, ItemError
from earmark.media.audio import decode_audio, encode_audio
from earmark.media.pictures import jpeg_bytes
from earmark.media.source import EncodedFile
from earmark.media.video import probe_video, sample_frames, to_mp4
from earmark.results.sent import SentMedia
from earmark.types import Audio

_FRAME_WIDTH = 320


@dataclass(frozen=True, slots=True)
class Rendering:
    """An encoded file, or why there is none."""

    data: bytes = b""
    content_type: str = ""
    rate_hz: int | None = None
    problem: str | None = None


class MediaLibrary:
    """Media by opaque id. Only what an item's description has named is in it."""

    def __init__(self) -> None:
        self.by_id: dict[str, SentMedia] = {}
        self.render = lru_cache(maxsize=32)(self._render)  # a player asks for one file in several ranges

    def add(self, sent: Iterable[SentMedia]) -> list[dict[str, Any]]:
        added = [(digest(repr(media))[:20], media) for media in sent]
        self.by_id.update(added)
        return [{"id": key, "kind": media.kind, "caption": media.caption} for key, media in added]

    def _render(self, key: str) -> Rendering:
        media = self.by_id[key]
        try:
            return _encode(media, *_read(media))
        except EarmarkError as error:
            return Rendering(problem=f"This cannot be played: {error}.")


def _read(media: SentMedia) -> tuple[EncodedFile, str]:
    clip = media.clip
    if needs_download(clip):
        raise ItemError("it has not been downloaded to this machine. Running the benchmark here fetches it")
    if (version := stamp(clip)) is None:
        raise ItemError(
            "it is no longer in the cache. Running the same command again rebuilds it"
            if media.derived
            else "the data is not on this machine, or not where the run found it"
        )
    source = read_clip(clip)
    source_hash = digest_bytes(source) if isinstance(source, bytes) else _hash_once(source, version)
    if media.source_hash not in (None, source_hash):
        raise ItemError("the file has changed since the run")
    return source, source_hash


@lru_cache(maxsize=1024)
def _hash_once(path: Path, version: str) -> str:
    """Many items may cut spans from one long recording."""
    return digest_file(path)


def _encode(media: SentMedia, source: EncodedFile, source_hash: str) -> Rendering:
    clip = media.clip
    if media.kind == "audio":
        sound = _sound(media, source)
        return Rendering(encode_audio(sound, "flac"), "audio/flac", sound.rate_hz)
    if media.kind == "frames":
        return Rendering(_frames_as_tiles(media, source), "image/jpeg")
    track = _sound(media, source) if clip.kind == "video" and probe_video(source).has_sound else None
    video = to_mp4(source, source_hash, clip.start_s, clip.end_s, sound=track, for_browser=True)
    return Rendering(video, "video/mp4")


def _sound(media: SentMedia, source: EncodedFile) -> Audio:
    sound = decode_audio(source, media.rate_hz, media.clip.start_s, media.clip.end_s)
    if media.heard_s is None:
        return sound
    return Audio(sound.samples[: round(media.heard_s * sound.rate_hz)], sound.rate_hz)


def _frames_as_tiles(media: SentMedia, source: EncodedFile) -> bytes:
    images = sample_frames(source, media.frames, media.clip.start_s, media.clip.end_s).images
    step, across = math.ceil(images.shape[2] / _FRAME_WIDTH), math.ceil(math.sqrt(len(images)))
    tiles = np.pad(images[:, ::step, ::step], ((0, -len(images) % across), (1, 1), (1, 1), (0, 0)))
    return jpeg_bytes(np.vstack([np.hstack(list(row)) for row in np.split(tiles, len(tiles) // across)]))
