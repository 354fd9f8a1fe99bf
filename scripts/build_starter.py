"""Rebuild the items and audio of the built-in `starter` benchmark.

    pip install -e . piper-tts==1.8.0
    python scripts/build_starter.py [FOLDER]

No question is written with an answer. A seeded draw picks one of its choices and the audio is then
made to agree, so neither the wording nor the order of the choices can favour the right one.
"""

import argparse
import json
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import soundfile
from starter.signals import RATE_HZ, Samples
from starter.sounds import SOUND_QUESTIONS
from starter.spoken import SPOKEN_QUESTIONS
from starter.voice import load_voice, speak

PACKAGED_FOLDER = Path(__file__).resolve().parents[1] / "src/earmark/benchmarks/starter_data"
CHOICE_COUNT = 4
# MP3 overshoots the original peaks, so leave it room.
GAIN = 0.7
# 48 kbit/s. At a constant rate, a file's size says nothing about what is in it.
MP3_SETTINGS = {"bitrate_mode": "CONSTANT", "compression_level": 0.73}


@dataclass(frozen=True)
class BuiltItem:
    id: str
    question: str
    choices: list[str]
    answer: str
    domain: str
    skill: str
    samples: Samples


def balanced_positions(count: int, seed: str) -> list[int]:
    return random.Random(seed).sample([index % CHOICE_COUNT for index in range(count)], count)


def spoken_items() -> Iterator[BuiltItem]:
    voice = load_voice()
    positions = balanced_positions(len(SPOKEN_QUESTIONS), seed="spoken")
    for spoken, position in zip(SPOKEN_QUESTIONS, positions, strict=True):
        # Seeded by id, so that rewording one question leaves the other clips as they are.
        draw = random.Random(spoken.id)
        choices = draw.sample(spoken.choices, CHOICE_COUNT)
        answer = choices[position]
        decoy = draw.choice([choice for choice in choices if choice != answer])
        samples = speak(voice, spoken.script.format(answer=answer, decoy=decoy))
        yield BuiltItem(spoken.id, spoken.question, choices, answer, "speech", spoken.skill, samples)


def sound_items() -> Iterator[BuiltItem]:
    positions = balanced_positions(len(SOUND_QUESTIONS), seed="sounds")
    for sound, position in zip(SOUND_QUESTIONS, positions, strict=True):
        # Not shuffled: "A. third, B. first" would test reading as much as hearing.
        choices = list(sound.clips)
        answer = choices[position]
        samples = sound.clips[answer]
        yield BuiltItem(sound.id, sound.question, choices, answer, sound.domain, sound.skill, samples)


def write_benchmark(items: Iterable[BuiltItem], folder: Path) -> None:
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    with (folder / "items.jsonl").open("w", encoding="utf-8", newline="\n") as table:
        for item in items:
            audio = f"audio/{item.id}.mp3"
            soundfile.write(folder / audio, GAIN * item.samples, RATE_HZ, **MP3_SETTINGS)
            row = {
                "id": item.id,
                "audio": audio,
                "question": item.question,
                "choices": item.choices,
                "answer": item.answer,
                "language": "en",
                "domain": item.domain,
                "skill": item.skill,
            }
            print(json.dumps(row), file=table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=PACKAGED_FOLDER, help="default: the package")
    folder = parser.parse_args().folder
    items = [*spoken_items(), *sound_items()]
    write_benchmark(items, folder)
    print(f"Wrote {len(items)} items to {folder}")


if __name__ == "__main__":
    main()
