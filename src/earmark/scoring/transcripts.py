"""Word and character error rates, pooled over the corpus."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from earmark.scoring.accuracy import without_reasoning
from earmark.scoring.normalisers import NORMALISERS, normaliser_name
from earmark.scoring.rules import ERROR_RATE, Answer, Mark, Rule

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han are written without spaces between words.
_UNSPACED = (
    r"\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    r"\U00020000-\U0003134f"
)


def words(text: str) -> list[str]:
    """Split on spaces; in a script without them, each character counts as a word."""
    return text.split() if text.isascii() else re.findall(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+", text)


def characters(text: str) -> str:
    """Spaces count, except beside a script in which they are optional."""
    return text if text.isascii() else re.sub(rf"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])", "", text)


def edit_distance(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.distance(reference, hypothesis)


@lru_cache(maxsize=4096)
def _normalise(name: str, text: str) -> str:
    return NORMALISERS[name](text)


def _mark_errors(split: Callable[[str], Sequence[str]], answer: Answer) -> Mark:
    name = normaliser_name(answer.normaliser, answer.item.language)
    references = [units for text in answer.item.references if (units := split(_normalise(name, text)))]
    if not references:
        return Mark.failed(
            f"the reference is empty under the {name} normaliser, so it has no error rate", stake=0
        )
    said = without_reasoning(answer.text)
    hypothesis = _normalise(name, said)
    counted = [(edit_distance(reference, split(hypothesis)), len(reference)) for reference in references]
    errors, length = min(counted, key=lambda pair: pair[0] / pair[1])
    return Mark("scored" if said else "unparsed", errors, length, hypothesis)


WER = Rule("wer", "careful", partial(_mark_errors, words), ERROR_RATE)
CER = Rule("cer", "careful", partial(_mark_errors, characters), ERROR_RATE)
