"""The arithmetic of AIR-Bench's `score_foundation.py`."""

from earmark.scoring.accuracy import mark_choice
from earmark.scoring.rules import Answer, Mark, Rule

CAVEAT = (
    "AIR-Bench's scorer takes a reply's first character for the letter, or else its last but one, so "
    '"Answer: C" is A. It leaves out replies that it cannot read, which raises its score. Compare papers '
    "with official, and models with careful."
)

_LETTERS = ("A", "B", "C", "D")


def letter_by_position(reply: str) -> str | None:
    """The first character or the last but one, even inside a word. Kept, as the leaderboard rests on it."""
    text = reply.strip().replace("\n", "")
    return next((letter for letter in (text[:1], text[-2:-1]) if letter in _LETTERS), None)


def _mark(answer: Answer) -> Mark:
    item, letter = answer.item, letter_by_position(answer.text)
    if item.references[0] not in item.choices:  # the script exits here
        return mark_choice(item, None)
    if letter is None:
        return Mark("unparsed", weight=0)
    return Mark("scored", float(letter == _LETTERS[item.choices.index(item.references[0])]), read=letter)


OFFICIAL_ACCURACY = Rule("accuracy", "official", _mark)
