"""Careful accuracy: for choices by what the reply commits to, for open answers by exact match."""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase

from earmark.scoring.choices import extract_choice
from earmark.scoring.normalisers import NORMALISERS, normalise_unicode, plain_forms
from earmark.scoring.rules import Answer, ItemScore, Rule
from earmark.types import Item

GIVEN_CHOICES = "given_choices"
"""The key in `Item.source` of choices that the recording or the question itself puts to the model.

It holds their `texts`, empty where unknown, and the index of the `right` one.
"""

_NUMBER = re.compile(r"(?:(?<!\w)[-−])?\d+(?:[.,:/]\d+)*|(?<=\w)[#♯♭+]+(?!\w)")


def score_choice(item: Item, index: int | None) -> ItemScore:
    """Choices are compared by text, since benchmarks repeat them."""
    if item.references and not any(reference in item.choices for reference in item.references):
        return ItemScore.failed(f'the answer "{item.references[0]}" is not one of the choices')
    if index is None:
        return ItemScore("unparsed")
    return _picked(item.choices[index], item.choices[index] in item.references)


@lru_cache(maxsize=1024)  # a large run holds each of the few that it has once
def _picked(choice: str, is_right: bool) -> ItemScore:
    return ItemScore("scored", float(is_right), read=choice)


def read_choice(answer: Answer) -> ItemScore:
    item = answer.item
    index = extract_choice(answer.text, item.choices, asked=answer.asks_for, question=item.asked)
    return score_choice(item, index)


def chance(item: Item) -> float:
    return sum(choice in item.references for choice in item.choices) / len(item.choices)


def always_first(item: Item) -> float:
    return float(item.choices[0] in item.references)


def without_reasoning(reply: str) -> str:
    """What a thinking model says after it has thought."""
    return reply.rpartition("</think>")[2].partition("<think>")[0].strip()


def _comparable(text: str, normaliser: str | None) -> tuple[str, ...]:
    if normaliser is not None:
        return (NORMALISERS[normaliser](text),)
    # Signs and separators are punctuation too, but -5 is not 5 and C# is not C.
    figures = _NUMBER.findall(plain_forms(text).replace("−", "-").replace("♯", "#"))
    return (normalise_unicode(text) or text.strip(), *figures)


def _score_given_choice(answer: Answer, texts: Sequence[str], right: int) -> ItemScore:
    index = extract_choice(answer.text, texts, asked="letter", question=answer.item.question)
    if index is None or (texts[index] and not all(texts) and _hedges(answer.text, texts, index)):
        return ItemScore("unparsed")
    is_right = index == right or (bool(texts[index]) and texts[index] == texts[right])
    return ItemScore("scored", float(is_right), read=f"({ascii_uppercase[index]}) {texts[index]}".strip())


def _hedges(reply: str, texts: Sequence[str], index: int) -> bool:
    """Whether the one known text stands among alternatives, which the extractor cannot know for choices."""
    if extract_choice(reply, [""] * len(texts), asked="letter") == index:
        return False
    rest = re.sub(re.escape(texts[index].rstrip(".")), "§", without_reasoning(reply), flags=re.IGNORECASE)
    sentences = [sentence for sentence in re.split(r"[.!?\n]", rest) if "§" in sentence] or [rest]
    in_list = r"\bor\b|/|(?:^|,)(?: ?[\w§]++){1,3},(?: ?[\w§]++){1,3},(?: ?[\w§]++){1,3}(?:,|$)"
    return all(re.search(in_list, sentence) for sentence in sentences)


def _score_exact(answer: Answer) -> ItemScore:
    if given := answer.item.source.get(GIVEN_CHOICES):
        return _score_given_choice(answer, given["texts"], given["right"])
    said = without_reasoning(answer.text)
    if not said:
        return ItemScore("unparsed")
    wanted = {_comparable(reference, answer.normaliser) for reference in answer.item.references}
    return ItemScore("scored", float(_comparable(said, answer.normaliser) in wanted), read=said)


CHOICE_ACCURACY = Rule("accuracy", "careful", read_choice)
EXACT_ACCURACY = Rule("accuracy", "careful", _score_exact)
