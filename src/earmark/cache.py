"""Where rebuildable files live. Deleting this folder loses time, never results."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("EARMARK_CACHE") or Path(base) / "earmark") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
