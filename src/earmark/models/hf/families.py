"""What each family of models takes and needs, decided from a checkpoint's settings alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from earmark.errors import InputError


@dataclass(frozen=True)
class Family:
    kind: Literal["whisper", "seq2seq_asr", "ctc", "text", "chat"]
    model_class: str | None = None
    """A name in transformers. With None, the checkpoint's own settings name the class."""
    audio: bool = False
    vision: bool = False
    longest_clip_s: float | None = None
    packages: tuple[str, ...] = ()
    """Modules needed beyond the `local` extra."""
    batches: bool = True
    """False where padding changes replies, or is not known to leave them alone."""

    @property
    def transcribes(self) -> bool:
        return self.kind not in ("text", "chat")


FAMILIES = {
    "whisper": Family("whisper", "WhisperForConditionalGeneration", audio=True),
}

_CANNOT_WRITE = ("ForMaskedLM", "Classification", "ForPreTraining", "ForQuestionAnswering", "ForXVector")


def identify(name: str, config: Mapping[str, Any], extractor: Mapping[str, Any]) -> Family:
    """`config` is the model's configuration, and `extractor` that of its audio or image front end."""
    architecture = (config.get("architectures") or [""])[0]
    if architecture.endswith(_CANNOT_WRITE):
        raise InputError(f"{name} is a {architecture}, which writes no text. Choose a model that does.")
    if config.get("model_type") in FAMILIES:
        return FAMILIES[config["model_type"]]
    if architecture.endswith("ForCTC"):
        return Family("ctc", "AutoModelForCTC", audio=True, batches=_masks_padding(config))
    if config.get("is_encoder_decoder") and "sampling_rate" in extractor:
        return Family("seq2seq_asr", "AutoModelForSpeechSeq2Seq", audio=True, batches=False)

    words = {word for key in _keys({**config, **extractor}) for word in key.split("_")}
    audio = "sampling_rate" in extractor or bool(words & {"audio", "speech", "sound", "whisper"})
    vision = bool(words & {"vision", "visual", "image", "video"})
    if audio or vision:
        return Family("chat", None, audio, vision, extractor.get("chunk_length"), batches=False)
    seq2seq = config.get("is_encoder_decoder")
    return Family("text", "AutoModelForSeq2SeqLM" if seq2seq else "AutoModelForCausalLM")


def _masks_padding(config: Mapping[str, Any]) -> bool:
    """Group norm averages over the padding, and stacked convolutions carry it into the last frames."""
    return (
        config.get("model_type") in ("wav2vec2", "hubert", "wavlm")
        and config.get("feat_extract_norm") == "layer"
        and not config.get("add_adapter")
        and not config.get("conv_pos_batch_norm")
    )


def _keys(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if value is not None:
            yield key
        if isinstance(value, Mapping):
            yield from _keys(value)
