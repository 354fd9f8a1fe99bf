"""Encode single pictures."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# FFmpeg's scale runs from 2, the finest, to 31.
_QUANTISER = 2


def jpeg_bytes(image: NDArray[np.uint8]) -> bytes:
    """Encode one RGB picture of shape (height, width, 3)."""
    import av
    import numpy as np
    from av.video.reformatter import ColorRange, Colorspace

    # JPEG readers assume full-range BT.601. Video's limited range would look washed out.
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24").reformat(
        format="yuv420p", dst_colorspace=Colorspace.ITU601, dst_color_range=ColorRange.JPEG
    )
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuv420p"
    encoder.color_range = ColorRange.JPEG
    encoder.time_base = Fraction(1)
    encoder.qmin = encoder.qmax = _QUANTISER
    encoder.thread_count = 1  # Threads change the bytes, and so would the number of cores.
    return b"".join(bytes(packet) for packet in [*encoder.encode(frame), *encoder.encode(None)])
