"""The bytes of a run's files: the manifest, and a line of JSON for each item and record, without secrets.

Every later release must read what is written here, so each key is spelled out and owes nothing to the name of
a field in `earmark.types`. To change the format, raise `FORMAT_VERSION`, migrate older versions while
reading, and add a stored sample to the tests.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, NotRequired, Required, TypedDict, TypeVar

import orjson

from earmark.data.files import storable_url
from earmark.redaction import may_hold_secret, redact, redact_content, redact_label, redact_within
from earmark.store.manifest import Json, Manifest, Number
from earmark.types import Clip, Item, Record, Reply, Speech, Turn

_Stored = TypeVar("_Stored")
_EMPTY: tuple[object, ...] = ((), {})


class _StoredClip(TypedDict, total=False):
    path: Required[str]
    kind: Literal["audio", "video", "silent_video"]
    repo: str
    url: str
    member: str
    row: int
    start_s: Number
    end_s: Number
    sound: "_StoredClip"
    picture: "_StoredClip"
    channel: int


class _StoredTurn(TypedDict):
    role: Literal["system", "user", "assistant"]
    parts: list[str | _StoredClip]


class _StoredWords(TypedDict):
    role: Literal["system", "user", "assistant"]
    text: str
    clips: NotRequired[list[_StoredClip]]


class _StoredItem(TypedDict, total=False):
    """A line also has the item's `fingerprint`, for other programs to match with a record's `basis`."""

    id: Required[str]
    parts: Required[list[str | _StoredClip]]
    choices: tuple[str, ...]
    references: tuple[str, ...]
    tags: dict[str, str]
    cluster: str
    language: str
    source: Json
    system: str
    history: list[_StoredTurn]


class _StoredReply(TypedDict, total=False):
    text: Required[str]
    finish: Literal["stop", "length", "refused"]
    usage: dict[str, Any]
    details: Json
    first_audio_s: Number


class _StoredSpeech(TypedDict, total=False):
    hash: Required[str]
    duration_s: Required[Number]
    fault: Literal["silent", "endless", "broken"]


class _StoredRecord(TypedDict, total=False):
    item: Required[str]
    variant: Required[str]
    stage: Required[str]
    basis: Required[str]
    request: str
    system: str
    history: list[_StoredWords]
    prompt: str
    media: tuple[Json, ...]
    reply: _StoredReply
    speech: _StoredSpeech
    error: str
    latency_s: Number
    time_s: Number


def manifest_bytes(manifest: Manifest) -> bytes:
    notes = [redact_label(note) for note in manifest.notes]
    return to_json(redact_within(manifest.to_json()) | {"notes": notes}, orjson.OPT_INDENT_2)


def storable_item(item: Item) -> tuple[Item, bytes]:
    """The item without secrets, and its line. Its text and answers stay, since the records rest on them."""
    line = to_json(_item_json(item))
    if not may_hold_secret(line):
        return item, line
    item = replace(
        item,
        parts=_storable_parts(item.parts),
        history=tuple(Turn(turn.role, _storable_parts(turn.parts)) for turn in item.history),
        tags=redact_within(item.tags, redact_label),
        cluster=item.cluster and redact_label(item.cluster),
        source=redact_within(item.source),
    )
    return item, to_json(_item_json(item))


def _storable_parts(parts: Iterable[str | Clip]) -> tuple[str | Clip, ...]:
    return tuple(part if isinstance(part, str) else _storable_clip(part) for part in parts)


def _storable_clip(clip: Clip) -> Clip:
    return replace(
        clip,
        path=redact_label(clip.path) if "://" in clip.path else clip.path,
        url=clip.url and storable_url(clip.url),
        sound=clip.sound and _storable_clip(clip.sound),
        picture=clip.picture and _storable_clip(clip.picture),
    )


def _item_json(item: Item) -> Json:
    return _without_empty(
        id=item.id,
        parts=_parts_json(item.parts),
        choices=item.choices,
        references=item.references,
        tags=item.tags,
        cluster=item.cluster,
        language=item.language,
        source=item.source,
        system=item.system,
        history=tuple({"role": turn.role, "parts": _parts_json(turn.parts)} for turn in item.history),
        fingerprint=item.fingerprint,
    )


def _parts_json(parts: Iterable[str | Clip]) -> list[str | Json]:
    return [part if isinstance(part, str) else _clip_json(part) for part in parts]


def _clip_json(clip: Clip) -> Json:
    return _without_empty(
        path=clip.path,
        kind=clip.kind,
        repo=clip.repo,
        url=clip.url,
        member=clip.member,
        row=clip.row,
        start_s=clip.start_s,
        end_s=clip.end_s,
        sound=clip.sound and _clip_json(clip.sound),
        picture=clip.picture and _clip_json(clip.picture),
        channel=clip.channel,
    )


def parse_item(line: bytes) -> Item:
    """Raises ValueError for a line that is no whole item."""
    stored = _decode(line, _StoredItem)
    return Item(
        id=stored["id"],
        parts=_parse_parts(stored["parts"]),
        choices=_shared(stored.get("choices", ())),
        references=_shared(stored.get("references", ())),
        tags=_shared_dict(tuple(stored.get("tags", {}).items())),
        cluster=_shared(stored.get("cluster")),
        language=_shared(stored.get("language")),
        source=stored.get("source") or _shared_dict(()),
        history=tuple(Turn(turn["role"], _parse_parts(turn["parts"])) for turn in stored.get("history", ())),
        system=stored.get("system"),
    )


# Items live as long as the run, so values that recur are held once, as when a table is read.
_shared: Callable[[Any], Any] = lru_cache(maxsize=4096)(lambda value: value)
_shared_dict = lru_cache(maxsize=4096)(dict[str, str])


def _parse_parts(stored: Iterable[str | _StoredClip]) -> tuple[str | Clip, ...]:
    return tuple(part if isinstance(part, str) else _parse_clip(part) for part in stored)


def _parse_clip(stored: _StoredClip) -> Clip:
    return Clip(
        path=stored["path"],
        kind=stored.get("kind", "audio"),
        repo=stored.get("repo"),
        url=stored.get("url"),
        member=stored.get("member"),
        row=stored.get("row"),
        start_s=stored.get("start_s"),
        end_s=stored.get("end_s"),
        sound=_parse_clip(stored["sound"]) if "sound" in stored else None,
        picture=_parse_clip(stored["picture"]) if "picture" in stored else None,
        channel=stored.get("channel"),
    )


def storable_record(record: Record) -> tuple[Record, bytes]:
    """The record without secrets, and its line."""
    line = to_json(_record_json(record))
    if not may_hold_secret(line):
        return record, line
    if (reply := record.reply) is not None:
        reply = replace(reply, text=redact_content(reply.text), details=redact_within(reply.details))
    record = replace(
        record,
        system=record.system and redact_content(record.system),
        history=tuple(
            Turn(turn.role, (redact_content(turn.text), *_storable_parts(turn.clips)))
            for turn in record.history
        ),
        prompt=record.prompt and redact_content(record.prompt),
        reply=reply,
        error=record.error and redact(record.error),
    )
    return record, to_json(_record_json(record))


def _record_json(record: Record) -> Json:
    return _without_empty(
        item=record.item,
        variant=record.variant,
        stage=record.stage,
        basis=record.basis,
        request=record.request,
        system=record.system,
        history=tuple(
            _without_empty(role=turn.role, text=turn.text, clips=tuple(_parts_json(turn.clips)))
            for turn in record.history
        ),
        prompt=record.prompt,
        media=record.media,
        reply=record.reply and _reply_json(record.reply),
        speech=record.speech and _speech_json(record.speech),
        error=record.error,
        latency_s=record.latency_s,
        time_s=record.time_s,
    )


def _reply_json(reply: Reply) -> Json:
    return _without_empty(
        text=reply.text,
        finish=reply.finish,
        usage=reply.usage,
        details=reply.details,
        first_audio_s=reply.first_audio_s,
    )


def _speech_json(speech: Speech) -> Json:
    return _without_empty(hash=speech.hash, duration_s=speech.duration_s, fault=speech.fault)


def parse_record(line: bytes) -> Record:
    """Raises ValueError for a line that is no whole record."""
    stored = _decode(line, _StoredRecord)
    reply = _parse_reply(stored["reply"]) if "reply" in stored else None
    error = stored.get("error")
    has_outcome = reply.is_valid if reply else error is not None
    if not has_outcome:
        raise ValueError("it holds neither a reply nor an error")
    return Record(
        item=stored["item"],
        variant=stored["variant"],
        stage=stored["stage"],
        basis=stored["basis"],
        request=stored.get("request"),
        system=stored.get("system"),
        history=tuple(
            Turn(turn["role"], _parse_parts([turn["text"], *turn.get("clips", ())]))
            for turn in stored.get("history", ())
        ),
        prompt=stored.get("prompt"),
        media=stored.get("media", ()),
        reply=reply,
        speech=_parse_speech(stored["speech"]) if "speech" in stored else None,
        error=error and redact(error),  # a run from before secrets were kept out must not pass them on
        latency_s=stored.get("latency_s"),
        time_s=stored.get("time_s"),
    )


def _parse_reply(stored: _StoredReply) -> Reply:
    return Reply(
        text=stored["text"],
        finish=stored.get("finish", "stop"),
        usage=stored.get("usage", {}),
        details=stored.get("details", {}),
        first_audio_s=stored.get("first_audio_s"),
    )


def _parse_speech(stored: _StoredSpeech) -> Speech:
    if not re.fullmatch("[0-9a-f]+", stored["hash"]):  # it names a file, which must lie in the run's folder
        raise ValueError("its speech has no hash")
    return Speech(hash=stored["hash"], duration_s=stored["duration_s"], fault=stored.get("fault"))


def to_json(value: Any, option: int = 0) -> bytes:
    """One JSON document and a newline, whatever a model put into the value."""
    option |= orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
    try:
        return orjson.dumps(value, default=_plain, option=option)
    except orjson.JSONEncodeError:  # half a surrogate pair, or an integer past 64 bits
        import json

        text = json.dumps(value, default=_plain, ensure_ascii=False, skipkeys=True)
        return text.encode(errors="replace") + b"\n"


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)


def _without_empty(**values: object) -> Json:
    return {key: value for key, value in values.items() if value is not None and value not in _EMPTY}


def _decode(line: bytes, shape: type[_Stored]) -> _Stored:
    import msgspec  # only now, since a first run reads nothing

    return msgspec.convert(orjson.loads(line), shape)
