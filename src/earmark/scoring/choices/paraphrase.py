"""A choice that is shortened or lightly reworded. Only shared words count: meaning is never inferred."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from earmark.scoring.choices import cues
from earmark.scoring.choices.words import keys

_FILLER = frozenset(
    keys(
        "am is are was were be been being has have had do does did it its he she they his her their them "
        "i we you this that these those there of in on at by for from to with as and or some something "
        "someone very likely probably most definitely 的 了 是 在"
    )
)
_ENDING = re.compile(r"(?<=...)(?:ility|ation|ness|ing|ion|ed|ly|al|e|y)$")
_DOUBLED = re.compile(r"([a-z])\1$")
_ENUMERATION = re.compile(r",|\band\b")
_STEM_LENGTH = 7


def stems(text: str) -> list[str]:
    """The words that carry the meaning of `text`, without their endings."""
    return [_stem(key) for key in keys(text) if key not in _FILLER]


def _stem(key: str) -> str:
    return _DOUBLED.sub(r"\1", _ENDING.sub("", key))[:_STEM_LENGTH] if key.isalpha() else key


def _in_order(wanted: Sequence[str], said: Sequence[str]) -> bool:
    rest = iter(said)
    return all(word in rest for word in wanted)


class Paraphrases:
    def __init__(self, texts: Mapping[int, str]) -> None:
        self._texts = texts
        self._stems = {index: stems(text) for index, text in texts.items()}
        self._users: dict[str, list[int]] = {}
        for index, words in self._stems.items():
            for word in set(words):
                self._users.setdefault(word, []).append(index)

    def shortened(self, phrase: str) -> int | None:
        """The only choice that holds every word of `phrase`, as "Clara Schumann" holds "Schumann"."""
        said = stems(phrase)
        if not said:
            return None
        holders = [index for index in self._users.get(said[0], ()) if set(said) <= set(self._stems[index])]
        if len(holders) != 1 or not self._same_polarity(holders[0], phrase):
            return None
        text, words = self._texts[holders[0]], self._stems[holders[0]]
        # One instrument out of several, or one word out of a sentence, is a different answer.
        is_enough = len(said) / len(words) > (0.5 if _ENUMERATION.search(text) else 0.25)
        return holders[0] if is_enough else None

    def reworded(self, clause: str) -> int | None:
        """The only choice that `clause` repeats nearly in full, with what tells it from the others."""
        said = stems(clause)
        heard = set(said)
        shared = Counter(index for word in heard for index in self._users.get(word, ()))
        found = [index for index in shared if self._is_covered(index, heard)]
        if len(found) > 1:
            found = [index for index in found if _in_order(self._stems[index], said)]
        if len(found) != 1 or not self._same_polarity(found[0], clause):
            return None
        words = self._stems[found[0]]
        has_twin = any(count >= shared[found[0]] for index, count in shared.items() if index != found[0])
        return None if has_twin and not _in_order(words, said) else found[0]

    def _is_covered(self, index: int, heard: set[str]) -> bool:
        words = set(self._stems[index])
        missing = words - heard
        if len(missing) * 4 <= len(words):
            # A missing number or note is a different answer, however much else agrees.
            return not any(word[0].isdigit() or len(word) < 3 for word in missing)
        own = {word for word in words if len(self._users[word]) == 1}
        return len(missing) * 3 <= len(words) and bool(own) and own <= heard

    def _same_polarity(self, index: int, text: str) -> bool:
        return bool(cues.NEGATION.search(self._texts[index].lower())) == bool(
            cues.NEGATION.search(text.lower())
        )
