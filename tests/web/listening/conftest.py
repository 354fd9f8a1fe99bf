import shutil

import pytest

import earmark
from tests.support.listening import codec_runs, sweep


@pytest.fixture(scope="session")
def unrated_test(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listening")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_CACHE", str(folder / "cache"))
        return earmark.listen(
            codec_runs(folder, {"quiet-sweep": sweep(0.1), "loud-sweep": sweep(0.5)})
        ).folder


@pytest.fixture
def test(unrated_test, tmp_path):
    """Two items and two codecs, copied away from their runs and cache: a test needs neither."""
    return earmark.listen(shutil.copytree(unrated_test, tmp_path / "test"))
