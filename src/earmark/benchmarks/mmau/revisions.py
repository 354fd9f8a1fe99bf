"""Which revision of test-mini a file holds. The files do not say, but the revision replaced 106 ids."""

from collections.abc import Sequence

from earmark.digest import digest
from earmark.types import Item

_BY_IDS = {"4597eaf25509d9f3": "v05.15.25", "fc5986813fe2a33d": "original"}


def revision_of(items: Sequence[Item]) -> str | None:
    """None unless the items are the whole of a known revision."""
    return _BY_IDS.get(digest(sorted(item.id for item in items))[:16])
