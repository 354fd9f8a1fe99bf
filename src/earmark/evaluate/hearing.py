"""Spoken replies: who may be asked for them, and the stage in which `--asr` writes down what they say."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from earmark.benchmarks.prompts import TRANSCRIBE
from earmark.errors import InputError, StoppedError
from earmark.evaluate.options import RunOptions
from earmark.models.system import System, open_recogniser
from earmark.results.scores import benchmark_of
from earmark.results.speech import NOT_HEARD, as_heard, spoken_records
from earmark.runner.job import Job
from earmark.runner.runner import Runner
from earmark.store.folder import StoredRun
from earmark.store.hashes import recogniser_id
from earmark.store.manifest import Manifest, RecogniserEntry
from earmark.store.speech import require_speech_files, speech_clip
from earmark.store.stages import OWN_TEXT, heard_basis, heard_stage
from earmark.types import ORIGINAL, Decoding, Request

_ADD_ASR = "--asr SPEC, such as --asr hf:openai/whisper-base"


def check_speaker(system: System, request: Request) -> None:
    """Refuse a model that cannot give the kind of reply that the request asks for."""
    speaks = system.model.speaks
    if speaks == "only recites" and request.say is None:
        raise InputError(
            f"{system.label} only reads a text aloud, and answers no questions. Give it a table with the "
            "column say."
        )
    if speaks == "never" and request.reply == "audio":
        otherwise = (
            ". The data was read as texts to speak; a model that listens needs a table with the column audio"
            if request.say
            else ", or leave --reply audio out"
        )
        raise InputError(
            f"{system.label} cannot speak. Name a model that does, or a python: function that returns an "
            f"earmark.Audio{otherwise}."
        )


def open_asr(options: RunOptions) -> System | None:
    return None if options.asr is None else open_recogniser(options.asr)


def check_recogniser(system: System, asr: System | None, *, asked_to_speak: bool) -> None:
    if asr is None and (asked_to_speak or system.model.speaks == "always"):
        raise InputError(
            f"{system.label} replies aloud, and what it says is scored from a transcript. Add {_ADD_ASR}."
        )


def check_asr_has_work(systems: Iterable[System], manifests: Iterable[Manifest]) -> None:
    """The runs of these systems name an `--asr`. Text must not be taken for a score of speech."""
    may_speak = any(system.model.speaks in ("perhaps", "always") for system in systems)
    if not may_speak and not any(manifest.settings.reply for manifest in manifests):
        raise InputError(
            "--asr transcribes spoken replies, and none are asked for. Add --reply audio; or, to put a "
            'recogniser before a language model, write --model "ASR+LM".'
        )


def describe_recogniser(asr: System) -> RecogniserEntry:
    own_id = recogniser_id(asr.fingerprint, asr.overrides)
    return RecogniserEntry(id=own_id, name=asr.label, spec=asr.spec)


def require_speech(run: StoredRun) -> None:
    """Before `score RUN --asr`, which could otherwise only replace transcripts by failures."""
    if not run.manifest.spoken:
        raise InputError(f"--asr transcribes spoken replies, and {run.folder} has none.")
    require_speech_files(run.folder, (record.speech for _, record in spoken_records(run) if record.speech))


def hear_replies(asr: System | None, runner: Runner) -> None:
    """Transcribe every spoken reply of the run, in each variant. A run with none is left as it is."""
    run, manifest = runner.run, runner.manifest
    if not manifest.spoken:
        if asr is not None and not manifest.settings.audit:
            manifest.notes.append("No reply was spoken, so --asr had nothing to transcribe. Text is scored.")
        return
    replies = [record.reply for _, record in spoken_records(run) if record.variant == ORIGINAL]
    if OWN_TEXT not in manifest.variants and any(reply and reply.text.strip() for reply in replies):
        manifest.variants.append(OWN_TEXT)
    if asr is not None:
        manifest.recogniser = describe_recogniser(asr)
    runner.writer.save_manifest()
    if asr is not None:
        runner.run_stage("Transcribing the replies", asr, list(_jobs(run, asr)))
    elif any(as_heard(run, record).error == NOT_HEARD for _, record in spoken_records(run)):
        raise _no_recogniser(run.folder, manifest.system.name)


def _jobs(run: StoredRun, asr: System) -> Iterator[Job]:
    stage, decoding = heard_stage(describe_recogniser(asr).id), asr.decoding(Decoding())
    # An item's language is that of its own speech. An answer, such as a translation, may be in another.
    is_in_its_language = benchmark_of(run).word_for_word
    instruction = (TRANSCRIBE,) if asr.accepts.text else ()
    for item, record in spoken_records(run):
        # A recogniser invents words on silence, and may never come to the end of an endless reply.
        if record.speech and not record.speech.fault:
            request = Request((), decoding, item.id, language=item.language if is_in_its_language else None)
            parts = (speech_clip(run.folder, record.speech), *instruction)
            yield Job(stage, heard_basis(record), parts, request, record.variant)


def _no_recogniser(folder: Path, system: str) -> StoppedError:
    return StoppedError(
        f"{system} replied aloud, and what it says is scored from a transcript. Its audio is saved. "
        f"To score it, run: earmark score {folder} {_ADD_ASR}"
    )
