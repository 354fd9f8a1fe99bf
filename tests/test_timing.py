import sys

import pytest

from benchmarks.timing import UnequalWorkError, time_once

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


def test_peak_memory_is_the_programs_own_however_large_the_benchmark_has_grown(tmp_path):
    held = b"x" * (200 << 20)
    cost = time_once([sys.executable, "-c", "b'x' * (60 << 20)"], tmp_path)
    assert 60 < cost.peak_mb < 100 < len(held) >> 20


def test_a_program_that_fails_is_not_timed(tmp_path):
    with pytest.raises(UnequalWorkError, match="status 3"):
        time_once([sys.executable, "-c", "raise SystemExit(3)"], tmp_path)
