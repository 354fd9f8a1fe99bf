"""A Conformer encoder (Gulati et al., 2020) in which padding never reaches a clip's own frames."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

_BLOCKS = 3
_HEADS = 8
_KERNEL = 31
_FARTHEST_OFFSET = 512


class Conformer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(_Block(width) for _ in range(_BLOCKS))

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        """`frames` has the shape (clips, frames, width), as has the result."""
        real = (torch.arange(frames.shape[1]) < lengths[:, None]).to(frames.device)
        for block in self.blocks:
            frames = block(frames, real)
        return frames


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before, self.after = _feed_forward(width), _feed_forward(width)
        self.attention = _Attention(width)
        self.convolution = _Convolution(width)
        self.norm = nn.LayerNorm(width)

    def forward(self, frames: Tensor, real: Tensor) -> Tensor:
        frames = frames + self.before(frames) / 2
        frames = frames + self.attention(frames, real)
        frames = frames + self.convolution(frames, real)
        return cast(Tensor, self.norm(frames + self.after(frames) / 2))


class _Attention(nn.Module):
    """Self-attention with a learnt key for each distance between frames (Shaw et al., 2018)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.split = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.offset_keys = nn.Parameter(torch.randn(2 * _FARTHEST_OFFSET + 1, width // _HEADS))
        self.join = nn.Linear(width, width)

    def forward(self, frames: Tensor, real: Tensor) -> Tensor:
        queries, keys, values = self.split(frames).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        places = torch.arange(frames.shape[1], device=frames.device)
        reach = min(len(places) - 1, _FARTHEST_OFFSET)
        offsets = (places[:, None] - places).clamp(-reach, reach) + reach
        offset_keys = self.offset_keys[_FARTHEST_OFFSET - reach : _FARTHEST_OFFSET + reach + 1]
        by_offset = queries @ offset_keys.T / queries.shape[-1] ** 0.5
        bias = by_offset.gather(3, offsets.expand(*queries.shape[:2], -1, -1))
        bias = bias.masked_fill(~real[:, None, None], -torch.inf)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return cast(Tensor, self.join(mixed.transpose(1, 2).flatten(2)))


class _Convolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = 2 * width
        self.expand = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * inner), nn.GLU())
        self.depthwise = nn.Conv1d(inner, inner, _KERNEL, padding="same", groups=inner)
        # Batch norm here would make a clip's output depend on its batch's padding.
        self.contract = nn.Sequential(nn.LayerNorm(inner), nn.SiLU(), nn.Linear(inner, width))

    def forward(self, frames: Tensor, real: Tensor) -> Tensor:
        expanded = self.expand(frames) * real[..., None]
        return cast(Tensor, self.contract(self.depthwise(expanded.transpose(1, 2)).transpose(1, 2)))


def _feed_forward(width: int) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.SiLU(), nn.Linear(4 * width, width)
    )
