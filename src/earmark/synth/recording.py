"""Speak each turn once, and join the turns of each script."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earmark.digest import digest
from earmark.errors import StoppedError
from earmark.media.audio import decode_audio, encode_audio
from earmark.models.system import System
from earmark.runs.jobs import Job
from earmark.runs.products import MediaShelf
from earmark.runs.runner import Runner
from earmark.synth.folder import SetFolder, save_new
from earmark.synth.script import Script
from earmark.types import Audio, Request

_RATE_HZ = 16_000
_PAUSE_SAMPLES = _RATE_HZ // 5
_GAIN = 0.8  # resampling overshoots the peaks


def record(runner: Runner, speaker: System, scripts: Sequence[Script], folder: SetFolder) -> None:
    unspoken = [script for script in scripts if not folder.audio(script).exists()]
    jobs = {
        turn: Job("speak", digest(turn), turn, Request((), item_id=digest(turn)))
        for script in unspoken
        for turn in script.turns
    }
    shelf = MediaShelf()
    runner.run_stage("Speaking", speaker, list(jobs.values()), shelf=shelf)
    if errors := [error for job in jobs.values() if (error := runner.outcome(job).error)]:
        raise StoppedError(
            f"Speech failed for {len(errors)} of {len(jobs)} turns: {errors[0].rstrip('.')}. "
            "The same command tries those again."
        )
    for script in unspoken:
        files = (Path(shelf.clip(runner.outcome(jobs[turn])).path) for turn in script.turns)
        turns = [np.pad(decode_audio(file, _RATE_HZ).samples, _PAUSE_SAMPLES) for file in files]
        save_new(folder.audio(script), encode_audio(Audio(_GAIN * np.concatenate(turns), _RATE_HZ), "wav"))
