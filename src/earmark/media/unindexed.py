"""Seek in sound that has no index: bare AAC, AC-3 and AMR, and the WebM that browsers record.

FFmpeg finds a place in these by reading all that comes before, and notes what it passes. So a file stays
open from one span to the next, and is read through once and not for each.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from earmark.media.ffmpeg import open_container
from earmark.media.source import EncodedFile, identity_of

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer

_BARE_FORMATS = ("aac", "ac3", "eac3", "amr")
_MOST_KEPT = 4


class _Kept(NamedTuple):
    file: Hashable
    container: InputContainer
    closing: ExitStack


_idle: list[_Kept] = []
_choosing = threading.Lock()


def lacks_index(container: InputContainer) -> bool:
    name = container.format.name
    return name in _BARE_FORMATS or (name == "matroska,webm" and container.duration is None)


@contextmanager
def kept_open(source: EncodedFile) -> Iterator[InputContainer]:
    """For this caller alone. After an error it is closed, since its state is then unknown."""
    file = os.getpid(), identity_of(source)  # a forked process would share the place in the file
    with _choosing:
        kept = next((each for each in reversed(_idle) if each.file == file), None)
        if kept is not None:
            _idle.remove(kept)
    if kept is None:
        closing = ExitStack()
        kept = _Kept(file, closing.enter_context(open_container(source)), closing)
    with kept.closing:
        yield kept.container
        kept = kept._replace(closing=kept.closing.pop_all())
    with _choosing:
        _idle.append(kept)
        if len(_idle) > _MOST_KEPT:
            _idle.pop(0).closing.close()


def frames_from(kept: InputContainer, tick: int, stream: AudioStream) -> Iterator[AudioFrame]:
    """From the last packet at or before `tick`, through the unused decoder of another copy's `stream`.

    A decoder's noise depends on all that it has seen, and where a seek lands on earlier seeks. Neither may
    change a span's samples.
    """
    own = kept.streams[stream.index]
    kept.seek(tick, stream=own)
    packets: Iterator[Packet[Any]] = kept.demux(own)
    opening: list[Packet[Any]] = []
    for packet in packets:
        if packet.pts is None or packet.pts > tick:
            opening.append(packet)
            break
        opening = [packet]
    for packet in chain(opening, packets):
        packet.stream = stream
        yield from packet.decode()
