"""WorldSense: questions on real videos that need both sight and sound (Hong et al., arXiv 2502.04326)."""

import re
from collections.abc import Iterator

from earmark.benchmarks import multiple_choice as shared
from earmark.benchmarks.base import Benchmark
from earmark.benchmarks.paper import PaperPrompt, SourceFile
from earmark.benchmarks.table.rows import tidy
from earmark.data.tables import Row, Table
from earmark.errors import InputError
from earmark.scoring.accuracy import CHOICE_ACCURACY
from earmark.types import Item

_TAGS = ("domain", "task_domain", "duration", "task_type", "sub_category")
# A video may have several audio classes, and counts in each.
_CLASSES = {"has_speech": "Speech", "has_event": "Event", "has_music": "Music"}
_LOADER = SourceFile(
    "open-compass/VLMEvalKit",
    commit="e8e78f05f3080fe28154f2130321f17951c3be94",
    path="vlmeval/dataset/worldsense.py",
    sha256="63f49a50b8bc1bfe5cfd1aed8fbb27494e67d4f64d6cfb75d95d5f7362264769",
)


def _item(row: shared.Cells) -> Item:
    choices, tags = shared.without_labels(row["candidates"]), shared.tags_in(row, _TAGS)
    if row["audio_class"] is not None:
        tags |= {tag: "yes" if name in row["audio_class"] else "no" for tag, name in _CLASSES.items()}
    answer = shared.choice_at(tidy(row["answer"]), choices)
    return Item(tidy(row["index"]), (tidy(row["question"]),), choices, (answer,), tags, tidy(row["video"]))


_COLUMNS = shared.Columns(
    needed=("index", "video", "question", "candidates", "answer"),
    optional=(*_TAGS, "audio_class"),
    lists=("candidates", "audio_class"),
    to_item=_item,
)


def _questions(videos: Table) -> Iterator[Row]:
    """A video's entry holds its questions. They are numbered in order, as in VLMEvalKit's files."""
    tasks = [(row, key) for row in videos.rows for key in row.cells if "task" in key]
    for index, (row, key) in enumerate(tasks):
        if not isinstance(task := row.cells[key], dict):
            raise InputError(f'{row.place}: "{key}" must hold a question, as in worldsense_qa.json.')
        yield Row(f"{row.place}, {key}", {**row.cells, **task, "index": index, "video": row.text("id")})


def _asked(item: Item) -> str:
    return "\n".join([item.source["question"], *shared.lettered_as_written(item, "candidates")])


def official_letter(reply: str) -> str:
    """The first capital from A to D, even inside a word. The script's second try is given no choices."""
    found = re.search("[A-D]", shared.without_lead_ins(reply))
    return found[0] if found else ""


_OFFICIAL = shared.letter_rule(official_letter, lambda row, letter: letter == tidy(row["answer"]))

BENCHMARKS = (
    Benchmark(
        name="worldsense",
        summary="3,172 questions that need both the sight and the sound of real videos",
        data=shared.Layout(
            repo="honglyhly/WorldSense",
            questions=("worldsense_qa.json",),
            items=lambda videos: _COLUMNS.items(Table.from_rows(videos.path, list(_questions(videos)))),
            folder="videos",
            archives="worldsense_videos*.zip",
            media=lambda item: f"videos/{item.cluster}.mp4",
            kind="video",
        ).load,
        kind="multiple choice",
        prompt=shared.VIDEO_PROMPT,
        paper_prompt=PaperPrompt(
            _LOADER.quote(26),
            _LOADER.quote(27),
            "{media}",
            _LOADER.quote(43),
            "{break}",
            _LOADER.quote(290, asked="{}"),
        ),
        placeholders={"asked": _asked},
        metrics=(CHOICE_ACCURACY, _OFFICIAL),
        official_caveat=(
            "WorldSense's scorer takes the first capital from A to D, even inside a word, so it reads "
            '"Based on the clip, C" as B.'
        ),
        group_by=(*_TAGS, *_CLASSES),
        task_tag="task_type",
        size=3172,
        file_format=shared.result_files(
            "worldsense", _COLUMNS.items, "prediction", encode=shared.as_workbook
        ),
    ),
)
