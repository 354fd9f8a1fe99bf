"""The arithmetic of MMAU's `evaluation.py`."""

import re
from collections.abc import Sequence

from earmark.scoring.rules import Answer, Mark, Rule
from earmark.types import Item

CAVEAT = (
    "MMAU's scorer compares sets of words. It rejects a right reply that gives only a letter, rewords the "
    'answer, or uses any word of another choice (even "the"). Compare papers with official, and models with '
    "careful."
)


def matches_words(reply: str, answer: str, choices: Sequence[str]) -> bool:
    """Every word of the answer, and no other choice's. Kept, though order is lost, as papers report it."""
    said, wanted = _words(reply), _words(answer)
    return bool(said) and said & _words(" ".join([answer, *choices])) == wanted


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def as_written(item: Item) -> tuple[str, Sequence[str]]:
    """The answer and choices that the script sees: in a prediction file, with any labels left on."""
    return item.source.get("answer", item.references[0]), item.source.get("choices", item.choices)


def is_skipped(item: Item) -> bool:
    """The script passes over a row that lacks the reply's key. Kept, though it rewards not answering."""
    return bool(item.source.get("lacks_reply_key"))


def _mark(answer: Answer) -> Mark:
    if is_skipped(answer.item):
        return Mark("unparsed", weight=0)
    if not _words(answer.text):
        return Mark("unparsed")
    return Mark("scored", float(matches_words(answer.text, *as_written(answer.item))))


OFFICIAL_ACCURACY = Rule("accuracy", "official", _mark)
