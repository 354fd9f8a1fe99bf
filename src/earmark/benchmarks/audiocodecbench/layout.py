"""What a codec's run holds: the stages that record it, and all that scoring it again must know."""

from collections.abc import Callable
from dataclasses import dataclass, field

from earmark.types import Item

RECONSTRUCTION, STABILITY, PERPLEXITY, PROBES = AXES = ("reconstruction", "stability", "perplexity", "probes")

RECONSTRUCT, MEASURE, SPEAKER = "reconstruct", "measure", "speaker"
PAIR, PAIR_AGAIN = "pair", "pair/again"
HEARD_ORIGINAL, HEARD_OUTPUT = "transcribe/original", "transcribe/output"
TOKENS, EMBEDDINGS = "encode/tokens", "encode/embeddings"

ROUNDS = 10
SHIFT_MS = 2


def own_metric_stage(name: str) -> str:
    return f"{MEASURE}/{name}"


def probe_stage(head: str) -> str:
    return f"probe/{head}"


def scored_on(axis: str) -> Callable[[Item], bool]:
    """Each item lists the axes that score it. Other items only train."""
    return lambda item: axis in item.source.get("axes", ())


@dataclass(kw_only=True)
class CodecLayout:
    """Each axis fills in its own part as it runs."""

    group_by: list[str] = field(default_factory=list)
    not_applicable: dict[str, str] = field(default_factory=dict)
    """Why an axis has no scores."""
    metrics: list[str] = field(default_factory=list)
    """Of reconstruction, in the order in which they are shown."""
    stated_bit_rate: int | None = None
    """In bit/s, if the user gave one. It stands for what the codec reports."""
    token_axes: list[str] = field(default_factory=list)
    """Which of stability, perplexity and probes have been reached."""
    first_codebook: bool = False
    """Whether the user cut the codec down to its first codebook, for which there are published figures."""
    codebooks: int = 0
    codebook_size: int = 0
    rounds: int = 0
    """Of re-encoding; none for a codec with no decoder."""
    probe_kind: str | None = None
    probe_heads: list[str] = field(default_factory=list)
    target_names: list[str] = field(default_factory=list)
    """Every class or tag of the run's items, or the quantities of a regression."""
