"""Run a command, and write its wall time, CPU time and peak memory to a file.

Linux starts a new program's peak memory at that of its parent, so the parent must be as small as this one.
"""

import os
import sys
import time
from pathlib import Path


def main(report: Path, command: list[str]) -> int:
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    wall_s = time.perf_counter() - started
    report.write_text(f"{wall_s} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1024}")
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
