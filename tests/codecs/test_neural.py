import json
import math
import shutil

import numpy as np
import pytest
import torch
import transformers as tf
from safetensors.torch import load_file, save_file

from earmark.codecs.hf import convolutions, neural, presets
from earmark.codecs.registry import open_codec
from earmark.errors import InputError, StoppedError
from earmark.types import Audio
from tests.codecs.helpers import load, noise
from tests.support import tiny_codecs, tiny_models

# Sample rate, frames a second, codebooks, their size, and the options that select 8 in the model's own API.
FAMILIES = {
    "encodec": (24_000, 75, 8, 1024, {"bandwidth": 6.0}),
    "dac": (16_000, 50, 8, 64, {"n_quantizers": 8}),
    "mimi": (24_000, 12.5, 8, 64, {"num_quantizers": 8}),
    "xcodec": (16_000, 50, 8, 1024, {"bandwidth": 4}),
    "wavtokenizer": (24_000, 40, 1, 64, {}),
}


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def codec(family, checkpoint):
    return load(f"hf:{checkpoint(family)}")


@torch.inference_mode()
def test_ids_and_audio_are_those_of_the_model_called_directly(family, codec, checkpoint):
    rate_hz, frame_rate_hz, codebooks, size, options = FAMILIES[family]
    clip = noise(2, rate_hz)
    network = tf.AutoModel.from_pretrained(checkpoint(family))
    direct = network(torch.tensor(clip.samples)[None, None], **options)

    tokens, reconstruction = codec.tokenize(clip), codec.reconstruct(clip)
    assert codec.traits.rate_hz == reconstruction.audio.rate_hz == rate_hz
    assert (tokens.frame_rate_hz, tokens.codebook_size) == (frame_rate_hz, size)
    assert (tokens.ids.shape, tokens.ids.dtype) == ((2 * frame_rate_hz, codebooks), np.int32)
    assert np.array_equal(tokens.ids.T, direct.audio_codes.reshape(codebooks, -1))
    assert min(len(set(column)) for column in tokens.ids.T) > 3
    expected = direct.audio_values.flatten()
    # DAC's own forward pass decodes a sum that is rounded differently from the one that its ids give.
    np.testing.assert_allclose(reconstruction.audio.samples[: len(expected)], expected, atol=1e-3)
    assert reconstruction.bits == 2 * frame_rate_hz * codebooks * math.log2(size)


@torch.inference_mode()
def test_unquantised_embeddings_are_what_the_quantiser_turns_into_the_ids(family, codec, checkpoint):
    clip = noise(2, codec.traits.rate_hz)
    network = tf.AutoModel.from_pretrained(checkpoint(family))
    quantiser = (network.encoder_model if family == "wavtokenizer" else network).quantizer
    vectors = torch.tensor(codec.embed(clip, quantised=False)).T[None]
    ids = quantiser(vectors)[1] if family == "dac" else quantiser.encode(vectors)
    assert np.array_equal(ids.reshape(-1, ids.shape[-1])[0], codec.tokenize(clip).ids[:, 0])


def test_quantised_embeddings_are_equal_exactly_where_the_ids_are(family, checkpoint):
    codec = load(f"hf:{checkpoint(family)},codebooks=1")
    clip = noise(4, codec.traits.rate_hz)
    ids, vectors = codec.tokenize(clip).ids, codec.embed(clip)
    assert (vectors.shape, vectors.dtype) == (codec.embed(clip, quantised=False).shape, np.float32)
    assert np.array_equal(np.isclose(vectors[:, None], vectors, atol=1e-7).all(axis=2), ids == ids.T)


@pytest.mark.parametrize("length", [1, 401, 3_841])
def test_a_clip_of_any_length_keeps_its_end(family, codec, length):
    rate_hz, frame_rate_hz, *_ = FAMILIES[family]
    clip = noise(length / rate_hz, rate_hz)
    frames = math.ceil(length * frame_rate_hz / rate_hz)
    assert len(codec.tokenize(clip).ids) == len(codec.embed(clip, quantised=False)) == frames
    assert len(codec.reconstruct(clip).audio.samples) >= length


@pytest.mark.parametrize("family", ["dac", "mimi", "xcodec"])
@torch.inference_mode()
def test_convolutions_in_pieces_give_what_the_whole_clip_does(family, checkpoint, monkeypatch):
    monkeypatch.setattr(convolutions, "_PIECE_S", 0.5)
    # In 64 bits, so that rounding cannot hide an overlap that is slightly short.
    rate_hz, network = FAMILIES[family][0], tf.AutoModel.from_pretrained(checkpoint(family)).double()
    signal = torch.tensor(noise(3.0131, rate_hz).samples).double()[None, None]  # it ends within a frame
    for stack in map(network.get_submodule, neural.QUANTISED[family].convolutional):
        expected, lengths = stack(signal), []
        first = next(layer for layer in stack.modules() if isinstance(layer, torch.nn.Conv1d))
        first.register_forward_pre_hook(lambda _, inputs, seen=lengths: seen.append(inputs[0].shape[-1]))
        convolutions.compute_in_pieces(stack, rate_hz)
        torch.testing.assert_close(stack(signal), expected, atol=1e-8, rtol=0)
        assert max(lengths) < 0.7 * signal.shape[-1]
        signal = expected


def test_a_long_clip_is_coded_in_windows_that_stay_in_step(checkpoint, monkeypatch):
    codec, clip = load(f"hf:{checkpoint('dac')}"), noise(2.5)
    monkeypatch.setattr(neural, "_WINDOW_S", 1)
    last = Audio(clip.samples[32_000:], 16_000)
    assert np.array_equal(codec.tokenize(clip).ids[100:], codec.tokenize(last).ids)
    assert np.array_equal(
        codec.reconstruct(clip).audio.samples[32_000:], codec.reconstruct(last).audio.samples
    )


@pytest.mark.parametrize("family", ["encodec", "dac", "mimi", "xcodec"])
def test_fewer_codebooks_are_the_first_ones(family, codec, checkpoint):
    fewer, clip = load(f"hf:{checkpoint(family)},codebooks=5"), noise(1, codec.traits.rate_hz)
    assert np.array_equal(fewer.tokenize(clip).ids, codec.tokenize(clip).ids[:, :5])
    assert fewer.identity != codec.identity


def test_a_preset_bit_rate_is_the_rate_that_is_measured(checkpoint, monkeypatch):
    monkeypatch.setitem(presets.PRESETS, "encodec", str(checkpoint("encodec")))
    assert load("encodec:3k").reconstruct(noise(1, 24_000)).bits == 3_000


def test_more_codebooks_than_there_are_is_refused(checkpoint):
    with pytest.raises(InputError, match="codebooks must be at most 12"):
        load(f"hf:{checkpoint('dac')},codebooks=13")


def test_a_stereo_checkpoint_is_refused(tmp_path):
    tiny_codecs.encodec(tmp_path, audio_channels=2)
    with pytest.raises(InputError, match="Use a mono checkpoint"):
        open_codec(f"hf:{tmp_path}")


def test_a_model_that_is_no_codec_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(InputError, match=r'type "gpt2".*python:FILE'):
        open_codec(f"hf:{tmp_path}")


def test_missing_weights_stop_the_run_instead_of_being_made_up(checkpoint, tmp_path):
    config = shutil.copytree(checkpoint("dac"), tmp_path / "dac") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"n_codebooks": 13}))
    with pytest.raises(StoppedError, match=r"lacks \d+ of its weights"):
        load(f"hf:{config.parent}")
    (config.parent / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(StoppedError, match="cannot be loaded"):
        load(f"hf:{config.parent}")


def test_a_codec_can_be_loaded_again_after_unloading(checkpoint):
    codec = load(f"hf:{checkpoint('dac')}")
    before = codec.tokenize(noise(0.2)).ids
    codec.unload()
    codec.unload()
    codec.load()
    assert np.array_equal(codec.tokenize(noise(0.2)).ids, before)


def test_a_dac_whose_config_keeps_the_default_hop_is_timed_by_its_strides(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(neural, "_WINDOW_S", 1)
    stale = shutil.copytree(checkpoint("dac"), tmp_path / "stale")
    config = json.loads((stale / "config.json").read_text())
    (stale / "config.json").write_text(json.dumps(config | {"hop_length": 512}))
    right, wrong, clip = load(f"hf:{checkpoint('dac')}"), load(f"hf:{stale}"), noise(3)

    assert wrong.tokenize(clip).frame_rate_hz == 16_000 / (2 * 4 * 5 * 8)
    coded = wrong.reconstruct(clip)
    assert coded.bits == 3 * 50 * 8 * 6
    assert np.array_equal(coded.audio.samples, right.reconstruct(clip).audio.samples)
    # What was stored for the stale one is wrong, and what was stored for the other is not.
    assert set(wrong.identity) - set(right.identity) == {"hop_length"}
    assert set(right.identity) == {"scheme", "model", "codebooks"}


def precisions():
    backends = torch.backends
    operations = (backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul)
    return [operation.fp32_precision for operation in operations], backends.cudnn.allow_tf32


@pytest.mark.parametrize("matmul", ["highest", "high", "medium"])
@pytest.mark.parametrize("name", ["encodec", "hubert"])
def test_tf32_is_off_while_a_network_computes_and_as_it_was_afterwards(checkpoint, name, matmul):
    codec, seen = load(f"hf:{checkpoint(name)}"), []
    torch.set_float32_matmul_precision(matmul)
    try:
        before = precisions()
        with torch.nn.modules.module.register_module_forward_hook(lambda *_: seen.append(precisions())):
            codec.embed(noise(0.2, codec.traits.rate_hz))
        assert (precisions(), torch.get_float32_matmul_precision()) == (before, matmul)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert before[1]
    assert seen == [(["ieee"] * 4, False)] * max(len(seen), 1)


@pytest.mark.parametrize("name", ["encodec", "hubert"])
def test_only_what_was_computed_on_cuda_loses_its_identity_with_tf32(checkpoint, name):
    cpu, cuda = (open_codec(f"hf:{checkpoint(name)},device={d}").codec.identity for d in ("cpu", "cuda:1"))
    assert "tf32" not in cpu
    assert cuda == {**cpu, "tf32": False}


def test_an_adapter_beside_an_encoder_does_not_hide_its_missing_weights(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint("hubert"), tmp_path / "hubert")
    tiny_models.lora(folder, tf.AutoModel.from_pretrained(folder), "q_proj")
    weights = load_file(folder / "model.safetensors")
    kept = {name: tensor.clone() for name, tensor in weights.items() if "k_proj" not in name}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(StoppedError, match="lacks 4 of its weights"):
        load(f"hf:{folder}")
