"""What a run took for what, be it words or answers, with the rows in which it did so."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from earmark.results.compare.entries import Measure
from earmark.scoring.rules import ItemScore
from earmark.store.stages import ROTATED
from earmark.types import ANSWER, Item
from earmark.web.viewer.items import Board, Column

_WORDS, _ANSWERS = Measure("wer", "careful"), Measure("accuracy", "careful")
_LONGEST_ANSWER = 80

Pair = tuple[str, str]
"""What was expected, and what came. A side is empty for an insertion, a deletion or no answer."""


def find_confusions(board: Board) -> list[dict[str, Any] | None]:
    """For each column, its pairs with the commonest first, or None if it has neither words nor answers."""
    return [_of_column(board, column) for column in board.columns]


def _of_column(board: Board, column: Column) -> dict[str, Any] | None:
    measure = _WORDS if column.scores_under(_WORDS) else _ANSWERS
    by_id, pairs_of = column.scores_under(measure), _wrong_words if measure == _WORDS else _answer
    if not by_id or (measure == _ANSWERS and not _reads_an_answer(column)):
        return None
    counts, rows = Counter[Pair](), defaultdict[Pair, list[int]](list)
    has_choices = True
    for number, row in enumerate(board.rows):
        if (item := row.get(column.entry)) and item.id in by_id:
            has_choices &= bool(item.choices)
            for pair, count in pairs_of(item, by_id[item.id]):
                counts[pair] += count
                rows[pair].append(number)
    return {
        "kind": "words" if measure == _WORDS else "choices" if has_choices else "answers",
        "metric": measure.metric,
        "pairs": [
            {"expected": pair[0], "got": pair[1], "count": count, "rows": rows[pair]}
            for pair, count in counts.most_common()
        ],
    }


def _reads_an_answer(column: Column) -> bool:
    """A judge reads a verdict, a user's function anything, and rotated choices give several answers."""
    rule = column.entry.score_sets[_ANSWERS.under(column.variant)].rule
    return rule.stage == ANSWER and not rule.needs and not rule.own_metric and column.variant != ROTATED


def _wrong_words(_: Item, item_score: ItemScore) -> Iterator[tuple[Pair, int]]:
    for step, count in item_score.mistakes.errors.items() if item_score.mistakes else ():
        yield (step.reference, step.reply), count


def _answer(item: Item, item_score: ItemScore) -> Iterator[tuple[Pair, int]]:
    """A right answer is paired with itself, however it was spelt."""
    if not item.references:
        return
    read = (item_score.read or "") if item_score.state == "scored" else ""
    expected = read if item_score.value and read in item.references else item.references[0]
    if item_score.value:
        read = expected
    yield (expected, read if item.choices or item_score.value else read[:_LONGEST_ANSWER]), 1
