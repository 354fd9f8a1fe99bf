"""What tests of the viewer's item pages share."""

from contextlib import ExitStack

import av
import numpy as np
import pytest

import earmark
from earmark.web.viewer.overview import ViewedRuns
from earmark.web.viewer.routes import viewer_server
from tests.support.media import COLOURS, tone, write_audio

HEARD = {
    "The cat sat on the old mat.": "The hat sat on old mat, now!",
    "A cat has nine lives.": "A hat has 9 lives.",
    "Dogs bark.": "dogs bark",
}
"""References, and what `transcribe` makes of each."""


@pytest.fixture
def serve():
    """From runs to their viewer's address. Name it before the page, whose last requests it must outlive."""
    with ExitStack() as servers:
        yield lambda runs: servers.enter_context(viewer_server(ViewedRuns(runs))).url


def transcribe(**options):
    def ear(request):
        return [*HEARD.values()][int(request.item_id[1:])]

    write_audio("said.wav", tone(300, 1))
    rows = [{"id": f"u{at}", "audio": "said.wav", "text": text} for at, text in enumerate(HEARD)]
    return earmark.run(rows, ear, progress=False, **options)


def write_coded_video(path, codec, pixels="yuv420p"):
    """A second of red, with no sound."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 5, options={"x265-params": "log-level=none"})
        stream.width, stream.height, stream.pix_fmt = 96, 64, pixels
        image = np.full((64, 96, 3), COLOURS["red"], np.uint8)
        for frame in [*(av.VideoFrame.from_ndarray(image, format="rgb24") for _ in range(5)), None]:
            container.mux(stream.encode(frame))
