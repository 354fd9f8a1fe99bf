"""Text as a row of keys that ignore case, punctuation, articles, endings and how numbers are written."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from earmark.scoring.choices.numerals import NUMBER_WORDS, leading_number, plain_digits

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Scripts in which a word can touch the next, so that each character has to count as one."""

_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(
    rf"""(?P<note>[A-Ga-g](?:\#|[ -](?i:sharp)\b)|[A-G][ -](?i:flat)\b)
    | (?i:beats[ ]per[ ]minute)
    | (?:(?<![\w)%])-)?\d+(?:,\d{{3}}(?!\d))*(?:[./:]\d+)*(?:(?:st|nd|rd|th)\b)?
    | {_LETTER}+(?:'(?i:s|t|d|m|ll|re|ve)\b)? | [{UNSPACED}] | &""",
    re.VERBOSE,
)
_AFTER_ARTICLE = re.compile(r"[ _]+[\"'*]*(?!(?:major|minor|maj|min|to|and|or|is)\b)\w", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("‘’“”„«»「」『』【】♯♭–−§", "''" + '"' * 9 + "[]#b-- ")
_SYNONYMS = {
    "&": "and",
    "maj": "major",
    "min": "minor",
    "s": "second",
    "sec": "second",
    "secs": "second",
    "1st": "first",
    "2nd": "second",
    "3rd": "third",
    "4th": "fourth",
    "5th": "fifth",
    "beats per minute": "bpm",
    "yeah": "yes",
    "yep": "yes",
    "nope": "no",
    "extremely": "very",
    "once": "1",
    "twice": "2",
    "thrice": "3",
    "men": "man",
    "women": "woman",
    "wolves": "wolf",
    "children": "child",
}
_LONGEST_NUMBER_WORDS = 12
_SHORTEST_COMPOUND = 6


class Word(NamedTuple):
    key: str
    start: int
    end: int


def tidy(text: str) -> str:
    """Fold full-width forms and typographic quotes, and free the § that stands for a choice in `cues`."""
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def keys(text: str) -> tuple[str, ...]:
    return tuple(word.key for word in split(text))


def split(text: str) -> list[Word]:
    """The words of tidied text, each with its place."""
    found = list(_WORD.finditer(text))
    spelt = [match[0].casefold() for match in found]
    words = []
    position = 0
    while position < len(found):
        match, word, length = found[position], spelt[position], 1
        if word in NUMBER_WORDS:
            value, length = leading_number(spelt[position : _number_end(text, found, position)])
            half = ".5" if spelt[position + length : position + length + 3] == ["and", "a", "half"] else ""
            length += 3 if half else 0
            words.append(Word(f"{value}{half}", match.start(), found[position + length - 1].end()))
        elif match["note"]:
            words.append(Word(word[0] + ("b" if word.endswith("flat") else "#"), *match.span()))
        elif word not in ("a", "an", "the") or not _AFTER_ARTICLE.match(text, match.end()):
            words.append(Word(_key(word), *match.span()))
        position += length
    return words


def _number_end(text: str, found: list[re.Match[str]], start: int) -> int:
    """Punctuation parts two numbers, so that a listed "twenty, five" is not 25."""
    limit = min(len(found), start + _LONGEST_NUMBER_WORDS)
    for position in range(start + 1, limit):
        last = found[position - 1]
        gap = text[last.end() : found[position].start()]
        if gap.strip(" -_") and not (gap == ", " and last[0].lower() in ("thousand", "million")):
            return position
    return limit


def joined(words: list[Word], vocabulary: frozenset[str]) -> list[Word]:
    """Close up the compounds that `vocabulary` spells as one word: "snow storm" for "snowstorm"."""
    result = words[:1]
    for word in words[1:]:
        last, key = result[-1], result[-1].key + word.key
        is_compound = key in vocabulary and key.isalpha() and len(key) >= _SHORTEST_COMPOUND
        if is_compound and word.start == last.end + 1 and vocabulary.isdisjoint((last.key, word.key)):
            result[-1] = Word(key, last.start, word.end)
        else:
            result.append(word)
    return result


@lru_cache(maxsize=8192)
def _key(word: str) -> str:
    word = _SYNONYMS.get(word, word)
    if word[0].isdigit():
        return plain_digits(word)
    bare = "".join(c for c in unicodedata.normalize("NFD", word) if not "\u0300" <= c <= "\u036f")
    word = bare.removesuffix("'s") or word  # a stray accent is all there is
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if len(word) > 4 and word.endswith(("sses", "shes", "ches", "xes")):
        return word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word
