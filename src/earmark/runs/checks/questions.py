"""Faults that show in the items' text."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from earmark.runs.checks.faults import Fault, FaultKind
from earmark.types import Item

# Strict, since every position is tested: a fair table is then seldom accused.
_SKEW_Z = 3.5
# The table reader's wording, which a test holds in place.
_ROW_FAULTS: dict[str, FaultKind] = {
    '" is also that of ': "duplicate_id",
    '" is not one of the choices (': "answer_not_a_choice",
}


def row_fault(message: str) -> Fault:
    for words, kind in _ROW_FAULTS.items():
        if words in message:
            return Fault(kind, None, message)
    return Fault("bad_row", None, message)


def question_faults(items: Sequence[Item]) -> Iterator[Fault]:
    for item in items:
        if repeated := [choice for choice, uses in Counter(item.choices).items() if uses > 1]:
            yield Fault("duplicate_choice", item.id, f'"{repeated[0]}" is offered more than once')
        if item.choices and item.references and item.references[0] not in item.choices:
            yield Fault("answer_not_a_choice", item.id, f'"{item.references[0]}" is not one of the choices')


def position_faults(items: Sequence[Item]) -> Iterator[Fault]:
    """Positions that hold the answer far more often than chance, given each item's number of choices."""
    keyed = [item for item in items if item.choices and item.references]
    wins = Counter(
        item.choices.index(item.references[0]) for item in keyed if item.references[0] in item.choices
    )
    for position, count in sorted(wins.items()):
        chances = [1 / len(item.choices) for item in keyed if position < len(item.choices)]
        if count - sum(chances) > _SKEW_Z * math.sqrt(sum(chance * (1 - chance) for chance in chances)):
            shares = f"{count / len(keyed):.1%} of items; chance is {sum(chances) / len(keyed):.1%}"
            yield Fault("skewed_positions", None, f"choice {position + 1} is right in {shares}")
