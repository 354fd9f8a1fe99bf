"""Signal metrics in processes of their own: they use every core, and a native crash costs one clip.

Run as a module, this is the worker: it imports the libraries named as its arguments, then reads a line
of JSON and two clips at a time, and writes a line of JSON.
"""

import asyncio
import os
import queue
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import IO, Any

import numpy as np
import orjson

from earmark.errors import ItemError
from earmark.runs.workers import Worker
from earmark.scoring.signals import LONGEST_DELAY_S, SIGNAL_METRICS, measure
from earmark.types import Accepts, Audio, Reply, Request

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Or else glibc hands each large array back to the kernel, and the next clip faults the pages in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


class SignalMeter:
    """A model whose request is a reference and an output, and whose reply is their metrics by rule."""

    accepts = Accepts(rate_hz=None)
    one_core = True

    def __init__(self, metrics: Sequence[str], *, music: bool) -> None:
        self.identity = {
            "signal_metrics": sorted(metrics),
            "music": music,
            "longest_delay_s": LONGEST_DELAY_S,
        }
        self._libraries = [module for name in metrics for module in SIGNAL_METRICS[name].modules]
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
        self._started: list[subprocess.Popen[bytes]] = []

    def mend(self, missing: str) -> None:
        return None

    def for_workers(self) -> Worker:
        return _InProcessMeter(self.identity)

    async def send(self, request: Request) -> Reply:
        return Reply("", details=await asyncio.to_thread(self._measure, request.audio))

    async def close(self) -> None:
        self._stop_processes()

    @contextmanager
    def warmed_up(self, processes: int) -> Iterator[None]:
        """Start early, so that the libraries' second of imports passes while the clips are being coded."""
        try:
            for _ in range(processes):
                self._idle.put(self._start_process())
            yield
        finally:
            self._stop_processes()

    def _stop_processes(self) -> None:
        while self._started:
            with suppress(OSError), self._started.pop() as process:
                process.kill()
        self._idle = queue.SimpleQueue()

    def _measure(self, clips: Sequence[Audio]) -> dict[str, Any]:
        process = self._take_process()
        assert process.stdin is not None
        assert process.stdout is not None
        header = {**self.identity, "clips": [(len(clip.samples), clip.rate_hz) for clip in clips]}
        line = b""
        with suppress(OSError, ValueError):
            process.stdin.writelines(
                [orjson.dumps(header), b"\n", *(clip.samples.tobytes() for clip in clips)]
            )
            process.stdin.flush()
            line = process.stdout.readline()
        if not line:
            raise ItemError(f"the process that measures it died, with status {process.wait()}")
        self._idle.put(process)
        measured: dict[str, Any] = orjson.loads(line)
        return measured

    def _take_process(self) -> "subprocess.Popen[bytes]":
        with suppress(queue.Empty):
            return self._idle.get_nowait()
        return self._start_process()

    def _start_process(self) -> "subprocess.Popen[bytes]":
        # Not multiprocessing, which would run the caller's script again. Its own session spares it Ctrl-C.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *self._libraries],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_KEEP_FREED_MEMORY | os.environ | _ONE_THREAD,
            start_new_session=True,
        )
        self._started.append(process)
        return process


class _InProcessMeter(Worker):
    """For a cluster, whose workers are already processes that may crash."""

    def __init__(self, identity: Mapping[str, Any]) -> None:
        self.identity = identity

    def work(self, request: Request) -> Reply:
        (reference, output), asked = request.audio, self.identity
        return Reply("", details=measure(reference, output, asked["signal_metrics"], music=asked["music"]))


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    while line := requests.readline():
        asked = orjson.loads(line)
        reference, output = (
            Audio(np.frombuffer(requests.read(4 * length), np.float32), rate_hz)
            for length, rate_hz in asked["clips"]
        )
        measured = measure(reference, output, asked["signal_metrics"], music=asked["music"])
        replies.write(orjson.dumps(measured, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY))
        replies.flush()


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as _replies:
        os.dup2(2, 1)  # what a library prints must not pass for a reply
        for _library in sys.argv[1:]:
            import_module(_library)
        _serve(sys.stdin.buffer, _replies)
