"""The fields of a chat request."""

from collections.abc import Sequence
from typing import Any

import orjson
from pybase64 import b64encode  # the standard library's would be a fifth of a run's processor time

from earmark.errors import StoppedError
from earmark.models.hosted.parts import Jpeg
from earmark.models.openai.dialects import Dialect, reasoning_fields
from earmark.types import MediaFile, Request


def message_fields(parts: Sequence[str | MediaFile | Jpeg], dialect: Dialect) -> dict[str, Any]:
    texts = [part for part in parts if isinstance(part, str)]
    # The chat templates of many text models take nothing but a string.
    content = "\n".join(texts) if len(texts) == len(parts) else [_content(part, dialect) for part in parts]
    fields: dict[str, Any] = {"messages": [{"role": "user", "content": content}]}
    kinds = {part.kind for part in parts if isinstance(part, MediaFile)}
    if kinds:
        # A model that listens may also speak. Text models can reject the field.
        fields["modalities"] = ["text"]
    if "video" in kinds:
        fields.update(dialect.sound_in_video or {})
    return fields


def decoding_fields(request: Request, dialect: Dialect) -> dict[str, Any]:
    decoding = request.decoding
    reasoning = reasoning_fields(dialect, decoding.reasoning)
    if reasoning is None:
        raise StoppedError(cannot_reason(dialect, decoding.reasoning))
    fields = {
        dialect.token_limit: decoding.max_tokens,
        "temperature": decoding.temperature,
        "seed": None if decoding.temperature == 0 else request.seed,
        **({} if decoding.temperature is None else dialect.plain_sampling),
        **reasoning,
    }
    return {name: value for name, value in fields.items() if value is not None}


def cannot_reason(dialect: Dialect, reasoning: str | None) -> str:
    other = "an effort such as low" if dialect.reasoning_effort else "a number of tokens"
    return f"The {dialect.name} dialect has no field for reasoning={reasoning}. Give none, or {other}."


def _content(part: str | MediaFile | Jpeg, dialect: Dialect) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, Jpeg):
        return {"type": "image_url", "image_url": {"url": _base64("data:image/jpeg;base64,", part.data)}}
    if part.kind == "audio":
        audio = {"data": _base64(dialect.audio_prefix, part.data), "format": part.format}
        return {"type": "input_audio", "input_audio": audio}
    return {"type": "video_url", "video_url": {"url": _base64(dialect.video_prefix or "", part.data)}}


def _base64(prefix: str, data: bytes) -> orjson.Fragment:
    """Base64 needs no escaping, so it goes in as finished JSON, which is copied and never scanned."""
    return orjson.Fragment(b"".join((b'"', prefix.encode(), b64encode(data), b'"')))
