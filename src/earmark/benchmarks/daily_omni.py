"""Daily-Omni: questions that tie sounds to sights in everyday videos (Zhou et al., arXiv 2505.17862)."""

from dataclasses import replace
from functools import partial

from earmark.benchmarks import multiple_choice as shared
from earmark.benchmarks.av_speakerbench.official import answering_half
from earmark.benchmarks.base import Benchmark
from earmark.benchmarks.kinds import complete
from earmark.benchmarks.paper import PaperPrompt, SourceFile
from earmark.benchmarks.table.rows import tidy
from earmark.data.tables import Table
from earmark.digest import digest
from earmark.scoring.accuracy import CHOICE_ACCURACY
from earmark.types import Item

_TAGS = ("Type", "video_duration", "video_category")
_FILE = partial(SourceFile, "Lliar-liar/Daily-Omni", "fccb83806fb5c7a4b791beafb8771b22bd55c557")
_LOCAL = _FILE(
    "test_model/Qwen2.5-Omni/testmodel.py", "a624ab51129901c3f12fde37e14eef936251eb3a9ead869fd7fbeb5458570f52"
)
_HOSTED = _FILE(
    "test_model_api/test_utils.py", "b2a2c1ce48e43a86ac159738378d9a688a27ca636d6e612d5f27a56a928069e8"
)
_WORDS = _LOCAL.quote(140, choice_list="{choices}")


def _item(row: shared.Cells) -> Item:
    video, question = tidy(row["video_id"]), tidy(row["Question"])
    choices, letter = shared.without_labels(row["Choice"]), tidy(row["Answer"]).upper()
    tags = {name.lower(): value for name, value in shared.tags_in(row, _TAGS).items()}
    # The rows have no ids. Unlike a row's number, this is the same in a file that is sorted or lacks rows.
    item_id = f"{video}-{digest(question, choices)[:8]}"
    return Item(item_id, (question,), choices, (shared.choice_at(letter, choices),), tags, video)


_COLUMNS = shared.Columns(
    needed=("video_id", "Question", "Choice", "Answer"), optional=_TAGS, lists=("Choice",), to_item=_item
)


def _items(table: Table) -> list[Item]:
    return shared.with_own_ids(_COLUMNS.items(table))


def official_letter(reply: str) -> str | None:
    """The first character in either case, so "a dog" is A. `error_` is the script's mark of a failed call."""
    if reply.startswith("error_"):
        return None
    first = reply.strip().upper()[:1]
    return first if first in "ABCD" else ""


def _as_the_authors_ran(spec: str) -> Benchmark:
    """Gemini has its own wording, and Qwen2.5-Omni its makers' system prompt."""
    model, prompt = answering_half(spec), BENCHMARKS[0].paper_prompt
    if model.scheme == "gemini":
        prompt = PaperPrompt(_HOSTED.quote(359, choice_list="{choices}"), system=_HOSTED.quote(349))
    elif "qwen2.5-omni" in model.name.lower():
        prompt = PaperPrompt(_WORDS, "{media}", system=_LOCAL.quote(149, 3))
    return complete(replace(BENCHMARKS[0], paper_prompt=prompt))


_OFFICIAL = shared.letter_rule(official_letter, lambda row, letter: letter == tidy(row["Answer"]).upper())

BENCHMARKS: tuple[Benchmark] = (
    Benchmark(
        name="daily-omni",
        summary="1,197 questions that tie sounds to sights in everyday videos of 30 or 60 seconds",
        data=shared.Layout(
            repo="liarliar/Daily-Omni",
            questions=("qa.json",),
            items=_items,
            folder="Videos",
            archives="Videos.tar",
            media=lambda item: f"Videos/{item.cluster}/{item.cluster}_video.mp4",
            kind="video",
        ).load,
        kind="multiple choice",
        prompt=shared.VIDEO_PROMPT,
        paper_prompt=PaperPrompt(_WORDS, "{media}"),
        placeholders={"choice_list": lambda item: str(list(shared.lettered_as_written(item, "Choice")))},
        by_model=_as_the_authors_ran,
        metrics=(CHOICE_ACCURACY, _OFFICIAL),
        official_caveat="Daily-Omni's scorer reads only a reply's first character, so \"Answer: B\" is A.",
        group_by=[name.lower() for name in _TAGS],
        task_tag="type",
        size=1197,
        file_format=shared.result_files("daily-omni", _items, "api_answer", encode=shared.as_json),
    ),
)
