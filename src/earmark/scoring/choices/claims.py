"""How firmly each sentence stands behind the choices that it names."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from earmark.scoring.choices import cues
from earmark.scoring.choices.options import Options
from earmark.scoring.choices.sentences import Group, Sentence

_CONTEXT_CHARS = 200
_LONGEST_LEAD_IN_WORDS = 12
_LONGEST_NEGATION_WORDS = 9
_REASON = re.compile(r"\b(?:because|since|as it|as the|given|which|due to|based on)\b|[;(]|因为")
_ONLY_PUNCTUATION = re.compile(r"[\W_]*")
_AFTER_HEADING = re.compile(r" ?(?:[,:;(—-]|because\b|since\b)")
_AFTER_SUPPOSITION = re.compile(
    r"[ :-]*(?:(?:which|this|that|it) )?(?:would|typically|usually|generally)\b|-like\b| at first\b"
)
_MAIN_VERB = re.compile(r"\b(?:is|are|was|were)\b")
_COUNTERFACTUAL = re.compile(r" would (?:\w+ ){1,5}if\b")
_SHORT_LEAD_IN = re.compile(r"(?:\b(?:is|it's|be|meant?|say|with|wait|no|actually|sorry|correction)|是)\W*$")


class Stance(IntEnum):
    """From the weakest support to the firmest."""

    REJECTED = 0
    MENTIONED = 1
    ASSERTED = 2
    """The sound is §."""
    PREFERRED = 3
    """It is most likely §."""
    HEADING = 4
    """§, because it is high."""
    CONCLUDED = 5
    """So it is §."""
    ALONE = 6
    DECLARED = 7
    """The answer is §."""


class Claim(NamedTuple):
    choices: tuple[int, ...]
    """Empty for an answer outside the list."""
    stance: Stance
    sentence: int
    is_label_only: bool = False
    is_emphasised: bool = False


def find_claims(sentences: list[Sentence], options: Options) -> list[Claim]:
    claims: list[Claim] = []
    for number, sentence in enumerate(sentences):
        previous = sentences[number - 1] if number else None
        follows_retraction = bool(previous and not previous.groups and cues.RETRACTION.search(previous.text))
        found = list(_named(sentence, number, options, follows_retraction and bool(claims)))
        if not any(claim.stance == Stance.DECLARED for claim in found):
            found += _unnamed(sentence, number, options, is_whole_reply=len(sentences) == 1)
        if not found and sentence is sentences[-1] and cues.VERDICT.match(sentence.text):
            # It ends on something outside the list, which outranks any passing mention.
            found.append(Claim((), Stance.ASSERTED, number))
        claims += found
    return claims


def _named(sentence: Sentence, number: int, options: Options, follows_retraction: bool) -> Iterator[Claim]:
    text, at = sentence.text, -1
    for group in sentence.groups:
        at = text.index("§", at + 1)
        before, after = text[max(0, at - _CONTEXT_CHARS) : at], text[at + 1 : at + _CONTEXT_CHARS]
        stance = _stance(before, after, group, options, follows_retraction)
        is_quoted_whole = group.by_label and group.by_text and before.rstrip()[-1:].isalpha()
        if stance == Stance.MENTIONED and number == 0 and is_quoted_whole:
            # A reply that works a whole option into its first sentence is answering with it.
            stance = Stance.ASSERTED
        if stance is not None:
            yield Claim(group.choices, stance, number, not group.by_text, group.is_emphasised)


def _stance(
    before: str, after: str, group: Group, options: Options, follows_retraction: bool
) -> Stance | None:
    """None where the choice is only quoted, supposed or asked about."""
    clause = cues.CLAUSE_BREAK.split(before)[-1]
    lead_in = _lead_in(before)
    is_announced = lead_in is not None and not lead_in.strip(" :")
    if _is_rejected(clause) or (not is_announced and cues.DISMISSAL.match(after)):
        return Stance.REJECTED
    is_question = after.endswith("?") and bool(before.strip()) and not is_announced
    if (
        is_question
        or _COUNTERFACTUAL.match(after)
        or cues.SUPPOSITION.search(clause)
        or cues.CONDITION.match(before)
    ):
        return None
    is_list = len(group.choices) > 1
    if is_list and len(group.choices) == options.count and options.count > 2 and not is_announced:
        return None
    if lead_in is not None or cues.ENDORSEMENT.match(after):
        return Stance.DECLARED
    if is_list and cues.OPTION_LIST.search(clause):
        return None
    ends_clause = not after[:2].strip().isalpha()
    opens_sentence = bool(_ONLY_PUNCTUATION.fullmatch(before)) and "§" not in before
    is_correction = follows_retraction or cues.RETRACTION.search(before.rpartition("§")[2])
    if is_correction and ends_clause and not is_list and (opens_sentence or _SHORT_LEAD_IN.search(before)):
        return Stance.DECLARED
    if opens_sentence and _ONLY_PUNCTUATION.fullmatch(after) and "§" not in after:
        return Stance.ALONE
    if _AFTER_SUPPOSITION.match(after):
        return None
    if opens_sentence and _AFTER_HEADING.match(after) and (group.by_label or "§" not in after):
        return Stance.HEADING
    if cues.CONCLUSION.search(before.rpartition("§")[2]):
        return Stance.CONCLUDED
    if cues.PREFERENCE.search(before):
        return Stance.PREFERRED
    return Stance.ASSERTED if cues.ASSERTION.search(before) else Stance.MENTIONED


def _is_rejected(clause: str) -> bool:
    rejection = cues.REJECTION.search(clause)
    if not rejection or cues.OUTDONE.search(clause):
        return False
    rest = clause[rejection.end() :]
    if len(rest.split()) > _LONGEST_NEGATION_WORDS:
        return False
    if rejection[0] == "without" and _MAIN_VERB.search(rest):
        return False
    # In "the sound that is not heard is §" the negation belongs to the question.
    return not cues.ASSERTION.search(rest) or bool(cues.DOUBT.search(rest)) or not rest.strip("是为 ")


def _lead_in(before: str) -> str | None:
    """The few words between "the answer is" and the choice, or None if no answer is being stated."""
    declarations = list(cues.DECLARATION.finditer(before))
    if not declarations:
        return None
    words = before[declarations[-1].end() :]
    if "§" in words:
        return "" if words.rstrip().endswith(("but", "而是")) and cues.NEGATION.search(words) else None
    is_near = len(words.split()) <= _LONGEST_LEAD_IN_WORDS and not _REASON.search(words.rstrip("( "))
    return words if is_near else None


def _unnamed(sentence: Sentence, number: int, options: Options, is_whole_reply: bool) -> Iterator[Claim]:
    """Claims that name no choice word for word: paraphrases, and answers outside the list."""
    text, paraphrases = sentence.text, options.paraphrases
    if text.endswith("?") or cues.SUPPOSITION.search(text):
        return
    if declarations := list(cues.DECLARATION.finditer(text)):
        rest = text[declarations[-1].end() :]
        answer = _REASON.split(rest)[0]
        if "§" not in answer:
            if choices := paraphrases.shortened(answer) or paraphrases.reworded(answer):
                yield Claim(choices, Stance.DECLARED, number)
                return
            is_translation = answer.isascii() != options.texts[0].isascii()
            if not is_translation and not cues.NOT_AN_ANSWER.match(rest):
                yield Claim((), Stance.DECLARED, number)
                return
    if cues.WITHDRAWAL.search(text):
        yield Claim((), Stance.DECLARED, number)
    elif is_whole_reply and not sentence.groups and (choices := paraphrases.shortened(text)):
        yield Claim(choices, Stance.ALONE, number)
    elif cues.NO_CHOICE.search(text):
        yield Claim((), Stance.DECLARED if cues.RETRACTION.search(text) else Stance.CONCLUDED, number)
    elif not cues.OPTION_LIST.search(text):
        for clause in cues.CONTRAST.split(text):
            if "§" not in clause and (choices := paraphrases.reworded(clause)):
                stance = Stance.CONCLUDED if cues.CONCLUSION.search(clause) else Stance.MENTIONED
                yield Claim(choices, stance, number)
