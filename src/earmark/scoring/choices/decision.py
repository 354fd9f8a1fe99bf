"""Weigh what a reply claims, and settle on one choice or on none."""

from earmark.scoring.choices import cues, markup
from earmark.scoring.choices.claims import Claim, Stance, find_claims
from earmark.scoring.choices.options import Options
from earmark.scoring.choices.sentences import Sentence, split_sentences
from earmark.scoring.choices.words import tidy

_RETRACTION_CHARS = 400


def decide(reply: str, options: Options) -> int | None:
    spoken, thought = markup.split_thinking(reply)
    if markup.without_debris(markup.edges(spoken)):
        return _read_marked_up(spoken, options)
    # A reply that never left its thinking has answered only if that is how it ends.
    tagged = markup.tagged_answer(thought)
    if tagged and not tagged.after.strip(" \n.$"):
        return _read_prose(tagged.answer, options)
    return _weigh(_sentences(thought, options)[-1:], options, at_least=Stance.DECLARED)


def _read_marked_up(text: str, options: Options) -> int | None:
    tagged = markup.tagged_answer(text)
    if tagged is None:
        turn = markup.first_turn(text)
        choice = _read_prose(turn, options) if turn != text else None
        return _read_prose(text, options) if choice is None else choice
    afterthoughts = _sentences(tagged.after, options)
    if any(cues.RETRACTION.search(sentence.text) for sentence in afterthoughts):
        choice = _weigh(afterthoughts, options, at_least=Stance.DECLARED)
        if choice is not None:
            return choice
    return _read_prose(tagged.answer, options)


def _read_prose(text: str, options: Options) -> int | None:
    return _weigh(_sentences(text, options), options, at_least=Stance.MENTIONED)


def _sentences(text: str, options: Options) -> list[Sentence]:
    return split_sentences(markup.without_debris(tidy(markup.edges(text.strip()))), options)


def _weigh(sentences: list[Sentence], options: Options, at_least: Stance) -> int | None:
    claims = find_claims(sentences, options)
    if any(claim.stance == Stance.DECLARED for claim in claims):
        named = _last_declared(claims, sentences, options)
    elif at_least < Stance.DECLARED:
        named = _best_supported(claims, sentences, options)
    else:
        named = ()
    return named[0] if len(named) == 1 else None


def _last_declared(claims: list[Claim], sentences: list[Sentence], options: Options) -> tuple[int, ...]:
    standing: Claim | None = None
    named: tuple[int, ...] = ()
    for claim in claims:
        if standing is None:
            if claim.stance == Stance.DECLARED:
                standing, named = claim, claim.choices
            continue
        if claim.stance not in (Stance.DECLARED, Stance.REJECTED):
            continue
        text = sentences[claim.sentence].text
        nearby = sentences[max(standing.sentence, claim.sentence - 2) : claim.sentence + 1]
        is_retracted = any(cues.RETRACTION.search(sentence.text[:_RETRACTION_CHARS]) for sentence in nearby)
        if claim.stance == Stance.REJECTED:
            if is_retracted and claim.sentence > standing.sentence and claim.choices == named:
                named = ()
        elif claim.choices:
            # Two answers side by side, with no word of correction, are a contradiction.
            is_beside = claim.sentence - standing.sentence <= 1 and len(named) == 1 and not is_retracted
            named = options.distinct(claim.choices + named) if is_beside else claim.choices
            standing = claim
        elif is_retracted or cues.WITHDRAWAL.search(text) or cues.REFUSAL.search(text):
            standing, named = claim, ()
    return named


def _best_supported(claims: list[Claim], sentences: list[Sentence], options: Options) -> tuple[int, ...]:
    refusals = [number for number, sentence in enumerate(sentences) if cues.REFUSAL.search(sentence.text)]
    last_rejected = {c: claim.sentence for claim in claims if not claim.stance for c in claim.choices}
    live = [claim for claim in claims if claim.stance]
    if refusals:
        # Only a firm guess, made after the refusal, overrides it.
        live = [
            claim
            for claim in live
            if claim.stance == Stance.ALONE
            or (claim.stance >= Stance.PREFERRED and claim.sentence >= refusals[-1])
        ]
    live = [
        claim
        for claim in live
        if claim.stance >= Stance.HEADING
        or not claim.choices
        or any(last_rejected.get(choice, -1) <= claim.sentence for choice in claim.choices)
    ]
    for stance in sorted({claim.stance for claim in live}, reverse=True):
        tier = [claim for claim in live if claim.stance == stance]
        if stance == Stance.CONCLUDED:
            tier = [claim for claim in tier if claim.sentence == tier[-1].sentence]
        if stance == Stance.MENTIONED:
            tier = live
        named = _named(tier, options)
        if len(named) <= 1:
            return named
        if stance == Stance.ALONE and tier[-1].sentence == len(sentences) - 1:
            # The last line answers, if the lines before it went through the options.
            if set(tier[-1].choices) <= set(_named(tier[:-1], options)):
                return tier[-1].choices
        if stance not in (Stance.ALONE, Stance.HEADING):
            return _named([claim for claim in tier if claim.is_emphasised], options)
    return ()


def _named(claims: list[Claim], options: Options) -> tuple[int, ...]:
    return options.distinct(choice for claim in claims for choice in claim.choices)
