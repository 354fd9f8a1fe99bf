"""Questions about generated sounds and music, which no transcript can answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from starter.signals import Samples, beep, hiss, in_turn, knock, note, sweep

PLACES = ("first", "second", "third", "fourth")
COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5}
PENTATONIC = (60, 62, 64, 67, 69, 72, 74, 76, 79)
SLOW_TO_FAST_S = (0.8, 0.6, 0.45, 0.33, 0.24, 0.17, 0.12, 0.08)


@dataclass(frozen=True)
class SoundQuestion:
    """A question and, for each of its choices, the clip that makes that choice right."""

    id: str
    domain: str
    skill: str
    question: str
    clips: Mapping[str, Samples]


def odd_one_out(odd: Samples, others: Sequence[Samples]) -> dict[str, Samples]:
    return {place: in_turn([*others[:index], odd, *others[index:]]) for index, place in enumerate(PLACES)}


def melody(midi_pitches: Sequence[int]) -> Samples:
    return in_turn([note(pitch, 0.35) for pitch in midi_pitches], 0.1)


def pulse(gaps_s: Sequence[float]) -> Samples:
    return in_turn([note(72, 0.1)] * (len(gaps_s) + 1), gaps_s)


SOUND_QUESTIONS = (
    SoundQuestion(
        "beeps",
        "sound",
        "counting",
        "How many beeps are there?",
        {word: in_turn([beep()] * count) for word, count in COUNTS.items()},
    ),
    SoundQuestion(
        "knocks",
        "sound",
        "counting",
        "How many knocks are there?",
        {word: in_turn([knock()] * count) for word, count in COUNTS.items()},
    ),
    SoundQuestion(
        "bursts",
        "sound",
        "counting",
        "How many bursts of hiss follow the beep?",
        {word: in_turn([beep(), *[hiss()] * count]) for word, count in COUNTS.items()},
    ),
    SoundQuestion(
        "sweep",
        "sound",
        "pitch",
        "What does the pitch of the tone do?",
        {
            "rises throughout": in_turn([sweep((300, 1500))]),
            "falls throughout": in_turn([sweep((1500, 300))]),
            "rises, then falls": in_turn([sweep((300, 1500, 300))]),
            "falls, then rises": in_turn([sweep((1500, 300, 1500))]),
        },
    ),
    SoundQuestion(
        "hiss",
        "sound",
        "contrast",
        "Which of the four sounds is a hiss rather than a tone?",
        odd_one_out(hiss(0.6), [beep(660, 0.6)] * 3),
    ),
    SoundQuestion(
        "loudest-beep",
        "sound",
        "contrast",
        "Which of the four beeps is the loudest?",
        odd_one_out(beep(740, 0.5), [0.15 * beep(740, 0.5)] * 3),
    ),
    SoundQuestion(
        "notes",
        "music",
        "counting",
        "How many notes are played?",
        {
            word: in_turn([note(pitch) for pitch in (60, 67, 64, 72, 69)[:count]], 0.3)
            for word, count in COUNTS.items()
        },
    ),
    SoundQuestion(
        "highest-note",
        "music",
        "pitch",
        "Which of the four notes is the highest?",
        odd_one_out(note(79), [note(64), note(60), note(67)]),
    ),
    SoundQuestion(
        "lowest-note",
        "music",
        "pitch",
        "Which of the four notes is the lowest?",
        odd_one_out(note(57), [note(72), note(76), note(69)]),
    ),
    SoundQuestion(
        "melody",
        "music",
        "pitch",
        "How does the melody move?",
        {
            "up all the way": melody(PENTATONIC),
            "down all the way": melody(PENTATONIC[::-1]),
            "up, then down": melody((60, 64, 67, 72, 76, 72, 67, 64, 60)),
            "down, then up": melody((76, 72, 67, 64, 60, 64, 67, 72, 76)),
        },
    ),
    SoundQuestion(
        "longest-note",
        "music",
        "contrast",
        "Which of the four notes is held the longest?",
        odd_one_out(note(67, 1.6), [note(67, 0.3)] * 3),
    ),
    SoundQuestion(
        "tempo",
        "music",
        "contrast",
        "What does the tempo do?",
        {
            "speeds up throughout": pulse(SLOW_TO_FAST_S),
            "slows down throughout": pulse(SLOW_TO_FAST_S[::-1]),
            "speeds up, then slows down": pulse((0.7, 0.4, 0.2, 0.08, 0.08, 0.2, 0.4, 0.7)),
            "slows down, then speeds up": pulse((0.08, 0.2, 0.4, 0.7, 0.7, 0.4, 0.2, 0.08)),
        },
    ),
)
