"""Speaking the scripts: each turn is spoken once, by Piper or a service, and the turns are joined."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.digest import digest, seed_from
from earmark.errors import InputError, StoppedError
from earmark.media.audio import decode_audio, encode_audio
from earmark.models.system import System, open_system
from earmark.runner.job import Job
from earmark.runner.runner import Runner
from earmark.spec import parse_spec
from earmark.store.records import key_of
from earmark.store.speech import speech_clip
from earmark.synth.folder import SetFolder, save_new
from earmark.synth.scripts import Script, Turn
from earmark.types import Audio, Request

_OPENAI_VOICES = ("nova", "onyx")
_PIPER_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")

_RATE_HZ = 16_000
_PAUSE_SAMPLES = _RATE_HZ // 5
_GAIN = 0.8  # resampling overshoots the peaks


def open_speech(text: str, voices: Sequence[str]) -> tuple[str, list[str], dict[str, System]]:
    """What a set records of `--speech`, the voices, and the system of each."""
    if text == "piper":
        names = list(voices or _PIPER_VOICES)
        label, specs = text, [f"piper:{name}" for name in names]
    elif text.startswith("openai:"):
        names, spec = list(voices or _OPENAI_VOICES), parse_spec(text)
        api = "" if "api" in spec.options else ",api=speech"
        label, specs = str(spec), [f"{text}{api},voice={name}" for name in names]
    else:
        raise InputError("--speech takes piper, or openai:NAME[@URL].")
    systems = (replace(open_system(spec), provenance=None) for spec in specs)
    return label, names, dict(zip(names, systems, strict=True))


def speak(
    runner: Runner, speakers: Mapping[str, System], scripts: Sequence[Script], folder: SetFolder
) -> None:
    unspoken = [script for script in scripts if not folder.audio(script).exists()]
    jobs = {turn: _job(turn) for script in unspoken for turn in script.turns}
    for voice, speaker in speakers.items():
        runner.run_stage("Speaking", speaker, [job for turn, job in jobs.items() if turn[0] == voice])
    records = {turn: runner.outcome(job) for turn, job in jobs.items()}
    spoken = {turn: each.speech for turn, each in records.items() if each.speech and not each.speech.fault}
    if failed := [record for turn, record in records.items() if turn not in spoken]:
        faulty = {key_of(record) for record in failed if record.reply}
        runner.writer.set_aside(lambda record: key_of(record) in faulty)
        first = failed[0]
        reason = first.error or f"the audio is {first.speech.fault if first.speech else 'empty'}"
        raise StoppedError(
            f"Speech failed for {len(failed)} of {len(jobs)} turns: {reason.rstrip('.')}. "
            "The same command tries those again."
        )
    for script in unspoken:
        files = (Path(speech_clip(runner.run.folder, spoken[turn]).path) for turn in script.turns)
        turns = [np.pad(decode_audio(file, _RATE_HZ).samples, _PAUSE_SAMPLES) for file in files]
        save_new(folder.audio(script), encode_audio(Audio(_GAIN * np.concatenate(turns), _RATE_HZ), "wav"))


def _job(turn: Turn) -> Job:
    name, (_, words) = digest(turn), turn
    request = Request((), item_id=name, seed=seed_from(0, name), reply="audio", say=words)
    return Job("speak", name, (words,), request)
