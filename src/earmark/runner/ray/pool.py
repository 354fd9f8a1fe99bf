"""Feeding copies of a local model on Ray's workers. The driver reads the media and writes the records."""

import pickle
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import ray
from ray.exceptions import RayError

from earmark.errors import EarmarkError, ItemError, StoppedError
from earmark.models.base import LocalModel
from earmark.runner.job import Job
from earmark.runner.local import Attempt, Batches, windows_of
from earmark.runner.ray.connection import connect
from earmark.runner.ray.sizing import Workers, size_workers
from earmark.runner.ray.worker import ModelActor, Payload, pack
from earmark.runner.settings import Cluster
from earmark.runner.stage import Ready, Stage

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_TRIES_PER_BATCH = 2
_TRIES_TO_LOAD = 3
_LONGEST_WAIT_FOR_ROOM_S = 300.0
_LONGEST_UNLOAD_S = 5.0
_POLL_S = 1.0

_ACTORS: Any = ray.remote(ModelActor)


class Spread:
    """Runs stages on the cluster. A model's workers stay until `close`, or until another needs the room."""

    def __init__(self) -> None:
        self._model: LocalModel | None = None
        self._pool: Pool | None = None

    def run(self, model: LocalModel, stage: Stage, jobs: Sequence[Job], cluster: Cluster) -> None:
        batches = Batches(stage)
        with closing(windows_of(stage, jobs)) as windows:
            if (first := next(windows, None)) is None:
                return
            pool, coming = self._pool_for(model, stage, batches, cluster), chain([first], windows)
            while True:
                # One batch waits for each worker, and no more is decoded until it is taken.
                while (
                    not stage.halted and len(batches) < pool.workers.count and (window := next(coming, None))
                ):
                    batches.add(window)
                    pool.hand_out()
                pool.hand_out()
                if not batches and not pool.busy:
                    return
                pool.collect()

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()

    def _pool_for(self, model: LocalModel, stage: Stage, batches: Batches, cluster: Cluster) -> "Pool":
        if self._pool is not None and model is self._model:
            self._pool.take_up(batches, stage.note_loaded)
            return self._pool
        self.close()
        connect(cluster.address)
        label, workers = stage.system.label, _workers_for(model, cluster)
        self._model = model
        self._pool = Pool(pack(model.for_workers(), label), label, workers, batches, stage.note_loaded)
        return self._pool


def _workers_for(model: LocalModel, cluster: Cluster) -> Workers:
    known = ray.nodes()  # type: ignore[no-untyped-call, unused-ignore]
    nodes = [node["Resources"] for node in known if node["Alive"]]
    if model.execution.one_core:
        return size_workers(nodes, cluster.workers, cpus=1, gpus=0)
    return size_workers(nodes, cluster.workers, cluster.cpus, cluster.gpus)


@dataclass(frozen=True, slots=True)
class _Call:
    worker: Any
    step: Literal["start", "load", "generate", "ping"]
    batch: Sequence[Ready] = ()


class Pool:
    """Keeps a stage's workers alive and busy, with one batch each."""

    def __init__(
        self,
        payload: Payload,
        label: str,
        workers: Workers,
        batches: Batches,
        on_load: Callable[[Mapping[str, Any]], None],
    ) -> None:
        self._payload = ray.put(payload)
        self._label = label
        self.workers = workers
        self._batches = batches
        self._on_load = on_load
        self._calls: dict[Any, _Call] = {}
        self._idle: list[Any] = []
        self._deaths: Counter[tuple[object, ...]] = Counter()
        self._failed_loads = 0
        self._loaded: Mapping[str, Any] | None = None
        self._last_answer = time.monotonic()

    @property
    def busy(self) -> bool:
        return any(call.batch for call in self._calls.values())

    def take_up(self, batches: Batches, on_load: Callable[[Mapping[str, Any]], None]) -> None:
        """Go on with another stage."""
        self._batches, self._on_load, self._last_answer = batches, on_load, time.monotonic()
        if self._loaded is not None:
            on_load(self._loaded)

    def hand_out(self) -> None:
        """Give each idle worker a batch, and start more workers while there are batches for them."""
        while self._idle and (batch := self._batches.take()):
            worker, requests = self._idle.pop(), pickle.dumps([ready.request for ready in batch])
            self._calls[worker.generate.remote(requests)] = _Call(worker, "generate", batch)
        coming = sum(not call.batch for call in self._calls.values())
        for _ in range(min(self.workers.count - len(self._calls), len(self._batches) - coming)):
            self._start_worker()

    def collect(self) -> None:
        """Wait a while for an answer, and act on all that have come."""
        if ray.wait(list(self._calls), timeout=_POLL_S)[0]:
            for answer in ray.wait(list(self._calls), num_returns=len(self._calls), timeout=0)[0]:
                self._receive(answer)
            self._last_answer = time.monotonic()
        elif (
            all(call.step == "start" for call in self._calls.values())
            and time.monotonic() - self._last_answer > _LONGEST_WAIT_FOR_ROOM_S
        ):
            raise StoppedError(
                f"The cluster has had no room for a worker with {self.workers.each} for "
                f"{_LONGEST_WAIT_FOR_ROOM_S:.0f} s. `ray status` shows what holds its resources."
            )

    def close(self) -> None:
        try:
            if unloading := [worker.unload.remote() for worker in self._idle]:
                ray.wait(unloading, num_returns=len(unloading), timeout=_LONGEST_UNLOAD_S)
        finally:
            for worker in (*self._idle, *(call.worker for call in self._calls.values())):
                ray.kill(worker)

    def _start_worker(self) -> None:
        variables = dict.fromkeys(_THREAD_COUNTS, str(self.workers.cpus))
        if not self.workers.gpus:  # Ray would leave them in sight, and a model takes any that it sees
            variables["CUDA_VISIBLE_DEVICES"] = ""
        worker = _ACTORS.options(
            num_cpus=self.workers.cpus, num_gpus=self.workers.gpus, runtime_env={"env_vars": variables}
        ).remote()
        self._calls[worker.ping.remote()] = _Call(worker, "start")

    def _receive(self, answer: Any) -> None:
        call = self._calls[answer]
        try:
            result = ray.get(answer)
        except RayError as error:
            ray.kill(self._calls.pop(answer).worker)
            self._lose(call, error)
            return
        if isinstance(result, EarmarkError):
            raise result
        del self._calls[answer]
        if call.step == "start":
            self._calls[call.worker.load.remote(self._payload, self._label)] = _Call(call.worker, "load")
            return
        self._idle.append(call.worker)
        if call.step == "generate":
            self._batches.settle(call.batch, result)
        elif call.step == "load":
            if self._loaded is None:
                self._on_load(result)
            self._loaded, self._failed_loads = result, 0

    def _lose(self, call: _Call, error: RayError) -> None:
        """`hand_out` replaces the worker. A batch that keeps killing them is halved, as for any error."""
        if call.step == "ping":
            return
        if not call.batch:
            self._failed_loads += 1
            if self._failed_loads >= _TRIES_TO_LOAD * (1 if self._loaded is None else self.workers.count):
                raise StoppedError(
                    f"{self._label}: {self._failed_loads} workers in a row died before it had loaded. Check "
                    f"that each node has Earmark, and memory for its workers. Ray says: {error}"
                )
            return
        while self._idle:  # a lost node takes its idle workers too, and the batch must not be blamed for them
            worker = self._idle.pop()
            self._calls[worker.ping.remote()] = _Call(worker, "ping")
        keys = tuple(ready.job.key for ready in call.batch)
        self._deaths[keys] += 1
        if self._deaths[keys] < _TRIES_PER_BATCH:
            self._batches.put_back(call.batch)
        else:
            death = ItemError(
                f"its worker died, on each of {_TRIES_PER_BATCH} tries ({type(error).__name__})"
            )
            self._batches.settle(call.batch, Attempt(death, 0.0))
