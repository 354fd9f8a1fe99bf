"""A choice that is shortened or lightly reworded. Only shared words and plain synonyms count."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from earmark.scoring.choices import cues
from earmark.scoring.choices.lexicon import CONTRASTS, SYNONYMS
from earmark.scoring.choices.words import keys

_FILLER = frozenset(
    keys(
        "am is are was were be been being has have had do does did it its he she they his her their them "
        "i me my him we us our you your this that these those there of in on at by for from to with as and "
        "not no never seem might may will would can could about around roughly approximately during while "
        "or some something someone other very likely probably most definitely 的 了 是 在"
    )
)
_ENDING = re.compile(
    r"(?<=...)(?:ility|at(?:ion|ed|ing|e)|i[sz](?:ed|ing|e)|i?ness|ing|ion|ed|ly|al|an|(?<!ic)a|e|y)$"
)
_CONTRACTION = re.compile(r"\b\w+n't\b|'(?:re|ve|ll|d|m)\b")
_DOUBLED = re.compile(r"([a-z])\1$")
_ENUMERATION = re.compile(r",|\b(?:and|or)\b")
_ORDINALS = {"1": "first", "2": "second", "3": "third", "4": "fourth"}
_NUMBERED = re.compile(r"\b(speaker|person|clip) ([1-4])\b", re.IGNORECASE)
_TWIN_SHARE = 0.75
_SHORTEST_BLEND_WORDS = 4
_SHORTEST_LONE_STEM = 4
_SHORTEST_RESPELT = 6
_RESPELLING_SIMILARITY = 0.85


def stems(text: str) -> list[str]:
    """The words that carry the meaning of `text`, without their endings."""
    text = _NUMBERED.sub(lambda match: f"{_ORDINALS[match[2]]} {match[1]}", text)
    found = (_stem(key) for key in keys(_CONTRACTION.sub("", text)) if key not in _FILLER)
    return [_MEANINGS.get(stem, stem) for stem in found]


def _stem(key: str) -> str:
    return _DOUBLED.sub(r"\1", _ENDING.sub("", key)) if key.isalpha() else key


_MEANINGS = {_stem(keys(word)[0]): _stem(row[0]) for row in SYNONYMS for word in row}
_RIVALS = {word: set(row) - {word} for row in (stems(" ".join(row)) for row in CONTRASTS) for word in row}


def _in_order(wanted: Sequence[str], said: Sequence[str]) -> bool:
    rest = iter(said)
    return all(word in rest for word in wanted)


class Paraphrases:
    def __init__(self, texts: Mapping[int, str]) -> None:
        self._texts = texts
        self._stems = {index: stems(text) for index, text in texts.items()}
        self._most_words = max(map(len, self._stems.values()))
        self._users: dict[str, list[int]] = {}
        for index, words in self._stems.items():
            for word in set(words):
                self._users.setdefault(word, []).append(index)

    def shortened(self, phrase: str) -> tuple[int, ...]:
        """The only choice that holds every word of `phrase`, as "Clara Schumann" holds "Schumann"."""
        said = [word for word in stems(phrase) if word != "both" or word in self._users]
        if not 0 < len(said) <= self._most_words:
            return ()
        said = [self._respelt(word) for word in said]
        holders = [index for index in self._users.get(said[0], ()) if set(said) <= set(self._stems[index])]
        if len(holders) != 1 or not self._same_polarity(holders[0], phrase):
            return ()
        text, words = self._texts[holders[0]], self._stems[holders[0]]
        is_list = bool(_ENUMERATION.search(text))
        if is_list and sorted(said) != sorted(words) and self._has_twin(holders[0], set(said)):
            return ()
        # One instrument out of several, or one word out of a sentence, is a different answer.
        is_enough = len(said) / len(words) > (0.5 if is_list else 0.25)
        return (holders[0],) if is_enough else ()

    def reworded(self, clause: str) -> tuple[int, ...]:
        """The only choice that `clause` repeats nearly in full, with what tells it from the others."""
        said = stems(clause)
        heard = set(said)
        found = [index for index in self._shared(heard) if self._is_covered(index, heard)]
        found = [index for index in found if self._same_polarity(index, clause)]
        if len(found) > 1:
            found = [index for index in found if _in_order(self._stems[index], said)]
        if len(found) != 1:
            return ()
        words = self._stems[found[0]]
        # A long choice with a word from its twin put in is a new answer, made from the parts of both.
        is_blend = len(words) >= _SHORTEST_BLEND_WORDS and not (heard & self._users.keys()) <= set(words)
        is_faithful = _in_order(words, said) and not is_blend
        return (found[0],) if is_faithful or not self._has_twin(found[0], heard) else ()

    def _shared(self, heard: set[str]) -> Counter[int]:
        return Counter(index for word in heard for index in self._users.get(word, ()))

    def _has_twin(self, index: int, heard: set[str]) -> bool:
        """Whether another choice uses much the same words, so that their order and number matter."""
        shared = self._shared(heard)
        return any(count >= _TWIN_SHARE * shared[index] for other, count in shared.items() if other != index)

    def _respelt(self, word: str) -> str:
        """Mend a slip of one letter in a long word."""
        if word in self._users or not word.isalpha() or not _SHORTEST_RESPELT <= len(word) <= 20:
            return word
        alike = [known for known in self._users if known[0] == word[0] and abs(len(known) - len(word)) <= 1]
        close = get_close_matches(word, alike, cutoff=_RESPELLING_SIMILARITY)
        return close[0] if len(close) == 1 else word

    def _is_covered(self, index: int, heard: set[str]) -> bool:
        words = set(self._stems[index])
        if len(words) == 1 and len(min(words)) < _SHORTEST_LONE_STEM and not words & _MEANINGS.keys():
            return False
        missing = words - heard
        # An opposite, or a missing number or note, is a different answer, however much else agrees.
        if any(_RIVALS.get(word, set()) & (heard - words) for word in missing):
            return False
        is_exact = not any(word[0].isdigit() or len(word) < 3 for word in missing)
        if len(missing) * 4 <= len(words):
            return is_exact
        own = {word for word in words if len(self._users[word]) == 1}
        is_apart = not any(len(self._users.get(word, ())) == 1 for word in heard - words)
        is_told = own <= heard or (is_exact and is_apart and len(own & heard) >= max(2, len(own) / 2))
        return len(missing) * 5 <= len(words) * 2 and bool(own) and is_told

    def _same_polarity(self, index: int, text: str) -> bool:
        own, said = (cues.REJECTION.search(words.lower()) for words in (self._texts[index], text))
        return (own is None) == (said is None)
