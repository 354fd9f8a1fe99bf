"""Sequences of per-clip arrays that may be far larger than memory."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from earmark.digest import digest, digest_bytes, seed_from
from earmark.errors import InputError

Array = NDArray[Any]

_CACHE_BYTES = 256 * 2**20


class Lazy(Sequence[Array]):
    """Loads an array each time that it is asked for."""

    def __init__(self, length: int, load: Callable[[int], Array]) -> None:
        self._length = length
        self._load = load

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice) -> "Lazy": ...
    def __getitem__(self, index: int | slice) -> "Array | Lazy":
        chosen = range(self._length)[index]
        if isinstance(chosen, range):
            return Lazy(len(chosen), lambda place: self._load(chosen[place]))
        return self._load(chosen)


def cached(clips: Sequence[Array], prepare: Callable[[Array], Array]) -> Lazy:
    """Prepared clips, of which the first to be read stay in memory. Shuffled epochs favour no others."""
    kept: dict[int, Array] = {}
    room = _CACHE_BYTES

    def load(index: int) -> Array:
        nonlocal room
        if index in kept:
            return kept[index]
        clip = prepare(clips[index])
        if clip.nbytes <= room:
            kept[index] = clip
            room -= clip.nbytes
        return clip

    return Lazy(len(clips), load)


def spread(count: int, most: int) -> range:
    """At most `most` indices, evenly spaced, since tables are often sorted by label or speaker."""
    return range(0, count, max(1, -(-count // most)))


def in_batches(indices: range, size: int) -> list[range]:
    return [indices[first : first + size] for first in range(0, len(indices), size)]


def batch_at(step: int, count: int, size: int, seed: int) -> list[int]:
    """The indices of one step's batch, from endless shuffled epochs. It has no state for a resume to lose."""
    places = (divmod(place, count) for place in range(step * size, (step + 1) * size))
    return [int(_shuffled(count, seed, epoch)[offset]) for epoch, offset in places]


@lru_cache(maxsize=4)
def _shuffled(count: int, seed: int, epoch: int) -> Array:
    return np.random.default_rng(seed_from(seed, "epoch", epoch)).permutation(count)


def fingerprint(clips: Sequence[Array]) -> str:
    """A hash of the count and of a few clips: enough to notice other data, without reading it all."""
    return digest(len(clips), [digest_bytes(clips[index].tobytes()) for index in spread(len(clips), 8)])


def checked_ids(ids: Array, codebooks: int, codebook_size: int) -> Array:
    if ids.ndim != 2 or ids.shape[1] != codebooks or ids.dtype.kind not in "iu":
        raise InputError(
            f"token ids must be integers of shape (frames, {codebooks}), not {ids.dtype} {ids.shape}"
        )
    if ids.size and not 0 <= ids.min() <= ids.max() < codebook_size:
        raise InputError(
            f"token ids run from {ids.min()} to {ids.max()}, but a codebook has only {codebook_size} entries"
        )
    return ids.astype(np.int64)


def checked_embeddings(frames: Array, width: int) -> Array:
    if frames.ndim != 2 or frames.shape[1] != width or frames.dtype.kind != "f":
        raise InputError(
            f"embeddings must be floats of shape (frames, {width}), not {frames.dtype} {frames.shape}"
        )
    if not np.isfinite(frames).all():
        raise InputError("a clip's embeddings hold NaN or infinity")
    # A clip shorter than one hop has no frames, and still needs a prediction.
    return frames.astype(np.float32) if len(frames) else np.zeros((1, width), np.float32)


def summarise(frames: Array, width: int | None = None) -> Array:
    """Each column's mean over time, and then its deviation: all that the linear head reads of a clip."""
    frames = checked_embeddings(frames, width or frames.shape[-1])
    moments = frames.mean(axis=0, dtype=float), frames.std(axis=0, dtype=float)
    return np.concatenate(moments).astype(np.float32)


def is_summary(features: Array) -> bool:
    return features.ndim == 1
