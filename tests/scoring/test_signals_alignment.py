import numpy as np
import pytest
import soundfile
from scipy import signal

from earmark.scoring.signals import align
from earmark.types import Audio
from tests.support.media import noise, tone
from tests.support.shared import shared_data

RATE_HZ = 16_000


def audio(samples, rate_hz=RATE_HZ):
    return Audio(np.asarray(samples, np.float32), rate_hz)


def delayed(samples, by):
    return np.pad(samples, (by, 0)) if by >= 0 else samples[-by:]


def loop(seconds=4):
    """One bar of 0.125 s, repeated exactly."""
    bar = (tone(440, 0.125) + noise(0.125)) * np.exp(-np.arange(2000) / 400)
    return np.tile(bar, seconds * 8)


@pytest.mark.parametrize("delay", [0, 1, 224, 4000, -80])
@pytest.mark.parametrize("gain", [1, -0.5])
def test_a_delay_is_found_and_removed_whatever_the_gain(delay, gain):
    sound = noise(2)
    reference, output, delay_s = align(audio(sound), audio(gain * delayed(sound, delay)))
    assert delay_s == delay / RATE_HZ
    np.testing.assert_array_equal(output.samples, gain * reference.samples)


def test_the_end_that_a_delay_pushed_out_is_not_held_against_the_codec():
    sound = noise(1)
    reference, output, _ = align(audio(sound), audio(delayed(sound, 3200)[:RATE_HZ]))
    np.testing.assert_array_equal(reference.samples, sound[:-3200])
    np.testing.assert_array_equal(output.samples, sound[:-3200])


def test_an_output_at_another_rate_comes_back_at_the_references():
    sound = signal.resample_poly(noise(1, rate_hz=8000), 2, 1)
    reference, output, delay_s = align(
        audio(sound), audio(delayed(signal.resample_poly(sound, 3, 1), 480), 48_000)
    )
    assert (reference.rate_hz, output.rate_hz, delay_s) == (RATE_HZ, RATE_HZ, 0.01)
    np.testing.assert_allclose(output.samples[1:], sound[1:], atol=0.01)


@pytest.mark.parametrize("sound", [tone(200, 2), loop()], ids=["tone", "loop"])
@pytest.mark.parametrize("hiss", [0, 0.1, 0.5])
def test_periodic_sound_gets_no_false_shift(sound, hiss):
    output = sound + hiss * noise(len(sound) / RATE_HZ, seed=1)
    assert align(audio(sound), audio(output))[2] == 0


def test_a_loops_delay_is_not_off_by_a_bar():
    assert (
        align(audio(loop()), audio(delayed(loop(), 1500) + 0.05 * noise(4 + 1500 / RATE_HZ)))[2]
        == 1500 / RATE_HZ
    )


def test_a_vocoder_that_makes_up_its_phase_is_aligned_by_its_envelope():
    loudness = np.repeat(np.random.default_rng(0).uniform(0, 1, 50) ** 2, 960)
    output = delayed(loudness * noise(3, seed=2), 320)
    assert align(audio(loudness * noise(3, seed=1)), audio(output))[2] == pytest.approx(0.02, abs=0.002)


def test_real_speech_with_its_phase_scrambled_is_aligned():
    speech, _ = soundfile.read(shared_data("audio/librispeech/audio/1688-142285-0000.flac"), frames=64_000)
    spectrum = signal.stft(speech, nperseg=256)[2]
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(spectrum.shape))
    scrambled = signal.istft(np.abs(spectrum) * phases, nperseg=256)[1]
    assert align(audio(speech), audio(delayed(scrambled, 800)))[2] == pytest.approx(0.05, abs=0.003)


@pytest.mark.parametrize("output", [noise(2, seed=1), np.zeros(32_000), np.zeros(0), np.full(9, np.nan)])
def test_an_output_that_matches_nothing_is_not_shifted(output):
    reference, aligned, delay_s = align(audio(noise(2)), audio(output))
    assert (len(reference.samples), len(aligned.samples), delay_s) == (32_000, 32_000, 0)


def test_a_long_recording_that_opens_in_silence_is_aligned():
    sound = np.concatenate([np.zeros(40 * 8000), noise(1, rate_hz=8000)])
    assert align(audio(sound, 8000), audio(delayed(sound, 80), 8000))[2] == 0.01


def test_a_dropped_last_frame_is_cut_but_a_missing_half_becomes_silence():
    sound = noise(2)
    assert len(align(audio(sound), audio(sound[:-320]))[0].samples) == 32_000 - 320
    reference, output, _ = align(audio(sound), audio(sound[:16_000]))
    np.testing.assert_array_equal(reference.samples, sound)
    np.testing.assert_array_equal(output.samples, np.pad(sound[:16_000], (0, 16_000)))
