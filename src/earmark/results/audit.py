"""What an audit's controls show, in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from earmark.results.formatting import format_interval, format_value
from earmark.results.scores import answer_record, benchmark_of, score_items
from earmark.scoring.accuracy import CHOICE_ACCURACY, always_first, chance
from earmark.scoring.aggregation import ItemScoreSet
from earmark.scoring.differences import Difference, find_differences
from earmark.stats.intervals import LEVEL
from earmark.store.folder import StoredRun
from earmark.store.stages import ROTATED, WORDS_ONLY
from earmark.types import ORIGINAL

_WITHOUT_THE_SOUND = ("silence", "swapped", "no-audio")
_NEARLY_ALL = 0.95
_MOST_GROUPS_OF_A_TAG = 12
_MOST_IDS_NAMED = 8
_WHAT_IS_LOST = {
    "swapped": "With another item's audio",
    WORDS_ONLY: "With the words alone",
    "no-video": "Without the pictures",
    "no-audio": "Without the sound",
}


@dataclass(frozen=True, slots=True)
class Position:
    """How far answers follow the place of a choice, over every cyclic order."""

    items: int
    same_choice: float
    """The share of items with one choice in every order."""
    same_place: float
    """The share with one position in every order."""
    picks: list[float]
    """The share of all picks at each position."""


@dataclass(frozen=True, slots=True)
class Audit:
    listens: bool | None
    """Whether the score is shown to depend on the sound; None if no control could tell."""
    position: Position | None
    right_without_audio: list[str]
    """The items answered rightly under every control that takes the sound away."""
    findings: list[str]


def read_audit(
    run: StoredRun, score_sets: Sequence[ItemScoreSet], differences: Sequence[Difference]
) -> Audit:
    """`score_sets` and `differences` are those of the headline rule, the original's set first."""
    by_variant = {score_set.variant: score_set for score_set in score_sets}
    unmeasured = [found.b for found in differences if not found.group and not found.n]
    differences = [found for found in differences if found.n]
    original = score_sets[0]
    deaf = [name for name in _WITHOUT_THE_SOUND if name in by_variant and name not in unmeasured]
    gains = [found for found in differences if deaf and found.b == deaf[0]]
    listens = _is_gain(gains[0], original) if gains else None
    right = _right_in_all([by_variant[name] for name in deaf]) if original.rule.metric == "accuracy" else []
    findings = [
        *(_nothing_shown(name, by_variant.get(name)) for name in unmeasured),
        *_on_listening(run, original, gains),
    ]
    for found in differences:
        if not found.group and found.b in _WHAT_IS_LOST and found.b not in deaf[:1]:
            findings.append(f"{_WHAT_IS_LOST[found.b]}, {_change(found, original)}.")
    position = None
    if ROTATED in run.manifest.variants:
        orders = by_variant if ROTATED in by_variant else _by_accuracy(run)
        if (position := _position(orders[ROTATED])) is not None:
            grouping = benchmark_of(run).grouping
            rotation, *_ = find_differences(orders[ORIGINAL], orders[ROTATED], grouping, (ORIGINAL, ROTATED))
            findings += _on_position(position, orders[ORIGINAL], rotation)
    if deaf and original.rule.metric == "accuracy":
        findings.append(_on_right_without_audio(right, deaf, len(original.scored_items)))
    return Audit(listens, position, right, findings)


def _by_accuracy(run: StoredRun) -> dict[str, ItemScoreSet]:
    """Where the headline is a judge's or a user's function, neither of which sees the other orders."""
    score_sets = score_items(run, replace(benchmark_of(run), metrics=(CHOICE_ACCURACY,)))
    return {each.variant: each for each in score_sets if each.rule is CHOICE_ACCURACY}


def _nothing_shown(name: str, score_set: ItemScoreSet | None) -> str:
    warning = f"Warning: {name} shows nothing, since no item could be compared."
    item_scores = score_set.item_scores if score_set else []
    reasons = Counter(item_score.read for item_score in item_scores if item_score.state == "failed")
    return f"{warning} Its items failed: {reasons.most_common(1)[0][0]}" if reasons else warning


def _on_right_without_audio(right: Sequence[str], controls: Sequence[str], items: int) -> str:
    count = f"Right without the audio ({' and '.join(controls)}): {len(right):,} of {items:,} items"
    if not right:
        return f"{count}."
    more = ", ... (--json names them all)" if len(right) > _MOST_IDS_NAMED else ""
    return f"{count}: {', '.join(right[:_MOST_IDS_NAMED])}{more}."


def _is_gain(found: Difference, original: ItemScoreSet) -> bool:
    better = found.value is not None and (found.value > 0) == original.rule.scale.higher_is_better
    return better and found.p is not None and found.p < LEVEL


def _size(found: Difference) -> str:
    bounds = format_interval(found.metric, found.low, found.high)
    return f"{format_value(found.metric, found.value, signed=True)} {bounds}".strip()


def _change(found: Difference, original: ItemScoreSet) -> str:
    if found.p is None or found.p >= LEVEL:
        return f"{found.metric} shows no clear change (original minus control: {_size(found)})"
    direction = "worse" if _is_gain(found, original) else "better"
    return f"{found.metric} is {direction} (original minus control: {_size(found)})"


def _on_listening(run: StoredRun, original: ItemScoreSet, gains: Sequence[Difference]) -> Iterator[str]:
    if not gains:
        return
    control, unchanged = gains[0].b, _share_unchanged(run, gains[0].b)
    effect = f"against {control}, the audio changes {gains[0].metric} by {_size(gains[0])}"
    if _is_gain(gains[0], original):
        yield f"The model listens: {effect}."
    elif unchanged >= _NEARLY_ALL:
        yield (
            f"Warning: the model does not listen. Under {control}, {unchanged:.0%} of its replies are "
            "word for word the same. Check that the audio reaches it."
        )
    else:
        yield f"No gain from listening is shown: {effect}."
    sizes = Counter(tag for found in gains for tag in found.group)
    for found in gains:
        for tag, value in found.group.items():
            if 1 < sizes[tag] <= _MOST_GROUPS_OF_A_TAG:
                verdict = (
                    "a gain from listening" if _is_gain(found, original) else "no clear gain from listening"
                )
                yield f"  {tag} {value}: {verdict}, {_size(found)}."


def _share_unchanged(run: StoredRun, control: str) -> float:
    pairs = ((answer_record(run, item), answer_record(run, item, control)) for item in run.items)
    same = [a.reply.text == b.reply.text for a, b in pairs if a and b and a.reply and b.reply]
    return sum(same) / len(same) if same else 0.0


def _right_in_all(score_sets: Sequence[ItemScoreSet]) -> list[str]:
    rows = zip(*(score_set.scored_items for score_set in score_sets), strict=True)
    return [
        row[0][0].id for row in rows if all(item_score.weight and item_score.value for _, item_score in row)
    ]


def _position(rotated: ItemScoreSet) -> Position | None:
    turned = [
        (item, [int(place) for place in item_score.counts])
        for item, item_score in rotated.scored_items
        if len(item_score.counts) > 1
    ]
    picks = Counter(place for _, places in turned for place in places if place >= 0)
    if not picks:
        return None
    read = [(item.choices, places) for item, places in turned if -1 not in places]
    same_choice = sum(
        len({choices[(place + shift) % len(choices)] for shift, place in enumerate(places)}) == 1
        for choices, places in read
    )
    same_place = sum(len(set(places)) == 1 for _, places in read)
    shares = [picks[place] / picks.total() for place in range(max(len(places) for _, places in turned))]
    return Position(len(turned), same_choice / len(turned), same_place / len(turned), shares)


def _on_position(position: Position, original: ItemScoreSet, rotation: Difference) -> Iterator[str]:
    favourite = max(range(len(position.picks)), key=position.picks.__getitem__)
    lead = "Warning: answers follow position" if position.same_place > 0.5 else "Across orders of the choices"
    yield (
        f"{lead}: {position.same_place:.0%} of items get the same place in every order, and "
        f"{position.same_choice:.0%} the same choice. Place {favourite + 1} gets "
        f"{position.picks[favourite]:.0%} of the picks."
    )
    yield f"Averaged over every order, {_change(rotation, original)}."
    items = [item for item, _ in original.scored_items]
    first, even = (sum(map(share, items)) / len(items) for share in (always_first, chance))
    if abs(first - even) > 0.05:
        yield f"The answers are skewed: always-first scores {first:.1%} here, and chance is {even:.1%}."
