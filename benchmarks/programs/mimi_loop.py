"""Code each 16 kHz clip whole with eight of Mimi's codebooks, and score it. Prints PESQ and STOI by id."""

import csv
import json
import sys
from pathlib import Path

import soundfile
import soxr
import torch
from pesq import pesq
from pystoi import stoi
from transformers import MimiModel


@torch.inference_mode()
def main(table: Path, hub_id: str) -> None:
    model, scores = MimiModel.from_pretrained(hub_id, dtype=torch.float32).eval(), {}
    for row in csv.DictReader(table.read_text().splitlines()):
        original, rate_hz = soundfile.read(table.parent / row["file"], dtype="float32")
        waveform = torch.from_numpy(soxr.resample(original, rate_hz, model.config.sampling_rate))
        output = model(waveform[None, None], num_quantizers=8).audio_values.flatten().numpy()
        coded = soxr.resample(output, model.config.sampling_rate, rate_hz)[: len(original)]
        scores[row["id"]] = {
            "pesq": pesq(rate_hz, original, coded, "wb"),
            "stoi": float(stoi(original, coded, rate_hz)),
        }
    print(json.dumps(scores))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
