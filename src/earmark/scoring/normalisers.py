"""Named ways to make a transcript and its reference comparable."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from earmark.errors import InputError

# Frequent in English and rare as words of other languages that use the Latin alphabet.
ENGLISH_WORDS = frozenset(
    "the and that with this you your they have from what which she his it its be been not are were would "  # noqa: SIM905
    "there their about i'm it's don't two three four five seven eight nine forty hello please".split()
)
_ENGLISH_SHARE = 0.08
_APOSTROPHES = "'’ʼ"
_PILE_OF_MARKS = re.compile(r"((?:[^\w\s]|[\uff9e\uff9f]){64})")
_LONGEST_PASSAGE = 400
_PASSAGE = re.compile(rf".{{1,{_LONGEST_PASSAGE}}}(?:\s|$)|.{{{_LONGEST_PASSAGE}}}", re.DOTALL)
_FEWEST_WORDS_IN_A_PASSAGE = 8
_MOST_OPEN_BRACKETS = 20
_LONE_WORD = re.compile(r"([a-z]{1,40})[,.;:?!]?")
_OPENING_BRACKET = re.compile(r"[<\[(]")
# What Whisper's number rules look for, besides their own list of words.
_NEAR_NUMBERS = ("a", "half", "s", "st", "nd", "rd", "th")
# It ends in the one letter that a pattern takes from the word before: "n 't" is " not".
_STAND_IN = "in"


def plain_forms(text: str) -> str:
    """NFKC. It sorts the marks on one letter in quadratic time, so a runaway pile of them is split."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFKC", piece) for piece in _PILE_OF_MARKS.split(text))


def normalise_unicode(text: str) -> str:
    """Fold case and width, and drop punctuation and symbols.

    Combining marks stay: in Indic scripts and Thai they are the vowels.
    """
    folded = plain_forms(plain_forms(text).casefold())
    return " ".join("".join(map(_keep_or_drop, folded)).split())


@cache
def _keep_or_drop(character: str) -> str:
    category = unicodedata.category(character)
    if character in _APOSTROPHES or category == "Cf":  # these sit inside words, and must not split them
        return ""
    return " " if category[0] in "PS" or category == "Cc" else character


def normalise_english(text: str) -> str:
    """Whisper's English normaliser: contractions, numbers, spellings, fillers and bracketed asides."""
    return apply_whisper(whisper_english(), text.replace("’", "'"))


def apply_whisper(normaliser: Callable[[str], str], text: str) -> str:
    if len(text) <= _LONGEST_PASSAGE:
        return " ".join(normaliser(text).split())
    passages = _passages_if_runaway(text)
    normalised = {passage: normaliser(passage) for passage in set(passages)}  # a loop has few
    return " ".join(" ".join(normalised[passage] for passage in passages).split())


def _passages_if_runaway(text: str) -> list[str]:
    """Whisper's normaliser takes quadratic time, or fails, on endless spaces, digits, fillers or brackets.

    Any other text stays whole, since a cut could fall inside a number.
    """
    passages = _PASSAGE.findall(text)
    loops = any(len(set(passage.split())) < _FEWEST_WORDS_IN_A_PASSAGE for passage in passages[:-1])
    open_brackets = sum(map(text.count, "([<")) - sum(map(text.count, ")]>"))
    return passages if loops or open_brackets > _MOST_OPEN_BRACKETS else [text]


@cache
def whisper_english() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    return SparingNormaliser(EnglishTextNormalizer())


class SparingNormaliser:
    """Gives the words that Whisper's English normaliser gives, in a fraction of its time.

    That normaliser passes over a text some seventy times, yet only respells a word that none of its rules
    names. So it is shown just what lies between such words, with a stand-in for each neighbour, and those
    stretches recur.
    """

    def __init__(self, normaliser: Any) -> None:
        patterns = " ".join([normaliser.ignore_patterns, *normaliser.replacers]).replace(r"\b", " ")
        self._named = {*re.findall("[a-z]+", patterns), *normaliser.standardize_numbers.words, *_NEAR_NUMBERS}
        self._normaliser = normaliser
        self._spellings: dict[str, str] = normaliser.standardize_spellings.mapping
        self._respelled = lru_cache(maxsize=32768)(self._respell)
        self._stretches = lru_cache(maxsize=4096)(self._normalise_stretch)

    def __call__(self, text: str) -> str:
        if _OPENING_BRACKET.search(text):  # an aside is dropped with all its words
            return str(self._normaliser(text))
        written = text.lower().split(" ")
        words = list(map(self._respelled, written))
        start = 0
        for is_plain, group in groupby(words.copy(), bool):
            end = start + len(list(group))
            if not is_plain:
                stretch = self._stretches(" ".join(written[start:end]), start > 0, end < len(written))
                if stretch is None:
                    return str(self._normaliser(text))
                words[start] = stretch
            start = end
        return " ".join(filter(None, words))

    def _respell(self, written: str) -> str:
        """Empty for a word that a rule may change."""
        found = _LONE_WORD.fullmatch(written)
        return self._spellings.get(found[1], found[1]) if found and found[1] not in self._named else ""

    def _normalise_stretch(self, text: str, follows_word: bool, precedes_word: bool) -> str | None:
        """None if it changes a neighbour."""
        before, after = [_STAND_IN] * follows_word, [_STAND_IN] * precedes_word
        words = self._normaliser(" ".join([*before, text, *after])).split()
        inner = words[len(before) : len(words) - len(after)]
        return " ".join(inner) if [*before, *inner, *after] == words else None


NORMALISERS: dict[str, Callable[[str], str]] = {
    "english": normalise_english,
    "unicode": normalise_unicode,
    "none": lambda text: " ".join(text.split()),
}


def check_normaliser(name: str | None) -> None:
    if name is not None and name not in NORMALISERS:
        raise InputError(f'There is no normaliser "{name}". Choose one of: {", ".join(NORMALISERS)}.')


def reads_as_english(texts: Iterable[str]) -> bool:
    """Whether transcripts are plainly English, all but a stray one written in Latin letters."""
    words = [word.strip('.,;:!?"') for text in texts for word in text.lower().replace("’", "'").split()]
    english = sum(word in ENGLISH_WORDS for word in words)
    foreign = sum(any(letter.isalpha() and not letter.isascii() for letter in word) for word in words)
    return english > 0 and english >= _ENGLISH_SHARE * len(words) and foreign <= 0.005 * len(words)
