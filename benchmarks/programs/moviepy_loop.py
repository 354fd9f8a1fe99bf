"""Take eight frames and 16 kHz sound from each span, into memory. Prints a description by id."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from moviepy import VideoFileClip

_FRAMES = 8
_RATE_HZ = 16_000


def main(table: Path) -> None:
    seen = {}
    for row in csv.DictReader(table.read_text().splitlines()):
        with VideoFileClip(row["video"], audio_fps=_RATE_HZ) as video:
            span = video.subclipped(float(row["start"]), float(row["end"]))
            times_s = [(index + 0.5) * span.duration / _FRAMES for index in range(_FRAMES)]
            images = np.stack([span.get_frame(time_s) for time_s in times_s])
            sound = span.audio.to_soundarray(fps=_RATE_HZ).mean(axis=1)
        pixels = images[:, 20::40, 20::40, 1].ravel().tolist()
        seen[row["id"]] = {"shape": images.shape, "pixels": pixels, "samples": len(sound)}
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
