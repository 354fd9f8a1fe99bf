"""A model's run: its plan, and the steps in which it answers the benchmark and each variant of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from earmark.benchmarks.base import Benchmark, Dataset
from earmark.benchmarks.prompts import TRANSCRIBE, join_text
from earmark.data.encoding import using_encoding
from earmark.errors import InputError, concerning
from earmark.evaluate.entries import BenchmarkEntry, Entry, entries_of, open_judges, open_once
from earmark.evaluate.execute import ShowProgress, execute_all
from earmark.evaluate.hearing import (
    check_asr_has_work,
    check_recogniser,
    hear_replies,
    open_asr,
)
from earmark.evaluate.judges import Judge, Judges
from earmark.evaluate.metrics import metrics_of, open_metrics
from earmark.evaluate.options import RunOptions
from earmark.evaluate.plan import Plan, Step, describe_run, plan_each, run_folder
from earmark.evaluate.questions import Questions, fetch_paper_prompts, notes_on_paper, pose_questions
from earmark.evaluate.resolve import ResolvedBenchmark, select_items
from earmark.models.system import System, as_checkpoint, open_system
from earmark.results.run import Run
from earmark.runner.job import Job, Parts
from earmark.runner.runner import Runner
from earmark.runner.stopping import Budget, RepeatedFailureError
from earmark.scoring.own_metrics import OwnMetric
from earmark.store import hashes
from earmark.store.manifest import Settings, SystemEntry
from earmark.store.records import RecordKey
from earmark.store.stages import CONTROLS, transcript_stage
from earmark.types import Clip, Decoding, Item, Record, Request, Role, Skipped, picture_of, sound_of

if TYPE_CHECKING:
    from earmark.evaluate.variants import Variant


def evaluate_models(
    sources: Sequence[BenchmarkEntry], models: Sequence[object], options: RunOptions, show: ShowProgress
) -> Iterator[Run | Skipped]:
    """Plan each model's run on each benchmark now. The runs are carried out as the result is iterated."""
    if not sources or not models:
        raise InputError("Name at least one benchmark and one model.")
    if options.name is not None and len(models) > 1:
        raise InputError("--name is for one model. Give each of several its own in its SPEC, as name=NAME.")
    if options.step is None:
        return _evaluate(sources, models, options, show, Entry.resolve)
    from earmark.evaluate.checkpoints import each_undisturbed, resolve_once

    return each_undisturbed(partial(_evaluate, sources, models, options, show, resolve_once))


def _evaluate(
    sources: Sequence[BenchmarkEntry],
    models: Sequence[object],
    options: RunOptions,
    show: ShowProgress,
    resolve: Callable[[Entry], list[ResolvedBenchmark]],
) -> Iterator[Run | Skipped]:
    entries = entries_of(sources, options)
    benchmarks = [resolve(entry) for entry in entries]
    judges = open_judges(entries, benchmarks)
    for entry, its, its_judges in zip(entries, benchmarks, judges, strict=True):
        with entry.reading():
            its_judges.require_judge([each.benchmark for each in its if not each.absent])
    fetch_paper_prompts(entries, benchmarks)
    added = open_once(entries, _open_metrics, "metrics")
    recognisers = open_once(entries, open_asr, "asr")
    with using_encoding(options.encoding):
        systems = [as_checkpoint(open_system(model), options.name, options.step) for model in models]

    planned: list[Plan | Skipped] = []
    for entry, its, its_judges, its_added, asr in zip(
        entries, benchmarks, judges, added, recognisers, strict=True
    ):
        with entry.reading():
            planned += plan_each(
                its, partial(_plan_runs, systems, its_judges, its_added, asr, entry.options, show)
            )
    if any(recognisers) and options.controls is None:
        check_asr_has_work(systems, [each.manifest for each in planned if isinstance(each, Plan)])
    if any(entry.options.speaker_model for entry in entries):
        from earmark.evaluate.synthesis import check_speaker_model_has_work

        check_speaker_model_has_work([each.manifest for each in planned if isinstance(each, Plan)])
    results = execute_all(planned, options, show, Budget(options.max_cost))
    if not options.fail_if_worse:
        return results
    from earmark.evaluate.against import gated

    return gated(results)


def _open_metrics(options: RunOptions) -> list[OwnMetric]:
    with concerning(options.metrics):
        return open_metrics(options.metrics)


def _plan_runs(
    systems: Sequence[System],
    judges: Judges,
    added: Sequence[OwnMetric],
    asr: System | None,
    options: RunOptions,
    show: ShowProgress,
    resolved: ResolvedBenchmark,
    dataset: Dataset,
) -> list[Plan]:
    items, its_judges = select_items(resolved, dataset, options), judges.of(resolved.benchmark)
    metrics = metrics_of(resolved.benchmark, added)
    examples: Mapping[str, Sequence[Item]] = {}
    if options.shots:
        from earmark.evaluate.examples import find_examples

        with show(resolved.benchmark.name) as progress:
            examples = find_examples(resolved, dataset, items, options, progress)
    return [
        _plan_run(resolved, dataset, items, examples, system, its_judges, metrics, asr, options)
        for system in systems
    ]


def _plan_run(
    resolved: ResolvedBenchmark,
    dataset: Dataset,
    items: Sequence[Item],
    examples: Mapping[str, Sequence[Item]],
    system: System,
    judges: Sequence[Judge],
    metrics: Sequence[OwnMetric],
    asr: System | None,
    options: RunOptions,
) -> Plan:
    benchmark = resolved.benchmark.for_model(system.spec)
    questions = pose_questions(benchmark, items, examples, system, options)
    items = questions.items  # the authors' prompt may list the choices in another order
    settings = _settings(benchmark, questions, options)
    check_recogniser(system, asr, asked_to_speak=settings.reply is not None)
    variants: Sequence[Variant] = ()
    if options.through or options.degrade or options.controls is not None:
        from earmark.evaluate.variants import plan_variants  # it imports the codecs

        variants = plan_variants(questions, options)
        settings.variants = {variant.name: variant.identity for variant in variants}
        settings.audit = options.controls is not None

    other_systems = [
        system.transcriber,
        asr,
        *(each.transcriber for each in variants),
        *(each.system for each in judges),
    ]
    speaker = system if settings.reply else None
    Budget(options.max_cost).check_prices([system, *filter(None, other_systems)], speaker)

    manifest = describe_run(resolved, dataset, items, SystemEntry.of(system), settings, options)
    manifest.variants = [variant.name for variant in variants]
    manifest.judges = {judge.id: judge.describe() for judge in judges}
    manifest.inputs += options.input_files
    manifest.notes += notes_on_paper(benchmark, options)
    manifest.keywords = options.keyword_list
    steps: list[Step] = [partial(_answer, benchmark, questions)]
    steps += [partial(_answer_variant, benchmark, system, variant) for variant in variants]
    steps.append(partial(hear_replies, asr))
    last_steps: list[Step] = []
    if benchmark.kind == "synthesis":
        from earmark.evaluate.synthesis import SoundMetrics

        sound = SoundMetrics.open(items, options.speaker_model)
        sound.describe_in(manifest)
        last_steps.append(sound.measure)
    folder = run_folder(manifest, items, options.out_folder)
    plan = Plan(folder, manifest, items, steps, judges, metrics=metrics, last_steps=last_steps)
    if options.against is None and options.until is None:
        return plan
    from earmark.evaluate.against import plan_decision

    return plan_decision(plan, benchmark, asr, options)


def _settings(benchmark: Benchmark, questions: Questions, options: RunOptions) -> Settings:
    settings = Settings(
        prompt=questions.prompt,
        paper=questions.paper,
        system=questions.system_prompt,
        decoding=hashes.decoding_settings(questions.decoding),
        shots=options.shots or None,
        media=options.media,
        reply="audio" if any(job.request.reply == "audio" for job in questions.jobs) else None,
        departures=hashes.model_departures(
            benchmark.decoding,
            questions.decoding,
            own_prompt=questions.paper is None and questions.prompt != benchmark.prompt,
        ),
    )
    if questions.replaces_system_prompt:
        settings.departures.append(hashes.system_prompt_departure(questions.system_prompt))
    if options.shots:
        settings.departures.append(hashes.shots_departure(options.shots))
    if any(clip.kind != "audio" for job in questions.jobs for clip in job.clips):
        accepts = questions.system.accepts
        settings.pictures = hashes.pictures_setting(None if accepts.video_formats else accepts.frames)
    return settings


def _answer(benchmark: Benchmark, questions: Questions, runner: Runner) -> None:
    system = questions.system
    _ask(benchmark, system, _transcribed(runner, runner.due(questions.jobs), system.transcriber), runner)


def _ask(benchmark: Benchmark, system: System, jobs: Sequence[Job], runner: Runner) -> None:
    if benchmark.clip_by_clip:
        from earmark.evaluate.chunks import answer_chunks

        jobs = answer_chunks(runner, system, jobs)
    runner.run_stage("Answering", system, jobs)


def _answer_variant(benchmark: Benchmark, system: System, variant: "Variant", runner: Runner) -> None:
    jobs = _transcribed(runner, variant.make_jobs(runner), variant.transcriber or system.transcriber)
    try:
        _ask(benchmark, system, jobs, runner)
    except RepeatedFailureError as error:
        # A model may be unable to take a control at all, as OpenAI's audio models are a text alone.
        has_replied = any(job.key in runner.records and runner.outcome(job).reply for job in jobs)
        if variant.name not in CONTROLS or has_replied:
            raise
        runner.record_settled([job.failure(error.reason) for job in jobs])


def _transcribed(runner: Runner, jobs: Sequence[Job], transcriber: System | None) -> Sequence[Job]:
    """The first half of a cascade: the jobs with each clip's sound replaced by its words."""
    if transcriber is None:
        return jobs
    asked = [each for job in jobs for each in _transcript_jobs(job, transcriber)]
    runner.run_stage("Transcribing", transcriber, asked)
    return runner.record_settled([_with_transcripts(job, transcriber, runner.records) for job in jobs])


def _transcript_jobs(job: Job, transcriber: System) -> list[Job]:
    request = Request((), transcriber.decoding(Decoding()), job.item_id, language=job.request.language)
    instruction = (TRANSCRIBE,) if transcriber.accepts.text else ()
    return [
        Job(transcript_stage(number), job.basis, (sound_of(clip), *instruction), request, job.variant)
        for number, clip in enumerate(job.sounds, 1)
    ]


def _with_transcripts(job: Job, transcriber: System, records: Mapping[RecordKey, Record]) -> Job | Record:
    """A record is the job's outcome, where its words could not be had."""
    words = []
    for asked in _transcript_jobs(job, transcriber):
        record = records[asked.key]
        if record.reply is None:
            return job.failure(f"no transcript: {record.error}")
        if record.reply.finish == "refused":
            return Record(*job.key, job.basis, reply=replace(record.reply, usage={}))
        words.append(record.reply.text.strip())
    transcripts = iter(words)
    return job.changing(lambda parts, role: _in_words(parts, role, transcripts), examples=True)


def _in_words(parts: Parts, role: Role, transcripts: Iterator[str]) -> Parts:
    if role == "assistant":  # a model would copy the label into its reply
        heard = [
            next(transcripts) for part in parts if isinstance(part, Clip) and part.kind != "silent_video"
        ]
        return join_text([part for part in parts if isinstance(part, str)] or heard)
    pieces: list[str | Clip] = []
    for part in parts:
        if isinstance(part, str) or part.kind == "silent_video":
            pieces.append(part)
            continue
        if part.kind == "video":
            pieces.append(picture_of(part))
        pieces.append(f'Transcript of the audio: "{next(transcripts)}"')
    return join_text(pieces)
