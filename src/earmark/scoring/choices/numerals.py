"""Numbers in words or digits, brought to one spelling."""

import re
from collections.abc import Sequence

_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())}
_SMALL |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)}
_SMALL |= {word: value for value, word in enumerate("零一二三四五六七八九")} | {"两": 2}
_MULTIPLIERS = {"十": 10, "hundred": 100, "百": 100}
_SCALES = {"thousand": 1_000, "千": 1_000, "million": 1_000_000}
_DECIMAL = re.compile(r"\d[\d,]*(?:\.\d+)?")

NUMBER_WORDS = frozenset({*_SMALL, *_MULTIPLIERS, *_SCALES})


def plain_digits(word: str) -> str:
    """Drop thousands separators and trailing zeros: 1,200.50 becomes 1200.5."""
    if not _DECIMAL.fullmatch(word):
        return word
    word = word.replace(",", "")
    return word.rstrip("0").rstrip(".") if "." in word else word


def leading_number(words: Sequence[str]) -> tuple[int, int]:
    """The number that `words` begin with, and how many of them spell it. The first is a number word."""
    total = group = length = 0
    room = 100  # The next small number must be below this, or it begins another number.
    for position, word in enumerate(words):
        if word == "and" and position == length and room == 100:
            continue
        if word in _SMALL and _SMALL[word] < room:
            group += _SMALL[word]
            room = 10 if _SMALL[word] >= 20 else 0
        elif word in _MULTIPLIERS and group < 100:
            group = (group or 1) * _MULTIPLIERS[word]
            room = _MULTIPLIERS[word]
        elif word in _SCALES and (group or not total):
            total += (group or 1) * _SCALES[word]
            group, room = 0, 100
        else:
            break
        length = position + 1
    return total + group, length
