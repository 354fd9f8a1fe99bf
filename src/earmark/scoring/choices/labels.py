"""Letters and ordinals that point at a choice, told apart from articles, notes and initials."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from earmark.scoring.choices import cues
from earmark.scoring.choices.options import Options
from earmark.scoring.choices.words import UNSPACED

_CONTEXT_CHARS = 60
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "1st", "2nd", "3rd", "4th", "5th")
_JOINED = rf"[^\W_{UNSPACED}]"
_LABEL = re.compile(
    rf"""(?P<noun>(?i:\b(?:option|choice|letter|opci[oó]n|op[cç][aã]o|letra)s?[ ]|选项[ ]?)[*"']*+)?
    (?P<open>[(\[])?(?<!{_JOINED})(?<!\w')(?<!\b[a-z]\.)(?<!\b[Nn]/)(?P<letter>[A-Za-z])
    (?!{_JOINED}|[\#+]|'[a-z]|\.[a-z]\.|:(?:maj|min|dim|aug|sus|hdim|\d)|-[a-z]{{2}})
    (?P<close>(?(open)[)\]]|\))|[ ]?选?项)?
    | (?i:\b(?:option|choice)[ ](?:number[ ]|\#)?|选项)(?P<number>\d\d?)(?![\d/]|[.,]\d|[ ][a-z]+s\b)
    | (?i:\b(?:the[ ])?(?P<ordinal>{"|".join(_ORDINALS)}|last)
      (?:[ ](?:option|choice)\b
      |(?P<pronoun>[ ](?:one|answer)(?=[*"']*+(?:[.,!:\n]|\Z|[ ]is[ ](?:correct|right))))))
    | 第(?P<chinese>[一二三四五])(?:个?选?项|个(?!\w))""",
    re.VERBOSE,
)
_DRESS = r"[\s*_`\"'$<>{}\[\]()]*+"
_LEADS_TO_LABEL = re.compile(
    r"(?:\A|[\n.,;:!?/&=>|#、。—-]|[^\x00-\x7f]\w*+|\b(?:is|are|was|be|(?:it|that|answer)'s|not|isn't|or"
    r"|and|nor|but|than|over|either|neither|both|between|answer|choose|chose|pick|select|say|guess|think"
    r"|believe|prefer"
    r"|(?:go|going|stick|sticking|opt|vote|settle|bet|is) (?:with|for|on)|leaves|leaving|matches"
    r"|(?:points?|leads?|corresponds?|change|switch|it) to|like|put|take|except|lautet|est la"
    r"|towards?|so|thus|hence|therefore|likely|probably|maybe|perhaps|possibly|definitely|clearly|actually"
    rf"|(?-i:[A-H])|mean|meant|out|answer to|es|est|ist|es la|adalah)\b){_DRESS}\Z",
    re.IGNORECASE,
)
_ENDS_LABEL = re.compile(
    r"(?![ ]+[\"'*]*[A-Za-z\d])|[ ]+(?:is|was|are|and|or|nor|but|because|since|as|seems|sounds|would"
    r"|could|fits|matches|best|it is|to me|do|does|can|[a-z]+n't|based|given|here|then|though|instead"
    r"|rather|over|not|for|with|which|wählen|ist|est?|porque|parce|weil|[B-H](?![#:]|[ -][a-z]))\b"
)
_AFTER_LABEL = re.compile(r"\b[A-H],? (?:and|or|nor) \Z")
_JUDGED = re.compile(r" is (?:correct|right|the (?:correct|right|best|answer))\b")
_OPENS_LINE = re.compile(rf"(?:\A|\n){_DRESS}\Z")
_ENDS_ANSWER = re.compile(rf"{_DRESS}(?:[.,!。]|\Z|because|since)|[ *]*+\n")
_ANSWER_BEFORE = re.compile(rf"(?:{cues.DECLARATION.pattern}){_DRESS}\Z")
_SAYING = re.compile(
    rf"(?:\A|[.,] |\bi think )(?:it's|it is|i(?:'d| would) say|probably|definitely){_DRESS}\Z"
)


class Label(NamedTuple):
    start: int
    end: int
    letter_at: int
    choice: int
    is_dressed: bool
    """Written as nothing but a label is: "(B)", "B)" or "option B"."""
    is_whole_answer: bool
    stands_alone: bool
    """Whether it is a label even without a choice's text beside it."""


def find_labels(text: str, options: Options) -> Iterator[Label]:
    for match in _LABEL.finditer(text):
        if match["letter"]:
            if (label := _lettered(match, options)) is not None:
                yield label
        elif match["pronoun"] and not _points_at_list(match, options):
            continue
        # "Option 3" among numbers may be the third or the number, so it is read as neither.
        elif match["number"] not in options.phrases:
            choice = _counted(match, len(options.texts))
            if 0 <= choice < len(options.texts):
                yield Label(*match.span(), match.start(), choice, True, False, True)


def _points_at_list(match: re.Match[str], options: Options) -> bool:
    """A bare "second one" may as well be the second sound or speaker, unless it is given as the answer."""
    if options.vocabulary.intersection(_ORDINALS):
        return False
    before = match.string[max(0, match.start() - _CONTEXT_CHARS) : match.start()].lower()
    return bool(_OPENS_LINE.search(before) or _ANSWER_BEFORE.search(before) or _SAYING.search(before))


def _counted(match: re.Match[str], count: int) -> int:
    if match["number"]:
        return int(match["number"]) - 1
    if match["chinese"]:
        return "一二三四五".index(match["chinese"])
    ordinal = match["ordinal"].lower()
    return count - 1 if ordinal == "last" else _ORDINALS.index(ordinal) % 5  # words, then digits


def _lettered(match: re.Match[str], options: Options) -> Label | None:
    text, letter, at = match.string, match["letter"], match.start("letter")
    choice = options.labels.find(letter.upper())
    if choice < 0:
        return None
    before = text[max(0, at - _CONTEXT_CHARS) : at]
    is_paired = letter in "BCDEFGH" and _AFTER_LABEL.search(before) and not options.name_notes
    is_ended = bool(is_paired or _ENDS_LABEL.match(text, at + 1))
    if letter in "aiI" and not is_ended and not match["close"]:
        return None
    if match["open"] and letter.islower() and text[match.start() - 1 : match.start()].isalpha():
        return None
    is_dressed = bool(match["noun"] or match["close"])
    if not (is_dressed or _LEADS_TO_LABEL.search(before) or _JUDGED.match(text, at + 1)):
        # In "A. rain B. wind" nothing leads up to the second label.
        is_listed = letter.isupper() and text.startswith(". ", at + 1) and not options.name_notes
        return Label(at, at + 1, at, choice, False, False, False) if is_listed else None
    if letter == "A" and not is_dressed and not is_ended:
        return None
    is_announced = bool(_OPENS_LINE.search(before) or _ANSWER_BEFORE.search(before.lower().replace("*", "")))
    is_whole_answer = is_announced and bool(_ENDS_ANSWER.match(text, at + 1))
    # In running text, a small letter is a word or a symbol, and among notes a capital is a note.
    is_label_in_prose = letter.isupper() and not options.name_notes
    stands_alone = is_dressed or (is_ended and (is_announced or is_label_in_prose))
    start = match.start() if is_dressed else at
    return Label(start, match.end(), at, choice, is_dressed, is_whole_answer, stands_alone)
