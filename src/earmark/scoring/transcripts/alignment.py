"""A reply's words beside its reference's."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from earmark.scoring.normalisers import NORMALISERS
from earmark.scoring.transcripts.careful import careful_steps
from earmark.scoring.transcripts.edits import Step, characters, edit_distance, plain_steps, words
from earmark.scoring.transcripts.english_words import NUMBER_WORDS
from earmark.scoring.transcripts.folding import conventions
from earmark.scoring.transcripts.tokens import Transcript, read


@dataclass(frozen=True)
class Alignment:
    steps: tuple[Step, ...]
    # Of the reference's usual reading, whichever reading the steps show, so that no reply can change it.
    reference_words: int
    # Why a plain comparison might count otherwise: "numbers", "tags", "spacing", "spelling", "brackets", ...
    differences: frozenset[str]
    # The reference in its usual reading, and the reply in the reading that the steps show.
    reference_text: str = field(repr=False)
    reply_text: str = field(repr=False)
    # Whether a named normaliser made it. Then the two texts are that normaliser's.
    is_plain: bool = field(repr=False)

    @cached_property
    def wrong_steps(self) -> list[Step]:
        return [step for step in self.steps if step.operation != "correct"]

    @property
    def substitutions(self) -> int:
        return sum(step.operation == "substitution" for step in self.wrong_steps)

    @property
    def deletions(self) -> int:
        return sum(step.operation == "deletion" for step in self.wrong_steps)

    @property
    def insertions(self) -> int:
        return sum(step.operation == "insertion" for step in self.wrong_steps)

    @property
    def errors(self) -> int:
        return len(self.wrong_steps)

    @cached_property
    def character_errors(self) -> int:
        if self.is_plain:
            expected, said = self.reference_text, self.reply_text
        elif not self.wrong_steps:
            return 0
        else:
            expected = " ".join(step.reference for step in self.steps if step.reference)
            agreed = (step.reference if step.operation == "correct" else step.reply for step in self.steps)
            said = " ".join(filter(None, agreed))
        return edit_distance(characters(expected), characters(said))

    @cached_property
    def reference_characters(self) -> int:
        return len(characters(self.reference_text))


def align(reference: str, reply: str, *, language: str | None, normaliser: str | None) -> Alignment:
    """Align with the fewest errors: by the careful rule, or plainly after a named normaliser."""
    if normaliser:
        expected, said = _normalise(normaliser, reference), _normalise(normaliser, reply)
        units = words(expected)
        return Alignment(
            tuple(plain_steps(units, words(said))), len(units), frozenset(), expected, said, True
        )
    how = conventions(language, reference, reply)
    ours, theirs = read(reference, how), read(reply, how)
    steps = careful_steps(ours, theirs)
    causes = _causes(ours, theirs, steps)
    if not (reference + reply).isascii() and _needs_more_than_plain_folding(reference, reply, ours, theirs):
        causes.add("spelling")
    said = " ".join([step.reply for step in steps if step.reply])
    return Alignment(tuple(steps), len(ours.words), frozenset(causes), " ".join(ours.words), said, False)


def _causes(reference: Transcript, reply: Transcript, steps: list[Step]) -> set[str]:
    if reference.tokens == reply.tokens:
        return {*reference.causes, *reply.causes}
    ours, theirs = ({(t.written, t.cause) for t in side.tokens if t.cause} for side in (reference, reply))
    causes = {cause for _, cause in ours ^ theirs} | reference.causes | reply.causes
    for operation, expected, said in set(steps):
        if operation == "correct":
            if expected != said:
                causes.add("spacing")
        elif expected in NUMBER_WORDS or said in NUMBER_WORDS:
            causes.add("numbers")
    return causes


def _needs_more_than_plain_folding(reference: str, reply: str, ours: Transcript, theirs: Transcript) -> bool:
    """Whether words agree that are written in neither text alike: by Turkish case, say, or Chinese script."""
    shared = {token.written for token in ours.tokens} & {token.written for token in theirs.tokens}
    expected, said = (set(words(_normalise("unicode", text))) for text in (reference, reply))
    return any(word.isalpha() and (word in expected) != (word in said) for word in shared)


def spoken_words(text: str, language: str | None, normaliser: str | None) -> list[str]:
    """The words of a text, each numeral in its usual reading."""
    if normaliser:
        return words(_normalise(normaliser, text))
    return list(read(text, conventions(language, text, "")).words)


@lru_cache(maxsize=4096)
def _normalise(name: str, text: str) -> str:
    return NORMALISERS[name](text)
