"""What went wrong in a run's transcripts: confusions, the worst items, loops and stock phrases."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import groupby
from statistics import median_low
from typing import TYPE_CHECKING, Literal

from earmark.scoring.aggregation import ItemScoreSet, ScoredItem, rules_disagree, split_by
from earmark.scoring.transcripts.edits import Operation, Step

if TYPE_CHECKING:
    from earmark.scoring.transcripts.alignment import Alignment

# What is kept of one alignment. The words that agree are let go.

_EDGE_WORDS = 40
_FEWEST_REPEATS = 4
_FEWEST_LOOPED_WORDS = 10
_LONGEST_WORD = 100
_LONGEST_QUOTE = 80


@dataclass(frozen=True, slots=True)
class Loop:
    phrase: str
    repeats: int


@dataclass(frozen=True, slots=True)
class Edge:
    """The first words of both sides, or their last words from the end backwards."""

    reference: Sequence[str]
    reply: Sequence[str]


@dataclass(frozen=True, slots=True)
class Mistakes:
    errors: Mapping[Step, int]
    differences: frozenset[str]
    insertions: int = 0
    loop: Loop | None = None
    opening: Edge | None = None
    """Only where the reply has insertions, as has `closing`."""
    closing: Edge | None = None


def find_mistakes(found: Alignment, differences: frozenset[str]) -> Mistakes:
    if not found.wrong_steps:
        return Mistakes({}, differences)
    errors = Counter(found.wrong_steps)
    said = " ".join(step.reply for step in found.steps).split()
    loop = _word_loop(said, found.substitutions + found.insertions) or _letter_loop(errors)
    if not found.insertions:
        return Mistakes(errors, differences, loop=loop)
    spoken = " ".join(step.reference for step in found.steps).split()
    opening = Edge(spoken[:_EDGE_WORDS], said[:_EDGE_WORDS])
    closing = Edge(spoken[-_EDGE_WORDS:][::-1], said[-_EDGE_WORDS:][::-1])
    return Mistakes(errors, differences, found.insertions, loop, opening, closing)


def describe_step(step: Step) -> str:
    return " → ".join(_shortened(side) for side in (step.reference, step.reply) if side)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def _word_loop(said: Sequence[str], wrong_words: int) -> Loop | None:
    if 2 * wrong_words < _FEWEST_LOOPED_WORDS:
        return None
    phrase, repeats = _longest_repetition(said)
    looped = len(phrase) * repeats
    # A speaker may repeat words too, and those are then no errors.
    if repeats < _FEWEST_REPEATS or not _FEWEST_LOOPED_WORDS <= looped <= 2 * wrong_words:
        return None
    return Loop(_shortened(" ".join(phrase)), repeats)


def _letter_loop(errors: Mapping[Step, int]) -> Loop | None:
    """A loop with no spaces, such as "hahaha…", is one long word."""
    word = max((step.reply for step in errors), key=len)
    if len(word) <= _LONGEST_WORD:
        return None
    letters, repeats = _longest_repetition(word)
    return Loop(_shortened("".join(letters)), repeats) if repeats >= _FEWEST_REPEATS else None


def _longest_repetition(units: Sequence[str]) -> tuple[Sequence[str], int]:
    """A phrase and how often it comes in a row. Its length is a common distance between equal triples."""
    last_seen, distances = dict[tuple[str, ...], int](), Counter[int]()
    for position, triple in enumerate(zip(units, units[1:], units[2:], strict=False)):
        if triple in last_seen:
            distances[position - last_seen[triple]] += 1
        last_seen[triple] = position
    length, start, period = 0, 0, 1
    for distance, _ in distances.most_common(3):
        position = 0
        for repeated, stretch in groupby(map(str.__eq__, units, units[distance:])):
            size = sum(1 for _ in stretch)
            if repeated and size > length:
                length, start, period = size, position, distance
            position += size
    return units[start : start + period], 1 + length // period


# What the items of a run have in common

_MOST_LISTED = 20
_MOST_LISTED_IN_A_GROUP = 5
_MOST_STOCK_PHRASES = 3
_LEAST_SHARE_OF_REPLIES = 0.05
_LEAST_SHARE_FOR_ONE_WORD = 0.25


@dataclass(frozen=True, slots=True)
class Confusion:
    reference: str
    reply: str
    count: int


@dataclass(frozen=True, slots=True)
class ItemErrors:
    item: str
    errors: int
    words: int


@dataclass(frozen=True, slots=True)
class Breakdown:
    """Of all items, or of one group."""

    group: Mapping[str, str]
    words: int
    substitutions: int
    deletions: int
    insertions: int
    confusions: list[Confusion]
    deleted: list[Confusion]
    inserted: list[Confusion]
    worst_items: list[ItemErrors]

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions


@dataclass(frozen=True, slots=True)
class LoopingReply:
    item: str
    phrase: str
    repeats: int
    errors: int


@dataclass(frozen=True, slots=True)
class StockPhrase:
    """Words that many replies put before or after the transcript."""

    place: Literal["start", "end"]
    text: str
    words: int
    items: int


@dataclass(frozen=True, slots=True)
class MissedKeyword:
    term: str
    missed: int
    spoken: int


@dataclass(frozen=True, slots=True)
class Analysis:
    whole: Breakdown
    groups: list[Breakdown]
    no_speech_items: int
    invented_words: int
    """On the items with no speech."""
    loops: list[LoopingReply]
    stock_phrases: list[StockPhrase]
    missed_keywords: list[MissedKeyword]
    rule_differences: dict[str, int]
    """By cause, the items whose official WER is not their careful one. An item may have several causes."""


def analyse(
    careful: ItemScoreSet, official: ItemScoreSet | None, keywords: ItemScoreSet | None, tags: Sequence[str]
) -> Analysis:
    scored_items = [(item, item_score) for item, item_score in careful.scored_items if item_score.mistakes]
    silent = [item_score for _, item_score in scored_items if item_score.no_speech]
    loops = [
        LoopingReply(item.id, loop.phrase, loop.repeats, int(item_score.value))
        for item, item_score in scored_items
        if item_score.mistakes and (loop := item_score.mistakes.loop)
    ]
    return Analysis(
        whole=_break_down({}, scored_items, _MOST_LISTED),
        groups=[
            _break_down({tag: value}, members, _MOST_LISTED_IN_A_GROUP)
            for tag in tags
            for value, members in split_by(tag, scored_items).items()
        ],
        no_speech_items=len(silent),
        invented_words=int(sum(item_score.value for item_score in silent)),
        loops=sorted(loops, key=lambda loop: -loop.errors),
        stock_phrases=list(_stock_phrases(scored_items)),
        missed_keywords=_missed_keywords(keywords.scored_items) if keywords else [],
        rule_differences=_causes(careful, official) if official else {},
    )


def _break_down(group: Mapping[str, str], scored_items: Sequence[ScoredItem], most: int) -> Breakdown:
    steps: dict[Operation, Counter[Step]] = defaultdict(Counter)
    for _, item_score in scored_items:
        for step, count in item_score.mistakes.errors.items() if item_score.mistakes else ():
            steps[step.operation][step] += count

    def commonest(operation: Operation) -> list[Confusion]:
        return [
            Confusion(_shortened(step.reference), _shortened(step.reply), count)
            for step, count in steps[operation].most_common(most)
        ]

    # By errors, which is what an item adds to the WER. By rate, one-word items would fill the list.
    worst = nlargest(most, scored_items, key=lambda pair: (pair[1].value, -pair[1].weight))
    return Breakdown(
        group,
        words=int(sum(item_score.weight for _, item_score in scored_items)),
        substitutions=steps["substitution"].total(),
        deletions=steps["deletion"].total(),
        insertions=steps["insertion"].total(),
        confusions=commonest("substitution"),
        deleted=commonest("deletion"),
        inserted=commonest("insertion"),
        worst_items=[ItemErrors(item.id, int(m.value), int(m.weight)) for item, m in worst if m.value],
    )


def _stock_phrases(scored_items: Sequence[ScoredItem]) -> Iterator[StockPhrase]:
    replies = [
        item_score.mistakes for _, item_score in scored_items if item_score.mistakes and item_score.weight
    ]
    padded = [found for found in replies if not found.loop]
    openings = [(found.opening, found.insertions) for found in padded if found.opening]
    for words, items in _shared_starts(openings, len(replies)):
        yield StockPhrase("start", " ".join(map(_shortened, words)), len(words), items)
    closings = [(found.closing, found.insertions) for found in padded if found.closing]
    for words, items in _shared_starts(closings, len(replies)):
        yield StockPhrase("end", " ".join(map(_shortened, reversed(words))), len(words), items)


def _shared_starts(edges: Sequence[tuple[Edge, int]], replies: int) -> Iterator[tuple[list[str], int]]:
    """Each edge comes with its item's insertions, which bound how long an added phrase can be."""
    for first, _ in Counter(edge.reply[0] for edge, _ in edges).most_common(_MOST_STOCK_PHRASES):
        phrase, members = [first], [pair for pair in edges if pair[0].reply[0] == first]
        while len(phrase) < median_low(insertions for _, insertions in members):
            following = defaultdict(list)
            for edge, insertions in members:
                if len(edge.reply) > len(phrase):
                    following[edge.reply[len(phrase)]].append((edge, insertions))
            word, most = max(following.items(), key=lambda pair: len(pair[1]), default=("", []))
            if 3 * len(most) < 2 * len(members):
                break
            phrase, members = [*phrase, word], most
        # Words that the reference has in the same places were not added.
        items = sum(2 * sum(map(str.__eq__, edge.reference, phrase)) < len(phrase) for edge, _ in members)
        share = _LEAST_SHARE_OF_REPLIES if len(phrase) > 1 else _LEAST_SHARE_FOR_ONE_WORD
        if items >= max(2 if len(phrase) > 2 else 3, share * replies):
            yield phrase, items


def _missed_keywords(scored_items: Sequence[ScoredItem]) -> list[MissedKeyword]:
    spoken, missed = Counter[str](), Counter[str]()
    for _, item_score in scored_items:
        for term, (times_spoken, times_missed) in (item_score.terms or {}).items():
            spoken[term] += times_spoken
            missed[term] += times_missed
    return [MissedKeyword(term, count, spoken[term]) for term, count in (+missed).most_common()]


def _causes(careful: ItemScoreSet, official: ItemScoreSet) -> dict[str, int]:
    causes = Counter[str]()
    for (_, ours), (_, theirs) in zip(careful.scored_items, official.scored_items, strict=True):
        if ours.mistakes and rules_disagree(ours, theirs):
            causes.update(sorted(ours.mistakes.differences) or ["other"])
    return dict(causes.most_common())
