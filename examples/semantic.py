"""SemantiCodec as a codec: `python:examples/semantic.py:Semantic`. It reads files, and decodes at random.

It follows that project's public API, needs its code and weights, and has not been run.
"""

import tempfile

import soundfile
import torch
from semanticodec import SemantiCodec


class Semantic:
    rate_hz, frame_rate_hz, codebook_size = 16_000, 50, 8192

    def load(self):
        self.model = SemantiCodec(token_rate=100, semantic_vocab_size=8192).eval().requires_grad_(False)

    def tokenize(self, samples):
        with tempfile.TemporaryDirectory() as folder:
            soundfile.write(f"{folder}/clip.wav", samples, self.rate_hz, "FLOAT")
            return self.model.encode(f"{folder}/clip.wav")

    def reconstruct(self, samples):
        torch.manual_seed(0)
        return self.model.decode(self.tokenize(samples))

    def embed(self, samples):
        return self.model.encoder.token_to_quantized_feature(self.tokenize(samples))
