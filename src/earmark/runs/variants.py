"""Transforms of a request, of which no benchmark or adapter knows."""

import re
from dataclasses import replace

from earmark.errors import InputError
from earmark.runs.options import Media
from earmark.types import Clip, Item

ROTATED, WORDS_ONLY = "rotated", "transcript"
CONTROLS = ("silence", "swapped", WORDS_ONLY, ROTATED, "no-video", "no-audio")

_LETTER = r"\(?[A-Z]\)?"
_POINTS_AT_OTHERS = re.compile(
    "|".join(
        (
            r"(?i:\b(?:of|as|than) (?:the )?(?:above|below|previous|preceding|following)\b)",
            r"(?i:\ball above\W*$|\bthe (?:former|latter)\b)",
            r"(?i:\b(?:first|second|third|last)(?: two| three)? (?:option|choice|answer)s?\b)",
            rf"^(?i:both |either |neither )?{_LETTER}(?:(?:,| and| or| nor| &|, and) {_LETTER})+\W*$",
            r"\b(?i:options?|choices?) \(?[A-Z1-9]\b|以上|上述",
        )
    )
)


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


def rotations(item: Item) -> list[Item]:
    """The item with its choices in every other cyclic order; none if a choice points at other choices."""
    if any(map(_POINTS_AT_OTHERS.search, item.choices)):
        return []
    choices = item.choices
    return [replace(item, choices=choices[shift:] + choices[:shift]) for shift in range(1, len(choices))]
