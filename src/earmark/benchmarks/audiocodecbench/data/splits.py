"""The three splits, under the many names that they go by."""

import re
from collections.abc import Sequence
from dataclasses import replace

from earmark.types import Item

SPLITS = ("train", "validation", "test")

_USUAL_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def split_named(name: str) -> str | None:
    """`validation` for dev, Valid or dev-other; None for a name that means no split."""
    return _USUAL_NAMES.get(re.split(r"[^a-z]", name.strip().lower())[0])


def with_splits(items: Sequence[Item], splits: Sequence[str]) -> tuple[list[Item], list[str]]:
    """Tag each item with its split, unless that leaves nothing to train or to test on; and notes."""
    present, notes = set(splits), []
    if present == {"train", "validation"}:
        splits = ["test" if split == "validation" else split for split in splits]
        notes.append("There is no test split, so the validation split stands in for it.")
    elif not present >= {"train", "test"}:
        return without_splits(items), [
            f"The splits are ignored, since they are only {' and '.join(sorted(present))}."
        ]
    pairs = zip(items, splits, strict=True)
    return [replace(item, tags={**item.tags, "split": split}) for item, split in pairs], notes


def without_splits(items: Sequence[Item]) -> list[Item]:
    return [replace(item, tags={k: v for k, v in item.tags.items() if k != "split"}) for item in items]
