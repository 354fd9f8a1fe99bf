"""A video as frames, as a silent clip, or cut and converted to MP4."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from earmark.atomic import written_once
from earmark.cache import cache_folder, writing_to_cache
from earmark.digest import digest, digest_bytes
from earmark.media import limits
from earmark.media.ffmpeg import open_container, origin_s, sound_stream, tick_at, video_duration_s
from earmark.media.headers import read_header
from earmark.media.mp4 import copy_pictures, encode_pictures
from earmark.media.pictures import display_size, orientation_of, pictures_at, require_pictures, upright_rgb
from earmark.media.source import EncodedFile, Span, damaged
from earmark.media.untimed import is_untimed
from earmark.types import Audio, Frames

# Raise it when the encoding changes, so that files cached by an older version are not used.
_RECIPE = 3
_IN_EVERY_BROWSER = (("h264", "yuv420p"), ("h264", "yuvj420p"))


@dataclass(frozen=True, slots=True)
class VideoInfo:
    format: str | None
    codec: str
    duration_s: float
    has_sound: bool
    is_untimed: bool
    pixel_format: str | None


def probe_video(source: EncodedFile) -> VideoInfo:
    with open_container(source) as container:
        coding = require_pictures(container).codec_context
        codec = coding.codec.canonical_name
        duration_s = video_duration_s(container)
        if duration_s <= 0:
            raise damaged("it has no pictures")
        has_sound = sound_stream(container) is not None
        format = read_header(source).format
        return VideoInfo(format, codec, duration_s, has_sound, is_untimed(container), coding.pix_fmt)


def check_plays(source: EncodedFile) -> None:
    """Read every packet and decode the first picture. Decoding all would cost more than a request."""
    with open_container(source) as container:
        stream = require_pictures(container)
        if any(packet.is_corrupt for packet in container.demux(stream)):
            raise damaged("some of its pictures are incomplete")
        next(pictures_at(source, stream, [stream.start_time or 0]))


def sample_frames(
    source: EncodedFile, count: int, start_s: float | None = None, end_s: float | None = None
) -> Frames:
    """The pictures on show in the middle of `count` equal slices of the span."""
    import numpy as np

    with open_container(source) as container:
        stream = require_pictures(container)
        start_s, end_s = _bounds(start_s, end_s, video_duration_s(container))
        size = display_size(stream)
        limits.check_decoded_size(3 * count * size[0] * size[1])
        times_s = tuple((index + 0.5) * (end_s - start_s) / count for index in range(count))
        moments = [tick_at(origin_s(container) + start_s + time_s, stream) for time_s in times_s]
        for index, frame in enumerate(pictures_at(source, stream, moments)):
            if index == 0:
                orientation = orientation_of(frame)
                shape = size if orientation.quarter_turns % 2 else size[::-1]
                images = np.empty((count, *shape, 3), np.uint8)
            images[index] = upright_rgb(frame, size, orientation)
    return Frames(images, times_s, end_s - start_s)


def to_mp4(
    source: EncodedFile,
    source_hash: str,
    start_s: float | None = None,
    end_s: float | None = None,
    *,
    sound: Audio | None,
    for_browser: bool = False,
) -> bytes:
    """The span's pictures as an MP4. `sound` becomes its track, or is None for no track.

    An MP4 may hold pictures that a browser does not decode. `for_browser` encodes those again.
    """
    info = probe_video(source)
    start_s, end_s = _bounds(start_s, end_s, info.duration_s)
    # An MP4 must say when each picture is shown.
    fits_mp4 = info.format == "mp4" or (info.codec == "h264" and not info.is_untimed)
    recoded = for_browser and (info.codec, info.pixel_format) not in _IN_EVERY_BROWSER
    copied = fits_mp4 and not recoded and (start_s, end_s) == (0, info.duration_s)

    def make() -> bytes:
        if not copied:
            return encode_pictures(source, start_s, end_s, sound)
        check_plays(source)
        return copy_pictures(source, sound)

    if copied and sound is None:
        return make()  # As quick as reading it from the cache, which it would only fill.
    form = sound and (sound.rate_hz, digest_bytes(sound.samples.tobytes()))
    name = digest(_RECIPE, source_hash, float(start_s), float(end_s), form)
    return _cached_mp4(f"{name}-h264.mp4" if recoded else f"{name}.mp4", make)


def _bounds(start_s: float | None, end_s: float | None, duration_s: float) -> tuple[float, float]:
    span = Span(start_s or 0.0, end_s)
    end_s = span.end_within(duration_s)
    limits.check_length(end_s - span.start_s)
    return span.start_s, end_s


def _cached_mp4(name: str, make: Callable[[], bytes]) -> bytes:
    """Encoding is costly, so each video is made once."""
    path = written_once(cache_folder("video") / name, lambda draft: draft.write_bytes(make()))
    with writing_to_cache(path.parent):
        return path.read_bytes()
