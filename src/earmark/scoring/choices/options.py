"""The choices of one question, indexed for matching."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from earmark.scoring.choices.lexicon import TRANSLATIONS
from earmark.scoring.choices.paraphrase import Paraphrases
from earmark.scoring.choices.words import keys, tidy

_NOTE_NAME = re.compile(r"[A-G][#b]?(?:$|[:/\d]|m\b|m\d|maj|min|[ -](?i:major|minor|sharp|flat|to)\b)")
_TWO_WORDS = re.compile(r"[A-Za-z]{3,} [A-Za-z]{3,}")
_ENUMERATOR = re.compile(r"\A\d[.)] (?=[^\W\d])")


def _other_spellings(text: str) -> list[tuple[str, ...]]:
    compound = [text.replace(" ", "")] if _TWO_WORDS.fullmatch(text) else []
    return [keys(other) for other in TRANSLATIONS.get(text.lower().rstrip("."), compound)]


class Options:
    def __init__(self, choices: tuple[str, ...], labels: str, letter_asked: bool) -> None:
        self.texts = tuple(tidy(choice).strip() for choice in choices)
        self.labels = labels
        self.letter_asked = letter_asked
        self.keys = tuple(keys(text) for text in self.texts)
        self.vocabulary = frozenset(key for row in self.keys for key in row)
        self.name_notes = any(_NOTE_NAME.match(text) for text in self.texts)
        """Whether a letter in a sentence is more likely a note than a label."""
        self.are_counts = all(len(row) == 1 and row[0].isdigit() for row in self.keys)

        first: dict[str, int] = {}
        self._first = [first.setdefault(text.rstrip("."), index) for index, text in enumerate(self.texts)]
        self.count = len(first)
        self.phrases: dict[str, dict[tuple[str, ...], list[int]]] = {}
        """The choices that each row of keys spells, under the row's first key."""
        for index in first.values():
            if phrase := self.keys[index]:
                self.phrases.setdefault(phrase[0], {}).setdefault(phrase, []).append(index)
        self._unnumbered = {index: _ENUMERATOR.sub("", self.texts[index]) for index in first.values()}
        for index, text in self._unnumbered.items():
            for phrase in _other_spellings(text):
                self.phrases.setdefault(phrase[0], {}).setdefault(phrase, [index])

    @cached_property
    def paraphrases(self) -> Paraphrases:
        """Built late, since most replies name a choice word for word."""
        return Paraphrases(self._unnumbered)

    @staticmethod
    @lru_cache(maxsize=64)
    def of(choices: tuple[str, ...], labels: str, letter_asked: bool) -> Options:
        """Cached, because a classification task offers the same long list for every item."""
        return Options(choices, labels, letter_asked)

    def distinct(self, indexes: Iterable[int]) -> tuple[int, ...]:
        """One index for each different text among `indexes`."""
        kept: dict[int, int] = {}
        for index in indexes:
            kept.setdefault(self._first[index], index)
        return tuple(kept.values())
