"""A stack of convolutions, run a few seconds at a time.

At the sample rate, one layer's output takes 6 to 9 MB for each second of audio, and several are alive at
once. An output depends only on the inputs near it, so overlapping pieces give what the whole clip would.
"""

import math
from fractions import Fraction
from typing import Any

import torch

_PIECE_S = 4


def compute_in_pieces(stack: Any, rate_hz: int) -> None:
    """`stack` maps samples to frames or back. No layer of it may be recurrent, or normalise over time."""
    whole = stack.forward
    step, reach = _geometry(stack)
    frame_in, frame_out = step.numerator, step.denominator
    piece, overlap = math.ceil(_PIECE_S * rate_hz / max(frame_in, frame_out)), math.ceil(reach / frame_in)

    def forward(signal: torch.Tensor, **options: Any) -> torch.Tensor:
        starts = range(0, max(1, signal.shape[-1] // frame_in - overlap), piece)
        outputs = []
        for start in starts:
            before = min(start, overlap)
            # The last piece has the signal's own end, and so its padding and its part of a frame.
            is_last = start == starts[-1]
            end = None if is_last else (start + piece + overlap) * frame_in
            output = whole(signal[..., (start - before) * frame_in : end], **options)
            outputs.append(
                output[..., before * frame_out : None if is_last else (before + piece) * frame_out]
            )
        return torch.cat(outputs, dim=-1)

    stack.forward = forward


def _geometry(stack: torch.nn.Module) -> tuple[Fraction, Fraction]:
    """In inputs: the step from one output to the next, and how far to either side an output may look."""
    step, reach = Fraction(1), Fraction(0)
    for layer in stack.modules():
        if isinstance(layer, torch.nn.ConvTranspose1d):
            step /= layer.stride[0]
        if isinstance(layer, torch.nn.Conv1d | torch.nn.ConvTranspose1d):
            span, padding = (layer.kernel_size[0] - 1) * layer.dilation[0], int(layer.padding[0])
            reach += max(padding, span - padding) * step
        if isinstance(layer, torch.nn.Conv1d):
            step *= layer.stride[0]
    return step, reach
