"""Eight frames and the sound from spans of 720p video, against moviepy."""

import csv
import json
import shutil
import subprocess
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.bench import EARMARK, PROGRAMS, Bench, program
from benchmarks.downloads import MOVIEPY
from benchmarks.outcome import Outcome, times_faster
from benchmarks.results import Agreement
from benchmarks.timing import Contender, race

_CLIPS = 10
_SPAN_S = 10
# Of 255. Two builds of FFmpeg round colours differently.
_PIXEL_TOLERANCE = 2


def measure(bench: Bench) -> Outcome:
    table = _video_table(bench.work / "videos")
    seen = Agreement("answer", lambda reply: json.loads(reply["text"]), _same_media)
    earmark = [EARMARK, "run", table, "--model", f"python:{PROGRAMS / 'viewer.py'}:Viewer", "--json"]
    python = MOVIEPY.executable(bench.work)
    contenders = {
        "Earmark": Contender(earmark, seen.note_earmark, warm_up=[*earmark, "--limit", 1]),
        "moviepy": Contender(
            [*program("moviepy_loop", python), table], seen.check_baseline, [python, "-c", "import moviepy"]
        ),
    }
    costs = race(contenders, bench.repeats, bench.work)
    return Outcome(costs, [times_faster(costs, "moviepy", at_least=2.5)])


def _video_table(folder: Path) -> Path:
    """Each row has a file of its own, with the same content, and a different span."""
    table, original = folder / "videos.csv", folder / "original.mp4"
    if table.is_file():
        return table
    folder.mkdir(exist_ok=True)
    subprocess.run([*program("make_video"), original], check=True)
    rows = [("id", "video", "start", "end", "question", "choices", "answer")]
    for number in range(_CLIPS):
        copy, start_s = shutil.copy(original, folder / f"{number}.mp4"), 1 + 3 * number
        rows.append((f"v{number}", copy, start_s, start_s + _SPAN_S, "Does it move?", "yes|no", "yes"))
    with table.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return table


def _same_media(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    differences = (abs(one - other) for one, other in zip(ours["pixels"], theirs["pixels"], strict=True))
    return (
        ours["shape"] == theirs["shape"]
        and fmean(differences) < _PIXEL_TOLERANCE
        and ours["samples"] == theirs["samples"]
    )
