"""Reconstruction: code each clip once, then set the output against the original in several ways."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from earmark.benchmarks.audiocodecbench.layout import (
    HEARD_ORIGINAL,
    HEARD_OUTPUT,
    MEASURE,
    RECONSTRUCT,
    RECONSTRUCTION,
    SPEAKER,
    own_metric_stage,
)
from earmark.benchmarks.prompts import TRANSCRIBE
from earmark.codecs.files import FolderCodec
from earmark.errors import ItemError
from earmark.evaluate.codec.coding import Reconstructor
from earmark.evaluate.codec.evaluation import CodecEvaluation, failure
from earmark.evaluate.codec.own_metrics import measure_own
from earmark.evaluate.codec.processes import CORES, ProcessPool
from earmark.evaluate.codec.signals import Pair, measure_pairs, pair_outputs
from earmark.models.speakers import RATE_HZ, SpeakerModel
from earmark.models.system import System
from earmark.plugins import user_folders
from earmark.runner.computation import Computation
from earmark.runner.job import ComputeRequest, Job, compute_job
from earmark.runner.runner import Runner
from earmark.scoring.signals import SIGNAL_METRICS
from earmark.store.artifacts import MediaCache
from earmark.types import Accepts, Clip, Decoding, Item, Outcome, Record, Reply, Request

_WORST_COSINE = -1.0


def run_reconstruction(evaluation: CodecEvaluation, runner: Runner) -> None:
    items, metric_set = evaluation.items_of(RECONSTRUCTION), evaluation.metric_set
    signals = [metric for metric in metric_set.metrics if metric in SIGNAL_METRICS]
    measures = bool(signals or metric_set.own) or "delay_ms" in evaluation.options.chosen_metrics
    compares = measures or bool(metric_set.metrics)
    libraries = [module for name in signals for module in SIGNAL_METRICS[name].modules]

    with closing(ProcessPool(libraries, user_folders())) as pool:
        # Not on a cluster, nor for a run that is resumed and may have nothing left to measure.
        if compares and evaluation.options.ray is None and not runner.records:
            pool.warm_up(min(evaluation.options.concurrency or CORES, len(items)))
        coded = _reconstruct(evaluation, runner, items)
        _list_metrics(evaluation, runner, coded, measures=measures)
        if not compares:
            return
        pairs, failures = pair_outputs(evaluation, runner, pool, items, coded)
        if measures:
            measure_pairs(evaluation, runner, pool, signals, pairs)
            _record_failures(runner, MEASURE, failures)

    if metric_set.asr is not None:
        _transcribe(runner, metric_set.asr, items, pairs)
        _record_failures(runner, HEARD_OUTPUT, [(item, why) for item, why in failures if item.references])
    if metric_set.speaker_model is not None:
        _compare_voices(runner, metric_set.speaker_model, pairs)
        _record_failures(runner, SPEAKER, failures)
    for metric in metric_set.own:
        measure_own(runner, metric, pairs)
        _record_failures(runner, own_metric_stage(metric.name), failures)


def _reconstruct(evaluation: CodecEvaluation, runner: Runner, items: Sequence[Item]) -> list[Record]:
    codec = evaluation.codec
    names = codec.names_for(items) if isinstance(codec, FolderCodec) else {}

    def job_of(item: Item) -> Job:
        name = names.get(item.id, "")
        key = [name] if codec.traits.looks_up else []
        return compute_job(RECONSTRUCT, item.id, item.fingerprint, item.clips[:1], name, key=key)

    jobs = [job_of(item) for item in items]
    runner.run_stage("Coding", evaluation.system_of(runner, Reconstructor), jobs, artifacts=MediaCache())
    return [runner.outcome(job) for job in jobs]


def _list_metrics(
    evaluation: CodecEvaluation, runner: Runner, coded: Sequence[Record], *, measures: bool
) -> None:
    """The chosen ones, and those that come with them at no cost."""
    metrics = list(evaluation.metric_set.metrics)
    is_reported = any(record.reply and record.reply.details["bits"] is not None for record in coded)
    if is_reported or evaluation.layout.stated_bit_rate:
        metrics.append("bit_rate_kbps")
    if not evaluation.codec.traits.looks_up:
        metrics.append("real_time_factor")
    if measures:
        metrics.append("delay_ms")
    evaluation.layout.metrics = metrics
    evaluation.save_layout(runner)


def _record_failures(runner: Runner, stage: str, failures: Sequence[tuple[Item, str]]) -> None:
    runner.record_settled([failure(stage, item, reason) for item, reason in failures])


def _transcribe(runner: Runner, asr: System, items: Sequence[Item], pairs: Sequence[Pair]) -> None:
    """Each original that has a reference, and its output."""
    jobs = [_transcription(asr, item, HEARD_ORIGINAL, item.clips[0]) for item in items if item.references]
    unheard = []
    for pair in pairs:
        if not pair.item.references:
            continue
        job = _transcription(asr, pair.item, HEARD_OUTPUT, pair.output)
        if pair.pairing.silent:  # a recogniser may turn up what nobody could hear, or fail on it
            unheard.append(Record(*job.key, job.basis, reply=Reply("")))
        else:
            jobs.append(job)
    runner.run_stage("Transcribing", asr, jobs)
    runner.record_settled(unheard)


def _transcription(asr: System, item: Item, stage: str, clip: Clip) -> Job:
    request = Request((), asr.decoding(Decoding()), item_id=item.id, language=item.language)
    return Job(stage, item.fingerprint, (clip, TRANSCRIBE) if asr.accepts.text else (clip,), request)


def _compare_voices(runner: Runner, voices: SpeakerModel, pairs: Sequence[Pair]) -> None:
    def job_of(pair: Pair) -> Job:
        muted = pair.pairing.muted
        return pair.job(SPEAKER, muted, key=[str(muted)] if muted else [])

    system = VoiceComparer(voices).as_system(voices.label, voices.provenance)
    runner.run_stage("Comparing voices", system, [job_of(pair) for pair in pairs])


class VoiceComparer(Computation[float]):
    """Its input is the share of the original's sound that the output lacks."""

    accepts = Accepts(rate_hz=RATE_HZ)

    def __init__(self, model: SpeakerModel) -> None:
        self._model, self.identity = model, {"speaker_model": dict(model.identity)}

    def load(self) -> Mapping[str, Any]:
        self._model.load()
        return {}

    def unload(self) -> None:
        self._model.unload()

    def compute(self, request: ComputeRequest[float]) -> Outcome:
        (original, output), muted = request.audio, request.input
        voice = self._model.embed(original)
        try:
            cosine = float(voice @ self._model.embed(output)) if muted < 1 else _WORST_COSINE
        except ItemError:
            if not muted:
                raise
            cosine = _WORST_COSINE
        # A voice is known from a fragment, so the cosine by itself would forgive the rest.
        similarity = (1 - muted) * cosine + muted * _WORST_COSINE
        return Outcome.of(
            {"careful": {"speaker_similarity": similarity}, "conditions": {"silent": muted == 1}}
        )
