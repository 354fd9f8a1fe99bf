"""Two Ray workers against one."""

from benchmarks.bench import Bench
from benchmarks.outcome import Outcome, Target


def measure(bench: Bench) -> Outcome:
    # Imported late and run last: a child's peak memory reads as no less than this process's.
    from benchmarks import ray_scaling

    figures = ray_scaling.measure(bench.repeats)
    target = Target("times the throughput of one worker", figures.pop("ratio"), "at least", 1.6)
    return Outcome({}, [target], figures)
