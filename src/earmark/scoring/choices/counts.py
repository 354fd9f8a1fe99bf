"""Where the choices are counts, the numbers in a reply that only show how it counted."""

import re
from collections.abc import Iterator

from earmark.scoring.choices.words import split

_TIMESTAMP = re.compile(
    r"\b(?:at|after|around|from|until) (?:[\d.]++ ?s?(?:, and|,|-| and| to) ?){0,12}"
    r"[\d.]++ ?(?:s|sec|seconds?)\b"
)
_SENTENCE = re.compile(r"(?:[^\n.!?]|\.(?=\S))+")
_ADDING = re.compile(r"\b(?:and|plus|then|followed by)\b|\+")
_LONGEST_COUNT_DIGITS = 6


def workings(text: str) -> set[int]:
    """The places of times, and of the parts of a sum, as in "three people: one host and two guests"."""
    places = {at for match in _TIMESTAMP.finditer(text) for at in range(*match.span())}
    # Where a time is the only number, the question asked for a time.
    if not any(word.key.isdecimal() and word.start not in places for word in split(text)):
        return set()
    for sentence in _SENTENCE.finditer(text):
        places.update(sentence.start() + at for at in _parts_of_sum(sentence[0]))
    return places


def _parts_of_sum(sentence: str) -> Iterator[int]:
    if not _ADDING.search(sentence):
        return
    numbers = [
        word for word in split(sentence) if word.key.isdecimal() and len(word.key) <= _LONGEST_COUNT_DIGITS
    ]
    if len(numbers) < 3:
        return
    for total, parts in ((numbers[0], numbers[1:]), (numbers[-1], numbers[:-1])):
        is_added = _ADDING.search(sentence, parts[-2].end, parts[-1].start)
        if is_added and int(total.key) == sum(int(part.key) for part in parts):
            yield from (part.start for part in parts)
            return
