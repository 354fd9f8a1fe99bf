"""Code each 16 kHz clip with Opus, in memory, and score it. Prints PESQ and STOI by id."""

import csv
import json
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from pesq import pesq
from pystoi import stoi


def through_opus(samples: np.ndarray, rate_hz: int, bit_rate: int) -> np.ndarray:
    encoder, decoder = av.CodecContext.create("libopus", "w"), av.CodecContext.create("opus", "r")
    encoder.sample_rate, encoder.layout, encoder.format = rate_hz, "mono", "s16"
    encoder.bit_rate, encoder.time_base = bit_rate, Fraction(1, rate_hz)
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate, frame.pts = rate_hz, 0
    packets = [*encoder.encode(frame), *encoder.encode(None), None]
    decoder.layout, decoder.extradata = "mono", encoder.extradata
    frames = [frame for packet in packets for frame in decoder.decode(packet)]
    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return soxr.resample(decoded, frames[0].sample_rate, rate_hz)[: len(samples)]


def main(table: Path, bit_rate: int) -> None:
    scores = {}
    for row in csv.DictReader(table.read_text().splitlines()):
        original, rate_hz = soundfile.read(table.parent / row["file"], dtype="float32")
        coded = through_opus(original, rate_hz, bit_rate)
        original = original[: len(coded)]
        scores[row["id"]] = {
            "pesq": pesq(rate_hz, original, coded, "wb"),
            "stoi": float(stoi(original, coded, rate_hz)),
        }
    print(json.dumps(scores))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
