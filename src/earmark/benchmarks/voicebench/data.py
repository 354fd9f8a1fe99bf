"""VoiceBench's items: from the hub's rows, and from the result files of its scripts, which repeat those."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from earmark.benchmarks.base import STATE_KEY, Answered, Benchmark, Dataset, LoadOptions, SavedReplies
from earmark.benchmarks.judge_prompts import SPOKEN_QUESTION
from earmark.benchmarks.multiple_choice import as_json_lines, with_own_ids
from earmark.benchmarks.table.replies import choose_reply_key, reply_in
from earmark.benchmarks.table.rows import read_each
from earmark.benchmarks.table.written_choices import find_choices
from earmark.benchmarks.voicebench.rules import VERDICT
from earmark.data.tables import Row, cell_text, is_missing, read_table
from earmark.digest import digest
from earmark.errors import InputError
from earmark.scoring.accuracy import GIVEN_CHOICES
from earmark.scoring.instructions import INSTRUCTIONS, read_instructions
from earmark.text import listed
from earmark.types import Clip, Item

REPO = "hlt-lab/voicebench"
TASKS = ("hyperbaton", "navigate", "sports_understanding", "web_of_lies")

_ROW = "row"
_COLUMNS = ("id", "key", "prompt", "reference", "instruction_id_list", "kwargs")
_CONFIGS = r"alpacaeval\w*|commoneval|wildvoice|sd-qa|mmsu|openbookqa|bbh|ifeval|advbench|mtbench"
_FILE_NAME = re.compile(rf"(result-)?(.+)-({_CONFIGS})-(\w+)-(audio|text|ttft)\.jsonl(?:\.gz)?")


# What each kind of subset adds to a spoken question


def with_reference(item: Item, row: Row) -> Item:
    if not row.text("reference"):
        raise InputError('"reference" is empty')
    return replace(item, references=(cell_text(row.cells["reference"]),))


def with_letter(item: Item, row: Row, letters: str = "ABCD") -> Item:
    """The choices are spoken. Their words, from the transcript, let a reply name one without its letter."""
    letter = row.text("reference").strip("()").upper()
    if letter not in list(letters):
        raise InputError(f'"reference" is "{row.text("reference")}", and must be one of {", ".join(letters)}')
    written = find_choices(row.text("prompt"))
    texts = written.choices if written and len(written.choices) == len(letters) else [""] * len(letters)
    given = {"texts": list(texts), "right": letters.index(letter)}
    return replace(item, references=(letter,), source={**item.source, GIVEN_CHOICES: given})


def with_task(item: Item, row: Row) -> Item:
    if (task := next((task for task in TASKS if task in row.text("id")), None)) is None:
        raise InputError(f'"id" is "{row.text("id")}", and must name one of the tasks {", ".join(TASKS)}')
    item = replace(item, tags={"task": task})
    if task == "hyperbaton":
        return with_letter(item, row, "AB")
    if (word := row.text("reference").capitalize()) not in ("Yes", "No"):
        raise InputError(f'"reference" is "{row.text("reference")}", and must be yes or no')
    return replace(item, references=(word,))


def with_instructions(item: Item, row: Row) -> Item:
    found = read_instructions(row.cells.get("instruction_id_list"), row.cells.get("kwargs"))
    return replace(item, source={**item.source, INSTRUCTIONS: found})


class _ResultFile(NamedTuple):
    path: Path
    split: str
    system: str | None
    is_judged: bool


@dataclass(frozen=True, slots=True)
class Subset:
    """One config of the data set."""

    config: str
    complete: Callable[[Item, Row], Item] = lambda item, row: item
    columns: Sequence[str] = ()
    """Those that it has besides `prompt`."""
    splits: Sequence[str] = ("test",)
    tag: str | None = None
    """What its splits are, if it has several."""
    is_judged: bool = False

    def load(self, options: LoadOptions) -> Dataset:
        wanted = [split for split in self.splits if options.includes(self.tag or "", split)]
        parts = [self._load_split(split, options) for split in wanted]
        return Dataset([item for part in parts for item in part.items], parts[0].revision, parts[0].notes)

    def _load_split(self, split: str, options: LoadOptions) -> Dataset:
        def to_item(cells: dict[str, Any]) -> Item:
            if not isinstance(cells.get("audio"), Clip):
                raise InputError('"audio" holds no recording')
            return replace(self._item(Row("", cells), split), parts=(cells["audio"],))

        data = f"hub:{REPO},config={self.config},split={split}"
        loaded = Benchmark(name=self.config, data=data, to_item=to_item).load(options)
        return replace(loaded, items=with_own_ids(loaded.items))

    def _item(self, row: Row, split: str) -> Item:
        """Most subsets have no ids, so an item is known by its words, alike in the data and in any file."""
        if not row.text("prompt"):
            raise InputError('"prompt" is empty')
        words = digest(row.text("prompt"))[:10]
        item = Item(
            id=f"{split}-{words}" if self.tag else words,
            parts=(),
            tags={self.tag: split} if self.tag else {},
            cluster=words,
            language="en",
            source={
                SPOKEN_QUESTION: cell_text(row.cells["prompt"]),
                _ROW: {key: row.cells[key] for key in _COLUMNS if key in row.cells}
                | ({self.tag: split} if self.tag else {}),
            },
        )
        if self.tag == "accent":  # the same question in each
            item = replace(item, tags={**item.tags, "pair": words})
        return self.complete(item, row)

    def read(self, path: Path, reply_key: str | None) -> SavedReplies:
        """One result file, or this subset's among those in a folder."""
        files = self._files_in(path) if path.is_dir() else [self._named_file(path)]
        items: list[Item] = []
        rows: list[Row] = []
        for file in files:
            table = read_table(file.path).renamed(dict.fromkeys((*_COLUMNS, "score"), ()))
            table.require("prompt", *self.columns)
            if not self.columns and table.find("reference", "kwargs"):
                raise InputError(f"{file.path} has answers to check, so it is not of {self.config}.")
            key, note = choose_reply_key(table, reply_key, ("response",))
            items += read_each(table.rows, partial(self._saved_item, file.split))
            rows += [Row(row.place, {**row.cells, "response": reply_in(row, key)}) for row in table.rows]
        items = with_own_ids(items)
        by_id = {item.id: row for item, row in zip(items, rows, strict=True)}
        judged = {item_id: row for item_id, row in by_id.items() if not is_missing(row.cells.get("score"))}
        return SavedReplies(
            Dataset(items, notes=[note]),
            {item_id: row.cells["response"] for item_id, row in by_id.items()},
            key,
            {item_id: {VERDICT: _verdict(row)} for item_id, row in judged.items() if self.is_judged},
            {item_id: row.text(STATE_KEY) for item_id, row in by_id.items()},
            system=files[0].system,
        )

    def _saved_item(self, named_split: str, row: Row) -> Item:
        """The authors' files give the split in their names alone. An export has a key."""
        split = (self.tag and row.text(self.tag)) or named_split
        if split not in self.splits:
            raise InputError(
                f"its {self.tag} is not known. Name the file MODEL-{self.config}-SPLIT-audio.jsonl, or give "
                f'the rows the key "{self.tag}", with one of: {", ".join(self.splits)}'
            )
        return self._item(row, split)

    def _named_file(self, path: Path) -> _ResultFile:
        if (named := _FILE_NAME.fullmatch(path.name)) is None:
            return _ResultFile(path, "" if self.tag else self.splits[0], None, False)
        judged, model, config, split, modality = named.groups()
        if modality == "ttft":
            raise InputError(f"{path} holds timings, not replies. Give the file that ends in -audio.jsonl.")
        if config != self.config or split not in self.splits:
            raise InputError(
                f"{path} is named for {config}, split {split}, and this benchmark is {self.config}, split "
                f"{listed(self.splits)}. To score each file as what it is, name the suite, voicebench."
            )
        return _ResultFile(path, split, model if modality == "audio" else f"{model} (text)", bool(judged))

    def recognises(self, path: Path) -> bool:
        return bool(self._named_like_ours(path.iterdir() if path.is_dir() else [path]))

    def _named_like_ours(self, paths: Iterable[Path]) -> list[_ResultFile]:
        return [
            self._named_file(path)
            for path in sorted(paths)
            if (name := _FILE_NAME.fullmatch(path.name))
            and (name[3] == self.config and name[4] in self.splits and name[5] != "ttft")
        ]

    def _files_in(self, folder: Path) -> list[_ResultFile]:
        """For each split, the judged file if there is one, since it holds the replies too."""
        files = sorted(self._named_like_ours(folder.iterdir()), key=lambda file: file.is_judged)
        if not files:
            example = f"MODEL-{self.config}-{self.splits[0]}-audio.jsonl"
            raise InputError(f"{folder} has no file named like {example}.")
        if len(systems := sorted({str(file.system) for file in files})) > 1:
            raise InputError(f"{folder} has the files of {listed(systems)}. Give each its own folder.")
        return list({file.split: file for file in files}.values())


def _verdict(row: Row) -> str:
    samples = row.cells["score"]
    return json.dumps(list(map(cell_text, samples))) if isinstance(samples, list) else row.text("score")


def write_results(answered: Sequence[Answered], for_failed: str = "") -> bytes:
    """What the authors' `api_judge.py` and `evaluate.py` read."""
    return as_json_lines(
        [
            {
                **each.item.source[_ROW],
                "response": each.text if each.reply else for_failed,
                **each.state_field,
            }
            for each in answered
        ]
    )
