"""Feeding a local model: clips are decoded ahead of it, and batches hold clips of like length."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import Any

from earmark.errors import BatchTooLargeError, EarmarkError, ItemError, StoppedError
from earmark.runs.jobs import Job
from earmark.runs.stage import Ready, Stage
from earmark.types import Audio, Frames, LocalModel, MediaFile, Record, Reply, Request

_DECODING_THREADS = 4
_BATCHES_SORTED_TOGETHER = 16
_MOST_BYTES_WAITING = 256 << 20


def run_batched(
    model: LocalModel, stage: Stage, jobs: Sequence[Job], on_load: Callable[[Mapping[str, Any]], None]
) -> None:
    feeder, loaded = _Feeder(model, stage), False
    try:
        with closing(_prepare_ahead(stage, jobs, ahead=max(4, 2 * feeder.batch_size))) as prepared:
            for window in _windows(stage, prepared, feeder.batch_size):
                if stage.halted:
                    break
                if not loaded:
                    on_load(model.load())
                    loaded = True
                feeder.feed(window)
    finally:
        model.unload()


class _Feeder:
    def __init__(self, model: LocalModel, stage: Stage) -> None:
        self._model = model
        self._stage = stage
        self.batch_size = max(1, stage.system.accepts.batch_size)

    def feed(self, window: list[Ready]) -> None:
        # Longest first: little is padded, and a batch that is too large shows at once.
        waiting = deque(sorted(window, key=lambda ready: _length(ready.request), reverse=True))
        while waiting and not self._stage.halted:
            self._generate([waiting.popleft() for _ in range(min(self.batch_size, len(waiting)))])

    def _generate(self, batch: Sequence[Ready]) -> None:
        started = time.perf_counter()
        outcome = self._try(batch)
        latency_s = (time.perf_counter() - started) / len(batch)
        if not isinstance(outcome, ItemError):
            for ready, reply in zip(batch, outcome, strict=True):
                self._stage.finish(ready, reply, latency_s)
        elif len(batch) == 1:
            self._stage.finish(batch[0], outcome, latency_s)
        else:  # halves either fit in memory or narrow the fault down to its item
            half = (len(batch) + 1) // 2
            if isinstance(outcome, BatchTooLargeError):
                self.batch_size = min(self.batch_size, half)
            self._generate(batch[:half])
            self._generate(batch[half:])

    def _try(self, batch: Sequence[Ready]) -> Sequence[Reply] | ItemError:
        try:
            replies = self._model.generate([ready.request for ready in batch])
        except ItemError as error:
            return type(error)(str(error))  # the original's traceback would keep the batch's tensors alive
        except EarmarkError:
            raise
        except Exception as error:
            return ItemError(f"{type(error).__name__}: {error}")
        if len(replies) != len(batch):
            raise StoppedError(
                f"{self._stage.system.label} gave {len(replies)} replies to {len(batch)} requests. "
                "It must give one for each, in order."
            )
        return replies


def _prepare_ahead(stage: Stage, jobs: Sequence[Job], ahead: int) -> Generator[Ready | Record, None, None]:
    pool, waiting = ThreadPoolExecutor(_DECODING_THREADS), iter(jobs)
    try:
        futures: deque[Future[Ready | Record]] = deque(
            pool.submit(stage.prepare, job) for job in islice(waiting, ahead)
        )
        while futures:
            futures.extend(pool.submit(stage.prepare, job) for job in islice(waiting, 1))
            yield futures.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _windows(stage: Stage, prepared: Iterator[Ready | Record], batch_size: int) -> Iterator[list[Ready]]:
    """As many requests as are worth sorting together, within a bound on memory."""
    most = 1 if batch_size == 1 else batch_size * _BATCHES_SORTED_TOGETHER
    window: list[Ready] = []
    held_bytes = 0
    for ready in prepared:
        if isinstance(ready, Record):
            stage.keep(ready)
            continue
        window.append(ready)
        held_bytes += _size_bytes(ready.request)
        if len(window) >= most or (held_bytes > _MOST_BYTES_WAITING and len(window) % batch_size == 0):
            yield window
            window, held_bytes = [], 0
    if window:
        yield window


def _length(request: Request) -> tuple[float, int]:
    return sum(part.duration_s for part in request.parts if not isinstance(part, str)), len(request.text)


def _size_bytes(request: Request) -> int:
    size = 0
    for part in request.parts:
        match part:
            case Audio():
                size += part.samples.nbytes
            case Frames():
                size += part.images.nbytes
            case MediaFile():
                size += len(part.data)
    return size
