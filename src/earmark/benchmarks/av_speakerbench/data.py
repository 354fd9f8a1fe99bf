"""The question table, and the clips that its rows name."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from math import inf
from pathlib import Path

from earmark.benchmarks.base import Dataset, LoadOptions
from earmark.benchmarks.multiple_choice import choice_at, with_own_ids, without_labels
from earmark.benchmarks.prompts import lettered, note_untrimmed
from earmark.benchmarks.table.rows import read_each, text_in
from earmark.data.sources import Source, open_source
from earmark.data.tables import Row, Table, parse_list, parse_seconds
from earmark.errors import InputError, ItemError
from earmark.types import Clip, Item, MediaKind

NAME = "av-speakerbench"
LEVELS = ("category", "sub_category", "task_id")
PROMPT = """\
Answer this multiple-choice question about the video. Give only the letter of the best choice: A, B, C or D.
{question}
{choices}
Best answer:"""

_REPO = "plnguyen2908/AV-SpeakerBench"
_LISTED = "listed_choices"
_PLAIN_TABLES = [f"{folder}test.{kind}" for folder in ("", "data/") for kind in ("csv", "jsonl", "json")]

CellText = Callable[[str], str]
"""One row's trimmed text, by column."""


def load_questions(options: LoadOptions) -> Dataset:
    source = open_source(_REPO, options.local)
    items = [item for name in _table_names(source) for item in _read_items(source.table(name), source)]
    return Dataset(with_own_ids(items), source.revision)


def make_item(item_id: str, parts: tuple[str | Clip, ...], choices: Sequence[str], cell: CellText) -> Item:
    """An item from a row of the question table or of a record file."""
    letter = cell("answer")
    return Item(
        item_id,
        parts,
        tuple(choices),
        references=(choice_at(letter, choices),) if letter else (),
        tags={level: value for level in LEVELS if (value := cell(level))},
        cluster=cell("video_id") or None,
        source={"answer": letter},
    )


def listed_choices(item: Item) -> str:
    """As the table lists them, slips in the labels included, unless a control has turned them."""
    listed = item.source.get(_LISTED)
    return (
        "\n".join(listed) if listed and _unlabelled(listed) == list(item.choices) else lettered(item.choices)
    )


def cells_of(table: Table, row: Row) -> CellText:
    return lambda name: text_in(row, table.find(name))


def _table_names(source: Source) -> list[str]:
    if plain := next(filter(source.has, _PLAIN_TABLES), None):
        return [plain]
    try:
        return source.split_files(None, "test")
    except InputError as error:
        raise InputError(f"{error}, and no test.csv. --data takes a snapshot of {_REPO}.") from error


def _read_items(table: Table, source: Source) -> list[Item]:
    is_uncut = table.find("video_path") and not table.find("audio_visual_path")
    media = ("video_path", "start_time", "end_time") if is_uncut else ("audio_visual_path",)
    choices, question, *_ = table.require(
        "choices", "question", "question_id", "video_id", "answer", *LEVELS, *media
    )
    length_s = cache(_length_s)

    def read(row: Row) -> Item:
        cell = cells_of(table, row)
        clip = _cut_clip(source, cell, length_s) if is_uncut else _released_clip(source, cell)
        parts = (clip, cell("question"))
        item = make_item(cell("question_id"), parts, _unlabelled(row.cells.get(choices)), cell)
        kept = {**note_untrimmed([row.cells.get(question)]), **_note_listing(row.cells.get(choices), item)}
        return replace(item, source={**item.source, **kept})

    return read_each(table.rows, read)


def _unlabelled(cell: object) -> list[str]:
    choices = parse_list(cell)
    if not choices:
        raise InputError(f"the choices must be a list such as ['A. yes', 'B. no'], not \"{cell}\"")
    return list(without_labels(choices))


def _note_listing(cell: object, item: Item) -> dict[str, list[str]]:
    listed = parse_list(cell) or []
    return {} if "\n".join(listed) == lettered(item.choices) else {_LISTED: listed}


def _released_clip(source: Source, cell: CellText) -> Clip:
    """These are cut already. The times in their rows count from the start of the YouTube video."""
    return source.clip(
        cell("audio_visual_path"),
        kind="video",
        sound=_ready_made(source, cell("audio_path"), "audio"),
        picture=_ready_made(source, cell("visual_path"), "silent_video"),
    )


def _ready_made(source: Source, name: str, kind: MediaKind) -> Clip | None:
    return source.clip(name, kind=kind) if name else None


def _cut_clip(source: Source, cell: CellText, length_s: Callable[[Clip], float]) -> Clip:
    """The older layout names whole videos, and an end may lie any way past the last picture."""
    whole = source.clip(cell("video_path"), kind="video")
    start_s, end_s = parse_seconds(cell("start_time")), parse_seconds(cell("end_time"))
    if end_s is not None and end_s >= length_s(whole):
        end_s = None
    sound = _ready_made(source, cell("audio_path"), "audio")
    sound = sound and replace(sound, start_s=start_s, end_s=end_s)
    return replace(whole, start_s=start_s, end_s=end_s, sound=sound)


def _length_s(video: Clip) -> float:
    """Infinite if it cannot be told without a download, or at all: such an item fails later, by name."""
    from earmark.media.video import probe_video

    try:
        return inf if video.repo else probe_video(Path(video.path)).duration_s
    except (ItemError, OSError):
        return inf
