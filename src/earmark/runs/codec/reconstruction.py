"""Reconstruction: code each clip once, then set the output against the original in several ways."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from earmark.benchmarks.audiocodecbench import layout as stages
from earmark.benchmarks.audiocodecbench.layout import RECONSTRUCTION
from earmark.benchmarks.prompts import TRANSCRIBE
from earmark.codecs.files import FolderCodec, name_to_look_up
from earmark.models.speakers import RATE_HZ, SpeakerModel
from earmark.models.system import System
from earmark.runs.codec.coding import Reconstructor
from earmark.runs.codec.context import CodecRun, job_for
from earmark.runs.codec.signal_process import SignalMeter
from earmark.runs.jobs import Job
from earmark.runs.products import MediaShelf
from earmark.runs.workers import InThreads, Worker
from earmark.scoring.signals import LONGEST_DELAY_S, SIGNAL_METRICS
from earmark.types import Accepts, Clip, Decoding, Item, Record, Reply, Request

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MOST_NAMED = 3


class _VoiceComparer(Worker):
    accepts = Accepts(rate_hz=RATE_HZ)

    def __init__(self, model: SpeakerModel) -> None:
        self._model, self.identity = model, {"speaker_model": dict(model.identity)}

    def load(self) -> Mapping[str, Any]:
        self._model.load()
        return {}

    def work(self, request: Request) -> Reply:
        original, output = map(self._model.embed, request.audio)
        return Reply("", details={"careful": {"speaker_similarity": float(original @ output)}})


def run_reconstruction(run: CodecRun) -> None:
    signals = [metric for metric in run.plan.yardsticks.metrics if metric in SIGNAL_METRICS]
    measures = signals or "delay_ms" in run.plan.options.chosen_metrics
    meter = SignalMeter(signals, music=run.plan.corpus.domain == "music") if measures else None
    with meter.warmed_up(_processes_to_warm(run)) if meter else nullcontext():
        _code_and_compare(run, meter)


def _processes_to_warm(run: CodecRun) -> int:
    """None on a cluster, or for a run that is resumed and may have nothing left to measure."""
    options = run.plan.options
    if options.ray is not None or run.runner.writer.run.records:
        return 0
    return min(options.concurrency or _CORES, len(run.items_of(RECONSTRUCTION)))


def _code_and_compare(run: CodecRun, meter: SignalMeter | None) -> None:
    items, yardsticks = run.items_of(RECONSTRUCTION), run.plan.yardsticks
    coded = _reconstruct(run, items)
    has_bits = any(record.reply and record.reply.details["bits"] is not None for record in coded.values())
    run.layout.metrics = [
        *yardsticks.metrics,
        *["bit_rate_kbps"] * has_bits,
        *["real_time_factor"] * (not run.codec.traits.looks_up),
        *["delay_ms"] * (meter is not None),
    ]
    run.save_layout()
    shelf = MediaShelf()

    def on_outputs(chosen: Sequence[Item], make: Callable[[Item, Clip], Job]) -> list[Job]:
        jobs = ((make(item, shelf.clip(coded[item.id])), coded[item.id].error) for item in chosen)
        return run.runner.without_settled([job.failure(error) if error else job for job, error in jobs])

    if meter is not None:
        system = System(label="the signal metrics", spec="signal metrics", model=meter, accepts=meter.accepts)
        jobs = on_outputs(items, lambda item, output: job_for(item, stages.MEASURE, item.clips[0], output))
        run.runner.run_stage("Measuring", system, jobs, concurrency=_CORES)
        run.save_layout(*_note_unaligned([run.runner.outcome(job) for job in jobs]))
    if (asr := yardsticks.asr) is not None:
        spoken = [item for item in items if item.references]
        jobs = [_transcription(asr, item, stages.HEARD_ORIGINAL, item.clips[0]) for item in spoken]
        jobs += on_outputs(
            spoken, lambda item, output: _transcription(asr, item, stages.HEARD_OUTPUT, output)
        )
        run.runner.run_stage("Transcribing", asr, jobs)
    if (voices := yardsticks.speaker_model) is not None:
        jobs = on_outputs(items, lambda item, output: job_for(item, stages.SPEAKER, item.clips[0], output))
        run.runner.run_stage("Comparing voices", _VoiceComparer(voices).as_system(voices.label), jobs)


def _reconstruct(run: CodecRun, items: Sequence[Item]) -> dict[str, Record]:
    worker: Worker = Reconstructor(run.codec)
    if run.codec.traits.thread_safe:
        worker = InThreads(worker)
    named = run.codec.traits.looks_up
    if isinstance(run.codec, FolderCodec):
        run.codec.expect(item.clips[0] for item in items)
    jobs = [
        job_for(item, stages.RECONSTRUCT, item.clips[0], *[name_to_look_up(item.clips[0])] * named)
        for item in items
    ]
    run.runner.run_stage(
        "Coding", worker.as_system(run.plan.codec.label), jobs, shelf=MediaShelf(), concurrency=_CORES
    )
    return {item.id: run.runner.outcome(job) for item, job in zip(items, jobs, strict=True)}


def _note_unaligned(records: Sequence[Record]) -> Iterator[str]:
    lost = [r.item for r in records if r.reply and r.reply.details["careful"]["delay_ms"] is None]
    if lost:
        named = ", ".join(lost[:_MOST_NAMED]) + ", ..." * (len(lost) > _MOST_NAMED)
        yield (
            f"Warning: for {len(lost):,} of {len(records):,} clips ({named}), "
            f"no delay up to {LONGEST_DELAY_S} s makes the output match. "
            "They are scored unshifted, and left out of delay_ms."
        )


def _transcription(asr: System, item: Item, stage: str, clip: Clip) -> Job:
    instruction = [TRANSCRIBE] * asr.accepts.text
    return job_for(item, stage, clip, *instruction, decoding=asr.decoding(Decoding()), language=item.language)
