"""Layers that the language model and the probes share."""

import torch
from torch import Tensor, nn

IGNORED = -100
"""The target that torch's cross-entropy leaves out."""


class FrameEmbedding(nn.Module):
    """A table for each codebook. A frame's vectors are joined and projected to one."""

    first_rows: Tensor

    def __init__(self, codebooks: int, entries: int, width: int, *, bias: bool) -> None:
        super().__init__()
        self.tables = nn.Embedding(codebooks * entries, width)
        self.projection = nn.Linear(codebooks * width, width, bias=bias)
        self.register_buffer("first_rows", torch.arange(codebooks) * entries, persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        """From (..., codebooks) to (..., width)."""
        vectors: Tensor = self.projection(self.tables(ids + self.first_rows).flatten(-2))
        return vectors
