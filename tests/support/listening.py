"""Codec runs for listening tests, and a scripted listener."""

import json
import urllib.request
from urllib.parse import urlencode

import numpy as np
import soundfile

import earmark

RATE_HZ = 24_000
SWEEP_S, SWEEP_FROM_HZ, SWEEP_HZ_PER_S = 4, 400, 600


def sweep(level=0.2):
    """A rising tone, whose pitch tells how far it has played. It stays below both anchors' edges."""
    time = np.arange(SWEEP_S * RATE_HZ) / RATE_HZ
    return level * np.sin(2 * np.pi * (SWEEP_FROM_HZ + SWEEP_HZ_PER_S / 2 * time) * time)


def codec_runs(folder, clips, codecs=("opus:6k", "mp3:32k"), rate_hz=RATE_HZ):
    """Write the clips, code them, and return the folder that holds the runs."""
    (folder / "sounds").mkdir(exist_ok=True)
    for name, samples in clips.items():
        soundfile.write(folder / "sounds" / f"{name}.wav", samples, rate_hz)
    runs = earmark.run_codecs(
        codecs, [folder / "sounds"], metrics=["si_snr"], out=folder / "runs", progress=False
    )
    return list(runs)[-1].folder.parent


class Script:
    """Makes the requests that the page makes."""

    def __init__(self, server, listener="script"):
        self._url, self._query = server.url, urlencode({"listener": listener})
        self._test = self.progress()["test"]

    def progress(self):
        return json.loads(self._open("progress").body)

    def sound(self, trial, position, phase="trials"):
        return self._open(f"{self._test}/{phase}/{trial}/{position}.wav")

    def rate(self, trial, position, score):
        self._open(f"{self._test}/trials/{trial}/{position}", json.dumps({"score": score}).encode())

    def finish(self, trial):
        self._open(f"{self._test}/trials/{trial}/finish", b"{}")

    def _open(self, path, body=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self._url}{path}?{self._query}", body) as response:
            response.body = response.read()
        return response
