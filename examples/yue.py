"""YuE's X-Codec as a codec: `python:xcodec_mini_infer/yue.py:Yue`.

Save this file in a copy of m-a-p/xcodec_mini_infer, and run it from the folder above, as YuE does.

It follows that project's public API, needs its code and weights, and has not been run.
"""

from pathlib import Path

import torch
from models.soundstream_hubert_new import SoundStream
from omegaconf import OmegaConf


class Yue:
    rate_hz, frame_rate_hz, codebook_size = 16_000, 50, 1024

    def load(self):
        folder = Path(__file__).parent / "final_ckpt"
        self.model = SoundStream(**OmegaConf.load(folder / "config.yaml").generator.config)
        # The checkpoint is a pickle that can run code: load only a copy that you trust.
        saved = torch.load(folder / "ckpt_00360000.pth", map_location="cpu", weights_only=False)
        self.model.load_state_dict(saved["codec_model"])
        self.model.eval().requires_grad_(False)

    def codes(self, samples):  # (codebooks, batch, frames); 4 kbit/s is 8 codebooks
        return self.model.encode(torch.from_numpy(samples)[None, None], target_bw=4)

    def tokenize(self, samples):
        return self.codes(samples)[:, 0].T

    def reconstruct(self, samples):
        return self.model.decode(self.codes(samples))

    def embed(self, samples):
        return self.model.quantizer.decode(self.codes(samples))[0].T
