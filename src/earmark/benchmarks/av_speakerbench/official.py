"""How the authors' script reads a reply. Its quirks are kept, since published scores rest on them."""

import re
from collections.abc import Callable

from earmark.scoring.rules import Answer, Mark, Rule

Trim = Callable[[str], str]
"""What the script's adapter for a model keeps of its reply."""

_LEAD_INS = (
    "The best answer is",
    "The correct answer is",
    "The answer is",
    "The answer",
    # Two commas are missing upstream, so each of these pairs is deleted only when it comes joined.
    "The best option isThe correct option is",
    "Best answer:Best option:",
    "Answer:",
    "Option:",
    "The correct answer",
    "The correct option",
    "Based",
    "Correct answer",
    "\N{WHITE RIGHT POINTING INDEX}",
    "<|im_end|>",
)
# Hyphens, underscores and all marks outside ASCII are missing, so "B-yes" holds no letter.
_BETWEEN_WORDS = re.compile(r"""[\s!"#$%&'()*,./:;<>?@\[\\\]^`{|}~]+""")
_LETTERS = frozenset("ABCDE")


def whole_reply(reply: str) -> str:
    return reply


def after_thinking(reply: str) -> str:
    """Only the adapter for Qwen3-Omni does this. In any other model's reply, thinking is read too."""
    return reply.rpartition("</think>")[2]


def official_letter(reply: str) -> str:
    """The letter read, or an empty string."""
    return _first_lone_capital(_without_lead_ins(reply))


def official_accuracy(trim: Trim = whole_reply) -> Rule:
    def mark(answer: Answer) -> Mark:
        # The one quirk that is not kept: upstream draws a random letter for a null reply.
        letter = official_letter(trim(answer.text))
        if not letter:
            return Mark("unparsed")
        return Mark("scored", float(letter == answer.item.source["answer"]), read=letter)

    return Rule("accuracy", "official", mark)


def _without_lead_ins(reply: str) -> str:
    """In order and anywhere, even inside a word: what is left of "BasedA" is a letter."""
    for lead_in in _LEAD_INS:
        reply = reply.replace(lead_in, "")
    return reply


def _first_lone_capital(reply: str) -> str:
    """The first, though the README says the last; the article "A" counts, and so does E, never a choice."""
    return next((word for word in _BETWEEN_WORDS.split(reply) if word in _LETTERS), "")
