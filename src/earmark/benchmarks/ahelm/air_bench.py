"""The parts of AIR-Bench that AHELM takes for knowledge and reasoning."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from earmark.benchmarks.ahelm.files import Files
from earmark.benchmarks.ahelm.methods import JUDGED, MULTIPLE_CHOICE
from earmark.benchmarks.ahelm.scenario import Scenario, Subsets
from earmark.benchmarks.air_bench.data import REPO, chat_items, foundation_items
from earmark.benchmarks.benchmark import Dataset, Wanted
from earmark.types import Item

_MUSIC_TASKS = {
    "Music_Instruments_Classfication": "music_instrument_classification",  # the data set's own spelling
    "Music_Genre_Recognition": "music_genre_recognition",
    "Music_AQA": "music_qa",
}


def _chat_subset(task: str) -> str:
    return "mix" if task.startswith("speech_and") else task.partition("_")[0]


def _read(
    load: Callable[[Wanted], Dataset], subset_of: Callable[[str], str | None], files: Files, subsets: Subsets
) -> Iterator[Item]:
    # AIR-Bench's own tags mean other things, so it is asked for everything; only its index is read.
    dataset = load(Wanted(files.wanted.local))
    files.revisions[REPO] = dataset.revision
    for item in dataset.items:
        if (subset := subset_of(item.tags["task"]) or "") in subsets:
            yield replace(item, id="", tags={"subset": subset}, source={})


_read_chat = partial(_read, chat_items, _chat_subset)

CHAT_KNOWLEDGE = Scenario(
    name="air_bench_chat_knowledge",
    summary="open questions on sounds and music; needs --judge",
    method=JUDGED,
    max_tokens=200,
    read=_read_chat,
    subsets={"sound": {}, "music": {}},
)
CHAT_REASONING = Scenario(
    name="air_bench_chat_reasoning",
    summary="open questions on speech and mixed audio; needs --judge",
    method=JUDGED,
    max_tokens=200,
    read=_read_chat,
    subsets={"mix": {}, "speech": {}},
)
FOUNDATION = Scenario(
    name="air_bench_foundation",
    summary="multiple choice on instruments, genres and music",
    method=MULTIPLE_CHOICE,
    max_tokens=1,
    read=partial(_read, foundation_items, _MUSIC_TASKS.get),
    subsets={subset: {} for subset in _MUSIC_TASKS.values()},
)
