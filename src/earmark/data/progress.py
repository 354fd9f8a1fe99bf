"""Byte progress for large downloads. It is a tqdm because the hub's client reports to one."""

import sys
from typing import Any

from tqdm import tqdm  # type: ignore[import-untyped]

_LARGE_BYTES = 50 * 2**20


class ByteBar(tqdm):  # type: ignore[misc]
    """Shown on a terminal only, and not for small files, of which a data set may have thousands."""

    def __init__(self, **options: Any) -> None:
        shown = (options.get("total") or 0) >= _LARGE_BYTES and sys.stderr.isatty()
        options.pop("name", None)
        options.update(disable=not shown, file=sys.stderr, leave=False, unit="B", unit_scale=True)
        super().__init__(**options)
