"""What the harness itself costs, against a service that costs nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.bench import Bench
from benchmarks.clients import Clients
from benchmarks.outcome import Outcome, Target, times_as_long, times_faster
from benchmarks.service import serving
from benchmarks.timing import medians, race

_ITEMS = 1_000
_MANY_ITEMS = 10_000


def measure_instant(bench: Bench) -> Outcome:
    with _clients(bench, latency_s=0) as clients:
        contenders = {
            "Earmark": clients.earmark(_ITEMS),
            "the bare client": clients.bare(_ITEMS),
            "lmms-eval": clients.lmms_eval(_ITEMS),
            "Inspect": clients.inspect(_ITEMS),
        }
        costs = race(contenders, bench.repeats, bench.work)
    targets = [
        times_as_long(costs, "the bare client", at_most=1.25),
        times_faster(costs, "lmms-eval", at_least=7),
        times_faster(costs, "Inspect", at_least=7),
        Target("peak memory in MB", medians(costs["Earmark"]).peak_mb, "at most", 200),
    ]
    return Outcome(costs, targets)


def measure_latency(bench: Bench) -> Outcome:
    with _clients(bench, latency_s=0.2) as clients:
        contenders = {"Earmark": clients.earmark(_ITEMS), "the bare client": clients.bare(_ITEMS)}
        costs = race(contenders, bench.repeats, bench.work)
    return Outcome(costs, [times_as_long(costs, "the bare client", at_most=1.15)])


def measure_many(bench: Bench) -> Outcome:
    with _clients(bench, latency_s=0) as clients:
        contenders = {
            "Earmark": clients.earmark(_MANY_ITEMS),
            "Earmark at 1,000": clients.earmark(_ITEMS),
            "lmms-eval": clients.lmms_eval(_MANY_ITEMS),
            "Inspect": clients.inspect(_MANY_ITEMS),
        }
        costs = race(contenders, bench.repeats, bench.work)
    many, few = medians(costs["Earmark"]), medians(costs["Earmark at 1,000"])
    targets = [
        times_faster(costs, "lmms-eval", at_least=3),
        times_faster(costs, "Inspect", at_least=3),
        Target("times the peak memory at 1,000 items", many.peak_mb / few.peak_mb, "at most", 1.3),
    ]
    added = _MANY_ITEMS - _ITEMS
    figures = {
        "driver_cpu_ms_per_record": 1000 * (many.cpu_s - few.cpu_s) / added,
        "driver_memory_kb_per_record": 1024 * (many.peak_mb - few.peak_mb) / added,
    }
    return Outcome(costs, targets, figures)


@contextmanager
def _clients(bench: Bench, latency_s: float) -> Iterator[Clients]:
    with serving(latency_s) as service, serving(0) as warm_up_service:
        yield Clients(bench.work, service, warm_up_service)
