"""A table of texts to speak. It has the column `say`, and needs no recording."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from earmark.benchmarks.table.columns import find_roles, tag_columns
from earmark.benchmarks.table.items import (
    OwnTable,
    language_code,
    numbered,
    row_tags,
    stated_ids,
    without_extension,
)
from earmark.benchmarks.table.media import SPAN_ROLES, NamedClip, media_column, read_row_clips
from earmark.benchmarks.table.rows import (
    Refused,
    only_text,
    read_each,
    read_past_bad_rows,
    text_in,
)
from earmark.data.tables import Row, Table
from earmark.digest import digest
from earmark.errors import InputError
from earmark.media.source import AUDIO_EXTENSIONS
from earmark.scoring.normalisers import reads_as_english
from earmark.scoring.synthesis import HAS_READING, VOICE_TEXT
from earmark.text import and_others
from earmark.types import Item

ROLES = {
    "say": ("say",),
    "voice": ("voice", "voice_audio", "voice_path", "voice_file"),
    "voice_text": ("voice_text", "voice_transcript"),
    "reading": ("reading",),
}
_SHARED_ROLES = ("id", "speaker", "language", "split", "cluster", "system_prompt")
_ACCENTED_LATIN = re.compile("[À-ÖØ-öø-ž]")


def is_synthesis(table: Table, columns: Mapping[str, str]) -> bool:
    """Beside questions or answers, a column called `say` is only a tag."""
    if (stated := _own_columns(columns).get("say")) is not None:
        return bool(stated.strip())
    asks = table.find("question", "answer") or {"answer", "text", "label"} & {*filter(columns.get, columns)}
    return table.find("say") is not None and not asks


def other_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """What `--column` says of the roles that any table has."""
    return {role: name for role, name in columns.items() if role.strip().lower() not in ROLES}


def _own_columns(columns: Mapping[str, str]) -> dict[str, str]:
    return {role.strip().lower(): name for role, name in columns.items() if role.strip().lower() in ROLES}


def read_texts(table: Table, columns: Mapping[str, str], refused: Refused | None = None) -> OwnTable:
    """Given `refused`, rows that cannot be read are named there and left out."""
    if not (rows := table.rows):
        raise InputError(f"{table.path.name} has no rows")
    roles = _find_roles(table, columns)
    uses = "; ".join(f'{role} from "{column}"' for role, column in roles.items())
    reading = f"Read as speech synthesis, with {uses}."
    items, kept = read_past_bad_rows(rows, lambda some: _read_items(table, some, roles), refused)
    return OwnTable("synthesis", items or (), reading, _notes(kept, items or (), roles))


def _find_roles(table: Table, columns: Mapping[str, str]) -> dict[str, str]:
    stated = _own_columns(columns)
    for role, name in stated.items():
        if name.strip() and table.find(name) is None:
            raise InputError(
                f'--column {role}={name}: {table.path.name} has no column "{name}"; '
                f"its columns are {', '.join(table.columns)}"
            )
    named = {role: table.find(name) if name.strip() else None for role, name in stated.items()}
    usual = {role: table.find(*names) for role, names in ROLES.items()}
    found = {role: named.get(role, None if usual[role] in named.values() else usual[role]) for role in ROLES}
    shared, _ = find_roles(table, other_columns(columns), needs_media=False)
    if "history" in shared:
        raise InputError(
            f'{table.path.name}: speech synthesis takes no earlier turns, and "{shared["history"]}" lists '
            "some. To speak the texts without them, add --column history="
        )
    media = media_column(shared)
    # A corpus's own recording of a sentence is the human reading, unless it was made the voice.
    if not found["reading"] and "reading" not in stated and media != found["voice"]:
        found["reading"] = media
    cuts = (*SPAN_ROLES, "channel") if media and media in found.values() else ()
    found |= {role: shared.get(role) for role in (*cuts, *_SHARED_ROLES)}
    roles = {role: column for role, column in found.items() if column}
    if "voice_text" in roles and "voice" not in roles:
        del roles["voice_text"]
    return roles | ({"audio": media} if media and roles.keys() & {*cuts} else {})


def _read_items(table: Table, rows: Sequence[Row], roles: Mapping[str, str]) -> tuple[Item, ...]:
    stated = stated_ids(rows, roles["id"]) if "id" in roles else None
    texts = read_each(rows, lambda row: _text_to_say(row, roles["say"]))
    voices, readings = (_recordings(table, rows, roles, role) for role in ("voice", "reading"))
    _refuse_named_voices(rows, voices, roles)
    # A column `reading` added for a listening test must leave the ids, and so the speech, as they are.
    is_corpus = roles.get("reading") != table.find(*ROLES["reading"])
    ids = stated or _derived_ids(texts, voices, readings if is_corpus else [None] * len(rows))
    tagged = tag_columns(table, roles)
    # One voice for every sentence is a condition of the test, and no sample of voices.
    has_voices = len({voice.name for voice in voices if voice}) > 1
    items = []
    for row, item_id, text, voice, reading in zip(rows, ids, texts, voices, readings, strict=True):
        source = {VOICE_TEXT: voice and text_in(row, roles.get("voice_text")), HAS_READING: bool(reading)}
        cluster = text_in(row, roles.get("cluster") or roles.get("speaker"))
        item = Item(
            id=item_id,
            parts=(*(each.clip for each in (voice, reading) if each), text),
            references=(text,),
            tags=row_tags(row, tagged),
            cluster=cluster or (voice.name if voice and has_voices else None),
            language=language_code(text_in(row, roles.get("language"))),
            source={key: value for key, value in source.items() if value},
            system=text_in(row, roles.get("system_prompt")) or None,
        )
        items.append(item)
    return tuple(items)


def _text_to_say(row: Row, column: str) -> str:
    text = unicodedata.normalize("NFC", only_text(row.cells.get(column), column))
    if not any(map(str.isalnum, text)):
        raise InputError(f'"{column}" has no words to speak; fill it in, or delete the row')
    return text


def _recordings(
    table: Table, rows: Sequence[Row], roles: Mapping[str, str], role: str
) -> list[NamedClip | None]:
    """Times and channels are those of the table's usual column of audio."""
    if role not in roles:
        return [None] * len(rows)
    cuts = (*SPAN_ROLES, "channel") if roles[role] == roles.get("audio") else ()
    its_roles = {"audio": roles[role], **{cut: roles[cut] for cut in cuts if cut in roles}}
    clips, _ = read_row_clips(rows, its_roles, table.folder, may_fetch=True)
    by_place = {row.place: own for row, own in zip(rows, clips, strict=True)}

    def only(row: Row) -> NamedClip | None:
        first, *others = by_place[row.place]
        if others:
            raise InputError(f'"{roles[role]}" lists {1 + len(others)} recordings; give one')
        return first if first.name else None

    return read_each(rows, only)


def _refuse_named_voices(
    rows: Sequence[Row], voices: Sequence[NamedClip | None], roles: Mapping[str, str]
) -> None:
    given = [(row, voice) for row, voice in zip(rows, voices, strict=True) if voice]
    if given and not any(_is_recording(voice) for _, voice in given):
        raise InputError(
            f'{given[0][0].place}: "{roles["voice"]}" holds "{given[0][1].name}", which is no recording to '
            "imitate. A voice's name goes in the SPEC; to keep the column as a tag, add --column voice="
        )


def _is_recording(named: NamedClip) -> bool:
    clip = named.clip
    if clip.data is not None or clip.url or clip.member or clip.row is not None:
        return True
    return "/" in named.name or PurePosixPath(named.name).suffix.lower() in AUDIO_EXTENSIONS


def _derived_ids(
    texts: Sequence[str], voices: Sequence[NamedClip | None], readings: Sequence[NamedClip | None]
) -> list[str]:
    """A corpus's file name, which a folder of speech is likely to use too; or else a hash of the row."""
    uses = Counter(reading.name for reading in readings if reading)

    def stem(text: str, voice: NamedClip | None, reading: NamedClip | None) -> str:
        if reading and uses[reading.name] == 1 and reading.span == (None, None):
            return without_extension(reading.name)
        return f"say-{digest(text, voice and voice.name)[:10]}"

    return numbered(map(stem, texts, voices, readings))


def _notes(rows: Sequence[Row], items: Sequence[Item], roles: Mapping[str, str]) -> tuple[str, ...]:
    lacking = [
        row.place
        for row, item in zip(rows, items, strict=True)
        if len(item.clips) == (HAS_READING in item.source)
    ]
    if "voice" in roles and lacking:
        return (f"{and_others(lacking)}: there is no voice, so no speaker similarity.",)
    return ()


def with_language(items: Sequence[Item]) -> tuple[list[Item], list[str]]:
    """A recogniser that has to guess the language of a short sentence may translate it."""
    from earmark.scoring.transcripts.languages import guess_language

    texts = [item.references[0] for item in items]
    if not items or any(item.language for item in items):
        return list(items), []
    guesses = {guess_language(text) for text in texts}
    is_english = reads_as_english(map(_without_loanwords, texts))
    language = "en" if is_english else guesses.pop() if guesses <= {"zh"} else None
    advice = "To state it, use a table with the columns say and language."
    if language is None:
        return list(items), [f"The texts state no language, so the recogniser guesses it. {advice}"]
    note = f"The language of the texts is taken to be {language}. {advice}"
    return [replace(item, language=language) for item in items], [note]


def _without_loanwords(text: str) -> str:
    """An English sentence without words such as "café" and "Zürich", which tests of a voice are full of."""
    rest = " ".join(word for word in text.split() if not _ACCENTED_LATIN.search(word))
    return rest if reads_as_english([rest]) else text
