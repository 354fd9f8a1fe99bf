"""Speech from Piper. Piper is GPL, so the package itself never imports it."""

import hashlib
from pathlib import Path

import numpy as np
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from starter.signals import RATE_HZ, Samples

REPOSITORY = "rhasspy/piper-voices"
MODEL = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
MODEL_SHA256 = "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22"
# Piper's noise cannot be seeded, so a repeatable build turns it off.
WITHOUT_NOISE = SynthesisConfig(noise_scale=0, noise_w_scale=0)
PAUSE_SAMPLES = round(0.15 * RATE_HZ)


def load_voice() -> PiperVoice:
    model = Path(hf_hub_download(REPOSITORY, MODEL))
    if hashlib.sha256(model.read_bytes()).hexdigest() != MODEL_SHA256:
        raise SystemExit(f"{model} has changed: check its licence, then update MODEL_SHA256")
    return PiperVoice.load(model, hf_hub_download(REPOSITORY, f"{MODEL}.json"))


def speak(voice: PiperVoice, text: str) -> Samples:
    """The text read aloud, with a short pause on both sides of each sentence."""
    sentences = [
        soxr.resample(sentence.audio_float_array, sentence.sample_rate, RATE_HZ)
        for sentence in voice.synthesize(text, WITHOUT_NOISE)
    ]
    return np.concatenate([np.pad(sentence, PAUSE_SAMPLES) for sentence in sentences], dtype=np.float64)
