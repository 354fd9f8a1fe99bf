"""Sending one request to a hosted back end, as the runner would."""

import asyncio
import io

import numpy as np
import soundfile

from earmark.types import Frames, MediaFile, Request

# The adapters never look inside a video, so its first box is enough.
_MP4 = b"\0\0\0\x10ftypisom\0\0\0\0"
VIDEO = MediaFile(_MP4 + b"with sound", "mp4", "video", 1.0)
SILENT_VIDEO = MediaFile(_MP4 + b"without", "mp4", "silent_video", 1.0)
RED_THEN_BLUE = Frames(
    np.array([[[[255, 0, 0]] * 16] * 16, [[[0, 0, 255]] * 16] * 16], np.uint8), (0.25, 0.75), 1.0
)


def noise(duration_s=0.1, format="wav", seed=0):
    samples = np.random.default_rng(seed).integers(-9000, 9000, int(duration_s * 16_000), np.int16)
    file = io.BytesIO()
    soundfile.write(file, samples, 16_000, format=format)
    return MediaFile(file.getvalue(), format, "audio", duration_s)


def ask(model, *parts, **fields):
    async def send_and_close():
        try:
            return await model.send(Request(parts or ("Which?",), **fields))
        finally:
            await model.close()

    return asyncio.run(send_and_close())
