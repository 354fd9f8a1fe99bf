"""From a row of any MMAU layout to an item, as yet without its audio."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from earmark.data.tables import Row, Table, parse_list
from earmark.errors import InputError
from earmark.types import Item


@dataclass(frozen=True, slots=True)
class Split:
    repo: str
    names: tuple[str, ...]
    """What the official sources and the mirrors call it, least ambiguous first: a file or a hub split."""
    has_answers: bool


TEST_MINI = Split(
    "gamma-lab-umd/MMAU-test-mini",
    ("test_mini", "mmau-test-mini.json", "v05.15.25", "test"),
    has_answers=True,
)
TEST = Split("gamma-lab-umd/MMAU-test", ("mmau-test.json", "test"), has_answers=False)

TAGS = ("dataset", "task", "category", "sub-category", "difficulty")

_ALIASES = {
    **dict.fromkeys(("id", "audio_id", "choices", "answer", "split", *TAGS), ()),
    "question": ("instruction",),
    "audio": ("context",),
}


def in_json_layout(table: Table) -> Table:
    """The table under the keys of the question files on GitHub."""
    if "other_attributes" in table.columns:
        table = Table.from_rows(table.path, [_with_attributes(row) for row in table.rows])
    table = table.renamed(_ALIASES)
    table.require("id", "question", "choices")
    return table


def _with_attributes(row: Row) -> Row:
    try:
        attributes = json.loads(row.text("other_attributes"))
    except (ValueError, RecursionError):
        attributes = None
    if not isinstance(attributes, dict):
        raise InputError(f'{row.place}: "other_attributes" is not a JSON object.')
    return Row(row.place, {**attributes, **row.cells})


def item_of(row: Row, split: Split) -> Item:
    """The same question gives the same text and gold, whichever layout it came in."""
    written = parse_list(row.cells.get("choices"))
    if not written:
        raise InputError(f'{row.place}: "choices" must be a list, such as ["Man", "Woman"].')
    if not row.text("id"):
        raise InputError(f'{row.place}: "id" is empty.')
    _check_split(row, split)
    choices = _without_labels([choice.strip() for choice in written])
    references = (_gold(row.text("answer"), written, choices),) if split.has_answers else ()
    source = {"audio_id": row.text("audio_id")}
    return Item(row.text("id"), (row.text("question"),), choices, references, _tags(row), source=source)


def _check_split(row: Row, split: Split) -> None:
    if split.has_answers and not row.text("answer"):
        raise InputError(f'{row.place} has no "answer". For the split that withholds them, use mmau/test.')
    if not split.has_answers and row.text("split") == "test-mini":
        raise InputError(f"{row.place} is from test-mini, whose benchmark is named mmau.")


def _without_labels(choices: Sequence[str]) -> tuple[str, ...]:
    """Only the hub's form of label: real choices begin with `1.`, `F. Scott` and `A:min`."""
    labelled = list(zip((f"({letter})" for letter in ascii_uppercase), choices, strict=False))
    if len(labelled) == len(choices) and all(choice.startswith(label) for label, choice in labelled):
        return tuple(choice.removeprefix(label).strip() for label, choice in labelled)
    return tuple(choices)


def _gold(answer: str, written: Sequence[str], choices: Sequence[str]) -> str:
    """The choice that the answer names, or else the answer itself, which scoring then flags."""
    spellings = [*zip(written, choices, strict=True), *zip(choices, choices, strict=True)]
    for fold in (str.strip, _loosely):
        meant = {choice for spelling, choice in spellings if fold(spelling) == fold(answer)}
        if len(meant) == 1:
            return meant.pop()
    return answer


def _loosely(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(" .,;:!?")


def _tags(row: Row) -> Mapping[str, str]:
    # A few categories are stored as a list of one.
    tags = {name: ", ".join(parse_list(row.cells.get(name)) or [row.text(name)]) for name in TAGS}
    return {name: value for name, value in {"domain": tags["task"], **tags}.items() if value}
