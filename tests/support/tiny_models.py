"""Checkpoints with random weights and a few thousand parameters, saved beside their real processors.

Each function takes a folder and fills it. Their replies are noise, but noise that depends on every input.
"""

import base64
import json

import numpy as np
import torch
import transformers as tf
from tokenizers.pre_tokenizers import ByteLevel

from earmark.models.hf import build
from earmark.spec import parse_spec
from earmark.types import Audio, Frames

RATE_HZ = 16_000
END = "<|end|>"
VOCABULARY = 320

# The wide spread of weights keeps the best token well clear of the second, so rounding decides nothing.
_TEXT = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "initializer_range": 0.3,
}
_WHISPER_ENCODER = {"d_model": 16, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 16}
_ENCODER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
_QWEN_TOKENS = {
    "audio_token": "<|AUDIO|>",
    "audio_bos_token": "<|audio_bos|>",
    "audio_eos_token": "<|audio_eos|>",
    "image_token": "<|IMAGE|>",
    "video_token": "<|VIDEO|>",
    "vision_bos_token": "<|vision_bos|>",
    "vision_eos_token": "<|vision_eos|>",
}


def noise(duration_s, seed=0):
    samples = np.random.default_rng(seed).normal(0, 0.1, round(duration_s * RATE_HZ))
    return Audio(samples.astype(np.float32), RATE_HZ)


def tone(duration_s, pitch_hz=440):
    times_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    return Audio((0.5 * np.sin(2 * np.pi * pitch_hz * times_s)).astype(np.float32), RATE_HZ)


def plain_frames(colour, count=2, duration_s=2.0):
    times_s = tuple((index + 0.5) * duration_s / count for index in range(count))
    return Frames(np.full((count, 64, 64, 3), colour, dtype=np.uint8), times_s, duration_s)


def load(target):
    model = build(parse_spec(f"hf:{target}"))
    model.load()
    return model


def first_logits(model, requests):
    """The scores behind each reply's first token, which show a change that a greedy reply may hide."""
    passes = []
    head = model._engine.network.get_output_embeddings()
    with head.register_forward_hook(lambda _module, _inputs, logits: passes.append(logits[:, -1])):
        model.generate(requests)
    return passes[0].float().numpy()


def byte_tokenizer(**special_tokens):
    """One token for each byte."""
    vocabulary = {symbol: index for index, symbol in enumerate(sorted(ByteLevel.alphabet()))}
    return tf.Qwen2Tokenizer(vocab=vocabulary, merges=[], eos_token=END, extra_special_tokens=special_tokens)


def media_template(**marks):
    """A chat template that writes each text, and a mark for each kind of media named."""
    cases = "".join(f"{{% elif part.type == '{kind}' %}}{mark}" for kind, mark in marks.items())
    return (
        "Q:{% for part in messages[0].content %}{% if part.type == 'text' %}{{ part.text }}"
        + cases
        + "{% endif %}{% endfor %}{% if add_generation_prompt %} A:{% endif %}"
    )


def _save(folder, model_class, config, processor):
    torch.manual_seed(0)
    network = model_class(config)
    # With the usual zero biases, padding would stay zero through the layers and a leak would not show.
    for name, weight in network.named_parameters():
        if name.endswith(".bias"):
            weight.data.normal_(0, 0.1)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)


def causal(folder):
    """GPT-2, whose 64 learned positions make it sensitive to padding on the wrong side."""
    tokenizer = byte_tokenizer()
    config = tf.GPT2Config(vocab_size=len(tokenizer), n_positions=64, n_embd=32, n_layer=1, n_head=2)
    config.update({"bos_token_id": None, "eos_token_id": None, "initializer_range": 0.3})
    torch.manual_seed(0)
    network = tf.GPT2LMHeadModel(config)
    network.lm_head.weight.data[tokenizer.all_special_ids] = 0  # so that it never stops by itself
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def seq2seq(folder):
    tokenizer = byte_tokenizer()
    config = tf.T5Config(vocab_size=VOCABULARY, d_model=32, d_kv=8, d_ff=32, num_layers=1, num_heads=2)
    config.decoder_start_token_id, config.eos_token_id = tokenizer.pad_token_id, tokenizer.eos_token_id
    _save(folder, tf.T5ForConditionalGeneration, config, tokenizer)


def ctc(folder, norm="layer"):
    letters = ["<pad>", "<unk>", "<s>", "</s>", "|", *"abcdefghijklmnopqrstuvwxyz"]
    (folder / "vocab.json").write_text(json.dumps({letter: index for index, letter in enumerate(letters)}))
    processor = tf.Wav2Vec2Processor(
        tf.Wav2Vec2FeatureExtractor(return_attention_mask=norm == "layer"),
        tf.Wav2Vec2CTCTokenizer(folder / "vocab.json"),
    )
    config = tf.Wav2Vec2Config(
        **_ENCODER,
        vocab_size=len(letters),
        conv_dim=(8,) * 7,
        feat_extract_norm=norm,
        do_stable_layer_norm=norm == "layer",
    )
    _save(folder, tf.Wav2Vec2ForCTC, config, processor)


def moonshine(folder):
    tokenizer = byte_tokenizer()
    config = tf.MoonshineConfig(
        vocab_size=256,
        hidden_size=32,
        intermediate_size=32,
        encoder_num_hidden_layers=1,
        decoder_num_hidden_layers=1,
        encoder_num_attention_heads=2,
        decoder_num_attention_heads=2,
        initializer_range=0.3,
        eos_token_id=None,
    )
    processor = tf.Wav2Vec2Processor(tf.Wav2Vec2FeatureExtractor(), tokenizer)
    _save(folder, tf.MoonshineForConditionalGeneration, config, processor)


def qwen2_audio(folder):
    tokenizer = byte_tokenizer(**_QWEN_TOKENS)
    config = tf.Qwen2AudioConfig(
        audio_config={**_WHISPER_ENCODER, "num_mel_bins": 128, "initializer_range": 0.3},
        text_config={**_TEXT, "model_type": "qwen2"},
        audio_token_index=tokenizer.audio_token_id,
    )
    processor = tf.Qwen2AudioProcessor(tf.WhisperFeatureExtractor(feature_size=128), tokenizer)
    _save(folder, tf.Qwen2AudioForConditionalGeneration, config, processor)


def _omni(processor_class, patch_size, text, audio, vision):
    tokenizer = byte_tokenizer(**_QWEN_TOKENS)
    template = media_template(
        audio="<|audio_bos|><|AUDIO|><|audio_eos|>",
        image="<|vision_bos|><|IMAGE|><|vision_eos|>",
        video="<|vision_bos|><|VIDEO|><|vision_eos|>",
    )
    processor = processor_class(
        tf.Qwen2VLImageProcessor(patch_size=patch_size),
        tf.Qwen2VLVideoProcessor(patch_size=patch_size),
        tf.WhisperFeatureExtractor(feature_size=128),
        tokenizer,
        template,
    )
    rope = {"rope_type": "default", "rope_theta": 10_000.0, "mrope_section": [2, 3, 3]}
    thinker = {
        "text_config": {**_TEXT, "rope_parameters": rope, **text},
        "audio_config": {**_WHISPER_ENCODER, "output_dim": 32, "initializer_range": 0.3, **audio},
        "vision_config": {
            "depth": 1,
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_heads": 2,
            "out_hidden_size": 32,
            "initializer_range": 0.3,
            **vision,
        },
        "audio_token_id": tokenizer.audio_token_id,
        "image_token_id": tokenizer.image_token_id,
        "video_token_id": tokenizer.video_token_id,
        "audio_start_token_id": tokenizer.audio_bos_token_id,
        "audio_end_token_id": tokenizer.audio_eos_token_id,
        "vision_start_token_id": tokenizer.vision_bos_token_id,
    }
    return {"thinker_config": thinker, "enable_audio_output": False}, processor


def qwen2_5_omni(folder):
    config, processor = _omni(tf.Qwen2_5OmniProcessor, 14, {}, {}, {"fullatt_block_indexes": [0]})
    _save(folder, tf.Qwen2_5OmniForConditionalGeneration, tf.Qwen2_5OmniConfig(**config), processor)


def qwen3_omni(folder):
    config, processor = _omni(
        tf.Qwen3OmniMoeProcessor,
        16,
        {"num_experts": 2, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
        {"downsample_hidden_size": 8},
        {"deepstack_visual_indexes": [0], "num_position_embeddings": 16},
    )
    _save(folder, tf.Qwen3OmniMoeForConditionalGeneration, tf.Qwen3OmniMoeConfig(**config), processor)


def audio_flamingo3(folder):
    tokenizer = byte_tokenizer(audio_token="<sound>")
    config = tf.AudioFlamingo3Config(
        audio_config={**_ENCODER, "initializer_range": 0.3},
        text_config={**_TEXT, "model_type": "qwen2"},
        audio_token_id=tokenizer.audio_token_id,
    )
    processor = tf.AudioFlamingo3Processor(
        tf.WhisperFeatureExtractor(feature_size=128), tokenizer, media_template(audio="<sound>")
    )
    _save(folder, tf.AudioFlamingo3ForConditionalGeneration, config, processor)


def glm_asr(folder):
    """A family that Earmark's table does not list."""
    tokenizer = byte_tokenizer(audio_token="<|pad|>")
    config = tf.GlmAsrConfig(
        audio_config={**_ENCODER, "intermediate_size": 64, "initializer_range": 0.3},
        text_config={**_TEXT, "model_type": "llama"},
        audio_token_id=tokenizer.audio_token_id,
    )
    processor = tf.GlmAsrProcessor(
        tf.WhisperFeatureExtractor(feature_size=128), tokenizer, media_template(audio="<|pad|>")
    )
    _save(folder, tf.GlmAsrForConditionalGeneration, config, processor)


def voxtral(folder):
    from mistral_common.tokens.tokenizers.base import SpecialTokens
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    special = [dict(token) for token in Tekkenizer.DEPRECATED_SPECIAL_TOKENS]
    special += [
        {"rank": rank, "token_str": f"<{rank}>", "is_control": True} for rank in range(len(special), 40)
    ]
    special[24]["token_str"], special[25]["token_str"] = SpecialTokens.audio, SpecialTokens.begin_audio
    special[34]["token_str"] = SpecialTokens.transcribe
    tekken = {
        "config": {
            "pattern": r"[\s\S]",
            "num_vocab_tokens": 256,
            "default_vocab_size": VOCABULARY,
            "default_num_special_tokens": VOCABULARY - 256,
            "version": "v7",
        },
        "vocab": [
            {"rank": byte, "token_bytes": base64.b64encode(bytes([byte])).decode(), "token_str": None}
            for byte in range(256)
        ],
        "special_tokens": special,
        "audio": {
            "sampling_rate": RATE_HZ,
            "frame_rate": 12.5,
            "audio_encoding_config": {"num_mel_bins": 128, "hop_length": 160, "window_size": 400},
            "chunk_length_s": 30.0,
        },
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
    config = tf.VoxtralConfig(
        audio_config={**_ENCODER, "intermediate_size": 64, "initializer_range": 0.3},
        text_config={**_TEXT, "model_type": "llama", "head_dim": 16},
        audio_token_id=24,
    )
    _save(folder, tf.VoxtralForConditionalGeneration, config, tf.WhisperFeatureExtractor(feature_size=128))


def granite_speech(folder):
    tokenizer = byte_tokenizer(audio_token="<|audio|>")
    tokenizer.chat_template = "Q:{{ messages[0].content + ' A:' }}"
    config = tf.GraniteSpeechConfig(
        text_config={**_TEXT, "model_type": "granite", "attention_multiplier": 0.1},
        encoder_config={"num_layers": 2, "hidden_dim": 16, "num_heads": 2, "dim_head": 8},
        projector_config={**_ENCODER, "encoder_hidden_size": 16, "initializer_range": 0.3},
        audio_token_index=tokenizer.audio_token_id,
        has_lora_adapter=False,
        initializer_range=0.3,
    )
    processor = tf.GraniteSpeechProcessor(tf.GraniteSpeechFeatureExtractor(), tokenizer)
    _save(folder, tf.GraniteSpeechForConditionalGeneration, config, processor)


def phi4_multimodal(folder):
    tokenizer = byte_tokenizer(audio_token="<|audio|>", image_token="<|image|>")
    config = tf.Phi4MultimodalConfig(
        **_TEXT,
        bos_token_id=None,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        vision_config={**_ENCODER, "num_hidden_layers": 2, "image_token_id": tokenizer.image_token_id},
        audio_config={
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_blocks": 1,
            "num_attention_heads": 2,
            "ext_pw_out_channel": 16,
            "depthwise_separable_out_channel": 16,
            "nemo_conv_channels": 16,
            "initializer_range": 0.3,
            "audio_token_id": tokenizer.audio_token_id,
        },
    )
    processor = tf.Phi4MultimodalProcessor(
        tf.Phi4MultimodalImageProcessor(),
        tf.Phi4MultimodalFeatureExtractor(),
        tokenizer,
        chat_template=media_template(audio="<|audio|>", image="<|image|>"),
    )
    _save(folder, tf.Phi4MultimodalForCausalLM, config, processor)
    for seed, name in enumerate(["speech-lora", "vision-lora"]):
        lora(folder / name, tf.Phi4MultimodalForCausalLM(config), "qkv_proj", seed)


def gemma3n(folder):
    names = ("boi_token", "eoi_token", "image_token", "boa_token", "eoa_token", "audio_token")
    tokenizer = byte_tokenizer(**{name: f"<{name}>" for name in names})
    token_ids = {f"{name}_id": getattr(tokenizer, f"{name}_id") for name in names}
    unused = {"vocab_size": 8, "vocab_offset": VOCABULARY - 8}
    config = tf.Gemma3nConfig(
        text_config={
            **_TEXT,
            "num_hidden_layers": 2,
            "layer_types": ["sliding_attention", "full_attention"],
            "head_dim": 16,
            "vocab_size_per_layer_input": VOCABULARY,
            "hidden_size_per_layer_input": 8,
            "num_kv_shared_layers": 0,
            "laurel_rank": 4,
            "activation_sparsity_pattern": [0.0, 0.0],
        },
        audio_config={
            **unused,
            "hidden_size": 16,
            "conf_num_attention_heads": 2,
            "conf_num_hidden_layers": 1,
        },
        vision_config={**unused, "model_args": {"channel_multiplier": 0.05}},
        initializer_range=0.3,
        **token_ids,
    )
    processor = tf.Gemma3nProcessor(
        tf.Gemma3nAudioFeatureExtractor(),
        tf.SiglipImageProcessor(size={"height": 256, "width": 256}),
        tokenizer,
        media_template(audio="<audio_token>", image="<image_token>"),
    )
    _save(folder, tf.Gemma3nForConditionalGeneration, config, processor)


def lora(folder, network, layer, seed=0):
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(seed)
    config = LoraConfig(r=2, target_modules=[layer], init_lora_weights=False)
    get_peft_model(network, config).save_pretrained(folder)
