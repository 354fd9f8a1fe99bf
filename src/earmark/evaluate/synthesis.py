"""Speech synthesis: its requests, and the stages that measure its sound. `hearing` has its words."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from earmark.benchmarks.base import Benchmark
from earmark.benchmarks.kinds import KINDS
from earmark.benchmarks.prompts import join_text
from earmark.digest import digest
from earmark.errors import InputError
from earmark.evaluate.codec.metrics import LEFT_OUT, MetricSet, open_voices
from earmark.evaluate.codec.processes import ProcessPool
from earmark.evaluate.codec.reconstruction import VoiceComparer
from earmark.evaluate.codec.signals import SignalComputation, metric_version
from earmark.evaluate.options import RunOptions
from earmark.extras import require
from earmark.models.speakers import SpeakerModel
from earmark.models.system import System
from earmark.plugins import user_folders
from earmark.results.speech import spoken_records
from earmark.runner.job import ComputeRequest, Job, compute_job
from earmark.runner.runner import Runner
from earmark.scoring.signals import SIGNAL_METRICS, dnsmos
from earmark.scoring.synthesis import DNSMOS, SIMILARITY, VOICE_TEXT, text_of, voice_of
from earmark.store.manifest import Manifest, RecogniserEntry
from earmark.store.speech import speech_clip
from earmark.store.stages import heard_basis, sound_stage
from earmark.types import Item, Outcome

_READ_ALOUD = "Read the following text aloud, word for word, and say nothing else."
_IMITATE = (
    "Read the following text aloud in the voice of this recording, word for word, and say nothing else."
)


def check_recital(benchmark: Benchmark, system: System, options: RunOptions) -> None:
    """Refuse what makes sense only where a model is asked a question."""
    unfit = {
        "--through": options.through,
        "--degrade": options.degrade,
        "--shots": options.shots,
        "--media": options.media != "both",
        "An audit": options.controls is not None,
        "A cascade": system.transcriber,
    }
    if name := next((name for name, given in unfit.items() if given), None):
        raise InputError(
            f"{name} is for questions about recordings, and {benchmark.name} has texts to speak."
        )
    if options.prompt is not None and system.model.speaks == "only recites":
        raise InputError(f"--prompt: {system.label} reads each text as it is, and takes no prompt.")


def as_recital(job: Job, item: Item, system: System, prompt: str) -> Job:
    """The human reading is never sent. A system that cannot take the voice is still measured against it."""
    voice = voice_of(item) if system.accepts.audio else None
    is_unsent = voice_of(item) and not voice and system.model.speaks == "only recites"
    if is_unsent and (hint := system.model.hint("audio")):  # a SPEC that names a voice gets none
        raise InputError(f"{system.label} cannot be sent the voice to imitate of item {item.id}. {hint}")
    parts = tuple(part for part in job.parts if isinstance(part, str) or part is voice)
    # A chat model would answer the text.
    if system.model.speaks == "on request" and prompt == KINDS["synthesis"].prompt:
        parts = join_text([*filter(None, [voice]), _IMITATE if voice else _READ_ALOUD, text_of(item)])
    voice_text = item.source.get(VOICE_TEXT) if voice else None
    request = replace(job.request, reply="audio", say=text_of(item), voice_text=voice_text)
    if system.model.speaks in ("on request", "only recites"):
        # None is sent the language, so a column added for the recogniser must not make them speak again.
        request = replace(request, language=None)
    return replace(job, parts=parts, request=request)


@dataclass(frozen=True, slots=True)
class SoundMetrics:
    """Those of one run. One that was not asked for by name is left out if its model cannot be had."""

    found: MetricSet
    voices_spec: str | None

    @classmethod
    def open(cls, items: Sequence[Item], spec: str | None) -> "SoundMetrics":
        has_voices = any(map(voice_of, items))
        found = MetricSet([SIMILARITY, DNSMOS] if has_voices else [DNSMOS])
        found.speaker_model = found.open_for([SIMILARITY], partial(open_voices, spec), required=bool(spec))
        check = partial(require, DNSMOS, *SIGNAL_METRICS[DNSMOS].modules, needed_for="DNSMOS")
        found.open_for([DNSMOS], check, required=False)
        return cls(found, spec)

    def describe_in(self, manifest: Manifest) -> None:
        kept = [note for note in manifest.notes if not note.startswith(LEFT_OUT)]
        manifest.notes = kept + self.found.notes
        manifest.sound_metrics = {}
        if voices := self.found.speaker_model:
            manifest.sound_metrics[SIMILARITY] = _entry(
                dict(voices.identity), voices.label, self.voices_spec or voices.label
            )
        if DNSMOS in self.found.metrics:
            manifest.sound_metrics[DNSMOS] = _entry(metric_version(DNSMOS), "DNSMOS P.835", DNSMOS)

    def measure(self, runner: Runner) -> None:
        if voices := self.found.speaker_model:
            _run("Comparing voices", SIMILARITY, _comparer(voices), runner)
        if DNSMOS in self.found.metrics:
            with closing(ProcessPool(SIGNAL_METRICS[DNSMOS].modules, user_folders())) as pool:
                rater = _Rater({"speech_metric": DNSMOS, "version": metric_version(DNSMOS)}, pool)
                _run("Measuring DNSMOS", DNSMOS, rater.named("DNSMOS model"), runner)


def check_speaker_model_has_work(manifests: Iterable[Manifest]) -> None:
    if not any(SIMILARITY in manifest.sound_metrics for manifest in manifests):
        raise InputError("--speaker-model compares synthesised speech with a voice, and no item has one.")


def _entry(identity: object, name: str, spec: str) -> RecogniserEntry:
    return RecogniserEntry(id=digest(identity)[:8], name=name, spec=spec)


def _comparer(voices: SpeakerModel) -> System:
    return VoiceComparer(voices).as_system(voices.label, voices.provenance)


def _run(activity: str, metric: str, system: System, runner: Runner) -> None:
    """Speech with a fault is not measured, since it gets the worst score."""
    stage, jobs = sound_stage(runner.manifest.sound_metrics[metric].id), []
    for item, record in spoken_records(runner.run):
        voice = voice_of(item) if metric == SIMILARITY else None
        if record.speech and not record.speech.fault and (voice or metric != SIMILARITY):
            clips = [*filter(None, [voice]), speech_clip(runner.run.folder, record.speech)]
            jobs.append(compute_job(stage, item.id, heard_basis(record), clips, 0.0))
    runner.run_stage(activity, system, jobs)


class _Rater(SignalComputation[float]):
    def compute(self, request: ComputeRequest[float]) -> Outcome:
        overall, *_ = self._call(dnsmos, request.audio)
        return Outcome.of({"careful": {DNSMOS: overall}})
