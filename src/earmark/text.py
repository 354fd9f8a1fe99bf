"""Text for people to read: lists in prose, and text from outside made harmless."""

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

_MOST_SHOWN = 8
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def first_few(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_SHOWN:,} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(names[:_MOST_SHOWN]) + rest


def and_others(names: Sequence[str]) -> str:
    """The first of some, for a note about them all."""
    return names[0] if len(names) == 1 else f"{names[0]} (and {len(names) - 1:,} more)"


def suggest(typed: str, known: Collection[str]) -> str:
    """A sentence with the nearest right word, or else with all of them."""
    close = get_close_matches(typed.lower(), list(known), n=1)
    return f'Did you mean "{close[0]}"?' if close else f"Use one of: {', '.join(known)}."


def inert(text: str) -> str:
    """Replies and tags come from outside, and must not drive the terminal."""
    return _CONTROL.sub(" ", text)
