"""Codec and encoder checkpoints with random weights. Each function takes a folder and fills it."""

import torch
import transformers as tf

_SEANET = {"num_filters": 4, "hidden_size": 16, "codebook_dim": 16, "num_lstm_layers": 1}
_DAC = {"encoder_hidden_size": 4, "decoder_hidden_size": 32, "codebook_size": 64, "codebook_dim": 4}
_WAV2VEC2 = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "conv_dim": (8,) * 7,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 2,
    "initializer_range": 0.3,
}
_WHISPER = {"d_model": 16, "encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 16}


def _random(model_class, config):
    torch.manual_seed(0)
    return model_class(config).eval()


@torch.no_grad()
def _save_codec(folder, model_class, config):
    """Fresh codebooks are all zeros, and biases drown the signal: either makes every frame's id the same."""
    network = _random(model_class, config)
    for name, parameter in network.named_parameters():
        if "bias" in name:
            parameter.zero_()
        elif parameter.ndim == 3 and name.endswith(".weight"):
            torch.nn.init.kaiming_normal_(parameter, nonlinearity="linear")
    for name, buffer in network.named_buffers():
        if name.endswith((".embed", ".embed_sum")):
            # Of one small length, so that the nearest is chosen by direction, whatever the signal's level.
            buffer.copy_(0.01 * torch.nn.functional.normalize(torch.randn_like(buffer), dim=-1))
    network.save_pretrained(folder)


def encodec(folder, **settings):
    config = tf.EncodecConfig(**_SEANET, target_bandwidths=[1.5, 6.0, 12.0], **settings)
    _save_codec(folder, tf.EncodecModel, config)


def dac(folder):
    _save_codec(folder, tf.DacModel, tf.DacConfig(**_DAC, downsampling_ratios=[2, 4, 5, 8], n_codebooks=12))


def mimi(folder):
    config = tf.MimiConfig(
        **dict.fromkeys(("hidden_size", "upsample_groups", "intermediate_size"), 32),
        **dict.fromkeys(("codebook_dim", "vector_quantization_hidden_dimension", "head_dim"), 16),
        num_filters=4,
        codebook_size=64,
        num_quantizers=12,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
    )
    _save_codec(folder, tf.MimiModel, config)


def xcodec(folder):
    acoustic = {"model_type": "dac", **_DAC, "hidden_size": 16, "downsampling_ratios": [8, 5, 4, 2]}
    semantic = {"model_type": "hubert", **_WAV2VEC2}
    config = tf.XcodecConfig(acoustic_model_config=acoustic, semantic_model_config=semantic)
    _save_codec(folder, tf.XcodecModel, config)


def wavtokenizer(folder):
    config = tf.WavTokenizerConfig(
        **_SEANET,
        codebook_size=64,
        decoder_hidden_size=16,
        decoder_intermediate_size=16,
        decoder_num_layers=1,
        decoder_attention_num_groups=2,
    )
    _save_codec(folder, tf.WavTokenizerModel, config)


def _save_encoder(folder, model_class, config, extractor):
    _random(model_class, config).save_pretrained(folder)
    extractor.save_pretrained(folder)


def hubert(folder):
    _save_encoder(folder, tf.HubertModel, tf.HubertConfig(**_WAV2VEC2), tf.Wav2Vec2FeatureExtractor())


def wavlm(folder):
    _save_encoder(folder, tf.WavLMModel, tf.WavLMConfig(**_WAV2VEC2), tf.Wav2Vec2FeatureExtractor())


def wav2vec2(folder):
    """With a CTC head, and the norm after the last layer that the large checkpoints have."""
    config = tf.Wav2Vec2Config(**_WAV2VEC2, do_stable_layer_norm=True, feat_extract_norm="layer")
    _save_encoder(folder, tf.Wav2Vec2ForCTC, config, tf.Wav2Vec2FeatureExtractor())


def whisper(folder):
    config = tf.WhisperConfig(
        **_WHISPER, decoder_layers=1, decoder_attention_heads=2, decoder_ffn_dim=16, init_std=0.3
    )
    _save_encoder(folder, tf.WhisperForConditionalGeneration, config, tf.WhisperFeatureExtractor())
