import gc
import os
import signal
import sys
from uuid import uuid4

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

# On import, librosa compiles functions that DNSMOS never calls, so optimising them is wasted.
os.environ.setdefault("NUMBA_OPT", "0")


def pytest_collection_modifyitems(items):
    """The many quick files of `scoring` go last, so that the workers finish together."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/scoring/"))


def pytest_collection_finish():
    """The tests and their imports live to the end, so the collector need not walk them again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    # Not by `mktemp`, which lists all earlier tests' folders to find a number.
    cache = tmp_path_factory.getbasetemp() / "caches" / uuid4().hex
    cache.mkdir(parents=True)
    monkeypatch.setenv("EARMARK_CACHE", str(cache))


@pytest.fixture(autouse=True)
def forgetting_secrets():
    """Or one test's key would be hidden in another's messages."""
    yield
    if redaction := sys.modules.get("earmark.redaction"):
        for remembered in (redaction._secrets, redaction._keys, redaction._in_json):
            remembered.clear()


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, so that `runs/` lands in it."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
