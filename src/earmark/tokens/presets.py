"""The sizes of language model that perplexity is measured with. Figures compare only within one preset."""

from dataclasses import dataclass

from earmark.tokens.schedule import Schedule


@dataclass(frozen=True, slots=True)
class Preset:
    name: str
    layers: int
    width: int
    feed_forward: int
    heads: int
    key_value_heads: int
    dropout: float
    context_frames: int
    """Longer clips are cropped at random in training, and scored in overlapping windows."""
    batch_size: int
    validation_batches: int
    starts_as_unigram: bool
    """Whether the heads start at the tokens' frequencies, which a short training has no time to learn."""
    schedule: Schedule


PRESETS = {
    "paper": Preset(
        name="paper",
        layers=10,
        width=768,
        feed_forward=3072,
        heads=12,
        key_value_heads=2,
        dropout=0.0,
        context_frames=2250,  # 30 s at 75 Hz, so that the benchmark's clips stay whole
        batch_size=10,
        validation_batches=40,
        starts_as_unigram=False,
        schedule=Schedule(
            steps=100_000,
            validate_every=400,
            learning_rate=1e-4,
            weight_decay=0.01,
            warmup_steps=50,
            cosine_steps=1_000_000,
            floor=0.99,
        ),
    ),
    "small": Preset(
        name="small",
        layers=2,
        width=96,
        feed_forward=256,
        heads=4,
        key_value_heads=2,
        dropout=0.2,
        context_frames=64,
        batch_size=6,
        validation_batches=12,
        starts_as_unigram=True,
        schedule=Schedule(
            steps=1_000,
            validate_every=50,
            learning_rate=2e-3,
            weight_decay=0.1,
            warmup_steps=20,
            cosine_steps=1_000,
            floor=0.1,
            patience=3,
        ),
    ),
}
