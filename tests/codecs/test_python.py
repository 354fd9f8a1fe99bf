import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from earmark.codecs.registry import open_codec
from earmark.errors import InputError, ItemError, StoppedError
from earmark.types import Audio, CodecTraits, Reconstruction
from tests.codecs.helpers import load, noise

EXAMPLES = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / "codecs.md").read_text(), re.S
)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "my_codec.py"


def example(name):
    return next(code for code in EXAMPLES if re.search(rf"(def|class) {name}\b", code))


def tokenizer(tokenize, **attributes):
    return SimpleNamespace(rate_hz=16_000, codebook_size=4, frame_rate_hz=50, tokenize=tokenize, **attributes)


def test_the_function_in_the_manual_runs_at_each_clips_own_rate(file):
    file.write_text(example("eight_bits"))
    codec, clip = load(f"python:{file}:eight_bits"), noise(1, 22_050)
    decoded = codec.reconstruct(clip)
    assert codec.traits == CodecTraits(None)
    assert (decoded.audio.rate_hz, decoded.bits) == (22_050, None)
    assert 0 < np.abs(decoded.audio.samples - clip.samples).max() <= 1 / 256


def test_the_class_in_the_manual_has_every_axis_and_takes_its_option(file):
    file.write_text(example("Staircase"))
    codec, clip = load(f"python:{file}:Staircase,levels=16"), noise(1, 8_000)
    tokens, decoded = codec.tokenize(clip), codec.reconstruct(clip)
    assert codec.traits == CodecTraits(8_000, reconstructs=True, tokens=True, embeddings=True)
    assert (tokens.ids.shape, tokens.codebook_size, tokens.frame_rate_hz) == ((1_000, 8), 16, 1_000)
    assert decoded.bits == 8_000 * 4
    assert np.abs(decoded.audio.samples - clip.samples).max() <= 1 / 15
    assert np.array_equal(codec.embed(clip, quantised=False).ravel(), clip.samples)
    assert np.array_equal(codec.embed(clip).ravel(), decoded.audio.samples)


def test_source_and_options_decide_the_identity_and_secrets_stay_out(file):
    source = "class C:\n rate_hz = 8000\n def __init__(self, **options): ...\n def embed(self, x): ...\n"
    file.write_text(source)
    plain, keyed = open_codec(f"python:{file}:C"), open_codec(f"python:{file}:C,api_key=swordfish")
    assert plain.codec.identity == open_codec(f"python:{file}:C").codec.identity != keyed.codec.identity
    assert "swordfish" not in f"{keyed} {keyed.codec.identity}"
    file.write_text(source.replace("8000", "16000"))
    assert open_codec(f"python:{file}:C").codec.identity != plain.codec.identity


def test_a_live_object_is_recognised_again_only_by_its_fingerprint():
    assert open_codec(tokenizer(len)).codec.identity != open_codec(tokenizer(len)).codec.identity
    first, second = (open_codec(tokenizer(len, fingerprint="step 9")).codec for _ in range(2))
    assert first.identity == second.identity


def test_a_fingerprint_of_none_is_no_fingerprint():
    first, second = (open_codec(tokenizer(len, fingerprint=None)).codec for _ in range(2))
    assert first.identity != second.identity


def test_two_codecs_each_get_their_own_neighbour_of_the_same_name(file):
    codecs = {}
    for gain in (2, 3):
        folder = file.parent / str(gain)
        folder.mkdir()
        (folder / "level.py").write_text(f"GAIN = {gain}")
        (folder / "louder.py").write_text("def f(samples, _):\n import level\n return samples * level.GAIN")
        codecs[gain] = open_codec(f"python:{folder}/louder.py:f").codec
    for gain, codec in codecs.items():
        codec.load()
        assert np.array_equal(codec.reconstruct(noise(1)).audio.samples, noise(1).samples * gain)


def test_an_installed_package_adds_its_scheme(file):
    file.write_text(example("Staircase"))
    package = file.parent / "stairs-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: stairs\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[earmark.codecs]\nstairs = my_codec:Staircase\n")
    for spec in ("stairs:4", "stairs,levels=4"):
        assert load(spec).tokenize(noise(0.1, 8_000)).codebook_size == 4


def test_a_batched_half_precision_tensor_with_gradients_is_taken():
    gain = torch.ones(1, 1, 1, requires_grad=True)
    decoded = load(lambda samples, _: (gain * torch.tensor(samples)).bfloat16()).reconstruct(noise(1)).audio
    assert decoded.samples.dtype == np.float32
    np.testing.assert_allclose(decoded.samples, noise(1).samples, atol=0.002)


def test_a_reconstruction_gives_its_own_rate_and_size():
    codec = load(lambda samples, rate_hz: Reconstruction(Audio(samples[::2], rate_hz // 2), bits=99))
    decoded = codec.reconstruct(noise(1))
    assert (decoded.audio.rate_hz, decoded.audio.duration_s, decoded.bits) == (8_000, 1, 99)


def test_writing_to_the_input_leaves_the_original_alone():
    clip = noise(1)
    load(lambda samples, _: np.multiply(samples, 0, out=samples)).reconstruct(clip)
    assert np.array_equal(clip.samples, noise(1).samples)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda samples, _: None, StoppedError, "returned a NoneType"),
        (lambda samples, rate_hz: (samples, rate_hz), StoppedError, "returned a tuple"),
        (lambda samples, _: np.stack([samples] * 2), StoppedError, "Return one channel"),
        (lambda samples, _: samples.astype(np.int16), StoppedError, "floats from -1 to 1"),
        (lambda samples, _: samples * np.nan, ItemError, "NaN"),
        (lambda samples, _: samples[:0], ItemError, "no samples"),
        (lambda samples, _: 1 / 0, ItemError, r"ZeroDivisionError.*test_python.py, line"),
    ],
)
def test_bad_audio_stops_the_run_only_if_every_clip_would_have_it(function, error, message):
    with pytest.raises(error, match=message):
        load(function).reconstruct(noise(1))


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (np.zeros((2, 50), int), r"shape \(2, 50\). Return \(frames, codebooks\)"),
        (np.full((50, 2), 4), "Return ids from 0 to 3"),
        (np.full(50, -1), "Return ids from 0 to 3"),
        (np.zeros((50, 2)), "Return integers"),
    ],
)
def test_bad_ids_stop_the_run(ids, message):
    with pytest.raises(StoppedError, match=message):
        load(tokenizer(lambda _: ids)).tokenize(noise(1))


def test_embeddings_with_their_axes_swapped_stop_the_run():
    codec = load(SimpleNamespace(rate_hz=16_000, embed=lambda samples: samples.reshape(-1, 320).T))
    codec.embed(noise(1))
    with pytest.raises(StoppedError, match="the same width for every clip"):
        codec.embed(noise(2))


@pytest.mark.parametrize(
    ("codec", "message"),
    [
        (42, "is not a codec"),
        (SimpleNamespace, "Pass an instance"),
        (SimpleNamespace(reconstruct=len), "needs the attribute rate_hz"),
        (SimpleNamespace(rate_hz=8_000, tokenize=len), "needs the attribute codebook_size"),
        (lambda samples: samples, r"a function of \(samples, rate_hz\)"),
        (SimpleNamespace(rate_hz=8_000, reconstruct=lambda samples, rate_hz: 0), r"reconstruct\(samples\)"),
    ],
)
def test_what_is_not_a_codec_is_refused_when_opened(codec, message):
    with pytest.raises(InputError, match=message):
        open_codec(codec)


def test_a_codec_that_cannot_load_stops_the_run():
    with pytest.raises(StoppedError, match="did not load: ZeroDivisionError"):
        load(tokenizer(len, load=lambda: 1 / 0))
