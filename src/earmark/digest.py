"""Content hashes. Stored runs are matched on these, so their definitions never change."""

import hashlib
from pathlib import Path

import orjson

_HEX_LENGTH = 32


def digest(*values: object) -> str:
    """Hash JSON-like values, whatever the order of their keys."""
    return digest_bytes(orjson.dumps(values, option=orjson.OPT_SORT_KEYS))


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_HEX_LENGTH]


def digest_file(path: Path) -> str:
    """Equal to `digest_bytes` of the file's content, without holding it in memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_HEX_LENGTH]


def seed_from(*values: object) -> int:
    """A 31-bit seed that depends on the values alone, not on the process or the order of work."""
    return int(digest(*values)[:8], 16) >> 1
