"""The wrapping around an answer: thinking, answer tags, boxes, JSON and chat-template tokens."""

import re
from typing import NamedTuple

_THOUGHT = r"(?:think|thinking|thoughts?|reasoning|analysis|scratchpad)"
_THOUGHT_TAG = re.compile(
    rf"[<\[◁]\|?(?P<end>/|end_of_)?(?:begin_of_)?{_THOUGHT}\|?[>\]▷]|(?P<final><\|channel\|>final)",
    re.IGNORECASE,
)
_ANSWER = r"(?:(?:final|correct|best|selected|predicted|my)[ _]?)?(?:answer|choice|option|prediction|答案)"
_TAGGED = re.compile(
    rf"""<(?P<tag>{_ANSWER}|response)>(?P<element>(?s:.*?))(?:</(?P=tag)>|(?=<(?P=tag)>)|\Z)
    | \\(?:boxed|fbox)\s?\{{(?P<box>(?>[^{{}}]|\{{[^{{}}]*+\}})*+)\}}?
    | <\|begin_of_box\|>(?P<token_box>[^<]*)
    | (?<![^\n])[-*\ ]{{0,4}}[\[(](?-i:[x✓✔])[\])]\ (?P<ticked>[^\n]*+)
    | (?P<quote>["'])(?P<key>{_ANSWER}(?:[ _](?:letter|text))?|label|letter|selected|selection)(?P=quote)
      \s?:\s*+(?P<value>"[^"\n]*+"|'[^\n]{{0,300}}?'(?!\w)|\[[^\[\]]*+\]|[\w.]+)""",
    re.IGNORECASE | re.VERBOSE,
)
_ALTERNATIVE = re.compile(r"[\s$,]*+(?:or|and|或者?|和)[\s$]*+", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"[\s.…\[]*+(?:(?>(?:your|final|the)[ _])*+answer(?:[ _]here)?)?[\s\]]*+", re.IGNORECASE
)
_EXAMPLE = re.compile(r"(?:\be\.g\.|\bfor example)[,: ]*+\Z", re.IGNORECASE)
_EXAMPLE_CHARS = 16
_DEBRIS = re.compile(
    r"""<\|[^<>|]{1,40}\|> | </\w{1,20}> | <(?:s|p|br|em|strong|eos|pad|end_of_\w{1,12})/?>
    | \\(?:text|math|box)[a-z]{0,4} | ~~[^~\n]{1,80}~~ | \\[()\[\],; ] | ```[a-z]*\n | \A\s*+assistant\b:?
    | [\u200b-\u200f\ufeff]""",
    re.VERBOSE,
)
_NEXT_TURN = re.compile(r"(?:\n|(?<=[.!?]))(?:Question|Human|User|Q) ?:")
_EDGE_CHARS = 4_000


class Tagged(NamedTuple):
    answer: str
    after: str


def split_thinking(reply: str) -> tuple[str, str]:
    """What was said aloud, and the last thought. Templates open the tag, and token limits cut it off."""
    spoken: list[str] = []
    thought = ""
    position, is_open = 0, False
    for tag in _THOUGHT_TAG.finditer(reply):
        text = reply[position : tag.start()]
        closes = tag["end"] or tag["final"]
        if closes or is_open:
            thought = text
        else:
            spoken.append(text)
        position, is_open = tag.end(), not closes
    if is_open:
        thought = reply[position:]
    else:
        spoken.append(reply[position:])
    return "\n".join(spoken), thought


def tagged_answer(text: str) -> Tagged | None:
    """The last answer that is marked as one, with any alternative that is offered beside it."""
    answers: list[str] = []
    end, key = 0, None
    for match in _TAGGED.finditer(text):
        answer = (
            match["element"] or match["box"] or match["token_box"] or match["ticked"] or match["value"] or ""
        )
        is_example = _EXAMPLE.search(text, max(0, match.start() - _EXAMPLE_CHARS), match.start())
        if is_example or _PLACEHOLDER.fullmatch(answer):
            continue
        # Several ticks are a hedge, and an "option" in every entry of a list is no answer.
        is_row = match["ticked"] or (match["key"] == key and key in ("option", "choice", "label", "letter"))
        if not is_row and not _ALTERNATIVE.fullmatch(text, end, match.start()):
            answers.clear()
        answers.append(answer)
        end, key = match.end(), match["key"]
    return Tagged(" or ".join(answers), text[end:]) if answers else None


def first_turn(text: str) -> str:
    """The text before a model that failed to stop goes on to invent the next question."""
    return _NEXT_TURN.split(text, maxsplit=1)[0]


def without_debris(text: str) -> str:
    return _DEBRIS.sub(" ", text).replace("\r", "").strip()


def edges(text: str) -> str:
    """Both ends of a runaway reply. Answers come first or last, and this bounds the work on any input."""
    if len(text) <= 2 * _EDGE_CHARS:
        return text
    head, tail = text[:_EDGE_CHARS], text[-_EDGE_CHARS:]
    # A sentence that is cut in two could lose its "not".
    head = head[: max(head.rfind("\n"), head.rfind(". ")) + 1 or None]
    tail = tail[min((at for stop in ("\n", ". ") if (at := tail.find(stop)) >= 0), default=-1) + 1 :]
    return f"{head}\n...\n{tail}"
