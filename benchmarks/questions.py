"""A made-up test: four-choice questions, each with a 10 s WAV of its own. The answer is always the first."""

import csv
import random
import wave
from pathlib import Path

_RATE_HZ = 16_000
SAMPLE_BYTES = 2 * 10 * _RATE_HZ
_CHOICES = {"choice_a": "rain", "choice_b": "wind", "choice_c": "a dog", "choice_d": "a bell"}


def question_table(work: Path, count: int) -> Path:
    """Made once and kept. Tables share their clips, which take 320 MB a thousand."""
    table, clips = work / f"questions-{count}.csv", work / "clips"
    if table.is_file():
        return table
    clips.mkdir(exist_ok=True)
    rows = [
        {
            "id": f"q{number}",
            "audio": _write_noise(clips / f"{number}.wav", seed=number),
            "question": f"What is heard in recording {number}?",
            **_CHOICES,
            "answer": _CHOICES["choice_a"],
        }
        for number in range(count)
    ]
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return table


def _write_noise(path: Path, seed: int) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, _RATE_HZ, 0, "NONE", ""))
        file.writeframes(random.Random(seed).randbytes(SAMPLE_BYTES))
    return path
