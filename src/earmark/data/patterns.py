"""Glob patterns over a listing, so that they mean the same on the hub and on a disk."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import takewhile


def folder_to_list(pattern: str) -> tuple[str, bool]:
    """The deepest folder that holds every match, and whether matches can lie in its subfolders."""
    *folders, name = pattern.split("/")
    fixed = list(takewhile(lambda part: not set(part) & set("*?["), folders))
    return "/".join(fixed), len(fixed) < len(folders) or name == "**"


def matches(name: str, pattern: str) -> bool:
    """As in a shell: `*` stays within a folder, `**` spans folders, and neither matches a hidden name."""
    return _parts_match(name.split("/"), pattern.split("/"))


def _parts_match(parts: Sequence[str], patterns: Sequence[str]) -> bool:
    if not parts or not patterns:
        return not parts and not patterns
    first_fits = fnmatchcase(parts[0], patterns[0]) and parts[0].startswith(".") <= patterns[0].startswith(
        "."
    )
    if patterns[0] != "**":
        return first_fits and _parts_match(parts[1:], patterns[1:])
    return _parts_match(parts, patterns[1:]) or (
        first_fits and (len(parts) == len(patterns) == 1 or _parts_match(parts[1:], patterns))
    )
