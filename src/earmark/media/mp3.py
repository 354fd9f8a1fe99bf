"""Decode an MP3 from any sample on.

An MP3 has no clock and no index. FFmpeg seeks by reading all that comes before, and gives time to the tags
between joined files, which hold no sound. So the frames are counted here, once for all the spans of a file.
"""

from __future__ import annotations

import math
import threading
from array import array
from bisect import bisect_right
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

from earmark.media.ffmpeg import open_container
from earmark.media.source import EncodedFile, damaged, identity_of

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer
    from av.packet import PacketSideData

_FRAMES_PER_ENTRY = 16
_MOST_INDEXES = 256
# A closing tag, which may hold a large picture.
_APE_TAG = b"APETAGEX"


@dataclass(slots=True)
class _Index:
    """Where some of a file's frames start, in bytes and in samples."""

    offsets: array[int] = field(default_factory=lambda: array("q"))
    positions: array[int] = field(default_factory=lambda: array("q"))
    padding: dict[int | None, PacketSideData] = field(default_factory=dict)
    """By offset, what the decoder must trim from a frame."""
    reach: float = 0
    """The sample up to which the file was counted."""


_indexes: dict[Hashable, _Index] = {}
_counting = threading.Lock()


def frames_from(
    source: EncodedFile, container: InputContainer, start: int, stop: float
) -> Iterator[tuple[int, AudioFrame]]:
    """Each frame with the index of its first sample, from one at or before `start` until past `stop`."""
    frame_size = container.streams.audio[0].codec_context.frame_size or 1
    index = _index_of(source, stop) if start > 0 else _Index()
    headers, packets = _packets(container)
    position = 0
    if entry := bisect_right(index.positions, start):
        position = index.positions[entry - 1]
        packets = _packets_at(container, index.offsets[entry - 1], index)

    bad = lost = 0
    for packet in packets:
        if (frames := _decode(packet)) is None:
            data = bytes(packet)
            if data.startswith(_APE_TAG):
                return
            # Tags and padding between frames reach the decoder too, and players skip them.
            bad += not data.startswith(b"ID3")
            if bad > 4 + position / frame_size / 50:
                raise damaged("many of its frames cannot be decoded")
            # A damaged frame keeps its time, since counting cannot tell it from a sound one.
            lost += position > 0 and data[:3] in headers
        for frame in frames or ():
            for each in [_silence_like(frame, lost * frame_size), frame] if lost else [frame]:
                yield position, each
                position += each.samples
            lost = 0


def _packets_at(container: InputContainer, offset: int, index: _Index) -> Iterator[Packet[AudioStream]]:
    """FFmpeg takes the place of a seek for the start of the file, and would trim the wrong frames."""
    import av

    stream = container.streams.audio[0]
    container.seek(offset, unsupported_byte_offset=True)
    for read in container.demux(stream):
        packet: Packet[Any] = av.Packet(bytes(read)) if read.size else read
        packet.stream = stream
        if read.pos in index.padding:
            packet.set_sidedata(index.padding[read.pos])
        yield packet


def _index_of(source: EncodedFile, stop: float) -> _Index:
    key = identity_of(source)
    with _counting:
        index = _indexes.pop(key, None)
        if index is None or index.reach < stop:
            # Well past the span, so that spans in rising order have the file counted only a few times.
            index = _count_frames(source, 8 * stop)
        _indexes[key] = index
        if len(_indexes) > _MOST_INDEXES:
            del _indexes[next(iter(_indexes))]
    return index


def _count_frames(source: EncodedFile, reach: float) -> _Index:
    """Only what may not give one whole frame is decoded: the first packets, the last, and those at joins."""
    index = _Index(reach=math.inf)
    with open_container(source) as container:
        decoder = container.streams.audio[0].codec_context
        frame_size, rate_hz = decoder.frame_size, decoder.sample_rate
        headers, packets = _packets(container)
        position = 0
        for number, packet in enumerate(packets):
            data = bytes(packet)
            if packet.has_sidedata("skip_samples"):
                index.padding[packet.pos] = packet.get_sidedata("skip_samples")
            elif position and data[:3] in headers:
                if number % _FRAMES_PER_ENTRY == 0:
                    index.offsets.append(packet.pos or 0)
                    index.positions.append(position)
                    if position > reach:
                        index.reach = reach
                        break
                position += frame_size
                continue
            frames = _decode(packet) or []
            if data.startswith(_APE_TAG) or any(frame.sample_rate != rate_hz for frame in frames):
                break  # A later span then reads up to here, and ends as the whole file does.
            position += sum(frame.samples for frame in frames)
    return index


def _packets(container: InputContainer) -> tuple[set[bytes], Iterator[Packet[AudioStream]]]:
    """The three bytes that a frame of this file may begin with, and all of its packets."""
    packets = container.demux(container.streams.audio[0])
    first = next(packets)
    _, version, rate = bytes(first)[:3].ljust(3)
    # Frames may differ in their checksum bit, their bit rate, and their padding and private bits.
    headers = {
        bytes([0xFF, version & 0xFE | checksum, bit_rate << 4 | rate & 0x0C | flags])
        for checksum in range(2)
        for bit_rate in range(1, 15)
        for flags in range(4)
    }
    return headers, chain([first], packets)


def _decode(packet: Packet[AudioStream]) -> list[AudioFrame] | None:
    import av

    try:
        return packet.decode()
    except av.InvalidDataError:
        return None


def _silence_like(frame: AudioFrame, length: int) -> AudioFrame:
    import av
    import numpy as np

    samples = np.zeros((frame.layout.nb_channels, length), np.float32)
    silence = av.AudioFrame.from_ndarray(samples, format="fltp", layout=frame.layout.name)
    silence.sample_rate = frame.sample_rate
    return silence
