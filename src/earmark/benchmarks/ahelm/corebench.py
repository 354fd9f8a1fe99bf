"""CoRe-Bench: questions on a conversation that take inference, some of which have no answer."""

from collections.abc import Iterator
from dataclasses import replace

from earmark.benchmarks.ahelm import official
from earmark.benchmarks.ahelm.files import Files
from earmark.benchmarks.ahelm.methods import MATCHES, Method
from earmark.benchmarks.ahelm.rows import rows_of
from earmark.benchmarks.ahelm.scenario import Scenario, Subsets
from earmark.scoring import matching
from earmark.scoring.accuracy import without_reasoning
from earmark.scoring.detection import detection_rules
from earmark.types import Item

_UNANSWERABLE = "unanswerable"


def _read(files: Files, _: Subsets) -> Iterator[Item]:
    source = files.source("stanford-crfm/COnversationalREasoningBench_v0.1")
    folder = "" if files.wanted.local and source.has("instances.jsonl") else "test/"
    for row in rows_of(source.table(f"{folder}instances.jsonl"), "audio_path", "question", "answer"):
        recording, answer = row.text("audio_path"), row.text("answer").lower()
        yield Item(
            "",
            (source.clip(f"{folder}audio/{recording}"), row.text("question")),
            references=(answer,),
            tags={"answerable": "no" if answer == _UNANSWERABLE else "yes"},
            cluster=recording,
        )


COREBENCH = Scenario(
    name="corebench",
    summary="infer a short answer from a conversation, or say that there is none",
    method=Method(
        "{parts}\nGive the answer alone. If the question has nothing to do with the recording, or the "
        f'recording does not settle it, reply "{_UNANSWERABLE}".',
        (
            replace(matching.QUASI_PREFIX_MATCH, metric="accuracy"),
            official.PREFIX_ACCURACY,
            *detection_rules(
                "careful", lambda text: matching.quasi_starts_with(without_reasoning(text), _UNANSWERABLE)
            ),
            *detection_rules("official", lambda text: official.quasi_starts_with(text, _UNANSWERABLE)),
            *MATCHES,
        ),
        'HELM matches the start of a reply by characters, so "pearl" is right where the answer is "pear".',
    ),
    max_tokens=10,
    read=_read,
    item_tags={"answerable": ("yes", "no")},
    language="en",
)
