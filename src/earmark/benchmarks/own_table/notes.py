"""Wording shared by the notes on a table."""

import unicodedata
from collections.abc import Iterable, Sequence


def and_others(places: Sequence[str]) -> str:
    """The first of some places, for a note about them all."""
    return places[0] if len(places) == 1 else f"{places[0]} (and {len(places) - 1} more)"


def spelling_notes(column: str, values: Iterable[str]) -> list[str]:
    """Point out `Dog` beside `dog`. They are not merged, since chords and ids do differ by case."""
    first_spellings: dict[str, str] = {}
    for value in dict.fromkeys(values):
        key = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        if (first := first_spellings.setdefault(key, value)) != value:
            return [f'"{column}" has both "{first}" and "{value}", which count as different.']
    return []
