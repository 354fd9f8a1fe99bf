"""Small own tables whose clips are tones, and models that really listen to them."""

import io
import json

import numpy as np
import soundfile

from tests.support.media import tone, write_audio

PITCHES = ("200 Hz", "400 Hz", "800 Hz", "1600 Hz")

LISTENER = """
import numpy as np

def listen(request):
    (audio,) = request.audio
    peak_hz = np.abs(np.fft.rfft(audio.samples)).argmax() / audio.duration_s
    return min(request.choices, key=lambda choice: abs(float(choice.split()[0]) - peak_hz))
"""


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def pitch_table(folder, count=8, **columns):
    """Item `q<i>` plays the pitch `PITCHES[i % 4]`. Further columns are functions of `i`."""
    rows = []
    for i in range(count):
        answer = PITCHES[i % 4]
        write_audio(folder / f"{i}.wav", tone(int(answer.split()[0]), 0.2 + i / 1000))
        row = {"id": f"q{i}", "audio": f"{i}.wav", "question": f"Which pitch is clip {i}?"}
        rows.append(row | {"choices": PITCHES, "answer": answer} | {k: f(i) for k, f in columns.items()})
    return write_rows(folder / "pitches.jsonl", rows)


def letter_of_pitch(call):
    """A handler for the stand-in server that answers from the audio that it was sent."""
    samples, rate_hz = soundfile.read(io.BytesIO(call.audio[0]))
    peak_hz = np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)
    return "ABCD"[round(np.log2(peak_hz / 200))]


def clip_number(text):
    return int(text.split("clip ")[1].split("?")[0])


def python_model(folder, source, name):
    (folder / f"{name}.py").write_text(source)
    return f"python:{folder / name}.py:{name}"
