"""AIR-Bench: multiple-choice and open questions on speech, sound and music (Yang et al., ACL 2024)."""

from earmark.benchmarks.air_bench import rules
from earmark.benchmarks.air_bench.data import chat_items, foundation_items
from earmark.benchmarks.air_bench.result_files import read_chat, read_foundation, write_chat, write_foundation
from earmark.benchmarks.base import Benchmark, FileFormat, Suite
from earmark.benchmarks.paper import PaperPrompt, SourceFile
from earmark.benchmarks.prompts import lettered, untrimmed
from earmark.types import Decoding, Item

_CODE = ("OFA-Sys/AIR-Bench", "983247666e2a25519b5c122810c2bcd91f26fd8d")
_INFERENCE = SourceFile(
    *_CODE, "Inference_Foundation.py", "607ece9a9a78b9994905824b9e3f74397f0ef575518d160ecfd0222a15247448"
)
_JUDGING = SourceFile(
    *_CODE, "score_chat.py", "b4a0e98f55bc9268ce8454adb93980acde90b0d82d08163c3d1441899f780c36"
)


def _four_choices(item: Item) -> str:
    """The authors' script prints a missing choice as None. Kept, since published models were offered it."""
    return lettered([*(untrimmed(item, choice) for choice in item.choices), "None", "None"][:4])


FOUNDATION = Benchmark(
    name="air-bench/foundation",
    size=24_683,
    summary="AIR-Bench Foundation: 24,683 multiple-choice questions in 19 tasks",
    data=foundation_items,
    prompt="Pick the best answer to the question, and reply with its letter only.\n{question}\n{choices}",
    paper_prompt=PaperPrompt("{media}", _INFERENCE.quote(42), "\n{question}\n{four_choices}"),
    placeholders={"four_choices": _four_choices},
    metrics=rules.FOUNDATION_RULES,
    official_caveat=rules.FOUNDATION_CAVEAT,
    decoding=Decoding(max_tokens=1024),
    group_by=("domain", "task", "subset"),
    average_over=("domain", "task"),
    task_tag="task",
    file_format=FileFormat("air-bench", read_foundation, write_foundation),
)

CHAT = Benchmark(
    name="air-bench/chat",
    size=2200,
    summary="AIR-Bench Chat: 2,200 open questions, marked from 1 to 10; needs --judge",
    data=chat_items,
    prompt="{question}",
    paper_prompt=PaperPrompt("{media}{question}"),
    paper_judge_prompt=PaperPrompt(
        _JUDGING.quote(
            179, description="XAudioX", question="XQuestionX", first="XAssistant1X", second="XAssistant2X"
        )
    ),
    metrics=rules.CHAT_RULES,
    judge=rules.CHAT_JUDGE_TASK,
    official_caveat=rules.CHAT_CAVEAT,
    decoding=Decoding(max_tokens=1024),
    group_by=("domain", "group"),
    average_over=("domain", "group"),
    task_tag="task",
    file_format=FileFormat("air-bench", read_chat, write_chat),
)

BENCHMARKS = (FOUNDATION, CHAT)
SUITES = (Suite("air-bench", (FOUNDATION.name, CHAT.name)),)
