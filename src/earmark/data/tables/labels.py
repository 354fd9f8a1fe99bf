"""Labels such as `(A)` that a table's author put before the choices."""

import re
from collections.abc import Sequence

_LABELLED = re.compile(
    r"""(?: [(（\[] (?P<enclosed>[a-z]|\d{1,2}) [)）\]] [.:]?
          | (?P<letter>[a-z]) (?: [)）:：、．] | \.(?![a-z]\.) )  # but not "A.M."
          | (?P<number>\d{1,2}) (?: [)）、] | \.\s )              # but not "1.5"
        ) \s*+ (?P<text>.+)""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


def split_label(choice: str) -> tuple[int, str] | None:
    """The zero-based position that a choice's label stands for, and the text after it."""
    found = _LABELLED.fullmatch(choice.strip())
    if not found:
        return None
    label = found["enclosed"] or found["letter"] or found["number"]
    return int(label) - 1 if label.isdigit() else ord(label.lower()) - ord("a"), found["text"].strip()


def strip_labels(choices: Sequence[str]) -> tuple[str, ...]:
    """Remove labels only if all choices carry them in sequence; otherwise they are content (`E. coli`)."""
    texts = []
    for position, choice in enumerate(choices):
        labelled = split_label(choice)
        if labelled is None or labelled[0] != position:
            return tuple(choices)
        texts.append(labelled[1])
    return tuple(texts)
