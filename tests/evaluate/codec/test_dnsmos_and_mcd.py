"""DNSMOS and MCD, against `speechmos` and SPTK."""

import csv
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from scipy.io import wavfile

import earmark
from earmark.scoring.signals import dnsmos, measure
from earmark.scoring.signals.metrics import UndefinedError, mcd
from earmark.types import Audio
from tests.support.media import noise
from tests.support.shared import shared_data

RATE_HZ = 16_000


def heard(samples):
    return Audio(samples.astype(np.float32), RATE_HZ)


def careful(original, output, metric="mcd"):
    return measure(heard(original), heard(output), [metric], music=False)["careful"][metric]


def speech():
    """DNSMOS doubles a clip until it passes 9 s, so this length makes one window."""
    path = shared_data("audio/librispeech/audio/1688-142285-0000.flac")
    return soundfile.read(path, dtype="float32")[0][:37_000]


def test_a_run_through_opus_equals_the_library(here, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    speechmos = pytest.importorskip("speechmos.dnsmos")
    original = speech()
    Path("clips").mkdir()
    wavfile.write("clips/a.wav", RATE_HZ, original)
    metrics = "dnsmos,dnsmos_sig,dnsmos_bak,dnsmos_p808"
    (run,) = earmark.run_codecs(["opus:6k"], ["clips"], metrics=metrics, progress=False, concurrency=1)

    (row,) = csv.DictReader((run.export("audio", "out") / "files.csv").read_text("utf-8-sig").splitlines())
    output = soundfile.read(f"out/{row['file']}", dtype="float32")[0][: len(original)]
    opinions = speechmos.run(output, RATE_HZ)
    expected = {
        "dnsmos": opinions["ovrl_mos"],
        **{f"dnsmos_{key}": opinions[f"{key}_mos"] for key in ("sig", "bak", "p808")},
    }
    for rule in ("careful", "official"):
        found = {score.metric: score.value for score in run.scores if score.rule == rule}
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-5)

    # On one signal, and past full scale, which the library would refuse.
    loud = speechmos.run((20 * output).clip(-1, 1), RATE_HZ)["ovrl_mos"]
    assert dnsmos(Audio(20 * output, RATE_HZ)).overall == pytest.approx(loud, abs=1e-5)


@pytest.mark.parametrize("length", [0, RATE_HZ])
def test_dnsmos_rates_no_silence(length):
    with pytest.raises(UndefinedError, match="silent"):
        dnsmos(Audio(np.zeros(length, np.float32), RATE_HZ))


def test_dnsmos_gives_the_muted_share_of_a_clip_its_worst_score(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    speechmos = pytest.importorskip("speechmos.dnsmos")
    # Twice the same sound, in whole frames of 20 ms, so that half of the energy is muted.
    half = speech()[:36_800]
    found = careful(np.tile(half, 2), np.r_[half, 0 * half], "dnsmos")
    assert found == pytest.approx((speechmos.run(half, RATE_HZ)["ovrl_mos"] + 1) / 2, abs=0.05)


def test_mcd_of_a_known_filter_follows_from_its_mel_cepstrum():
    sound = np.random.default_rng(0).normal(0, 0.02, 2**15)
    delay = np.exp(-1j * np.linspace(0, np.pi, len(sound) // 2 + 1))
    warped = (delay - 0.42) / (1 - 0.42 * delay)
    cepstrum = [-0.7, 0.5, -0.3, 0.2]
    output = np.fft.irfft(np.fft.rfft(sound) * np.exp(np.polyval(cepstrum[::-1], warped)))
    expected = 10 / np.log(10) * np.sqrt(2 * np.square(cepstrum[1:]).sum())
    assert mcd(heard(sound), heard(output)) == pytest.approx(expected, abs=0.01)


def test_mcd_equals_that_of_sptk():
    """The figure is by pysptk 1.0.1: `mcep(frame * 2**15 * hamming(1024), 23, 0.42, etype=1, eps=1/12)`."""
    original = speech()
    assert careful(original, np.round(original * 32) / 32) == pytest.approx(8.010542, abs=1e-4)


def test_mcd_puts_speech_that_lacks_a_band_between_a_copy_and_noise():
    original = speech()
    narrow = soxr.resample(soxr.resample(original, RATE_HZ, 8_000), 8_000, RATE_HZ)
    hiss = np.random.default_rng(0).normal(0, original.std(), len(original))
    assert careful(original, original / 2) < 0.5 < careful(original, narrow) < careful(original, hiss) < 20


def test_mcd_charges_silence_and_names_a_clip_that_is_too_short():
    sound = noise(0.4, 1)
    narrow = soxr.resample(soxr.resample(sound, RATE_HZ, 8_000), 8_000, RATE_HZ) + noise(0.4, 2) / 300
    half_muted = narrow * (np.arange(len(narrow)) < len(narrow) / 2)
    # The formula by itself finds a silent half nearer than a narrow band.
    assert (
        careful(sound, 0 * sound)
        > careful(sound, half_muted)
        > careful(sound, narrow)
        > careful(sound, sound)
        == 0
    )
    assert "too short for MCD" in careful(sound[:1023], sound[:1023])
