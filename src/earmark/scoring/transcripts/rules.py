"""Error rates pooled over the corpus, their parts, and the other metrics of a transcript.

The aligner is imported late, so that a run with no transcripts never pays for compiling its patterns.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from earmark.scoring.accuracy import without_reasoning
from earmark.scoring.rules import COST, ERROR_RATE, Answer, ItemScore, Rule, Scale
from earmark.scoring.transcripts.analysis import describe_step, find_mistakes
from earmark.scoring.transcripts.edits import Operation
from earmark.types import Item, State

if TYPE_CHECKING:
    from earmark.scoring.transcripts.alignment import Alignment

HALLUCINATION_RATE = "hallucination_rate"
_MOST_ERRORS_READ = 20


def alignment_of(answer: Answer) -> Alignment:
    item = answer.item
    return _align_nearest(item.references, answer.text, item.language, answer.normaliser)


# An item is scored under every rule before the next, so the last alignment serves them all.
@lru_cache(maxsize=1)
def _align_nearest(
    references: tuple[str, ...], reply: str, language: str | None, normaliser: str | None
) -> Alignment:
    from earmark.scoring.transcripts.alignment import align

    said = without_reasoning(reply)
    found = [align(text, said, language=language, normaliser=normaliser) for text in references or ("",)]
    return min(found, key=lambda each: (each.errors, -each.reference_words))


def state_of(answer: Answer, reference_length: int) -> State:
    """Where nobody spoke, an empty reply is the right one, unless a file of replies simply lacks it."""
    silent = not reference_length and not answer.details.get("missing")
    return "scored" if silent or without_reasoning(answer.text) else "unparsed"


def _score_words(answer: Answer) -> ItemScore:
    found = alignment_of(answer)
    length = found.reference_words
    return ItemScore(
        state_of(answer, length),
        found.errors,
        length,
        found.reply_text,
        no_speech=not length,
        mistakes=find_mistakes(found, _causes(answer, found)),
    )


def _causes(answer: Answer, found: Alignment) -> frozenset[str]:
    """Why Whisper's normalisers might count otherwise. They make two words of "the cat's"."""
    texts = (answer.text, *answer.item.references)
    if not found.differences and any("'" in text or "’" in text for text in texts):
        return frozenset({"apostrophes"})
    return found.differences


def _score_characters(answer: Answer) -> ItemScore:
    found = alignment_of(answer)
    length = found.reference_characters
    state = state_of(answer, length)
    return ItemScore(state, found.character_errors, length, found.reply_text, no_speech=not length)


def _score_part(operation: Operation, answer: Answer) -> ItemScore:
    found = alignment_of(answer)
    length, steps = found.reference_words, [step for step in found.wrong_steps if step.operation == operation]
    read = ", ".join(map(describe_step, steps[:_MOST_ERRORS_READ]))
    if len(steps) > _MOST_ERRORS_READ:
        read += ", …"
    return ItemScore(state_of(answer, length), len(steps), length, read or None, no_speech=not length)


def _score_hallucination(answer: Answer) -> ItemScore:
    return ItemScore(state_of(answer, 0), float(alignment_of(answer).insertions > 0))


def _score_time(answer: Answer) -> ItemScore:
    if answer.timing is None:
        return ItemScore("scored", weight=0, read="not timed")
    return ItemScore("scored", answer.timing.processing_s, answer.timing.audio_s)


WER = Rule("wer", "careful", _score_words, ERROR_RATE)
CER = Rule("cer", "careful", _score_characters, ERROR_RATE)
PARTS = (
    Rule(
        "substitution_rate", "careful", partial(_score_part, "substitution"), ERROR_RATE, empty_is_free=True
    ),
    Rule("deletion_rate", "careful", partial(_score_part, "deletion"), ERROR_RATE),
    Rule("insertion_rate", "careful", partial(_score_part, "insertion"), ERROR_RATE, empty_is_free=True),
)
REAL_TIME_FACTOR = Rule("real_time_factor", "careful", _score_time, COST)


def hallucination_rule(normaliser: str | None) -> Rule:
    """The share of the items with no speech for which the system wrote any word."""
    from earmark.scoring.transcripts.alignment import spoken_words

    def has_no_words(item: Item) -> bool:
        return not any(spoken_words(text, item.language, normaliser) for text in item.references)

    return Rule(
        HALLUCINATION_RATE,
        "careful",
        _score_hallucination,
        Scale(0, 1, higher_is_better=False, binary=True),
        applies=has_no_words,
        empty_is_free=True,
    )


def keyword_rule(terms: Sequence[str], normaliser: str | None) -> Rule:
    """The share of the terms' occurrences in the references that the replies have too."""
    from earmark.scoring.transcripts.keywords import Keywords

    keywords = Keywords(terms, normaliser)

    def has_keywords(item: Item) -> bool:
        return bool(keywords.spoken_in(item))

    def score_item(answer: Answer) -> ItemScore:
        said = without_reasoning(answer.text)
        spoken, missed = keywords.spoken_in(answer.item), keywords.missed_in(answer.item, said)
        return ItemScore(
            "scored" if said else "unparsed",
            spoken.total() - missed.total(),
            spoken.total(),
            f"missed: {', '.join(missed)}" if missed else None,
            terms={term: (count, missed[term]) for term, count in spoken.items()},
        )

    return Rule("keyword_recall", "careful", score_item, Scale(0, 1), applies=has_keywords)
