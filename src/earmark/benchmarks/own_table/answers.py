"""Which choice the answer column means: its text first, else its letter, else its number."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.benchmarks.own_table.notes import and_others
from earmark.benchmarks.own_table.rows import raise_faults
from earmark.data.tables import split_label

_LETTER = re.compile(r"(?:(?:choice|option)[ _]?)?[(\[]?([a-z])[)\].:]?")
_NUMBER = re.compile(r"(\d{1,3})(?:\.0)?")


@dataclass(frozen=True, slots=True)
class Answer:
    place: str
    text: str
    choices: tuple[str, ...]


def right_choices(answers: Sequence[Answer]) -> tuple[list[str], list[str]]:
    """The text of each right choice, and notes on how the column was read."""
    by_text = [_by_text(answer.text, answer.choices) for answer in answers]
    if 2 * by_text.count(None) >= len(answers) and (numbered := _by_number(answers)):
        return numbered
    found = [choice or _by_label(answer) for answer, choice in zip(answers, by_text, strict=True)]
    raise_faults([_fault(answer) for answer, choice in zip(answers, found, strict=True) if choice is None])
    notes = []
    if None in by_text:
        pairs = zip(answers, found, strict=True)
        if doubtful := [answer.place for answer, choice in pairs if _by_label(answer) not in (None, choice)]:
            notes.append(
                f"{and_others(doubtful)}: the answer is both a choice's text and another choice's letter, "
                "and was read as the text. For the letter, write it as (A)."
            )
    return [choice for choice in found if choice is not None], notes


def _by_text(text: str, choices: Sequence[str]) -> str | None:
    if text in choices:
        return text
    loose = _loosely(text)
    alike = {choice for choice in choices if _loosely(choice) == loose}
    return alike.pop() if len(alike) == 1 else None


def _loosely(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _by_label(answer: Answer) -> str | None:
    """The choice for `B`, `(B)` or `B. wind`. A label and a text must agree."""
    if letter := _LETTER.fullmatch(_loosely(answer.text)):
        position = ord(letter[1]) - ord("a")
        return answer.choices[position] if position < len(answer.choices) else None
    if labelled := split_label(answer.text):
        position, text = labelled
        return _by_text(text, answer.choices[position : position + 1])
    return None


def _by_number(answers: Sequence[Answer]) -> tuple[list[str], list[str]] | None:
    """Read the column as positions, if all of it fits counting from 0 or from 1, but not both."""
    numbers = [int(found[1]) for answer in answers if (found := _NUMBER.fullmatch(answer.text))]
    if len(numbers) < len(answers):
        return None
    pairs = [(number, answer.choices) for number, answer in zip(numbers, answers, strict=True)]
    bases = [base for base in (0, 1) if all(0 <= number - base < len(choices) for number, choices in pairs)]
    if len(bases) != 1:
        return None
    note = f"The answers were read as positions among the choices, counted from {bases[0]}."
    return [choices[number - bases[0]] for number, choices in pairs], [note]


def _fault(answer: Answer) -> str:
    fault = f'{answer.place}: answer "{answer.text}" is not one of the choices ({", ".join(answer.choices)})'
    if _NUMBER.fullmatch(answer.text):
        return f"{fault}, and the column does not show if it counts from 0 or 1; write the letter or the text"
    return fault
