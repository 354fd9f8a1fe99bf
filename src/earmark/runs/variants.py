"""Transforms of a request, of which no benchmark or adapter knows."""

from dataclasses import replace

from earmark.errors import InputError
from earmark.runs.options import Media
from earmark.types import Clip


def sound_of(clip: Clip) -> Clip:
    return clip.sound or replace(clip, kind="audio", picture=None)


def picture_of(clip: Clip) -> Clip:
    return clip.picture or replace(clip, kind="silent_video", sound=None)


def with_media(parts: tuple[str | Clip, ...], media: Media) -> tuple[str | Clip, ...]:
    """Keep only the sound or only the pictures of each clip."""
    if media == "both":
        return parts
    return tuple(part if isinstance(part, str) else _only(part, media) for part in parts)


def _only(clip: Clip, media: Media) -> Clip:
    if media == "audio":
        return sound_of(clip)
    if clip.kind == "audio":
        raise InputError(f"--media video: {clip} is audio, so nothing would be sent. Leave the option out.")
    return picture_of(clip)
