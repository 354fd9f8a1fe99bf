"""What an error rate counts, words or characters, and the plain edit distance between two rows of them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

Operation = Literal["correct", "substitution", "deletion", "insertion"]

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han are written without spaces between words.
UNSPACED = (
    r"\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    r"\U00020000-\U0003134f"
)
_LOOP_SAMPLE = 1000


class Step(NamedTuple):
    """One error, or words that agree. Each side is spoken words with spaces between, and may be empty."""

    operation: Operation
    reference: str
    reply: str


def words(text: str) -> list[str]:
    """Split on spaces; in a script without them, each character counts as a word."""
    return text.split() if text.isascii() else re.findall(rf"[{UNSPACED}]|[^\s{UNSPACED}]+", text)


def characters(text: str) -> str:
    """Spaces count, except beside a script in which they are optional."""
    return text if text.isascii() else re.sub(rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])", "", text)


def edit_distance(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    if reference == hypothesis:
        return 0
    from rapidfuzz.distance import Levenshtein

    surplus = 0
    if isinstance(hypothesis, str) and len(hypothesis) > 2 * len(reference):
        hypothesis, surplus = _with_shorter_loop(reference, hypothesis)
    return Levenshtein.distance(reference, hypothesis) + surplus


def _with_shorter_loop(reference: Sequence[str], text: str) -> tuple[str, int]:
    """Cut a loop to the turns in which the whole reference fits, letter by letter, and count what is cut.

    No part of the reference can use a further turn, so each cut character is exactly one insertion.
    """
    middle = len(text) // 2
    period = text.find(text[middle : middle + _LOOP_SAMPLE], middle + 1) - middle
    if not 0 < period <= _LOOP_SAMPLE:
        return text, 0
    turn = text[middle : middle + period]
    twice, used = turn * 2, 0
    for character in reference:
        used += 1 + max(twice.find(character, used % period) - used % period, 0)
    if used > len(text):
        return text, 0
    kept = turn * (used // period + 1)
    before, found, after = text.partition(kept)
    surplus = 0
    while after.startswith(turn, surplus):
        surplus += period
    return before + found + after[surplus:], surplus


def correct_steps(words: Iterable[str]) -> list[Step]:
    return list(map(_correct, words))


@lru_cache(maxsize=32768)  # most steps are these, and finding one is quicker than making it
def _correct(word: str) -> Step:
    return Step("correct", word, word)


def plain_steps(reference: Sequence[str], reply: Sequence[str]) -> list[Step]:
    from rapidfuzz.distance import Levenshtein

    steps = []
    for block in Levenshtein.opcodes(reference, reply):
        expected, said = reference[block.src_start : block.src_end], reply[block.dest_start : block.dest_end]
        if block.tag == "delete":
            steps += [Step("deletion", word, "") for word in expected]
        elif block.tag == "insert":
            steps += [Step("insertion", "", word) for word in said]
        elif block.tag == "equal":
            steps += correct_steps(expected)
        else:
            steps += [Step("substitution", *pair) for pair in zip(expected, said, strict=True)]
    return steps


def count_errors(steps: Iterable[Step]) -> int:
    return sum(step.operation != "correct" for step in steps)
