"""How steady token ids are, and how much of a codebook they use."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earmark.errors import ItemError


def match_ids(a: NDArray[np.integer], b: NDArray[np.integer]) -> list[float]:
    """For each codebook, the share of frames with equal ids, by position and over the frames that both have.

    Both are of shape (frames, codebooks).
    """
    if a.shape[1] != b.shape[1]:
        raise ItemError(f"the codec gave {a.shape[1]} codebooks and then {b.shape[1]}")
    length = min(len(a), len(b))
    if not length:
        raise ItemError("the clip is too short to give any tokens")
    return [float(share) for share in (a[:length] == b[:length]).mean(axis=0)]


def codebook_use(counts: ArrayLike, codebook_size: int) -> tuple[float, float]:
    """The share of one codebook's entries that occur, and their entropy in bits, from each one's count."""
    seen = np.asarray(counts, np.float64)
    seen = seen[seen > 0]
    shares = seen / seen.sum()
    return len(seen) / codebook_size, float(shares @ np.log2(1 / shares))
