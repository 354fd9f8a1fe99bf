"""A verdict on one run against an earlier one: better, worse or undecided."""

from dataclasses import dataclass, replace

from earmark.scoring.aggregation import Grouping, ItemScoreSet
from earmark.scoring.differences import Difference, find_differences
from earmark.scoring.worst_case import charge
from earmark.stats.intervals import LEVEL
from earmark.types import RunVerdict


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: RunVerdict
    difference: Difference
    """The run minus the earlier one."""
    charged: tuple[int, int]
    """How many items count at the worst score, for the run and for the earlier one."""


def decide(ours: ItemScoreSet, theirs: ItemScoreSet, grouping: Grouping) -> Decision:
    """`theirs` holds all of our items, and more if ours are those of an early look.

    As in any comparison, an item that one fails gets the worst score.
    """
    sides = charge([ours, theirs])
    found = next(find_differences(sides[0], sides[1], replace(grouping, tags=()), ("new", "earlier")))
    asked = {item.id for item, _ in ours.scored_items}
    lost, their_lost = (
        asked & {item.id for item, score in side.scored_items if score.charged} for side in sides
    )
    verdict: RunVerdict = "undecided"
    if lost != their_lost and not ours.rule.has_worst_score:
        # No value can stand for a lost item, and the other items' lead might be all that losing it bought.
        found = replace(found, low=None, high=None, p=None)
        if len(lost) != len(their_lost):
            verdict = "worse" if len(lost) > len(their_lost) else "better"
    elif found.value and found.p is not None and found.p < LEVEL:
        verdict = "better" if (found.value > 0) == ours.rule.scale.higher_is_better else "worse"
    return Decision(verdict, found, (len(lost), len(their_lost)))
