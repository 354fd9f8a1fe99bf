"""Media with known content, and checks of that content that do not use Earmark's code."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import soundfile

COLOURS = {
    "red": (220, 30, 30),
    "green": (30, 170, 30),
    "blue": (30, 30, 220),
    "yellow": (235, 220, 30),
    "black": (15, 15, 15),
}

_FFMPEG_SOUND_CODECS = {".m4a": "aac", ".aac": "aac", ".ac3": "ac3", ".mp3": "libmp3lame", ".webm": "libopus"}


def tone(hz, seconds, rate_hz=16000):
    times = np.arange(round(seconds * rate_hz)) / rate_hz
    return (0.5 * np.sin(2 * np.pi * hz * times)).astype(np.float32)


def noise(seconds, seed=0, rate_hz=16000):
    return np.random.default_rng(seed).uniform(-0.3, 0.3, round(seconds * rate_hz)).astype(np.float32)


def beep_track(beeps, seconds, rate_hz=16000):
    """A beep in the middle third of each of `beeps` equal slices."""
    samples = tone(880, seconds, rate_hz)
    phase = np.arange(len(samples)) * beeps / len(samples) % 1
    return samples * ((phase > 1 / 3) & (phase < 2 / 3))


def write_audio(path, samples, rate_hz=16000, *, subtype=None, options=None):
    """Write samples of shape (samples,) or (samples, channels) in the format that the extension names."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if codec := _FFMPEG_SOUND_CODECS.get(path.suffix):
        with av.open(path, "w", options=options) as container:
            container.mux(_sound_packets(container, codec, samples, rate_hz))
    else:
        soundfile.write(path, samples, rate_hz, subtype)
    return path


def write_video(path, colour="red", beeps=2, seconds=2.0, sound=True, *, fps=10, size=(96, 64), **details):
    """A coloured square on white, with counted beeps. `details` go to `write_pictures`."""
    width, height = size
    side = min(size) // 2
    top, left = (height - side) // 2, (width - side) // 2
    image = np.full((height, width, 3), 255, np.uint8)
    image[top : top + side, left : left + side] = COLOURS[colour]
    samples = beep_track(beeps, seconds) if sound else None
    return write_pictures(path, [image] * round(seconds * fps), samples, fps=fps, **details)


def write_pictures(
    path, images, samples=None, *, fps=10, times_s=None, rotation=0, start_s=0, sound_delay_s=0, options=None
):
    """A video of RGB images and 16 kHz sound. A player turns it anticlockwise by `rotation` degrees."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    webm = path.suffix == ".webm"
    height, width, _ = images[0].shape
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("libvpx" if webm else "libx264", fps, options={"g": str(fps)})
        stream.width, stream.height = width, height
        stream.pix_fmt = "yuv444p" if (width % 2 or height % 2) and not webm else "yuv420p"
        time_base = stream.codec_context.time_base = Fraction(1, 1000 if times_s else fps)
        if rotation:
            stream.set_display_rotation(rotation)
        packets = []
        if samples is not None:
            codec = "libopus" if webm else "aac"
            packets += _sound_packets(container, codec, samples, 16000, start_s + sound_delay_s)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts = round((start_s + (times_s[index] if times_s else index / fps)) / time_base)
            frame.time_base = time_base
            packets += stream.encode(frame)
        packets += stream.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _sound_packets(container, codec, samples, rate_hz, start_s=0):
    channels = np.ascontiguousarray(np.atleast_2d(np.asarray(samples, np.float32).T))
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
    stream = container.add_stream(codec, 48000 if codec == "libopus" else rate_hz, layout=layout)
    if codec == "aac":  # The defaults keep how it sounds, but not the waveform that tests compare.
        stream.options = {"aac_coder": "fast", "aac_pns": "0", "aac_is": "0"}
    frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
    frame.sample_rate, frame.time_base, frame.pts = rate_hz, Fraction(1, rate_hz), round(start_s * rate_hz)
    return [*stream.encode(frame), *stream.encode(None)]


def count_beeps(data):
    """How many bursts of sound an audio or video file has; None if it has no sound track."""
    with av.open(io.BytesIO(data)) as container:
        if not container.streams.audio:
            return None
        resampler = av.AudioResampler("flt", "mono", 16000)
        frames = [new for old in [*container.decode(audio=0), None] for new in resampler.resample(old)]
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    windows = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    loud = np.sqrt((windows**2).mean(axis=1)) > 0.1
    return int((np.diff(loud.astype(int), prepend=0) == 1).sum())


def shape_colour(data):
    """The colour in the middle of a JPEG or of a video's first picture; None if there are no pictures."""
    with av.open(io.BytesIO(data)) as container:
        if not container.streams.video:
            return None
        image = next(container.decode(video=0)).to_ndarray(format="rgb24")
    middle = image[image.shape[0] // 2, image.shape[1] // 2].astype(int)
    palette = COLOURS | {"white": (255, 255, 255)}
    return min(palette, key=lambda name: np.abs(middle - palette[name]).sum())
