"""All that happened to one item, in each run and variant."""

from collections.abc import Iterator
from typing import Any

from earmark.benchmarks.audiocodecbench.layout import HEARD_ORIGINAL, HEARD_OUTPUT
from earmark.runs.exports import mark_fields
from earmark.runs.jobs import TRANSCRIPT
from earmark.runs.marking import answer_record, verdicts_by_judge
from earmark.runs.variants import ROTATED, rotations
from earmark.scoring.rules import Answer
from earmark.types import Item
from earmark.web.viewer.board import Board, Column, first_of
from earmark.web.viewer.playback import Library
from earmark.web.viewer.tracing import codec_input, codec_output, model_input

_ENDINGS = {"length": " (cut by the token limit)", "refused": " (refused)"}


def describe_item(board: Board, number: int, library: Library) -> dict[str, Any]:
    row = board.rows[number]
    item = first_of(row)
    columns = [column for column in board.columns if column.entry in row]
    is_codec = columns[0].run.manifest.codec is not None
    return {
        "id": item.id,
        "question": item.question,
        "choices": item.choices,
        "references": item.references,
        "tags": item.tags,
        "original": library.add(codec_input(columns[0].run, item)) if is_codec else None,
        "columns": [_describe(column, row[column.entry], library) for column in columns],
        "absent": [entry.label for entry in board.contest.ranked if entry not in row],
    }


def _describe(column: Column, item: Item, library: Library) -> dict[str, Any]:
    run = column.run
    record = answer_record(run, item, column.variant)
    media = model_input(run, item, column.variant) if run.manifest.codec is None else codec_output(run, item)
    return {
        "label": column.label,
        "outcome": column.outcome(item),
        "media": library.add(media),
        "prompt": record.prompt if record else None,
        "texts": list(_texts(column, item)),
        "marks": [
            {"metric": sheet.rule.metric, "rule": sheet.rule.name, "judge": sheet.judge}
            | mark_fields(sheet.rule, item, mark)
            for sheet, mark in column.marks(item)
        ],
    }


def _texts(column: Column, item: Item) -> Iterator[tuple[str, str]]:
    """What models wrote, each under a heading, in the order in which it was written."""
    run, variant = column.run, column.variant
    headings = {HEARD_ORIGINAL: "Heard in the original", HEARD_OUTPUT: "Heard in the output"}
    headings |= {f"{TRANSCRIPT}/{number + 1}": "Transcript" for number in range(len(item.clips))}
    for stage, heading in headings.items():
        if (record := answer_record(run, item, variant, stage)) and record.reply:
            yield heading, record.reply.text
    if variant == ROTATED:
        for shift, turned in enumerate(rotations(item), 1):
            if (record := answer_record(run, item, f"{ROTATED}/{shift}")) and record.reply:
                yield f"Reply with “{turned.choices[0]}” first", record.reply.text
    elif (record := answer_record(run, item, variant)) and (reply := record.reply):
        yield f"Reply{_ENDINGS.get(reply.finish, '')}", reply.text
        refused = reply.finish == "refused"
        answer = Answer(
            item, "" if refused else reply.text, refused, asks_for=column.entry.run._benchmark.asks_for
        )
        for judge, verdicts in verdicts_by_judge(run, answer, variant).items():
            for question, verdict in verdicts.items():
                yield f"Verdict of {judge}" + f" ({question})" * (len(verdicts) > 1), verdict
