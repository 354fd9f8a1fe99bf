"""A reply as sentences in which § stands for each choice, or run of choices, that is named."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from earmark.scoring.choices import cues
from earmark.scoring.choices.mentions import Mention, OptionIndex, find_mentions

_DECORATION = re.compile(r"[*`\"$%<>{}\[\]\\|•]|(?<!\w)[_'#]+|[_']+(?!\w)|(?<![^\n]) ?(?:[-+]|\d+[.)])(?= )")
_SPACES = re.compile(r"[^\S\n]+")
_LINE_BREAKS = re.compile(r" ?\n\s*")
_HANGING = re.compile(r"(:|\bis|\bbe|是|为)\n")
_HEADING = re.compile(r"(?<![^\n])((?:final |correct )?answer|conclusion)\n")
_CONJUNCTION = re.compile(
    r"[ ,;()]*+(?:(?:and/or|or|and|nor|vs\.?|versus|as well as|/|&|、|或者?是?|和|与|还是)[ ,]*+"
    r"(?:(?:maybe|perhaps|possibly|even|also|else|it (?:could|might|may) be|an?|the) ){0,3})?"
)
_AFTERTHOUGHT = re.compile(r"\A(?:,? (?:i think|maybe|perhaps))?[.?]+ (?=or\b)")
_LAST_OF_LIST = re.compile(r"\b(?:and|n?or)\b")
_ENDS_LINE = re.compile(r"[ *\"'`.,;%$)\]}]*+(?:\n|\Z)")
_BETWEEN_LINES = re.compile(r"[ .,;)]*+\n\s*+")
_AFTER_NOT = re.compile(r"(?:\bnot|n't|\bno|不是)[ *\"']*+\Z", re.IGNORECASE)
_LIST_GOES_ON = re.compile(r"[*\"',]*+ (?:or|nor|and) (?!it\b|the\b|i\b)", re.IGNORECASE)
_SENTENCE = re.compile(r"(?>[^\n.!?。]|(?<=e\.g)\.|(?<=i\.e)\.|[.!?](?=[^\s.]))++[.!?。]*+")
_QUOTED_WORDS = re.compile(
    r"""\b(word|phrase|line|says?|said|saying),? (["'])[^"§\n]{1,60}?\2(?= [^.\n§]{0,80}§)""", re.IGNORECASE
)
"""Someone else's words, which take no stance: the word "not" is said § times."""
_EMPHASIS = ("*", '"', "'", "`", "<", "[")


class Group(NamedTuple):
    """One choice, or several that are named in one breath."""

    choices: tuple[int, ...]
    by_label: bool
    by_text: bool
    is_emphasised: bool


class Sentence(NamedTuple):
    text: str
    groups: tuple[Group, ...]
    """One for each § in `text`."""


def split_sentences(text: str, options: OptionIndex) -> list[Sentence]:
    groups, pieces, position = [], [], 0
    for run in _runs(text, find_mentions(text, options), options):
        start = run[0].start
        choices = options.distinct(choice for mention in run for choice in mention.choices)
        by_label, by_text = any(m.by_label for m in run), any(m.by_text for m in run)
        is_emphasised = text[start - 1 : start] in _EMPHASIS or text.startswith(("*", '"'), run[-1].end)
        groups.append(Group(choices, by_label, by_text, is_emphasised))
        pieces.append(text[position:start])
        position = run[-1].end
    outline = _plain(_QUOTED_WORDS.sub(r"\1", "§".join([*pieces, text[position:]])))
    outline = _HANGING.sub(r"\1 ", _HEADING.sub(r"\1: ", outline))
    remaining = iter(groups)
    return [
        Sentence(sentence.strip(), tuple(next(remaining) for _ in range(sentence.count("§"))))
        for sentence in _SENTENCE.findall(outline)
        if sentence.strip()
    ]


def _plain(text: str) -> str:
    return _LINE_BREAKS.sub("\n", _SPACES.sub(" ", _DECORATION.sub("", _SPACES.sub(" ", text.lower()))))


def _runs(text: str, mentions: list[Mention], options: OptionIndex) -> Iterator[list[Mention]]:
    run: list[Mention] = []
    named: tuple[int, ...] = ()
    for mention in mentions:
        extended = options.distinct(named + mention.choices)
        # A choice that comes again after a list is the answer that follows the echoed options.
        is_repeat = len(run) > 1 and len(named) > 1 and extended == named
        if run and (is_repeat or not _are_joined(text, run, mention)):
            yield run
            run, extended = [], mention.choices
        run.append(mention)
        named = extended
    if run:
        yield run


def _are_joined(text: str, run: list[Mention], mention: Mention) -> bool:
    last = run[-1]
    gap = _plain("§" + text[last.end : mention.start] + "§")[1:-1]
    if _BETWEEN_LINES.fullmatch(gap):
        opens_line = text.rfind("\n", max(0, last.start - 8), last.start) >= 0 or last.start < 4
        is_row = opens_line or len(run) > 1 or (last.by_label and last.by_text)
        return is_row and bool(_ENDS_LINE.match(text, mention.end))
    if len(run) > 1 and gap.strip() in (",", ";") and _LAST_OF_LIST.search(text, run[-2].end, last.start):
        # "Not A, B or C, D fits": a list ends with the item after its conjunction.
        return bool(_LIST_GOES_ON.match(text, mention.end))
    if len(run) == 1 and gap.strip() in (",", ";", ", and"):
        # "Not a violin, a flute" and "A flute, a violin would be brighter" are not lists.
        if _LIST_GOES_ON.match(text, mention.end):
            return True
        is_denied = _AFTER_NOT.search(text, max(0, last.start - 10), last.start)
        is_possessive = text.endswith("'s", 0, mention.end)
        return not is_denied and not is_possessive and not cues.PREDICATE.match(text, mention.end)
    if gap.strip() == "." and last.by_label and last.by_text and mention.by_label and mention.by_text:
        return True
    return bool(_CONJUNCTION.fullmatch(_AFTERTHOUGHT.sub(" ", gap)))
