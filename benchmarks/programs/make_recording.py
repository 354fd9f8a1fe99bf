"""Write an hour of sound in the format that the path names, by repeating the packets of half a minute."""

import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

_RATE_HZ = 48_000
_PIECE_S, _DURATION_S = 30, 3600
_CODECS = {".mp3": "libmp3lame", ".aac": "aac", ".m4a": "aac", ".opus": "libopus", ".webm": "libopus"}


def main(path: Path) -> None:
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, (1, _PIECE_S * _RATE_HZ)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(noise, format="fltp", layout="mono")
    frame.sample_rate, frame.pts = _RATE_HZ, 0
    with av.open(path, "w") as container:
        stream = container.add_stream(_CODECS[path.suffix], _RATE_HZ, layout="mono", bit_rate=64_000)
        piece = [bytes(packet) for packet in stream.encode(frame)]
        size = stream.codec_context.frame_size
        for number in range(_DURATION_S * _RATE_HZ // size):
            packet = av.Packet(piece[number % len(piece)])
            packet.stream, packet.time_base, packet.duration = stream, Fraction(1, _RATE_HZ), size
            packet.pts = packet.dts = number * size
            packet.is_keyframe = True
            container.mux(packet)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
