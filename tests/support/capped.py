"""Running code in a process whose memory and CPU time are capped, so that a runaway kills only that."""

import os
import subprocess
import sys
from pathlib import Path

_PREAMBLE = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({memory_bytes},) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({cpu_s},) * 2)
"""
# Each thread of a numerical library reserves memory, so their number must not follow the machine.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def run_capped(source, *arguments, memory_bytes=2**30, cpu_s=30):
    """The lines that the source prints. It finds the arguments in `sys.argv`."""
    preamble = _PREAMBLE.format(memory_bytes=memory_bytes, cpu_s=cpu_s)
    done = subprocess.run(
        [sys.executable, "-c", preamble + source, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
        cwd=Path(__file__).parents[2],
        env={**os.environ, **_ONE_THREAD, "ARROW_DEFAULT_MEMORY_POOL": "system"},
    )
    assert done.returncode == 0, (done.returncode, done.stderr[-2000:])
    return done.stdout.splitlines()
