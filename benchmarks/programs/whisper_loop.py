"""Transcribe one clip at a time, greedily and in float32. Prints the transcripts by id."""

import csv
import json
import sys
from pathlib import Path

import soundfile
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor


@torch.inference_mode()
def main(table: Path, hub_id: str) -> None:
    processor = WhisperProcessor.from_pretrained(hub_id)
    model = WhisperForConditionalGeneration.from_pretrained(hub_id, dtype=torch.float32).eval()
    transcripts = {}
    for row in csv.DictReader(table.read_text().splitlines()):
        samples, rate_hz = soundfile.read(table.parent / row["file"], dtype="float32")
        features = processor(samples, sampling_rate=rate_hz, return_tensors="pt").input_features
        (tokens,) = model.generate(features, language="en", task="transcribe")
        transcripts[row["id"]] = processor.decode(tokens, skip_special_tokens=True).strip()
    print(json.dumps(transcripts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
