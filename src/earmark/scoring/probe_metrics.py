"""Probe metrics that are no ratio of two sums, in the form that a bootstrap needs.

Each takes one row per clip and the number of times that each row was drawn, and returns None where it is
undefined.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]


def macro_f1(rows: Numbers, weights: Numbers) -> float | None:
    """Rows are (gold index, predicted index). The mean is over the classes drawn in either column."""
    if not weights.any():
        return None
    classes, numbered = np.unique(rows, return_inverse=True)
    gold, predicted = numbered.T
    hits = np.bincount(gold, weights * (gold == predicted), len(classes))
    mentions = np.bincount(gold, weights, len(classes)) + np.bincount(predicted, weights, len(classes))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))


def r_squared(rows: Numbers, weights: Numbers) -> float | None:
    """Rows are (gold, predicted). It is undefined where the gold values do not vary."""
    if not weights.any():
        return None
    gold, predicted = rows.T
    if np.ptp(gold[weights > 0]) == 0:
        return None
    spread = weights @ (gold - np.average(gold, weights=weights)) ** 2
    return float(1 - weights @ (gold - predicted) ** 2 / spread)


def roc_auc(rows: Numbers, weights: Numbers) -> float | None:
    """Rows are a 0/1 for each tag, then a score for each. The mean is over tags that have both classes."""
    return _mean([tag.roc_auc() for tag in _tags_with_both_classes(rows, weights)])


def average_precision(rows: Numbers, weights: Numbers) -> float | None:
    """Rows and mean are those of `roc_auc`. Precision is not interpolated."""
    return _mean([tag.average_precision() for tag in _tags_with_both_classes(rows, weights)])


class _Ranking(NamedTuple):
    """One tag's rows, from the highest score down."""

    order: Numbers
    positives: Numbers
    """The rows of `order` that have the tag."""
    rows_ahead: Numbers
    """Of shape (2, positives): how many rows score more than each positive, and at least as much."""
    positives_ahead: Numbers


class _DrawnTag(NamedTuple):
    """The counts of a `_Ranking`, with every row counted as often as it was drawn."""

    weights: Numbers
    """Of the positives."""
    positives_ahead: Numbers
    negatives_ahead: Numbers
    negatives: float

    def roc_auc(self) -> float:
        # The mean of "more" and "at least as much" counts a tie as half an error.
        errors = self.weights @ self.negatives_ahead.mean(axis=0)
        return float(1 - errors / (self.weights.sum() * self.negatives))

    def average_precision(self) -> float:
        drawn = self.weights > 0
        hits, misses = self.positives_ahead[1, drawn], self.negatives_ahead[1, drawn]
        return float(self.weights[drawn] @ (hits / (hits + misses)) / self.weights.sum())


def _tags_with_both_classes(rows: Numbers, weights: Numbers) -> Iterator[_DrawnTag]:
    if not weights.any():
        return
    for ranking in _rank(np.asarray(rows, dtype=float).tobytes(), len(rows)):
        own = weights[ranking.positives]
        everything, positives = _running_total(weights[ranking.order]), _running_total(own)
        if 0 < positives[-1] < everything[-1]:
            ahead = positives[ranking.positives_ahead]
            yield _DrawnTag(
                own, ahead, everything[ranking.rows_ahead] - ahead, everything[-1] - positives[-1]
            )


@lru_cache(maxsize=4)
def _rank(content: bytes, clips: int) -> list[_Ranking]:
    """Cached, since sorting is most of the work and the draws of a bootstrap differ only in their weights."""
    rankings = []
    for gold, scores in zip(*np.split(np.frombuffer(content).reshape(clips, -1).T, 2), strict=True):
        costs = -scores
        order = np.argsort(costs)
        positives = order[gold[order] > 0]
        own = costs[positives]
        rankings.append(_Ranking(order, positives, _places(costs[order], own), _places(own, own)))
    return rankings


def _places(ascending: Numbers, values: Numbers) -> Numbers:
    return np.stack([ascending.searchsorted(values, "left"), ascending.searchsorted(values, "right")])


def _running_total(values: Numbers) -> Numbers:
    return np.cumulative_sum(values, include_initial=True)


def _mean(values: list[float]) -> float | None:
    return sum(values) / len(values) if values else None
