"""Read a span of sound in blocks, exact to the sample, through libsndfile or else FFmpeg."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from earmark.errors import EmptyMediaError, ItemError
from earmark.media import limits, mp3, unindexed
from earmark.media.ffmpeg import (
    is_mp4,
    open_container,
    origin_s,
    picture_stream,
    seconds,
    sound_stream,
    ticks,
    video_duration_s,
)
from earmark.media.headers import read_header
from earmark.media.source import EncodedFile, Span, damaged, no_samples, open_encoded

if TYPE_CHECKING:
    import numpy as np
    from av import AudioFrame, AudioStream
    from av.container import InputContainer
    from numpy.typing import NDArray
    from soundfile import SoundFile

    Block = NDArray[np.float32]
    """Samples of shape (channels, samples), at the file's own rate."""


BLOCK_VALUES = 2**20

# A lossy decoder needs a run-up before its output equals that of an unbroken decode.
_RUN_UP_S = 1.0
# Reading up to here costs about what opening the file does.
_FAR_S = 60
# A timestamp further ahead than this is a real pause in the track, not jitter.
_SHORTEST_GAP_S = 0.1
# Every frame of these codecs is a multiple of so many samples. Others have frames of one size.
_FRAME_STEP = {"opus": 120, "vorbis": 64}

_MOST_SAMPLES_ON_A_PAGE = 255 * 4096


class Reader(NamedTuple):
    rate_hz: int
    blocks: Iterator[Block]
    expected_s: float = 0.0
    """The length of the span, where it is known before decoding."""


@contextmanager
def open_reader(source: EncodedFile, span: Span) -> Iterator[Reader]:
    header = read_header(source)
    # libsndfile is quick and exact where a length is declared. Elsewhere it guesses, and stops there.
    if header.counted:
        with open_encoded(source) as file, _sound_file(file) as sound_file:
            if sound_file is not None:
                yield _counted_reader(sound_file, span)
                return
    with _open_track(source, span, seekable=header.seekable) as reader:
        yield reader


def to_float(samples: NDArray[np.generic]) -> NDArray[np.floating]:
    """Scale integers from their full range to -1..1, without loss."""
    exact: NDArray[np.floating] = samples.astype(
        "float32" if _fits_float32(samples) else "float64", copy=False
    )
    if samples.dtype.kind == "f":
        return exact
    scaled: NDArray[np.floating] = exact / 2 ** (8 * samples.itemsize - 1)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def _fits_float32(samples: NDArray[np.generic]) -> bool:
    return samples.itemsize <= (4 if samples.dtype.kind == "f" else 2)


@contextmanager
def _sound_file(file: object) -> Iterator[SoundFile | None]:
    """None for what is left to FFmpeg: an unusual encoding, or a FLAC of unknown length."""
    import soundfile

    try:
        sound_file = soundfile.SoundFile(file)
    except soundfile.LibsndfileError:
        yield None
        return
    with sound_file:
        try:
            yield sound_file if sound_file.seekable() and sound_file.frames < 2**62 else None
        except soundfile.LibsndfileError as error:
            raise damaged("its samples cannot be decoded") from error


def _counted_reader(file: SoundFile, span: Span) -> Reader:
    """Read through libsndfile a file that declares its exact length."""
    rate_hz = file.samplerate
    limits.check_rate(rate_hz)
    if file.frames == 0:
        raise no_samples()
    stop = round(span.end_within(file.frames / rate_hz) * rate_hz)
    start = round(span.start_s * rate_hz)

    def blocks() -> Iterator[Block]:
        # libsndfile lands in the wrong place on the last page of an Ogg file, so that is read up to.
        landing = min(start, max(0, file.frames - _MOST_SAMPLES_ON_A_PAGE)) if file.format == "OGG" else start
        file.seek(landing)
        file.read(start - landing, dtype="float32")
        step = BLOCK_VALUES // file.channels
        for position in range(start, stop, step):
            wanted = min(step, stop - position)
            block = file.read(wanted, dtype="float32", always_2d=True)
            if len(block) < wanted:
                raise damaged("it has fewer samples than it declares")
            yield block.T

    return Reader(rate_hz, blocks(), (stop - start) / rate_hz)


@contextmanager
def _open_track(source: EncodedFile, span: Span, *, seekable: bool) -> Iterator[Reader]:
    """Read through FFmpeg, which also takes the sound track of a video."""
    with open_container(source) as container:
        if container.format.name == "mp3":
            yield _mp3_reader(source, container, span)
            return
        # Seeks use a second copy, so that the first can still read from the start if they fail.
        is_far = span.start_s > _FAR_S and unindexed.lacks_index(container)
        with (
            nullcontext() if span.is_whole else open_container(source) as spare,
            unindexed.kept_open(source) if is_far else nullcontext() as kept,
        ):
            yield _track_reader(container, spare, kept, span, seekable)


def _mp3_reader(source: EncodedFile, container: InputContainer, span: Span) -> Reader:
    rate_hz = _require_sound(container).sample_rate
    start, stop = round((span.start_s - _RUN_UP_S) * rate_hz), (span.end_s or math.inf) * rate_hz
    placed = mp3.frames_from(source, container, start, stop)
    first = next(placed, None)
    if first is None:
        raise no_samples()
    rate_hz = first[1].sample_rate
    limits.check_rate(rate_hz)
    return Reader(rate_hz, _within(_float_blocks(chain([first], placed), rate_hz, None), span, rate_hz, None))


def _require_sound(container: InputContainer) -> AudioStream:
    stream = sound_stream(container)
    if stream is None:
        raise EmptyMediaError(
            "the file has no sound track; use one with sound, or ask for its pictures alone"
        )
    if stream.codec_context is None:
        raise ItemError("the sound is in a codec that FFmpeg cannot decode; convert it to WAV or FLAC")
    return stream


def _track_reader(
    container: InputContainer,
    spare: InputContainer | None,
    kept: InputContainer | None,
    span: Span,
    seekable: bool,
) -> Reader:
    stream = _require_sound(container)
    video_length_s = video_duration_s(spare) if spare and picture_stream(spare) else None
    frames = container.decode(stream)
    opening = list(islice(frames, 2))
    if not opening:
        raise no_samples()
    rate_hz = opening[0].sample_rate
    limits.check_rate(rate_hz)

    # A sound file starts at its first sample; a track keeps its place beside the pictures.
    first_s = _time_s(opening[0], stream)
    position = round((first_s - origin_s(container)) * rate_hz) if picture_stream(container) else 0
    placed = _placed(chain(opening, frames), stream, position)
    if spare and seekable and span.start_s - position / rate_hz > 2 * _RUN_UP_S and len(opening) == 2:
        placed = _seek(spare, kept, span.start_s, opening[1], position + opening[0].samples) or placed
    # AAC pads its last frame. An MP4 says where the sound really ends, but FFmpeg does not trim it.
    declared = round(seconds(stream.duration or 0, stream) * rate_hz) if is_mp4(container) else 0
    blocks = _float_blocks(placed, rate_hz, position + declared if declared else None)
    return Reader(rate_hz, _within(blocks, span, rate_hz, video_length_s))


def _seek(
    container: InputContainer,
    kept: InputContainer | None,
    start_s: float,
    anchor: AudioFrame,
    anchor_position: int,
) -> Iterator[tuple[int, AudioFrame]] | None:
    """Frames from shortly before `start_s`, placed by their distance from a frame whose place is known.

    None if the file cannot seek there. Any `kept` copy finds the packets.
    """
    import av

    stream = _require_sound(container)
    rate_hz, anchor_s = anchor.sample_rate, _time_s(anchor, stream)
    pace = _pace(container, stream, anchor)
    target_s = anchor_s + (start_s - anchor_position / rate_hz - _RUN_UP_S) / pace
    try:
        if kept is None:
            container.seek(ticks(target_s, stream), stream=stream)
            frames = container.decode(stream)
        else:
            frames = unindexed.frames_from(kept, ticks(target_s, stream), stream)
        # The decoder may trim the first frame, or know no time for it.
        frame = next(islice(frames, 1, 2), None)
    except (av.FFmpegError, OverflowError):
        return None
    if frame is None or _time_s(frame, stream) > target_s + _RUN_UP_S / 2:
        return None
    distance = (_time_s(frame, stream) - anchor_s) * pace * rate_hz
    # Matroska keeps only milliseconds, but a frame starts a whole number of steps after another.
    coarse = seconds(rate_hz, stream) > 1
    step = _FRAME_STEP.get(stream.codec_context.codec.canonical_name, anchor.samples) if coarse else 1
    return _placed(chain([frame], frames), stream, anchor_position + round(distance / step) * step)


def _pace(container: InputContainer, stream: AudioStream, frame: AudioFrame) -> float:
    """The seconds of sound in one second of timestamps.

    Bare AC-3 has none, so FFmpeg adds up its frames' lengths, each rounded down to a tick. At 44.1 kHz that
    loses 0.8 s in an hour.
    """
    if container.format.name in ("ac3", "eac3") and frame.duration:
        return frame.samples / frame.sample_rate / seconds(frame.duration, stream)
    return 1.0


def _placed(
    frames: Iterator[AudioFrame], stream: AudioStream, position: int
) -> Iterator[tuple[int, AudioFrame]]:
    """Each frame with the index of its first sample. Counting is exact where timestamps are not."""
    expected_s = math.inf
    for frame in frames:
        time_s = _time_s(frame, stream)
        if time_s - expected_s > _SHORTEST_GAP_S:
            position += round((time_s - expected_s) * frame.sample_rate)
        yield position, frame
        position += frame.samples
        expected_s = time_s + frame.samples / frame.sample_rate


def _float_blocks(
    placed: Iterator[tuple[int, AudioFrame]], rate_hz: int, end: int | None
) -> Iterator[tuple[int, Block]]:
    for position, frame in placed:
        if frame.sample_rate != rate_hz:
            raise ItemError("the sample rate changes part of the way through; convert the file to one rate")
        samples = frame.to_ndarray()
        if not frame.format.is_planar:
            samples = samples.reshape(frame.samples, -1).T
        # Only a frame that holds the end is trimmed, so a wrong declared length loses next to nothing.
        length = end - position if end and end > position else None
        yield position, to_float(samples[:, :length]).astype("float32", copy=False)


def _within(
    blocks: Iterator[tuple[int, Block]], span: Span, rate_hz: int, video_length_s: float | None
) -> Iterator[Block]:
    """The span's samples, with silence wherever a video runs on without its track."""
    end_s = span.end_s if video_length_s is None else span.end_within(video_length_s)
    stop = 2**62 if end_s is None else round(end_s * rate_hz)
    done, reached = round(span.start_s * rate_hz), 0
    for position, block in blocks:
        reached = position + block.shape[1]
        if position > done:
            yield from _silence(min(position, stop) - done, rate_hz)
            done = position
        if done < min(reached, stop):
            yield block[:, done - position : stop - position]
            done = reached
        if reached >= stop:
            return
    if video_length_s is None:
        span.end_within(reached / rate_hz)
    else:
        yield from _silence(stop - done, rate_hz)


def _silence(length: int, rate_hz: int) -> Iterator[Block]:
    import numpy as np

    limits.check_length(length / rate_hz)
    for position in range(0, length, BLOCK_VALUES):
        yield np.zeros((1, min(BLOCK_VALUES, length - position)), np.float32)


def _time_s(frame: AudioFrame, stream: AudioStream) -> float:
    return seconds(frame.pts or 0, stream)
