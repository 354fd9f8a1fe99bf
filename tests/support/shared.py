"""Real recordings and real model outputs, which are read in place and are not part of the repository."""

import os
from pathlib import Path

import pytest

_ROOT = Path(os.environ.get("EARMARK_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")


def shared_data(name):
    path = _ROOT / name
    if not path.exists():
        pytest.skip(f"needs the reference data {name}; set EARMARK_TEST_DATA to the folder that holds it")
    return path
