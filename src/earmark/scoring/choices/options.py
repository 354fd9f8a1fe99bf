"""The choices of one question, indexed for matching."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from earmark.scoring.choices.paraphrase import Paraphrases
from earmark.scoring.choices.words import keys, tidy

_NOTE_NAME = re.compile(r"[A-G][#b]?(?:$|[:/\d]|m\b|m\d|maj|min|[ -](?i:major|minor|sharp|flat|to)\b)")


class Options:
    def __init__(self, choices: tuple[str, ...], labels: str, letter_asked: bool) -> None:
        self.texts = tuple(tidy(choice).strip() for choice in choices)
        self.labels = labels
        self.letter_asked = letter_asked
        self.keys = tuple(keys(text) for text in self.texts)
        self.name_notes = any(_NOTE_NAME.match(text) for text in self.texts)
        """Whether a letter in a sentence is more likely a note than a label."""

        first: dict[str, int] = {}
        self._first = [first.setdefault(text.rstrip("."), index) for index, text in enumerate(self.texts)]
        self.count = len(first)
        self.phrases: dict[str, dict[tuple[str, ...], list[int]]] = {}
        """The choices that each row of keys spells, under the row's first key."""
        for index in first.values():
            if phrase := self.keys[index]:
                self.phrases.setdefault(phrase[0], {}).setdefault(phrase, []).append(index)
        self.paraphrases = Paraphrases({index: self.texts[index] for index in first.values()})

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
