"""The script that people write for one WER. Prints it."""

import json
import sys
from pathlib import Path

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer


def main(transcripts: Path) -> None:
    normalise = EnglishTextNormalizer()
    rows = [json.loads(line) for line in transcripts.read_text().splitlines()]
    print(
        jiwer.wer([normalise(row["text"]) for row in rows], [normalise(row["model_output"]) for row in rows])
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
