"""All that happened to one item in each run: what was sent, what came back, and how it was scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

from earmark.benchmarks.audiocodecbench.layout import HEARD_ORIGINAL, HEARD_OUTPUT
from earmark.benchmarks.prompts import rotations
from earmark.results.export import item_score_json
from earmark.results.formatting import PARTS_OF_WER, is_error_rate
from earmark.results.scores import answer_from, answer_record, verdicts_by_judge
from earmark.results.sent import (
    SentMedia,
    clips_by_turn,
    codec_input,
    codec_output,
    example_input,
    model_input,
    model_output,
)
from earmark.results.speech import fault_of, own_text
from earmark.scoring.transcripts.edits import Step, characters
from earmark.scoring.transcripts.rules import CER, WER, alignment_of
from earmark.store.stages import OWN_TEXT, ROTATED, rotation_variant, transcript_stages
from earmark.types import ANSWER, Item, Record, Turn
from earmark.web.viewer.items import Board, Column, first_of
from earmark.web.viewer.playback import MediaLibrary

_ENDINGS = {"length": " (cut by the token limit)", "refused": " (refused)"}

Steps = Sequence[tuple[str, str, str]]
"""Each is an operation, the reference's words and the reply's."""


@dataclass(frozen=True, slots=True)
class Passage:
    """Something that a model wrote or said."""

    heading: str
    text: str
    media: Sequence[Mapping[str, Any]] = ()
    steps: Steps | None = None
    """Its alignment with the reference, where it is scored as a transcript."""
    is_of_original: bool = False
    """Whether it is about a codec's input, and so may be the same for every codec."""


def describe_item(board: Board, number: int, library: MediaLibrary) -> dict[str, Any]:
    row = board.rows[number]
    item = first_of(row)
    held = {at: column for at, column in enumerate(board.columns) if column.entry in row}
    sent = {at: _sent(column, row[column.entry]) for at, column in held.items()}
    first = next(iter(held.values()))
    given = _recordings(sent) if first.entry.run.benchmark.kind == "synthesis" else []
    return {
        "id": item.id,
        "question": item.asked,
        "choices": item.choices,
        "references": item.references,
        "tags": item.tags,
        "original": library.add(codec_input(first.run, item)) if first.run.manifest.codec else None,
        "recordings": library.add(given),
        "columns": [
            {"number": at}
            | _describe(
                column, row[column.entry], [m for m in sent[at] if _at_own_rate(m) not in given], library
            )
            for at, column in held.items()
        ],
        "absent": [entry.label for entry in board.comparison.ranked if entry not in row],
    }


def _sent(column: Column, item: Item) -> list[SentMedia]:
    run = column.run
    return list(codec_output(run, item) if run.manifest.codec else model_input(run, item, column.variant))


def _recordings(sent: Mapping[int, Sequence[SentMedia]]) -> list[SentMedia]:
    """A text's voice and reading, once for all runs. A card keeps only what its run got in another form."""
    whole = [media for each in sent.values() for media in each if not media.derived and not media.heard_s]
    by_clip = {media.clip: media for media in whole} | {m.clip: m for m in whole if m.source_hash}
    return [_at_own_rate(media) for media in by_clip.values()]


def _at_own_rate(media: SentMedia) -> SentMedia:
    return replace(media, rate_hz=None)


def _describe(
    column: Column, item: Item, media: Sequence[SentMedia], library: MediaLibrary
) -> dict[str, Any]:
    run = column.run
    record = answer_record(run, item, column.variant)
    earlier, shown = (record.history, list(example_input(record))) if record else ((), [])
    aligned = _alignments(column, item)
    passages = list(_passages(column, item, aligned, library))
    return {
        "label": column.label,
        "media": library.add(each for each in media if each.turn is None),
        "examples": _turns(earlier[: len(earlier) - len(item.history)], shown, library),
        "turns": _turns(item.history, media, library),
        "system_prompt": record.system if record else None,
        "prompt": record.prompt if record else None,
        "passages": [asdict(passage) for passage in passages],
        "spoken": run.manifest.spoken,
        "item_scores": list(_item_scores(column, item, aligned, passages)),
    }


def _item_scores(
    column: Column, item: Item, aligned: Mapping[str, Steps], passages: Sequence[Passage]
) -> Iterator[dict[str, Any]]:
    """What a rule read is left out where a passage already shows it."""
    shown = {passage.text.strip() for passage in passages}
    for score_set, item_score in column.item_scores(item):
        rule = score_set.rule
        if rule.metric in PARTS_OF_WER:  # they are counted under the aligned line
            continue
        found = item_score_json(rule, item, item_score)
        is_transcript = is_error_rate(rule.metric) and rule.stage in aligned and item_score.state != "failed"
        if is_transcript and rule.metric == "wer" and rule.name == "official":
            found["normalised"] = item_score.read
        if is_transcript or (item_score.read in shown and not item.choices):
            found["read"] = None
        yield {"metric": rule.metric, "rule": rule.name, "judge": score_set.judge} | found


def _turns(
    turns: Sequence[Turn[object]], media: Sequence[SentMedia], library: MediaLibrary
) -> list[dict[str, Any]]:
    return [
        {"role": turn.role, "text": turn.text, "media": library.add(m for m in media if m.turn == place)}
        for place, turn in enumerate(turns)
    ]


def _passages(
    column: Column, item: Item, aligned: Mapping[str, Steps], library: MediaLibrary
) -> Iterator[Passage]:
    """What models wrote, each under a heading, in the order in which it was written."""
    run, variant = column.run, column.variant
    headings = {HEARD_ORIGINAL: "Heard in the original", HEARD_OUTPUT: "Heard in the output"}
    turns = [turn for turn, clip in clips_by_turn(item) if clip.kind != "silent_video"]
    heard = list(zip(transcript_stages(len(turns)), turns, strict=True))
    headings |= {stage: f"Transcript of turn {turn + 1}" for stage, turn in heard if turn is not None}
    headings |= {stage: "Transcript" for stage, turn in heard if turn is None}
    for stage, heading in headings.items():
        if (record := answer_record(run, item, variant, stage)) and record.reply:
            yield Passage(heading, record.reply.text, (), aligned.get(stage), stage == HEARD_ORIGINAL)
    if variant == ROTATED:
        for shift, turned in enumerate(rotations(item), 1):
            if record := answer_record(run, item, rotation_variant(shift)):
                yield from _reply(column, record, f"Reply with “{turned.choices[0]}” first", library)
    elif record := answer_record(run, item, variant):
        ending = _ENDINGS.get(record.reply.finish, "") if record.reply else ""
        yield from _reply(column, record, f"Reply{ending}", library, aligned.get(ANSWER))
        answer = answer_from(run, column.entry.run.benchmark, item, record)
        for judge, verdicts in verdicts_by_judge(run, answer, variant).items() if answer else ():
            for question, verdict in verdicts.items():
                which = f" ({question})" if len(verdicts) > 1 else ""
                yield Passage(f"Verdict of {judge}{which}", verdict)


def _reply(
    column: Column, record: Record, heading: str, library: MediaLibrary, steps: Steps | None = None
) -> Iterator[Passage]:
    """Speech can be played even where the recogniser failed on it."""
    run = column.run
    if not run.manifest.spoken or record.variant == OWN_TEXT:
        if record.reply:
            yield Passage(heading, record.reply.text, steps=steps)
    elif record.reply or record.speech:
        fault = fault_of(record)
        state = f"audio {fault}" if fault else "as heard" if record.reply else "not transcribed"
        heard = record.reply.text if record.reply else ""
        yield Passage(f"{heading}, {state}", heard, library.add(model_output(run, record)), steps)
        if written := own_text(run, record):
            yield Passage("Its own text", written)


def _alignments(column: Column, item: Item) -> dict[str, Steps]:
    """By stage. A run keeps only the errors, so the function that scored it aligns the same answer again."""
    rules = (score_set.rule for score_set, _ in column.item_scores(item))
    stages = dict.fromkeys(
        rule.stage for rule in rules if rule.score_item in (WER.score_item, CER.score_item)
    )
    found: dict[str, Steps] = {}
    for stage in stages:
        record = answer_record(column.run, item, column.variant, stage)
        if answer := answer_from(column.run, column.entry.run.benchmark, item, record):
            found[stage] = list(_with_runs_joined(alignment_of(answer).steps))
    return found


def _with_runs_joined(steps: Sequence[Step]) -> Iterator[tuple[str, str, str]]:
    """Words that agree are one step, spaced as their script is. Each error stays a step of its own."""
    for agree, run in groupby(steps, lambda step: step.operation == "correct"):
        if agree:
            yield "correct", "", characters(" ".join(step.reply or step.reference for step in run))
        else:
            yield from ((step.operation, step.reference, step.reply) for step in run)
