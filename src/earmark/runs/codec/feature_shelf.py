"""How much of each clip's features goes to the cache, and whether the disk will hold them all."""

import shutil

from earmark.errors import StoppedError
from earmark.tokens.arrays import Array, summarise
from earmark.tokens.store import ArrayStore

# So that a small task is not encoded again when a head that reads frames is added.
_SPARE_FRAMES_BYTES = 2 * 10**9
_CLIPS_TO_ESTIMATE_FROM = 16


class FeatureShelf:
    def __init__(self, store: ArrayStore, clips: int, *, needs_frames: bool) -> None:
        """Unless it `needs_frames`, a clip's summary may stand in for them."""
        self._store, self._clips, self._needs_frames = store, clips, needs_frames
        self._spare_bytes = min(_SPARE_FRAMES_BYTES, self._free_bytes() // 4)
        self._held: set[str] = set()
        self._written = self._needed_bytes = 0

    def has(self, key: str, /) -> bool:
        if found := self._store.has(key, frames=self._needs_frames):
            self._held.add(key)
        return found

    def put(self, key: str, frames: Array, /) -> None:
        kept = frames if self._needs_frames else summarise(frames)
        self._written += 1
        self._needed_bytes += kept.nbytes
        self._refuse_what_will_not_fit()
        if not self._needs_frames and frames.nbytes <= self._spare_bytes:
            kept = frames
            self._spare_bytes -= frames.nbytes
        self._store.put(key, kept)
        self._held.add(key)

    def _refuse_what_will_not_fit(self) -> None:
        if self._written < _CLIPS_TO_ESTIMATE_FROM:
            return
        left = self._clips - len(self._held)
        needed, free = left * self._needed_bytes / self._written, self._free_bytes()
        if needed > free:
            raise StoppedError(
                f"The {left:,} clips still to be encoded need about {_size(needed)}, but "
                f"{self._store.root} has {_size(free)} free. "
                "Set EARMARK_CACHE to a larger disk, or take fewer clips with --limit."
            )

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._store.root).free


def _size(size_bytes: float) -> str:
    unit, scale = ("GB", 1e9) if size_bytes >= 1e9 else ("MB", 1e6)
    return f"{size_bytes / scale:,.1f} {unit}"
