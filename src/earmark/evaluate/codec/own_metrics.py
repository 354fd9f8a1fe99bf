"""Users' functions of a clip and its output. Each is a stage, so a run opens without its code."""

import math
from collections.abc import Sequence

from earmark.benchmarks.audiocodecbench.layout import own_metric_stage
from earmark.evaluate.codec.signals import Pair
from earmark.evaluate.metrics import OwnMeasurer
from earmark.runner.job import ComputeRequest, Job
from earmark.runner.runner import Runner
from earmark.scoring.own_metrics import OwnMetric
from earmark.scoring.signals import align
from earmark.scoring.signals.metrics import useless_outputs
from earmark.scoring.signals.pairing import Pairing
from earmark.types import Audio, Outcome


def measure_own(runner: Runner, metric: OwnMetric, pairs: Sequence[Pair]) -> None:
    def job_of(pair: Pair) -> Job:
        key = [f"delay_ms={pair.pairing.delay_ms}", f"silent={pair.pairing.silent}"]
        return pair.job(own_metric_stage(metric.name), pair.pairing, key)

    _OutputMeasurer(metric).run(runner, [*map(job_of, pairs)])


class _OutputMeasurer(OwnMeasurer[Pairing]):
    def compute(self, request: ComputeRequest[Pairing]) -> Outcome:
        (original, output), pairing = request.audio, request.input
        if pairing.silent:
            value = self._worst(original)
        else:
            original, output, _ = align(original, output, pairing.delay_ms or 0)
            value = self._measure(original, output)
        return Outcome.of({"careful": {self.metric.name: value}, "conditions": {"silent": pairing.silent}})

    def _measure(self, original: Audio, output: Audio) -> float:
        """On copies, which the function may change."""
        return self.metric.measure(*(Audio(each.samples.copy(), each.rate_hz) for each in (original, output)))

    def _worst(self, original: Audio) -> float:
        scale = self.metric.scale
        if math.isfinite(scale.worst):
            return scale.worst
        worse = min if scale.higher_is_better else max
        return worse(self._measure(original, output) for output in useless_outputs(original, with_tones=True))
