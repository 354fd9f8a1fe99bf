"""SpeechTokenizer as a codec: `python:examples/speech_tokenizer.py:Speech,folder=FOLDER`.

FOLDER is `speechtokenizer_hubert_avg` of fnlp/SpeechTokenizer.

It follows that project's public API, needs its code and weights, and has not been run.
"""

import torch
from speechtokenizer import SpeechTokenizer


class Speech:
    rate_hz, frame_rate_hz, codebook_size = 16_000, 50, 1024

    def __init__(self, folder):
        files = f"{folder}/config.json", f"{folder}/SpeechTokenizer.pt"
        self.model = SpeechTokenizer.load_from_checkpoint(*files).eval().requires_grad_(False)

    def codes(self, samples):  # (codebooks, batch, frames)
        return self.model.encode(torch.from_numpy(samples)[None, None])

    def tokenize(self, samples):
        return self.codes(samples)[:, 0].T

    def reconstruct(self, samples):
        return self.model.decode(self.codes(samples))

    def embed(self, samples, quantised=True):
        if quantised:
            return self.model.quantizer.decode(self.codes(samples))[0].T
        return self.model.encoder(torch.from_numpy(samples)[None, None])[0].T
