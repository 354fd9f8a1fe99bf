"""Users' functions of replies. Each is a stage, so its values are stored and a run opens without its code."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from earmark.arguments import as_list
from earmark.benchmarks.base import Benchmark
from earmark.benchmarks.kinds import METRICS
from earmark.errors import InputError
from earmark.models.base import Execution
from earmark.results.scores import answer_record, answers_of
from earmark.runner.computation import Computation
from earmark.runner.job import ComputeRequest, Input, Job, compute_job
from earmark.runner.runner import Runner
from earmark.scoring.own_metrics import OFFICIAL, SHARES, VALUE, OwnMetric, open_reply_metric, split_metrics
from earmark.scoring.rules import Answer
from earmark.store.folder import StoredRun
from earmark.store.stages import ROTATED, metric_basis, metric_stage
from earmark.types import ORIGINAL, Outcome


def open_metrics(given: object) -> list[OwnMetric]:
    """Those of `--metrics`, opened once for all runs of a command."""
    return [open_reply_metric(each) for each in split_metrics(as_list(given))]


def metrics_of(benchmark: Benchmark, added: Sequence[OwnMetric]) -> list[OwnMetric]:
    """All that a run of the benchmark measures."""
    metrics = [*benchmark.own_metrics.values(), *added]
    if taken := [each.name for each in metrics if each.name in METRICS and each.name not in SHARES]:
        raise InputError(f"Earmark has a metric called {taken[0]}. Give yours another name.")
    _refuse_namesakes(
        [*dict.fromkeys(rule.metric for rule in benchmark.rules), *(each.name for each in added)]
    )
    return metrics


def _refuse_namesakes(names: Sequence[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"--metrics: a run cannot have two metrics called {twice[0]}, counting its benchmark's own. "
            "Add ,name=OTHER to one."
        )


class OwnMeasurer(Computation[Input]):
    """Runs a user's function. A subclass gives `compute`, which says what the function is called with."""

    execution = Execution(stays_here=True)

    def __init__(self, metric: OwnMetric) -> None:
        self.metric = metric
        self.identity = metric.identity

    def load(self) -> Mapping[str, Any]:
        self.metric.prepare()
        return {}

    def run(self, runner: Runner, jobs: Sequence[Job]) -> None:
        system = self.as_system(self.metric.name)
        system = replace(system, provenance=self.metric.provenance(system.fingerprint))
        # Failing costs nothing, and the items that it fails on may well stand together.
        runner.run_stage(f"Measuring {self.metric.name}", system, jobs, allow_failed=len(jobs))


def measure_replies(metric: OwnMetric, runner: Runner) -> None:
    measurer = _ReplyMeasurer(metric)
    for variant in (ORIGINAL, *runner.manifest.variants):
        if variant != ROTATED:
            measurer.run(runner, list(_jobs(metric.name, runner.run, variant)))


def _jobs(name: str, run: StoredRun, variant: str) -> Iterator[Job]:
    for answer in answers_of(run, variant):
        basis, answered = metric_basis(answer), answer_record(run, answer.item, variant)
        # The function may read the item's media, for which the reply's request stands.
        key = (basis, (answered and answered.request) or "")
        yield compute_job(metric_stage(name), answer.item.id, basis, (), answer, key=key, variant=variant)


class _ReplyMeasurer(OwnMeasurer[Answer]):
    def compute(self, request: ComputeRequest[Answer]) -> Outcome:
        # A copy, so that a function which changes its item changes no other metric's.
        item, metric = request.input.item, self.metric
        returned = metric.call(
            replace(item, tags=dict(item.tags), source=deepcopy(item.source)), request.input.text
        )
        is_left_out = returned is None and metric.name == OFFICIAL
        return Outcome.of({VALUE: None if is_left_out else metric.checked(returned)})
