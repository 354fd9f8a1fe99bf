"""From scripts to a folder that holds an own table, its audio and its provenance."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from earmark.data.files import replacing
from earmark.digest import digest
from earmark.errors import InputError, StoppedError
from earmark.media.audio import decode_audio, encode_audio
from earmark.models.system import System, open_system
from earmark.runs.formats import Manifest
from earmark.runs.jobs import Job
from earmark.runs.options import Options
from earmark.runs.products import MediaShelf
from earmark.runs.runner import Progress, Runner
from earmark.runs.store import open_for_writing
from earmark.synth import templates
from earmark.synth.templates import Script
from earmark.synth.voices import open_speech
from earmark.synth.writing import Authors, ConversationBrief, RoleBrief
from earmark.types import Audio, Request
from earmark.version import VERSION

_RATE_HZ = 16_000
_PAUSE_SAMPLES = _RATE_HZ // 5
_GAIN = 0.8  # resampling overshoots the peaks


def build(
    kind: str,
    folder: Path,
    progress: Progress,
    *,
    count: int,
    seed: int,
    writer: object,
    validator: object,
    speech: str,
    voices: Sequence[str],
) -> Path:
    if kind not in ("conversations", "roles"):
        raise InputError(f'"{kind}" is no kind of set. Choose conversations or roles.')
    if (writer is None) != (validator is None):
        raise InputError("--writer and --validator go together: the second model checks the first.")
    speaker, names = open_speech(speech, voices)
    if count < 1 or len(set(names)) < max(2, len(names)):
        raise InputError("A set needs a --count of at least 1, and two or more voices, all different.")
    sentences = templates.neutral_sentences(seed)
    if kind == "roles" and writer is None and count > len(sentences):
        raise InputError(f"The templates hold {len(sentences)} sentences. For more, add --writer.")
    models = [open_system(model) for model in (writer, validator) if model is not None]
    if any(model.transcriber or not model.accepts.text for model in models):
        raise InputError("--writer and --validator take language models.")
    settings = {"kind": kind, "count": count, "seed": seed, "speech": speaker.spec, "voices": names}
    settings |= dict(zip(("writer", "validator"), (model.model_spec for model in models), strict=False))
    work, options = folder / ".work", Options(out=folder / ".work", seed=seed)
    _check_is_ours(folder, settings)
    with open_for_writing(
        work, Manifest(benchmark="synth", system={}, settings=settings, data={}), ()
    ) as log:
        runner = Runner(log, options, progress)
        premises = [templates.draw_premise(n, seed, len(names)) for n in range(count) if kind != "roles"]
        rejections: Mapping[str, int] = {}
        if models:
            authors = Authors(runner, models[0], models[1], seed)
            scripts = authors.write(
                [*map(ConversationBrief, premises)]
                if premises
                else [RoleBrief(n, seed, names) for n in range(count)]
            )
            rejections = authors.rejections
        elif premises:
            scripts = [*map(templates.templated_conversation, premises)]
        else:
            scripts = [
                made for n in range(count) for made in templates.role_scripts(n, sentences[n], seed, names)
            ]
        if not scripts:
            raise StoppedError(f"Every draft was rejected ({dict(rejections)}). Try other models.")
        _record(runner, speaker, names, scripts, folder)
        validation = "machine-validated" if models else "right by construction"
        provenance = {
            "synthetic": True,
            "validation": validation,
            "earmark": VERSION,
            "settings": settings,
            "items": len(scripts),
            "rejections": rejections,
            "transcripts": {
                made.id: [(names[voice], words) for voice, words in made.turns] for made in scripts
            },
        }
        _save(folder / "provenance.json", json.dumps(provenance, indent=2).encode())
        _save(folder / "items.jsonl", "".join(_row(made, validation) for made in scripts).encode())
    return folder / "items.jsonl"


def _check_is_ours(folder: Path, settings: Mapping[str, Any]) -> None:
    with suppress(OSError, ValueError, KeyError):
        if json.loads((folder / ".work/manifest.json").read_bytes())["settings"] == settings:
            return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files, or a set with other settings. Choose another --to.")


def _record(
    runner: Runner, speaker: System, voices: Sequence[str], scripts: Sequence[Script], folder: Path
) -> None:
    jobs = {
        turn: Job("speak", digest(turn), (voices[turn[0]], turn[1]), Request((), item_id=digest(turn)))
        for script in scripts
        for turn in script.turns
    }
    shelf = MediaShelf()
    runner.run_stage("Speaking", speaker, list(jobs.values()), shelf=shelf)
    if errors := [error for job in jobs.values() if (error := runner.outcome(job).error)]:
        raise StoppedError(f"{len(errors)} turns were not spoken: {errors[0]} The same command tries again.")
    for script in scripts:
        files = (Path(shelf.clip(runner.outcome(jobs[turn])).path) for turn in script.turns)
        turns = [np.pad(decode_audio(file, _RATE_HZ).samples, _PAUSE_SAMPLES) for file in files]
        _save(
            folder / f"audio/{script.id}.wav",
            encode_audio(Audio(_GAIN * np.concatenate(turns), _RATE_HZ), "wav"),
        )


def _row(script: Script, validation: str) -> str:
    row = {"id": script.id, "audio": f"audio/{script.id}.wav", "question": script.question}
    tags = {**script.tags, "language": "en", "origin": f"synthetic, {validation}"}
    return json.dumps({**row, "choices": script.choices, "answer": script.answer, **tags}) + "\n"


def _save(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise StoppedError(f"Cannot write {path}: {error.strerror}. Mend that, and run it again.") from error
