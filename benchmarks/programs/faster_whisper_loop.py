"""Transcribe one clip at a time, greedily and in float32, on every core. Prints the transcripts by id."""

import csv
import json
import os
import sys
from pathlib import Path

from faster_whisper import WhisperModel


def main(table: Path, folder: str, limit: int | None) -> None:
    model = WhisperModel(folder, "cpu", compute_type="float32", cpu_threads=len(os.sched_getaffinity(0)))
    transcripts = {}
    for row in list(csv.DictReader(table.read_text().splitlines()))[:limit]:
        segments, _ = model.transcribe(
            str(table.parent / row["file"]),
            language="en",
            beam_size=1,
            temperature=0,
            without_timestamps=True,
            condition_on_previous_text=False,
        )
        transcripts[row["id"]] = "".join(segment.text for segment in segments).strip()
    print(json.dumps(transcripts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else None)
