"""What published multiple-choice benchmarks share: their rows, media, official rules and result files."""

import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from string import ascii_uppercase
from typing import Any

import orjson

from earmark.benchmarks.base import STATE_KEY, Answered, Dataset, FileFormat, LoadOptions, SavedReplies
from earmark.benchmarks.prompts import UNTRIMMED, lettered
from earmark.benchmarks.table.items import numbered
from earmark.benchmarks.table.replies import choose_reply_key, reply_in
from earmark.benchmarks.table.rows import read_each, spelling_notes, tidy
from earmark.data.sources import Source, open_source
from earmark.data.tables import Row, Table, cell_text, parse_list, read_table, split_label
from earmark.errors import InputError
from earmark.scoring.rules import Answer, ItemScore, Rule
from earmark.types import Clip, Item, MediaKind

Cells = Mapping[str, Any]
"""A row as its authors wrote it: untrimmed texts, lists of texts, and None for what is empty."""

VIDEO_PROMPT = "Watch and listen to the video.\n{question}\n{choices}\nReply with one choice's letter alone."

AS_PUBLISHED = "as_published"
"""In `Item.source`: the data set's row, where the item's own has its choices in other places."""

_MOST_IN_A_CELL = 32_767

# Questions


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The columns of a benchmark's questions, which its result files repeat."""

    needed: Sequence[str]
    """No row may leave these empty."""
    optional: Sequence[str] = ()
    lists: Sequence[str] = ()
    """Those of either sort that hold a list."""
    to_item: Callable[[Cells], Item]
    """Makes a row's item, without its media."""

    def item(self, cells: Mapping[str, Any]) -> Item:
        """Its `source` is the row, which the official rule reads and an export writes again."""
        kept = {name: self._cell(name, cells.get(name)) for name in (*self.needed, *self.optional)}
        item = self.to_item(kept)
        return replace(item, source={**kept, **item.source})

    def items(self, table: Table) -> list[Item]:
        table = table.renamed(dict.fromkeys((*self.needed, *self.optional), ()))
        table.require(*self.needed)
        return read_each(table.rows, lambda row: self.item(row.cells))

    def _cell(self, name: str, value: object) -> str | list[str] | None:
        if not tidy(text := cell_text(value)):
            if name in self.needed:
                raise InputError(f'"{name}" is empty; fill it in from the benchmark\'s questions')
            return None
        if name not in self.lists:
            return text
        if not (elements := parse_list(value)) and (elements is None or name in self.needed):
            raise InputError(f'"{name}" must be a list, such as ["Man", "Woman"]')
        return elements


def tags_in(cells: Cells, names: Iterable[str]) -> dict[str, str]:
    return {name: tidy(cells[name]) for name in names if cells[name]}


def without_labels(choices: Sequence[str]) -> tuple[str, ...]:
    """Labels go one by one, so that a slip in one of them does not leave the others labelled twice."""
    labels = [split_label(choice) for choice in choices]
    if sum(label is not None and label[0] == position for position, label in enumerate(labels)) < 2:
        return tuple(choices)
    return tuple(label[1] if label else choice for label, choice in zip(labels, choices, strict=True))


def lettered_as_written(item: Item, column: str) -> Sequence[str]:
    """Its lettered choices as the row has them, slips included, unless a control has turned them."""
    written = item.source[column]
    return written if without_labels(written) == item.choices else lettered(item.choices).split("\n")


def choice_at(letter: str, choices: Sequence[str]) -> str:
    """A letter that names no choice stays as it is, so that its item fails alone."""
    return dict(zip(ascii_uppercase, choices, strict=False)).get(letter, letter)


def with_own_ids(items: Sequence[Item]) -> list[Item]:
    """For a benchmark that counts every row, whether or not its id has come before."""
    ids = numbered((item.id for item in items), "#")
    return [replace(item, id=own) for item, own in zip(items, ids, strict=True)]


# Media


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A hub data set of one file of questions and one folder of media, which comes in archives."""

    repo: str
    questions: Sequence[str]
    """The first that it has is read, unless `--data` names a file."""
    items: Callable[[Table], Iterable[Item]]
    folder: str
    archives: str
    """A pattern for their names."""
    media: Callable[[Item], str]
    """An item's file, with the folder."""
    kind: MediaKind = "audio"

    def load(self, options: LoadOptions) -> Dataset:
        if options.local is not None and options.local.is_file():
            source, questions = open_source(self.repo, options.local.parent), options.local.name
        else:
            source = open_source(self.repo, options.local)
            questions = next(filter(source.has, self.questions), self.questions[-1])
        items = list(self.items(source.table(questions)))
        archives = archives_of(source, options, self.folder, self.archives)
        tarballs = [archive for archive in archives if not archive.endswith(".zip")]
        zipped = {
            PurePosixPath(member).name: source.clip(archive, member=member, kind=self.kind)
            for archive in archives
            if archive not in tarballs
            for member in source.members(archive)
        }
        paths = (PurePosixPath(self.media(item)) for item in items)
        clips = (zipped.get(path.name) or clip_in(source, tarballs, str(path), self.kind) for path in paths)
        return Dataset(list(map(with_clip, items, clips)), source.revision)


def archives_of(source: Source, options: LoadOptions, folder: str, pattern: str) -> list[str]:
    """The archives that hold a folder of media; none if the folder is there, unpacked."""
    if source.glob(f"{folder}/**"):
        return []
    archives = source.glob(pattern)
    if not archives and not options.may_lack_media:
        raise InputError(f"{source.label} has no media. Put {folder}/ or {pattern} beside the questions.")
    return archives


def clip_in(source: Source, archives: Sequence[str], name: str, kind: MediaKind = "audio") -> Clip:
    """For a folder that is unpacked or in one tarball, which cannot be listed without downloading it."""
    return source.clip(archives[0], member=name, kind=kind) if archives else source.clip(name, kind=kind)


def with_clip(item: Item, clip: Clip) -> Item:
    return replace(item, parts=(clip, *item.parts))


# Official rules

LACKS_REPLY = "lacks_reply_key"
"""In `Item.source`: whether the benchmark's script passes over this row of a result file for having no reply.

That is kept, though it rewards not answering.
"""

# Video-MME's script deletes these from a reply, and other benchmarks took it over.
LEAD_INS = (
    "The best answer is",
    "The correct answer is",
    "The answer is",
    "The answer",
    # Two commas are missing upstream, so each of these pairs is deleted only when it comes joined.
    "The best option isThe correct option is",
    "Best answer:Best option:",
    "Answer:",
    "Option:",
)


def without_lead_ins(reply: str, lead_ins: Sequence[str] = LEAD_INS) -> str:
    """In order and anywhere, even inside a word."""
    for lead_in in lead_ins:
        reply = reply.replace(lead_in, "")
    return reply


def letter_rule(read: Callable[[str], str | None], is_right: Callable[[Cells, str], bool]) -> Rule:
    """`read` gives a reply's letter: empty if the script finds none, None if it then leaves the item out."""

    def score_item(answer: Answer) -> ItemScore:
        source = answer.item.source
        letter = None if source.get(LACKS_REPLY) else read(answer.text)
        if not letter:
            return ItemScore("unparsed", weight=float(letter is not None))
        return ItemScore("scored", float(is_right(source, letter)), read=letter)

    return Rule("accuracy", "official", score_item)


def matches_words(reply: str, answer: str, choices: Sequence[str]) -> bool:
    """Every word of the answer, and no other choice's. Kept, though order is lost, as papers report it."""
    said, wanted = _words(reply), _words(answer)
    return bool(said) and said & _words(" ".join([answer, *choices])) == wanted


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def as_written(item: Item) -> tuple[str, Sequence[str]]:
    """The answer and choices that the script sees: in a prediction file, with any labels left on."""
    return item.source.get("answer", item.references[0]), item.source.get("choices", item.choices)


def _score_by_words(answer: Answer) -> ItemScore:
    if answer.item.source.get(LACKS_REPLY):
        return ItemScore("unparsed", weight=0)
    if not _words(answer.text):
        return ItemScore("unparsed")
    return ItemScore("scored", float(matches_words(answer.text, *as_written(answer.item))))


WORD_ACCURACY = Rule("accuracy", "official", _score_by_words)
"""The arithmetic of MMAU's `evaluation.py`, which MMAR took over."""

# No letters: the official scorer compares words, and gives a letter nothing.
WORD_PROMPT = (
    "{question}\nChoices:\n{choice_texts}\nAnswer with the exact text of one choice and nothing else."
)
WORD_CAVEAT = (
    "scorer compares sets of words. It rejects a right reply that gives only a letter, rewords the answer, "
    'or uses any word of another choice (even "the"). Compare papers with official, and models with careful.'
)

# Result files


def lacks_key(row: Row, key: str) -> bool:
    return key not in row.cells


def saved_replies(
    table: Table,
    items: Sequence[Item],
    reply_key: str | None,
    usual_keys: Sequence[str],
    is_skipped: Callable[[Row, str], bool] | None = None,
) -> SavedReplies:
    """`items` are the rows' own, since benchmarks change questions under the same ids."""
    key, note = choose_reply_key(table, reply_key, usual_keys)
    rows = list(zip(items, table.rows, strict=True))
    if is_skipped is not None:
        items = [
            replace(item, source={**item.source, LACKS_REPLY: is_skipped(row, key)}) for item, row in rows
        ]
    tags = dict.fromkeys(tag for item in items for tag in item.tags)
    # A tag that repeats another under a second name gets no note of its own.
    values = {tuple(item.tags.get(tag, "") for item in items): tag for tag in tags}
    doubts = [said for texts, tag in values.items() for said in spelling_notes(tag, texts)]
    replies = {item.id: reply_in(row, key) for item, row in rows}
    states = {item.id: row.text(STATE_KEY) for item, row in rows}
    return SavedReplies(Dataset(items, notes=[note, *doubts]), replies, key, states=states)


def as_json(rows: Sequence[Cells]) -> bytes:
    return orjson.dumps(rows, option=orjson.OPT_INDENT_2)


def as_json_lines(rows: Sequence[Cells]) -> bytes:
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def as_workbook(rows: Sequence[Cells]) -> bytes:
    """An xlsx file in which every cell is text, so that no reply is taken for a formula."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    workbook, columns = Workbook(), list(dict.fromkeys(column for row in rows for column in row))
    for number, row in enumerate([dict(zip(columns, columns, strict=True)), *rows], 1):
        for position, column in enumerate(columns, 1):
            text = ILLEGAL_CHARACTERS_RE.sub(" ", cell_text(row.get(column)))
            if len(text) > _MOST_IN_A_CELL:
                raise InputError(
                    f'"{column}" of row {number} is longer than the {_MOST_IN_A_CELL:,} characters that a '
                    "spreadsheet's cell holds. Use --format jsonl."
                )
            workbook.active.cell(number, position, text).data_type = "s"
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def result_files(
    name: str,
    items: Callable[[Table], Sequence[Item]],
    *keys: str,
    encode: Callable[[Sequence[Cells]], bytes] = as_json_lines,
    is_skipped: Callable[[Row, str], bool] | None = None,
    skipped: Cells | None = None,
) -> FileFormat:
    """Files that repeat each question's row, with the reply under one of `keys`. The first is written.

    `is_skipped` tells whether the script passes over a row, which is written with `skipped` for its reply.
    """

    def read(path: Path, reply_key: str | None) -> SavedReplies:
        table = read_table(path)
        return saved_replies(table, items(table), reply_key, keys, is_skipped)

    def row_of(row: Answered) -> Cells:
        cells = {key: cell for key, cell in row.item.source.items() if key not in (UNTRIMMED, AS_PUBLISHED)}
        # A failed item gets an empty reply, which every script counts as wrong: it must not raise the score.
        reply = (skipped or {}) if cells.pop(LACKS_REPLY, False) else {keys[0]: row.text}
        return {**cells, **reply, **row.state_field}

    return FileFormat(name, read, lambda rows: encode(list(map(row_of, rows))))
