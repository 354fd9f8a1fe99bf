"""The advice for a missing extra."""

import pytest

from earmark.errors import InputError
from earmark.extras import require

METADATA = """Name: earmark
Requires-Dist: numpy>=2
Requires-Dist: fft[fast]>=1.5; extra == 'made-up'
Requires-Dist: lite>=2; (sys_platform == 'nowhere') and extra == 'made-up'
Requires-Dist: other>=3; extra == 'other'
"""


def test_someone_without_a_clone_is_told_the_packages(tmp_path, monkeypatch):
    (tmp_path / "earmark-1.dist-info").mkdir()
    (tmp_path / "earmark-1.dist-info/METADATA").write_text(METADATA)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError) as raised:
        require("made-up", "no_such_module", needed_for="A test")
    assert 'Run: pip install "fft[fast]>=1.5" (or, in a clone' in str(raised.value)
