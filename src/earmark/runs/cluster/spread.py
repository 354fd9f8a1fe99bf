"""Feeding copies of a local model on Ray's workers. The driver reads the media and writes the records."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

import ray

from earmark.runs.batched import Batches, windows_of
from earmark.runs.cluster.connection import connect
from earmark.runs.cluster.parcel import pack
from earmark.runs.cluster.pool import Pool
from earmark.runs.cluster.sizing import Crew, size_crew
from earmark.runs.jobs import Job
from earmark.runs.options import Options
from earmark.runs.stage import Stage


def run_spread(
    stage: Stage, jobs: Sequence[Job], options: Options, on_load: Callable[[Mapping[str, Any]], None]
) -> None:
    assert options.ray is not None
    model, label, batches = stage.system.model, stage.system.label, Batches(stage)
    with closing(windows_of(stage, jobs)) as windows:
        if (first := next(windows, None)) is None:
            return
        connect(options.ray)
        crew = _crew_for(model, options)
        parcel = pack(getattr(model, "for_workers", lambda: model)(), label)
        pool = Pool(parcel, label, crew, batches, on_load)
        with closing(pool):
            coming = chain([first], windows)
            while True:
                # One batch waits for each worker, and no more is decoded until it is taken.
                while not stage.halted and len(batches) < crew.workers and (window := next(coming, None)):
                    batches.add(window)
                    pool.hand_out()
                pool.hand_out()
                if not batches and not pool.busy:
                    return
                pool.collect()


def _crew_for(model: object, options: Options) -> Crew:
    known = ray.nodes()  # type: ignore[no-untyped-call, unused-ignore]
    nodes = [node["Resources"] for node in known if node["Alive"]]
    if getattr(model, "one_core", False):
        return size_crew(nodes, options.ray_workers, cpus=1, gpus=0)
    return size_crew(nodes, options.ray_workers, options.ray_cpus, options.ray_gpus)
