"""UTMOS as a metric of signals: `--metrics python:examples/utmos.py:Utmos,name=utmos`.

It downloads and runs the code of github.com/tarepan/SpeechMOS, which needs torchaudio. It has run only with
a stand-in for that model.
"""

import torch


class Utmos:
    fingerprint = "tarepan/SpeechMOS:v1.1.0"

    def __init__(self):
        self.model = torch.hub.load(self.fingerprint, "utmos22_strong", trust_repo=True)

    @torch.inference_mode()
    def __call__(self, original, output):
        return self.model(torch.from_numpy(output.samples)[None], output.rate_hz).item()
