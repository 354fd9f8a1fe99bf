"""A run as the result file that AIR-Bench's scripts read."""

from collections.abc import Sequence
from itertools import zip_longest

import orjson

from earmark.benchmarks.air_bench.items import CHOICE_KEYS
from earmark.benchmarks.benchmark import Answered


def write_foundation(rows: Sequence[Answered]) -> bytes:
    return b"".join(map(_foundation_line, rows))


def write_chat(rows: Sequence[Answered]) -> bytes:
    return b"".join(map(_chat_line, rows))


def _foundation_line(row: Answered) -> bytes:
    item = row.item
    fields = {
        "path": item.source["path"],
        "question": item.question,
        **dict(zip_longest(CHOICE_KEYS, item.choices)),
        "answer_gt": item.references[0],
    }
    return _line(fields, row, row.text)  # a null would crash upstream's scorer


def _chat_line(row: Answered) -> bytes:
    item = row.item
    fields = {
        "meta_info": item.source["meta_info"],
        "question": item.question,
        "answer_gt": item.references[0],
        "path": item.source["path"],
    }
    absent = row.reply is None or item.source.get("null_reply")
    return _line(fields, row, None if absent else row.text)  # upstream's judge passes over a null


def _line(fields: dict[str, object], row: Answered, response: str | None) -> bytes:
    item = row.item
    tail = {
        "task_name": item.tags["task"],
        "dataset_name": item.tags["dataset"],
        "response": response,
        "uniq_id": int(item.id) if item.id.isdecimal() else item.id,
    }
    return orjson.dumps(fields | tail | row.state_field, option=orjson.OPT_APPEND_NEWLINE)
