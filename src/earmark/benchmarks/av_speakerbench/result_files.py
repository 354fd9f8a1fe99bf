"""The files of the authors' script: each reply in `record/`, and the totals in `result/`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from earmark.atomic import writing_output
from earmark.benchmarks.av_speakerbench.data import LEVELS, NAME, PROMPT, cells_of, make_item
from earmark.benchmarks.av_speakerbench.official import (
    Trim,
    answering_half,
    is_spec,
    official_letter,
    whole_reply,
)
from earmark.benchmarks.base import STATE_KEY, Answered, Dataset, FileFormat, SavedReplies
from earmark.benchmarks.prompts import Prompt
from earmark.benchmarks.table.replies import choose_reply_key, reply_in
from earmark.data.tables import read_table, split_label
from earmark.errors import InputError
from earmark.types import Item

_PROMPT_KEY = "question_prompt"
_REPLY_KEY = "llm response"
_MODES = {"_audio_True": "audio", "_visual_True": "video"}
_BARE_LETTERS = ("A", "B", "C", "D")
# Every wording of the line before the question has this: ours, the authors' and other harnesses'.
_IN_INSTRUCTION = "multiple-choice question"


def record_format(trim: Trim = whole_reply) -> FileFormat:
    return FileFormat(NAME, _read_records, partial(_write_records, trim), omits_tags=True)


def _read_records(path: Path, reply_key: str | None) -> SavedReplies:
    table = read_table(path)
    if table.find("total") and not table.find(_PROMPT_KEY):
        raise InputError(f"{path} holds only totals. Give the file of replies, from the folder record/.")
    table.require(_PROMPT_KEY, "answer")
    key, note = choose_reply_key(table, reply_key, (_REPLY_KEY,))
    items, replies, states, disagreements = [], {}, {}, 0
    for position, row in enumerate(table.rows, 1):
        cell = cells_of(table, row)
        question, choices = _split_prompt(cell(_PROMPT_KEY))
        item_id = cell("question_id") or cell("id") or str(position)  # the pilot's lists have no ids
        item = make_item(item_id, (question,), choices or _BARE_LETTERS, cell)
        items.append(replace(item, source={**item.source, _PROMPT_KEY: cell(_PROMPT_KEY)}))
        replies[item_id] = reply = reply_in(row, key)
        states[item_id] = row.text(STATE_KEY)
        matches = official_letter(reply or "") == cell("answer")
        disagreements += row.cells.get("matched", matches) != matches
    notes = [note]
    if disagreements:
        notes.append(
            f'The file\'s "matched" differs from the official rule for {disagreements:,} of the items.'
        )
    if bare := sum(item.choices == _BARE_LETTERS for item in items):
        notes.append(f"{bare:,} of the prompts list no lettered choices, so only letters are read there.")
    media = next((mode for flag, mode in _MODES.items() if flag in path.stem), None)
    return SavedReplies(Dataset(items, notes=notes), replies, key, states=states, media=media)


def _split_prompt(prompt: str) -> tuple[str, list[str]]:
    """The question and the choices, which a record holds nowhere else."""
    lines = prompt.splitlines()
    for start in reversed(range(len(lines))):
        if len(choices := _choices_from(lines[start:])) > 1:
            question = takewhile(lambda line: _IN_INSTRUCTION not in line, reversed(lines[:start]))
            return "\n".join(reversed(list(question))).strip(), choices
    return prompt, []


def _choices_from(lines: Sequence[str]) -> list[str]:
    """The texts of the leading lines that are labelled A, B, C and so on."""
    choices: list[str] = []
    for label in map(split_label, filter(str.strip, lines)):
        if label is None or label[0] != len(choices):
            break
        choices.append(label[1])
    return choices


def _write_records(trim: Trim, answered: Sequence[Answered]) -> bytes:
    return _as_json({entry.item.id: _record(entry, trim) for entry in answered})


def _record(entry: Answered, trim: Trim) -> dict[str, Any]:
    item, reply = entry.item, entry.reply
    text = None if reply is None or reply.finish == "refused" else trim(reply.text)
    letter = official_letter(text or "")
    return {
        "video_id": item.cluster,
        "task_id": item.tags.get("task_id"),
        _PROMPT_KEY: entry.prompt or item.source.get(_PROMPT_KEY) or _usual_prompt(item),
        "answer": item.source["answer"],
        _REPLY_KEY: text,
        "parsed llm answer": letter,
        "matched": bool(letter) and letter == item.source["answer"],
        **entry.state_field,
    }


def _usual_prompt(item: Item) -> str:
    return "\n".join(part for part in Prompt(PROMPT).render(item) if isinstance(part, str))


def write_result(rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    """The official totals of a run's rows. A failed item counts as wrong, since the file cannot flag it."""
    groups: dict[str, list[bool]] = {}
    for row in rows:
        matched = bool(row["marks"]["accuracy.official"]["value"])
        for number, level in enumerate(LEVELS, 1):
            if level in row["tags"]:
                groups.setdefault(f"level {number}: {row['tags'][level]}", []).append(matched)
    with writing_output(path, "The run is saved.") as file:
        file.write(_as_json({name: _totals(sum(matches), len(matches)) for name, matches in groups.items()}))


def _totals(matched: int, total: int) -> dict[str, float]:
    return {"matched": matched, "total": total, "accuracy": round(matched / total * 100, 2)}


def _as_json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode()


def output_paths(model_name: str, task_ids: Sequence[str] | None, media: str | None) -> tuple[Path, Path]:
    """Where the script would write the result and the record, relative to the working directory."""
    name = _file_name(_short_name(model_name) if is_spec(model_name) else model_name)
    task = _file_name("+".join(task_ids or ["None"]))
    names_mode = "gemini" in name or "Qwen3" in name
    mode = f"_audio_{media == 'audio'}_visual_{media == 'video'}" if names_mode else ""
    return Path("result", f"{name}.json"), Path("record", f"{name}_record_{task}{mode}.json")


def _short_name(spec: str) -> str:
    """A SPEC's `name`, or else its model without scheme, owner, URL or options."""
    model = answering_half(spec)
    return model.options.get("name") or re.split(r"[/\\:]", model.name.rstrip("/\\"))[-1]


def _file_name(text: str) -> str:
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]', "-", text)
