"""Language models over a codec's tokens. Importing this module loads no torch."""

from collections.abc import Sequence
from pathlib import Path

from earmark.errors import InputError
from earmark.extras import require
from earmark.tokens.arrays import Array
from earmark.tokens.losses import LanguageModel, Losses
from earmark.tokens.presets import PRESETS, Preset
from earmark.tokens.schedule import Progress, no_progress
from earmark.tokens.unigram import train_unigram

__all__ = [
    "PRESETS",
    "LanguageModel",
    "Losses",
    "Preset",
    "default_preset",
    "train_language_model",
    "train_unigram",
]


def default_preset() -> str:
    require("codecs", "torch", needed_for="Perplexity")
    from earmark.tokens.training import device

    return "small" if device() == "cpu" else "paper"


def train_language_model(
    train: Sequence[Array],
    validation: Sequence[Array],
    *,
    codebook_size: int,
    preset: str | Preset,
    seed: int,
    checkpoint: Path,
    progress: Progress = no_progress,
) -> LanguageModel:
    """Train on clips of shape (frames, codebooks), or carry on from the file `checkpoint`."""
    if isinstance(preset, str):
        if preset not in PRESETS:
            raise InputError(f'there is no perplexity preset "{preset}"; use one of: {", ".join(PRESETS)}')
        preset = PRESETS[preset]
    if not len(train) or not len(validation):
        raise InputError("perplexity needs at least one training clip and one validation clip")
    require("codecs", "torch", "transformers", needed_for="Perplexity")
    from earmark.tokens.transformer import train_transformer

    return train_transformer(train, validation, codebook_size, preset, seed, checkpoint, progress)
