"""A small AV-SpeakerBench in its real layout, and a stand-in model that answers from what reaches it."""

import csv
import re
from typing import NamedTuple

from tests.support.media import beep_track, count_beeps, shape_colour, write_audio, write_video

REPO = "plnguyen2908/AV-SpeakerBench"
VIDEOS = {"redtwo": ("red", 2), "redthree": ("red", 3), "bluethree": ("blue", 3)}
"""By id, the square's colour and the number of beeps. The first two have the same pictures."""

_BEEPS = {
    "category": "Audio-centric",
    "sub_category": "Speech",
    "task_id": "Speech Counting",
    "question": "How many beeps are there?",
    "choices": "['A. 1', 'B. 2', 'C. 3', 'D. 4']",
}
_COLOUR = {
    "category": "Visual-centric",
    "sub_category": "Looks",
    "task_id": "Attribute Recognition",
    "question": "What colour is the square?",
    "choices": "['A. green', 'B. yellow', 'C. blue', 'D. red']",
}
_ANSWERS = {2: "B", 3: "C", "blue": "C", "red": "D"}


def question_rows():
    """For each video, a question on its beeps (`ID_0`) and one on its colour (`ID_1`)."""
    return [
        {
            "question_id": f"{video}_{number}",
            "video_id": video,
            **asked,
            "answer": _ANSWERS[truth],
            "start_time": "01:10",
            "end_time": "01:11",
            "audio_visual_path": f"audiovisual/{video}_70_71.mp4",
            "visual_path": f"visual_only/{video}_70_71.mp4",
            "audio_path": f"audio_only/{video}_70_71.wav",
        }
        for video, (colour, beeps) in VIDEOS.items()
        for number, (asked, truth) in enumerate([(_BEEPS, beeps), (_COLOUR, colour)])
    ]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_snapshot(folder):
    for video, (colour, beeps) in VIDEOS.items():
        write_video(folder / f"audiovisual/{video}_70_71.mp4", colour, beeps, seconds=1)
        write_video(folder / f"visual_only/{video}_70_71.mp4", colour, seconds=1, sound=False)
        write_audio(folder / f"audio_only/{video}_70_71.wav", beep_track(beeps, 1))
    write_rows(folder / "test.csv", question_rows())
    return folder


class Perceived(NamedTuple):
    beeps: int | None
    """None if the request held no sound at all."""
    colour: str | None
    """None if it held no pictures."""


def perceive(call):
    files = [*call.audio, *call.videos, *call.images]
    tracks = [beeps for beeps in map(count_beeps, files) if beeps is not None]
    assert len(tracks) <= 1, "the sound came twice"
    return Perceived(next(iter(tracks), None), next(filter(None, map(shape_colour, files)), None))


def answer_truthfully(call):
    """A handler for either stand-in server. It takes a transcript's word for the beeps."""
    beeps, colour = perceive(call)
    if transcript := re.search(r"I heard (\d) beeps", call.text):
        beeps = transcript[1]
    found = re.search(rf"^([A-D])\. {beeps if 'How many' in call.text else colour}$", call.text, re.MULTILINE)
    return found[1] if found else "I cannot tell."
