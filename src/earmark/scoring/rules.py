"""A rule: how one reply becomes an item score, and how item scores become a metric."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from earmark.stats.intervals import (
    LEVEL,
    Estimate,
    Observation,
    Statistic,
    estimate_mean,
    estimate_proportion,
)
from earmark.types import ANSWER, Asked, Item, State

if TYPE_CHECKING:
    from earmark.scoring.transcripts.analysis import Mistakes


JudgeKind = Literal["judge", "align"]


class PlainName(str):
    """The name of a user's metric that is no share, so that nothing writes its values as percentages."""

    __slots__ = ()


class Timing(NamedTuple):
    processing_s: float
    audio_s: float


@dataclass(frozen=True, slots=True)
class Answer:
    """All that a rule may look at for one item."""

    item: Item
    text: str
    """The reply; empty if the service refused."""
    refused: bool = False
    verdicts: Mapping[str, str] = field(default_factory=dict)
    """What one judge or aligner wrote about the reply, by the name of the question put to it."""
    asks_for: Asked = "text"
    """What the prompt asked for. It settles a bare "B" where B is also a choice's text."""
    normaliser: str | None = None
    """The text normaliser that the user chose, if any."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What the stage measured, where its outcome is not text."""
    timing: Timing | None = None
    """How long the reply took, and how much audio it is about, where both are known."""
    own_text: str = ""
    """What the model wrote beside a spoken reply, whose `text` is what the recogniser heard."""
    first_audio_s: float | None = None


@dataclass(frozen=True, slots=True)
class ItemScore:
    """What one rule made of one item."""

    state: State
    value: float = 0.0
    weight: float = 1.0
    """The item's share of the denominator: its words for WER, or 0 where a rule leaves it out."""
    read: str | None = None
    """What the rule read in the reply or, for a failed item, why it failed."""
    counts: Sequence[float] = ()
    """For metrics that are no ratio of two sums, such as BLEU: the counts that are summed over items."""
    stake: float = 0.0
    """For a failed item, the weight that it would have had."""
    unasked: bool = False
    """Whether it failed because the judge or aligner was never shown this reply."""
    charged: bool = False
    """Whether it stands in, at the worst, for a score that the system did not earn."""
    no_speech: bool = False
    """Whether the reference has no words. The item then has no weight, but its errors count."""
    mistakes: "Mistakes | None" = field(default=None, compare=False)
    """For the careful WER: what its errors are."""
    terms: Mapping[str, tuple[int, int]] | None = field(default=None, compare=False)
    """For keyword recall: how often each term was spoken, and how often missed."""

    @property
    def is_counted(self) -> bool:
        """Whether it enters the score."""
        return self.weight > 0 or (self.no_speech and self.state != "failed")

    @classmethod
    def failed(cls, reason: str, stake: float = 1.0) -> "ItemScore":
        return cls("failed", weight=0.0, read=reason, stake=stake)


@dataclass(frozen=True, slots=True)
class Scale:
    """A metric's range and direction."""

    floor: float
    ceiling: float
    higher_is_better: bool = True
    binary: bool = False
    """Whether each item is simply a success or not."""
    total_loss: float = math.inf
    """On a scale whose bad end is open: what an item scores when nothing of it is right."""

    @property
    def worst(self) -> float:
        """What an item that was left out is taken to score. Infinite if nothing bounds that."""
        return self.floor if self.higher_is_better else min(self.ceiling, self.total_loss)

    def estimate(self, observations: Sequence[Observation], level: float = LEVEL) -> Estimate:
        if self.binary:
            return estimate_proportion(observations, level)
        return estimate_mean(observations, self.floor, self.ceiling, self.total_loss, level)

    def bounds_of_difference(self, low: float, high: float) -> tuple[float, float]:
        """Two scores cannot be further apart than the scale is wide."""
        widest = self.ceiling - self.floor
        return max(-widest, low), min(widest, high)


SHARE = Scale(0, 1, binary=True)
ERROR_RATE = Scale(0, math.inf, higher_is_better=False, total_loss=1.0)
COST = Scale(0, math.inf, higher_is_better=False)


@dataclass(frozen=True, slots=True)
class Rule:
    metric: str
    name: Literal["careful", "official", "aligned"]
    score_item: Callable[[Answer], ItemScore]
    scale: Scale = SHARE
    needs: JudgeKind | None = None
    """The second model whose verdicts the rule reads. It is scored once for each such model of a run."""
    from_counts: Callable[[Sequence[float]], float | None] | None = None
    """The metric as a function of the summed `ItemScore.counts`. Its interval is then a bootstrap."""
    from_rows: Statistic | None = None
    """The same for a metric that needs each item's counts, such as ROC-AUC."""
    summary: Callable[[Sequence[Sequence[float]]], float] | None = None
    """The same for a description of the corpus, such as codebook use, which has no interval."""
    link: Callable[[float], float] | None = None
    """A rising function of the ratio, applied to its bounds too: perplexity from the mean loss."""
    stage: str = ANSWER
    """The stage whose records the rule reads."""
    applies: Callable[[Item], bool] | None = None
    """Which of a run's items the rule is about, if not all."""
    facet: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For one detail of a metric, such as one codebook: what its scores show as their group."""
    worst_score: Callable[[Item], ItemScore] | None = None
    """For a metric that is no ratio: the item score of the worst reply, if there is one."""
    own_metric: str | None = None
    """The name of the user's function whose stored value the rule reads, as the answer's `details`."""
    empty_is_free: bool = False
    """Whether it finds no error in an empty reply, which against rivals must then get the worst score."""

    @property
    def has_groups(self) -> bool:
        """Whether it is also reported by tag. Other metrics are about the whole set."""
        return self.summary is None and self.from_rows is None

    def is_about(self, item: Item) -> bool:
        return self.applies is None or self.applies(item)

    @property
    def statistic(self) -> Statistic | None:
        if (from_counts := self.from_counts) is not None:
            return lambda rows, drawn: from_counts((drawn @ rows).tolist())
        return self.from_rows

    @property
    def has_worst_score(self) -> bool:
        return self.worst_score is not None or (self.is_ratio and math.isfinite(self.scale.worst))

    @property
    def is_bounded_mean(self) -> bool:
        """Whether no one item can sway the score, as one runaway transcript can."""
        return self.is_ratio and self.link is None and math.isfinite(self.scale.ceiling - self.scale.floor)

    @property
    def is_ratio(self) -> bool:
        """Whether the score is a ratio of two sums, so that each item has a value of its own."""
        return self.statistic is None and self.summary is None
