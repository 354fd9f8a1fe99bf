"""Speech recognisers: Whisper with real weights, and the others with tiny ones."""

from dataclasses import replace

import numpy as np
import peft
import pytest
import soundfile
import torch
import transformers
from transformers.models.whisper.modeling_whisper import WhisperAttention

from earmark.errors import InputError, ItemError
from earmark.models.hf.shortcuts import shortcuts
from earmark.models.pieces import split_at_pauses
from earmark.types import Audio, Decoding, Request
from tests.support import tiny_models
from tests.support.shared import shared_data
from tests.support.tiny_models import RATE_HZ, load, noise, tone

WHISPER = "openai/whisper-tiny"


def joined(*clips):
    return Audio(np.concatenate([clip.samples for clip in clips]), RATE_HZ)


def silence(duration_s):
    return Audio(np.zeros(round(duration_s * RATE_HZ), dtype=np.float32), RATE_HZ)


def heard(clip, language="en", **decoding):
    return Request((clip,), Decoding(**decoding), language=language)


def librispeech(name):
    samples, rate_hz = soundfile.read(shared_data(f"audio/librispeech/audio/{name}.flac"), dtype="float32")
    return Audio(samples, rate_hz)


@pytest.fixture(scope="module")
def whisper():
    return load(WHISPER)


@pytest.fixture(scope="module")
def proposals():
    """The more proposals, the more credit."""
    return librispeech("3331-159605-0001")


@pytest.fixture(scope="module")
def adult():
    """The dose for an adult is ten minims."""
    return librispeech("1998-15444-0008")


@pytest.mark.weights
def test_whisper_hears_past_second_30_and_the_long_clip_leaves_its_batch_alone(whisper, proposals, adult):
    late = joined(adult, silence(31 - adult.duration_s), proposals)
    first, long, last = whisper.generate([heard(adult), heard(late), heard(proposals)])
    assert "adult" in long.text
    assert "proposals" in long.text
    assert [reply.finish for reply in (first, long, last)] == ["stop"] * 3

    processor = transformers.WhisperProcessor.from_pretrained(WHISPER)
    network = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    for clip, reply in [(adult, first), (proposals, last)]:
        features = processor(clip.samples, sampling_rate=RATE_HZ, return_tensors="pt")
        (tokens,) = network.generate(**features, language="en", task="transcribe")
        assert reply.text == processor.decode(tokens, skip_special_tokens=True).strip()
        assert reply.usage == {"output_tokens": len(tokens) + 1}


@pytest.mark.weights
def test_languages_may_differ_within_a_batch_and_the_option_overrides_them(whisper, proposals):
    requests = [heard(proposals, language, max_tokens=4) for language in ("en-US", "ru", "xx")]
    english, russian, detected = whisper.generate(requests)
    assert english.text.lower().startswith("the more proposals")
    assert english == detected != russian
    assert (english.finish, english.usage) == ("length", {"output_tokens": 4})
    assert load(f"{WHISPER},language=Russian").generate(requests[:1]) == [russian]


@pytest.mark.weights
def test_a_clip_is_encoded_once_and_decoded_only_until_it_ends(whisper, proposals, adult):
    shapes = {"WhisperEncoderLayer": [], "WhisperDecoder": []}

    def note(layer, _inputs, output):
        if (name := type(layer).__name__) in shapes:
            shapes[name].append(getattr(output, "last_hidden_state", output).shape)

    with torch.nn.modules.module.register_module_forward_hook(note):
        replies = whisper.generate([heard(proposals, None), heard(adult, None)])
    tokens = [reply.usage["output_tokens"] for reply in replies]
    assert tokens[0] != tokens[1]
    assert len(shapes["WhisperEncoderLayer"]) == 2 * 4  # clips and layers
    assert sum(rows for rows, *_ in shapes["WhisperDecoder"]) == 2 + sum(tokens)  # and the two languages


class GatedAttention(WhisperAttention):
    def forward(self, *inputs, **options):
        return super().forward(*inputs, **options)[0] / 3, None


@pytest.mark.parametrize("change", [None, "k_proj", "v_proj", "q_proj", "proj_out", "hook", "subclass"])
@torch.no_grad()
def test_whispers_shortcuts_give_the_networks_own_logits_and_leave_no_trace(change):
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    stacks = {f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in sizes.items()}
    config = transformers.WhisperConfig(**stacks, d_model=16, max_source_positions=20)
    network = transformers.WhisperForConditionalGeneration(config).eval()
    attention = network.get_decoder().layers[0].encoder_attn
    if change == "hook":
        attention.v_proj.register_forward_hook(lambda _layer, _inputs, output: output / 3)
    elif change == "subclass":
        attention.__class__ = GatedAttention
    elif change:
        network = peft.get_peft_model(network, peft.LoraConfig(target_modules=[change]))
    for parameter in network.parameters():  # biases and adapters start at zero
        parameter.normal_(std=0.5)
    inputs = {"input_features": torch.randn(3, 80, 40), "decoder_input_ids": torch.randint(999, (3, 4))}
    others = inputs | {"input_features": torch.randn(3, 80, 40)}
    expected = [network(**each).logits for each in (inputs, others)]
    with pytest.raises(KeyError), shortcuts(network):  # noqa: PT012
        found = [network(**each).logits for each in (inputs, others)]
        raise KeyError
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert not any("forward" in vars(layer) or layer._forward_pre_hooks for layer in network.modules())


@pytest.mark.weights
def test_an_english_only_whisper_is_given_no_language(proposals, tmp_path):
    transformers.WhisperProcessor.from_pretrained(WHISPER).save_pretrained(tmp_path)
    network = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    network.generation_config.is_multilingual = False
    network.save_pretrained(tmp_path)
    assert load(tmp_path).generate([heard(proposals, "fr", max_tokens=2)])[0].usage == {"output_tokens": 2}
    with pytest.raises(InputError, match='does not know the language "fr"'):
        load(f"{tmp_path},language=fr")


@pytest.mark.weights
def test_whisper_samples_by_the_seed(whisper, adult):
    request = heard(adult, max_tokens=4, temperature=2.0)
    one, other, again = whisper.generate([replace(request, seed=seed) for seed in (1, 2, 1)])
    assert one == again != other


@pytest.mark.parametrize(("norm", "batch_size"), [("layer", 4), ("group", 1)])
def test_ctc_transcripts_do_not_depend_on_the_batch(tmp_path, norm, batch_size):
    tiny_models.ctc(tmp_path, norm)
    model, clips = load(f"{tmp_path},batch_size=4"), [noise(1), noise(12, seed=1), noise(0.5, seed=2)]
    processor = transformers.AutoProcessor.from_pretrained(tmp_path)
    network = transformers.AutoModelForCTC.from_pretrained(tmp_path)
    expected = [
        processor.decode(network(**processor(clip.samples, return_tensors="pt")).logits[0].argmax(-1))
        for clip in clips
    ]
    assert model.accepts.batch_size == batch_size
    assert [reply.text for reply in model.generate([heard(clip) for clip in clips])] == expected


def test_a_ctc_model_takes_clips_of_any_length(tmp_path):
    tiny_models.ctc(tmp_path)
    clips = [joined(noise(32), tone(3)), joined(noise(32), noise(3, seed=1)), noise(0.001)]
    one, other, _ = load(tmp_path).generate([heard(clip) for clip in clips])
    assert one.text != other.text


def test_a_seq2seq_recogniser_transcribes_each_piece_and_reports_the_limit(tmp_path):
    tiny_models.moonshine(tmp_path)
    replies = load(tmp_path).generate([heard(noise(length_s), max_tokens=3) for length_s in (0.001, 35)])
    assert [(reply.finish, reply.usage["output_tokens"]) for reply in replies] == [
        ("length", 3),
        ("length", 6),
    ]


def test_long_audio_is_cut_in_a_pause_and_nothing_is_lost():
    audio = joined(noise(24), silence(0.5), noise(50))
    pieces = split_at_pauses(audio)
    assert 24 < len(pieces[0]) / RATE_HZ < 24.5
    assert max(map(len, pieces)) <= 30 * RATE_HZ
    np.testing.assert_array_equal(np.concatenate(pieces), audio.samples)


def test_a_recogniser_refuses_two_clips_in_one_item(tmp_path):
    tiny_models.ctc(tmp_path)
    with pytest.raises(ItemError, match="one clip"):
        load(tmp_path).generate([Request((noise(1), noise(1)))])
