"""Feeding a local model: clips are decoded ahead of it, and batches hold clips of like length."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from earmark.errors import BatchTooLargeError, EarmarkError, ItemError, StoppedError
from earmark.models.base import LocalModel
from earmark.runner.job import Job
from earmark.runner.stage import Ready, Stage
from earmark.types import Audio, Frames, MediaFile, Outcome, Part, Record, Reply, Request

_DECODING_THREADS = 4
_BATCHES_SORTED_TOGETHER = 16
_MOST_BYTES_WAITING = 256 << 20


def run_batched(model: LocalModel, stage: Stage, jobs: Sequence[Job]) -> None:
    batches, loaded = Batches(stage), False
    try:
        with closing(windows_of(stage, jobs, model)) as windows:
            for window in windows:
                if stage.halted:
                    break
                if not loaded:
                    stage.note_loaded(model.load())
                    loaded = True
                batches.add(window)
                del window  # or its clips would stay while the next window is decoded
                while batch := batches.take():
                    batches.settle(batch, attempt(model, [ready.request for ready in batch]))
    finally:
        model.unload()


@dataclass(frozen=True, slots=True)
class Attempt:
    outcome: Sequence[Reply | Outcome] | ItemError
    duration_s: float


def attempt(model: LocalModel, requests: Sequence[Request]) -> Attempt:
    started = time.perf_counter()
    outcome: Sequence[Reply | Outcome] | ItemError
    try:
        outcome = model.generate(requests)
    except ItemError as error:
        outcome = type(error)(str(error))  # the original's traceback would keep the batch's tensors alive
    except EarmarkError:
        raise
    except Exception as error:
        outcome = ItemError(f"{type(error).__name__}: {error}")
    return Attempt(outcome, time.perf_counter() - started)


class Batches:
    """The requests that wait for the model, wherever it runs. A stage that has halted gives out none."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._size = _batch_size(stage)
        self._groups: deque[Sequence[Ready]] = deque()

    def __len__(self) -> int:
        return 0 if self._stage.halted else sum(math.ceil(len(group) / self._size) for group in self._groups)

    def add(self, window: Sequence[Ready]) -> None:
        # Longest first: little is padded, and a batch that is too large shows at once.
        self._groups.append(sorted(window, key=lambda ready: _length(ready.request), reverse=True))

    def take(self) -> Sequence[Ready]:
        if not self._groups or self._stage.halted:
            return ()
        group = self._groups.popleft()
        self.put_back(group[self._size :])
        return group[: self._size]

    def put_back(self, batch: Sequence[Ready]) -> None:
        if batch:
            self._groups.appendleft(batch)

    def settle(self, batch: Sequence[Ready], tried: Attempt) -> None:
        """Record what came of a batch or, if it failed, queue its halves."""
        outcome, latency_s = tried.outcome, tried.duration_s / len(batch)
        if not isinstance(outcome, ItemError):
            if len(outcome) != len(batch):
                raise StoppedError(
                    f"{self._stage.system.label} gave {len(outcome)} replies to {len(batch)} requests. "
                    "It must give one for each, in order."
                )
            for ready, reply in zip(batch, outcome, strict=True):
                self._stage.finish(ready, reply, latency_s)
        elif len(batch) == 1:
            self._stage.finish(batch[0], outcome, latency_s)
        else:  # halves either fit in memory or narrow the fault down to its item
            half = (len(batch) + 1) // 2
            if isinstance(outcome, BatchTooLargeError):
                self._size = min(self._size, half)
            self.put_back(batch[half:])
            self.put_back(batch[:half])


def windows_of(
    stage: Stage, jobs: Sequence[Job], model_here: LocalModel | None = None
) -> Generator[list[Ready], None, None]:
    """The jobs' requests, in lots to sort. A job with nothing to send is recorded on the way."""
    batch_size = _batch_size(stage)

    def most() -> int:
        batches = _BATCHES_SORTED_TOGETHER if model_here is None or model_here.gains_by_sorting else 2
        return 1 if batch_size == 1 else batch_size * batches

    with closing(_prepare_ahead(stage, jobs, ahead=max(4, 2 * batch_size))) as prepared:
        yield from _windows(stage, prepared, batch_size, most)


def _batch_size(stage: Stage) -> int:
    return max(1, stage.system.accepts.batch_size)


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


def _windows(
    stage: Stage, prepared: Iterator[Ready | Record], batch_size: int, most: Callable[[], int]
) -> Iterator[list[Ready]]:
    """As many requests as are worth sorting together, within a bound on memory."""
    window: list[Ready] = []
    held_bytes = 0
    for ready in prepared:
        if isinstance(ready, Record):
            stage.keep(ready)
            continue
        stage.set_up()
        window.append(ready)
        held_bytes += _size_bytes(ready.request)
        if len(window) >= most() or (held_bytes > _MOST_BYTES_WAITING and len(window) % batch_size == 0):
            yield window
            window, held_bytes = [], 0
    if window:
        yield window


def _parts(request: Request) -> list[Part]:
    return [part for message in request.messages for part in message.parts]


def _length(request: Request) -> tuple[float, int]:
    parts = _parts(request)
    characters = sum(len(part) for part in parts if isinstance(part, str))
    return sum(part.duration_s for part in parts if not isinstance(part, str)), characters


def _size_bytes(request: Request) -> int:
    size = 0
    for part in _parts(request):
        match part:
            case Audio():
                size += part.samples.nbytes
            case Frames():
                size += part.images.nbytes
            case MediaFile():
                size += len(part.data)
    return size
