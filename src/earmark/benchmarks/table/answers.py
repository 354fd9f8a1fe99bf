"""The choices and right answers of each kind of table."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from string import ascii_uppercase
from typing import Any

from earmark.benchmarks.table.columns import AnswerForm, Columns, Kind
from earmark.benchmarks.table.rows import (
    only_text,
    raise_row_errors,
    read_each,
    spelling_notes,
    text_in,
    texts_of,
)
from earmark.benchmarks.table.written_choices import WrittenChoices, find_choices
from earmark.data.tables import Row, parse_list, split_label, strip_labels
from earmark.data.tables.lines import Readings
from earmark.errors import InputError
from earmark.text import and_others

_LETTER = re.compile(r"(?:(?:choice|option)[ _]?)?[(\[]?([a-z])[)\].:]?")
_NUMBER = re.compile(r"(\d{1,3})(?:\.0)?")

# From the least to the most likely to occur inside a choice. A comma is too likely.
_SEPARATORS = ("|", "\n", ";")

# Every prompt lists them all, so a label for each row would cost the square of the rows.
_MOST_CLASSES = 10_000

# The letters of choices that are not listed. "I" is a word.
_UNLISTED_LETTERS = "ABCDEFGH"
_YES_NO = ("yes", "no")

_MEANINGS: dict[AnswerForm, str] = {
    "text": "a choice's text",
    "letter": "a letter",
    "from-0": "a position from 0",
    "from-1": "a position from 1",
}
_FIRST_POSITIONS: dict[AnswerForm, int] = {"from-0": 0, "from-1": 1}


@dataclass(frozen=True, slots=True)
class Gold:
    references: tuple[str, ...]
    choices: tuple[str, ...] = ()
    question: str | None = None
    """The question without its choices, if they were written in it."""
    given: Mapping[str, Any] | None = None
    """Choices that the prompt must not list, as `scoring.accuracy.GIVEN_CHOICES` holds them."""


@dataclass(frozen=True, slots=True)
class _AnswerCell:
    place: str
    text: str
    choices: tuple[str, ...]
    is_number_among_texts: bool = False
    """Whether the file stores the answer as a number and the choices as text, as it would a position."""


def with_unlisted_choices(rows: Sequence[Row], layout: Columns) -> Columns:
    """The layout with the kind that its cells show: open questions may turn out to have choices."""
    kind = _kind_by_cells(rows, layout) if layout.kind == "open" and layout.seeks_choices else layout.kind
    if layout.answer_form is not None and kind != "multiple choice":
        raise InputError("--answers is for multiple choice, and the table has no choices")
    return replace(layout, kind=kind)


def _kind_by_cells(rows: Sequence[Row], layout: Columns) -> Kind:
    question, answers = layout.roles.get("question"), [text_in(row, layout.gold_column) for row in rows]
    written = [find_choices(text_in(row, question)) for row in rows]
    pairs = list(zip(answers, written, strict=True))
    if all(written):
        fitting = sum(_could_pick(found, answer) for answer, found in pairs if found)
        return "multiple choice" if 2 * fitting >= len(rows) or layout.answer_form else "open"
    if any(written):
        return "open"
    spoken = (find_choices(text_in(row, layout.roles.get("spoken_question"))) for row in rows)
    lettered = [
        answer
        for answer, found in zip(answers, spoken, strict=True)
        # Beside a written question, a bare letter may be a note, a grade or a vitamin.
        if _position_in(found, answer) is not None
        or (_split_answer(answer) and (question is None or re.match(r"[(\[]?\w[)\]]", answer)))
    ]
    others = sum(answer.lower() not in ("", *_YES_NO) for answer in answers) - len(lettered)
    return "spoken choice" if len(lettered) > max(others, 0) else "open"


def _could_pick(written: WrittenChoices, answer: str) -> bool:
    number = _NUMBER.fullmatch(answer)
    is_position = number is not None and int(number[1]) <= len(written.choices)
    return (
        is_position or bool(_LETTER.fullmatch(_loosely(answer))) or _position_in(written, answer) is not None
    )


def _split_answer(answer: str) -> tuple[int, str] | None:
    """The position and any text of an answer such as `B` or `(b) cat`."""
    if letter := _LETTER.fullmatch(_loosely(answer)):
        found: tuple[int, str] | None = ord(letter[1]) - ord("a"), ""
    else:
        found = None if answer.lstrip("([")[:1].isdigit() else split_label(answer)
    return found if found and found[0] < len(_UNLISTED_LETTERS) else None


def _position_in(written: WrittenChoices | None, answer: str) -> int | None:
    if written is None or len(written.choices) > len(ascii_uppercase):
        return None
    cell = _AnswerCell("", answer, written.choices)
    by_label, by_text = _by_label(cell), _choice_meant(cell, "text")
    choice = by_label or by_text
    return written.choices.index(choice) if choice else None


def _open_gold(row: Row, layout: Columns) -> Gold:
    """Its references, and any choices that its own question puts to the model."""
    gold = Gold(_open_answers(row, layout.gold_column))
    if not layout.seeks_choices or len(gold.references) > 1:
        return gold
    (answer,), roles = gold.references, layout.roles
    written = find_choices(text_in(row, roles.get("question"))) or find_choices(
        text_in(row, roles.get("spoken_question"))
    )
    if written and (right := _position_in(written, answer)) is not None:
        return replace(gold, given={"texts": list(written.choices), "right": right})
    if layout.kind != "spoken choice":
        return gold
    if labelled := _split_answer(answer):
        right, text = labelled
        if written and right >= len(written.choices):
            raise InputError(f'answer "{answer}" is not one of the choices ({", ".join(written.choices)})')
        texts = [text if at == right else "" for at in range(len(_UNLISTED_LETTERS))]
        return replace(gold, given={"texts": texts, "right": right})
    if answer.lower() in _YES_NO:
        return replace(gold, given={"texts": list(_YES_NO), "right": _YES_NO.index(answer.lower())})
    raise InputError(
        f'answer "{answer}" has no letter, as most others do; write it as "(b) {answer}", '
        "or match all answers as text with --column choices="
    )


def read_gold(rows: Sequence[Row], layout: Columns) -> tuple[list[Gold], list[str]]:
    """The gold of each row, and notes on anything doubtful."""
    if layout.kind == "rated":
        return [Gold(())] * len(rows), []
    column = layout.gold_column
    match layout.kind:
        case "multiple choice":
            return _multiple_choice(rows, layout)
        case "open" | "spoken choice":
            return read_each(rows, lambda row: _open_gold(row, layout)), []
        case "transcription":
            return _transcription(rows, column)
        case _:
            return _classification(rows, column)


def _multiple_choice(rows: Sequence[Row], layout: Columns) -> tuple[list[Gold], list[str]]:
    column, choice_columns = layout.gold_column, layout.choice_columns
    written = {row.place: find_choices(text_in(row, layout.roles.get("question"))) for row in rows}

    def read_answer(row: Row) -> _AnswerCell:
        answer, found = _one_value(row, column), written[row.place]
        if found and not choice_columns:
            return _AnswerCell(row.place, answer, found.choices, _are_numbers(row, [column]))
        is_number_among_texts = _are_numbers(row, [column]) and not _are_numbers(row, choice_columns)
        return _AnswerCell(
            row.place, answer, _read_choices(row, choice_columns, answer), is_number_among_texts
        )

    def question_alone(answer: _AnswerCell) -> str | None:
        found = written[answer.place]
        return found.question if found and _are_alike(found.choices, answer.choices) else None

    answers = read_each(rows, read_answer)
    right, notes = _right_choices(answers, layout.answer_form)
    pairs = zip(answers, right, strict=True)
    return [Gold((choice,), answer.choices, question_alone(answer)) for answer, choice in pairs], notes


def _are_alike(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    return [_loosely(text).rstrip(".") for text in ours] == [_loosely(text).rstrip(".") for text in theirs]


def _open_answers(row: Row, column: str) -> tuple[str, ...]:
    value = row.cells.get(column)
    listed = parse_list(value) if isinstance(value, str) else None
    texts = texts_of(value if listed is None else listed, column)
    if not any(texts):
        raise _empty(column)
    return tuple(filter(None, texts))


def _transcription(rows: Sequence[Row], column: str) -> tuple[list[Gold], list[str]]:
    def read(row: Row) -> Gold:
        cell = row.cells.get(column)
        return Gold(
            tuple(cell) if isinstance(cell, Readings) else (_one_value(row, column, may_be_empty=True),)
        )

    golds = read_each(rows, read)
    empty = [row.place for row, gold in zip(rows, golds, strict=True) if not any(gold.references)]
    notes = [f'{and_others(empty)}: "{column}" is empty, which is taken to mean no speech.'] if empty else []
    return golds, notes


def _classification(rows: Sequence[Row], column: str) -> tuple[list[Gold], list[str]]:
    typed = read_each(rows, lambda row: _one_value(row, column))
    # macOS stores an accent apart from its letter. No reply could tell two such classes apart.
    spellings: dict[str, str] = {}
    labels = [spellings.setdefault(unicodedata.normalize("NFC", label), label) for label in typed]
    classes = tuple(sorted(set(labels)))
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f'"{column}" has more than the limit of {_MOST_CLASSES:,} different labels; '
            f"if they are transcripts, add --column text={column}"
        )
    notes = spelling_notes(column, classes)
    if len(classes) == 1:
        notes.append(f'Every label is "{classes[0]}", so the model has only one class to choose.')
    return [Gold((label,), classes) for label in labels], notes


def _one_value(row: Row, column: str, *, may_be_empty: bool = False) -> str:
    text = only_text(row.cells.get(column), column)
    if not text and not may_be_empty:
        raise _empty(column)
    return text


def _empty(column: str) -> InputError:
    return InputError(f'"{column}" is empty; fill it in, or remove the row')


def _read_choices(row: Row, columns: Sequence[str], answer: str) -> tuple[str, ...]:
    if len(columns) == 1:
        choices = texts_of(_listed(row, columns[0]), columns[0])
    else:
        choices = [only_text(row.cells.get(column), column) for column in columns]
    while choices and not choices[-1]:
        choices.pop()
    if len(columns) > 1 and answer in choices and not (_split_answer(answer) or _NUMBER.fullmatch(answer)):
        choices = list(filter(None, choices))
    if "" in choices:
        # Closing the gap would change what a letter in the answer column means.
        raise InputError(f"choice {choices.index('') + 1} is empty, but a later one is not; fill the gap")
    if len(choices) < 2:
        found = f'only "{choices[0]}"' if choices else "none"
        raise InputError(f"expected two or more choices, as in rain|wind, but found {found}")
    return strip_labels(choices)


def _are_numbers(row: Row, columns: Sequence[str]) -> bool:
    """Whether these cells are stored as numbers or lists of numbers. A CSV file stores only text."""
    cells = [row.cells.get(column) for column in columns]
    values = [value for cell in cells for value in (cell if isinstance(cell, list | tuple) else [cell])]
    return all(isinstance(value, Real) for value in values if value is not None)


def _listed(row: Row, column: str) -> object:
    value = row.cells.get(column)
    if isinstance(value, Mapping) and "text" not in value:
        return [value[label] for label in sorted(value, key=_label_order)]
    if not isinstance(value, str):
        return value
    if (elements := parse_list(value)) is not None:
        return elements
    text = text_in(row, column)
    separator = next((separator for separator in _SEPARATORS if separator in text), "|")
    pieces = [piece for piece in text.split(separator) if separator != "\n" or piece.strip()]
    written = find_choices(text)
    # One line of lettered choices, or lines under a heading.
    is_whole = written and not written.question and (len(pieces) == 1 or pieces[0].strip().endswith(":"))
    return written.choices if written and is_whole else pieces


def _label_order(label: object) -> str:
    """Numbers count as numbers, so that choice 10 follows choice 9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), str(label))


def _right_choices(
    answers: Sequence[_AnswerCell], form: AnswerForm | None = None
) -> tuple[list[str], list[str]]:
    """The text of each right choice, and notes. An answer is a choice's text, else its letter or position."""
    if form is not None:
        return _all_found(answers, [_choice_meant(answer, form) for answer in answers], form), []
    by_text = [_choice_meant(answer, "text") for answer in answers]
    unmatched = by_text.count(None)
    counted = [form for form in _FIRST_POSITIONS if all(_choice_meant(answer, form) for answer in answers)]
    if 2 * unmatched >= len(answers) and len(counted) == 1:
        right, _ = _right_choices(answers, counted[0])
        first = _FIRST_POSITIONS[counted[0]]
        return right, [f"The answers were read as positions among the choices, counted from {first}."]
    found = [
        choice or _choice_meant(answer, "letter") for answer, choice in zip(answers, by_text, strict=True)
    ]
    right = _all_found(answers, found, None)
    doubt = _doubt(answers, ["letter"] if unmatched else counted)
    if doubt and _speaks_against_text(answers, unmatched):
        raise InputError(doubt)
    return right, [f"{doubt} It was read as the text."] if doubt else []


def _speaks_against_text(answers: Sequence[_AnswerCell], unmatched: int) -> bool:
    """Whether the column looks like letters or positions, even where an answer equals a choice's text."""
    if not unmatched:
        return any(answer.is_number_among_texts for answer in answers)
    return 2 * unmatched > len(answers) and all(_LETTER.fullmatch(_loosely(one.text)) for one in answers)


def _doubt(answers: Sequence[_AnswerCell], rivals: Sequence[AnswerForm]) -> str | None:
    """Name the rows, if any, whose answer is one choice's text and means another in a rival form."""
    doubtful = [
        answer
        for answer in answers
        if (choice := _choice_meant(answer, "text"))
        and {_choice_meant(answer, form) for form in rivals} - {None, choice}
    ]
    if not doubtful:
        return None
    first = doubtful[0]
    forms: list[AnswerForm] = [
        "text",
        *(form for form in rivals if _choice_meant(first, form) != _choice_meant(first, "text")),
    ]
    readings = ", or ".join(f'"{_choice_meant(first, form)}" as {_MEANINGS[form]}' for form in forms)
    return (
        f'{and_others([answer.place for answer in doubtful])}: answer "{first.text}" could mean {readings}. '
        f"Choose with {' or '.join(f'--answers {form}' for form in forms)}."
    )


def _choice_meant(answer: _AnswerCell, form: AnswerForm) -> str | None:
    if form == "text":
        return _by_text(answer.text, answer.choices)
    if form == "letter":
        return _by_label(answer)
    number = _NUMBER.fullmatch(answer.text)
    return _choice_at(answer, int(number[1]) - _FIRST_POSITIONS[form]) if number else None


def _choice_at(answer: _AnswerCell, position: int) -> str | None:
    return answer.choices[position] if 0 <= position < len(answer.choices) else None


def _by_text(text: str, choices: Sequence[str]) -> str | None:
    if text in choices:
        return text
    loose = _loosely(text)
    alike = {choice for choice in choices if _loosely(choice) == loose} or {
        choice for choice in choices if len(loose) > 2 and _loosely(choice).rstrip(".") == loose.rstrip(".")
    }
    return alike.pop() if len(alike) == 1 else None


def _loosely(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _by_label(answer: _AnswerCell) -> str | None:
    """The choice for `B`, `(B)` or `B. wind`. A label and a text must agree."""
    if letter := _LETTER.fullmatch(_loosely(answer.text)):
        return _choice_at(answer, ord(letter[1]) - ord("a"))
    if labelled := split_label(answer.text):
        position, text = labelled
        return _by_text(text, answer.choices[position : position + 1])
    return None


def _all_found(
    answers: Sequence[_AnswerCell], found: Sequence[str | None], form: AnswerForm | None
) -> list[str]:
    pairs = zip(answers, found, strict=True)
    raise_row_errors([_no_such_choice(answer, form) for answer, choice in pairs if choice is None])
    return [choice for choice in found if choice is not None]


def _no_such_choice(answer: _AnswerCell, form: AnswerForm | None) -> str:
    problem = (
        f'{answer.place}: answer "{answer.text}" is not one of the choices ({", ".join(answer.choices)})'
    )
    if form is not None:
        return f"{problem} when read as {_MEANINGS[form]}; correct the row or --answers"
    if _NUMBER.fullmatch(answer.text):
        return (
            f"{problem}, and the column does not show if it counts from 0 or 1; "
            "write the letter or the text, or add --answers from-0 or --answers from-1"
        )
    return problem
