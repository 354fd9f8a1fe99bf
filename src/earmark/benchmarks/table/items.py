"""Put the parts of each row together as an item, with the id on which runs are resumed and paired."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, lru_cache
from numbers import Number
from types import MappingProxyType
from typing import Any

from earmark.arguments import PathLike
from earmark.benchmarks.judge_prompts import SPOKEN_QUESTION
from earmark.benchmarks.table.answers import Gold, read_gold, with_unlisted_choices
from earmark.benchmarks.table.columns import AnswerForm, Columns, Kind, find_columns, find_roles, tag_columns
from earmark.benchmarks.table.history import with_history
from earmark.benchmarks.table.listed_clips import has_placeholders, placed_in
from earmark.benchmarks.table.media import NamedClip, media_column, read_row_clips
from earmark.benchmarks.table.rows import (
    BadRowsError,
    Refused,
    read_each,
    read_past_bad_rows,
    spelling_notes,
    text_in,
)
from earmark.data.reader import Rows, read_data
from earmark.data.tables import Row, Table
from earmark.digest import digest
from earmark.errors import InputError
from earmark.redaction import redact_label
from earmark.scoring.accuracy import GIVEN_CHOICES
from earmark.text import and_others
from earmark.types import Clip, Item

_SCALARS = (str, Number, date)

# The ISO 639-1 code, then the ISO 639-2 and 639-3 codes and the names.
_LANGUAGES = """
    af afr afrikaans | am amh amharic | ar ara arabic العربية | bg bul bulgarian | bn ben bengali
    ca cat catalan | cs ces cze czech | cy cym wel welsh | da dan danish | de deu ger german deutsch
    el ell gre greek | en eng english | es spa spanish español | et est estonian | eu eus baq basque
    fa fas per persian farsi | fi fin finnish | fr fra fre french français | gu guj gujarati | ha hau hausa
    he heb hebrew | hi hin hindi हिन्दी | hr hrv croatian | hu hun hungarian | id ind indonesian
    is isl ice icelandic | it ita italian italiano | ja jpn japanese 日本語 | km khm khmer | kn kan kannada
    ko kor korean 한국어 | lo lao | lt lit lithuanian | lv lav latvian | ml mal malayalam | mr mar marathi
    ms msa may malay | my mya bur burmese | ne nep nepali | nl nld dut dutch nederlands | no nor norwegian
    pa pan punjabi | pl pol polish polski | pt por portuguese português | ro ron rum romanian
    ru rus russian русский | sk slk slo slovak | sl slv slovenian | sr srp serbian | sv swe swedish
    sw swa swahili | ta tam tamil | te tel telugu | th tha thai | tl tgl tagalog | tr tur turkish
    uk ukr ukrainian | ur urd urdu | vi vie vietnamese | yo yor yoruba | yue cantonese
    zh zho chi cmn chinese mandarin 中文 | zu zul zulu
"""
_CODES = {
    name: names[0] for names in map(str.split, re.split(r"[|\n]", _LANGUAGES.strip())) for name in names
}


@dataclass(frozen=True, slots=True)
class OwnTable:
    kind: Kind
    items: tuple[Item, ...] = field(repr=False)
    reading: str
    """One sentence on the kind, and on which column plays which role."""
    notes: tuple[str, ...]
    """Whatever was doubtful, and how it was settled."""


@dataclass(frozen=True, slots=True)
class RecordingTable:
    """A table read for its sound alone. An item's only reference, if any, is its transcript."""

    items: tuple[Item, ...] = field(repr=False)
    rows: Sequence[Row] = field(repr=False)
    roles: Mapping[str, str]
    notes: tuple[str, ...]


def read_own_table(
    source: PathLike | Table | Rows,
    columns: Mapping[str, str] = MappingProxyType({}),
    refused: Refused | None = None,
    answer_form: AnswerForm | None = None,
    *,
    needs_media: bool = True,
) -> OwnTable:
    """Read a file, or rows in memory, without decoding any media.

    `columns` maps a role to the column that plays it; an empty name switches the role off.
    Given `refused`, rows that cannot be read are named there and left out.
    The references of saved replies need no media.
    """
    table = source if isinstance(source, Table) else read_data(source)
    rows = table.rows
    if not rows:
        raise InputError(f"{table.path.name} has no rows")
    layout = with_unlisted_choices(rows, find_columns(table, columns, answer_form, needs_media=needs_media))
    read, kept = read_past_bad_rows(
        rows, lambda some: _read_rows(table, some, layout, may_fetch=needs_media), refused
    )
    if refused is not None:
        refused.clips += _clips_left_out(table, rows, kept, layout)
    return read or OwnTable(layout.kind, (), layout.reading, ())


def read_recordings(table: Table, columns: Mapping[str, str] = MappingProxyType({})) -> RecordingTable:
    """Read a table that need hold no more than its audio. Questions and answers are ignored."""
    rows = table.rows
    if not rows:
        raise InputError(f"{table.path.name} has no rows")
    roles, span_notes = find_roles(table, columns)
    clips, notes = read_row_clips(rows, roles, table.folder, may_fetch=True)
    if listing := [row.place for row, own in zip(rows, clips, strict=True) if len(own) > 1]:
        notes.append(
            f"{and_others(listing)} lists several clips, so each different clip is an item of its own, "
            "and the columns for ids, transcripts and labels are only tags."
        )
        roles = {role: column for role, column in roles.items() if role not in ("id", "text", "label")}
        first_rows = {named: row for row, own in zip(rows[::-1], clips[::-1], strict=True) for named in own}
        distinct = dict.fromkeys(named for own in clips for named in own)
        rows, clips = [first_rows[named] for named in distinct], [[named] for named in distinct]
    golds = [Gold((text,) if (text := text_in(row, roles.get("text"))) else ()) for row in rows]
    ids = stated_ids(rows, roles["id"]) if "id" in roles else _derived_ids(clips, [""] * len(rows), golds)
    clusters = _clusters(rows, roles.get("cluster") or roles.get("speaker"), clips)
    tagged = tag_columns(table, roles)
    items = tuple(
        Item(
            id=item_id,
            parts=(named.clip.sound or replace(named.clip, kind="audio"),),
            references=gold.references,
            tags=row_tags(row, tagged),
            cluster=cluster,
            language=language_code(text_in(row, roles.get("language"))),
        )
        for row, item_id, (named,), gold, cluster in zip(rows, ids, clips, golds, clusters, strict=True)
    )
    return RecordingTable(items, rows, roles, (*span_notes, *notes))


def _read_rows(table: Table, rows: Sequence[Row], layout: Columns, *, may_fetch: bool) -> OwnTable:
    roles = layout.roles
    # Ids come first: a row that is refused for another reason would hide that a later one repeats its id.
    stated = stated_ids(rows, roles["id"]) if "id" in roles else None
    clips, clip_notes = read_row_clips(rows, roles, table.folder, may_fetch=may_fetch)
    has_media = media_column(roles) is not None
    golds, gold_notes = read_gold(rows, layout)
    questions = [text_in(row, roles.get("question")) for row in rows]
    ids = stated or _derived_ids(clips, questions, golds)
    clusters = _clusters(rows, layout.cluster_column, clips)
    # Items live as long as the run, so equal choices, answers and tags are held once.
    texts: dict[tuple[str, ...], tuple[str, ...]] = {}
    shared = cache(dict[str, str])
    items = tuple(
        Item(
            id=item_id,
            parts=_parts(own if has_media else (), question if gold.question is None else gold.question),
            choices=gold.choices
            if layout.kind == "classification"
            else texts.setdefault(gold.choices, gold.choices),
            references=texts.setdefault(gold.references, gold.references),
            tags=shared(tuple(row_tags(row, layout.tag_columns).items())),
            cluster=cluster,
            language=language_code(text_in(row, roles.get("language"))),
            source=_source(text_in(row, roles.get("spoken_question")), gold) or shared(()),
            system=text_in(row, roles.get("system_prompt")) or None,
        )
        for row, item_id, own, question, gold, cluster in zip(
            rows, ids, clips, questions, golds, clusters, strict=True
        )
    )
    if "history" in roles:
        items = with_history(items, rows, roles["history"], table.folder)
    if not has_media and not stated:
        items = tuple(replace(item, id=new) for item, new in zip(items, content_ids(items), strict=True))
    notes = (
        *layout.notes,
        *(clip_notes if has_media else ()),
        *gold_notes,
        *_item_notes(rows, items, layout),
    )
    return OwnTable(layout.kind, items, layout.reading, notes)


def _parts(own: Sequence[NamedClip], question: str) -> tuple[str | Clip, ...]:
    clips = [named.clip for named in own]
    return (len(clips) > 1 and placed_in(question, clips)) or (*clips, *filter(None, [question]))


def _source(spoken_question: str, gold: Gold) -> dict[str, Any]:
    fields = {SPOKEN_QUESTION: spoken_question, GIVEN_CHOICES: gold.given}
    return {key: value for key, value in fields.items() if value}


def _clips_left_out(
    table: Table, rows: Sequence[Row], kept: Sequence[Row], layout: Columns
) -> Iterator[tuple[str, Clip]]:
    places = {row.place for row in kept}
    for row in (row for row in rows if row.place not in places):
        with suppress(BadRowsError):
            (own,), _ = read_row_clips([row], layout.roles, table.folder)
            yield from ((row.place, named.clip) for named in own)


def _clusters(
    rows: Sequence[Row], column: str | None, clips: Sequence[Sequence[NamedClip]]
) -> list[str | None]:
    """Of several recordings, a row goes with its most shared one, unless that is an anchor in every row."""
    names = [sorted({named.name for named in own if named.name}) for own in clips]
    uses = Counter(name for own in names for name in own)

    def most_shared(own: Sequence[str]) -> str | None:
        shared = [name for name in own if uses[name] > 1]
        telling = [name for name in shared if uses[name] < len(rows)]
        return max(telling or (shared if shared == own else ()), key=uses.__getitem__, default=None)

    return [text_in(row, column) or most_shared(own) for row, own in zip(rows, names, strict=True)]


def row_tags(row: Row, columns: Mapping[str, str]) -> dict[str, str]:
    return {
        tag: text
        for tag, column in columns.items()
        if isinstance(row.cells.get(column), _SCALARS) and (text := text_in(row, column))
    }


def _item_notes(rows: Sequence[Row], items: Sequence[Item], layout: Columns) -> list[str]:
    notes = []
    pairs = list(zip(rows, items, strict=True))
    unasked = [row.place for row, item in pairs if not item.question and SPOKEN_QUESTION not in item.source]
    if unasked and layout.kind not in ("transcription", "classification") and media_column(layout.roles):
        notes.append(f"{and_others(unasked)}: there is no question, so it has to be in the recording.")
    if layout.kind == "rated":
        notes.append(
            "The judge cannot hear, so it sees these replies alone; give it the words of a spoken question "
            "with --column spoken_question=NAME."
            if unasked
            else "The judge cannot hear, so it cannot check what a reply says about the sound."
        )
    if unplaced := [
        row.place for row, item in pairs if len(item.clips) > 1 and has_placeholders(item.question)
    ]:
        notes.append(f"{and_others(unplaced)}: the question does not place each clip once, so they go first.")
    if layout.kind == "open" and (
        given := [row.place for row, item in pairs if GIVEN_CHOICES in item.source]
    ):
        notes.append(f"{and_others(given)}: the question has choices, so the reply is read as one of them.")
    if column := layout.cluster_column:
        notes += spelling_notes(column, (item.cluster or "" for item in items))
    return notes


def stated_ids(rows: Sequence[Row], column: str) -> list[str]:
    first_rows: dict[str, Row] = {}

    def read_id(row: Row) -> str:
        item_id = redact_label(text_in(row, column))
        if not item_id:
            raise InputError(f'"{column}" is empty; fill it in, or ignore the column with --column id=')
        if (first := first_rows.setdefault(item_id, row)) is not row:
            raise InputError(f'id "{item_id}" is also that of {first.place}; give each row its own')
        return item_id

    return read_each(rows, read_id)


def _derived_ids(
    clips: Sequence[Sequence[NamedClip]], questions: Sequence[str], golds: Sequence[Gold]
) -> list[str]:
    """Ids made from content, so that they survive inserting and reordering rows."""
    stems = [_stem(own, question) for own, question in zip(clips, questions, strict=True)]
    repeats = Counter(stems)
    return numbered(
        stem if repeats[stem] == 1 else f"{stem}#{digest(gold.choices, gold.references)[:6]}"
        for stem, gold in zip(stems, golds, strict=True)
    )


def _stem(own: Sequence[NamedClip], question: str) -> str:
    """Marks a question or a span even on a file's only row, since another row may be added for that file."""
    name, span = "+".join(named.name or "no-media" for named in own), own[0].span
    return f"{name}#{digest(question, span)[:6]}" if question or span != (None, None) else name


def content_ids(items: Iterable[Item]) -> list[str]:
    """For rows that nothing names."""
    return numbered(map(_by_content, items))


def numbered(stems: Iterable[str], mark: str = "-") -> list[str]:
    """Ids in which a stem that has come before gets its count: `a`, `a-2`, `a-3`."""
    seen: Counter[str] = Counter()
    ids = []
    for stem in stems:
        seen[stem] += 1
        ids.append(stem if seen[stem] == 1 else f"{stem}{mark}{seen[stem]}")
    return ids


def are_unnamed(items: Iterable[Item]) -> bool:
    return all(item.id.startswith(_by_content(item)) for item in items)


def _by_content(item: Item) -> str:
    return f"ref-{item.fingerprint[:10]}"


def without_extension(name: str) -> str:
    """Tools name one recording `a.wav`, `a.flac` or `a`."""
    return re.sub(r"(?i)\.(?:wav|flac|mp3|ogg|opus|m4a|aac|sph|webm|mp4)(?=#|$)", "", name)


def shared_folder(names: Iterable[str]) -> str:
    """With its last slash. It says where a machine kept the recordings, and not which they are."""
    start = os.path.commonprefix([name for name in names if name])  # noqa: RUF071  # cut at a slash below
    folder, slash, _ = start.rpartition("/")
    return folder + slash


@lru_cache(maxsize=256)
def language_code(typed: str) -> str | None:
    """`en` for English, en_US or eng. A language that is not listed stays as typed, in lower case."""
    language = typed.strip().lower()
    first_word = re.split(r"[-_]| ?\(| chinese$", language)[0]
    if first_word in _CODES:
        return _CODES[first_word]
    is_locale = re.fullmatch(r"[a-z]{2,3}([-_]\w+)+", language)
    return first_word if is_locale else language or None
