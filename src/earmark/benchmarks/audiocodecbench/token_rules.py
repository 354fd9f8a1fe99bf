"""How steady a codec's token ids are, and how predictable."""

import math
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np

from earmark.benchmarks.audiocodecbench.layout import PERPLEXITY, SHIFT_MS, STABILITY, CodecLayout, scored_on
from earmark.scoring.rules import Answer, Mark, Rule, Scale
from earmark.scoring.signals import codebook_use

_FRACTION = Scale(0, 1)
_LOSS = Scale(0, math.inf, higher_is_better=False)
_REFERENCE_CODEBOOK_SIZE = 1024
_NOTHING = Mark("unparsed")


def _codebooks(layout: CodecLayout) -> Iterator[tuple[dict[str, str], slice]]:
    """All codebooks together, and then each alone."""
    yield {}, slice(None)
    for index in range(layout.codebooks):
        yield {"codebook": str(index + 1)}, slice(index, index + 1)


def stability_rules(layout: CodecLayout) -> Iterator[Rule]:
    rule = partial(Rule, name="careful", stage=STABILITY, applies=scored_on(STABILITY))
    trials = [{"round": str(number)} for number in range(1, layout.rounds + 1)] + [
        {"shift_ms": str(SHIFT_MS)}
    ]
    # With no group, the figure is the last round's or, for a codec with no decoder, the shift's.
    yield rule("id_match", mark=partial(_match, max(0, layout.rounds - 1), slice(None)), scale=_FRACTION)
    for position, trial in enumerate(trials):
        for facet, books in _codebooks(layout):
            yield rule(
                "id_match", mark=partial(_match, position, books), scale=_FRACTION, facet=trial | facet
            )
    entropy = Scale(0, math.log2(layout.codebook_size or 1))
    for metric, which, scale in (("codebook_use", 0, _FRACTION), ("codebook_entropy_bits", 1, entropy)):
        for facet, books in _codebooks(layout):
            summary = partial(_use, layout.codebook_size, which)
            yield rule(
                metric,
                mark=partial(_ids, books, layout.codebook_size),
                scale=scale,
                summary=summary,
                facet=facet,
            )


def _match(trial: int, books: slice, answer: Answer) -> Mark:
    return Mark("scored", fmean(answer.details["matches"][trial][books])) if answer.details else _NOTHING


def _ids(books: slice, size: int, answer: Answer) -> Mark:
    """The ids of these codebooks, each codebook's moved into a range of its own."""
    if not answer.details:
        return _NOTHING
    chosen = answer.details["ids"][books]
    if len(chosen) == 1:
        return Mark("scored", counts=chosen[0])
    moved = np.array(chosen, np.int32) + size * np.arange(len(chosen), dtype=np.int32)[:, None]
    return Mark("scored", counts=array("i", moved.tobytes()))  # a list would take nine times the memory


def _use(size: int, which: int, clips: Sequence[Sequence[float]]) -> float:
    counts = np.bincount(np.concatenate([np.asarray(ids, np.int32) for ids in clips]))
    by_codebook = np.pad(counts, (0, -len(counts) % size)).reshape(-1, size)
    return fmean(codebook_use(row, size)[which] for row in by_codebook)


def perplexity_rules(layout: CodecLayout) -> Iterator[Rule]:
    def rule(
        metric: str,
        mark: Callable[[Answer], Mark],
        link: Callable[[float], float] | None,
        facet: Mapping[str, str],
    ) -> Rule:
        return Rule(
            metric,
            "careful",
            mark,
            _LOSS,
            link=link,
            stage=PERPLEXITY,
            applies=scored_on(PERPLEXITY),
            facet=facet,
        )

    def normalised(nats: float) -> float:
        """Scaled so that guessing scores 1,024 whatever the codebook's size."""
        return math.exp(nats) * _REFERENCE_CODEBOOK_SIZE / layout.codebook_size

    for metric, model, link in (
        ("perplexity", "nats", normalised),
        ("raw_perplexity", "nats", math.exp),
        ("unigram_perplexity", "unigram_nats", normalised),
    ):
        for facet, books in _codebooks(layout):
            yield rule(metric, partial(_loss, model, books), link, facet)
    yield rule("bits_per_second", partial(_bits, "nats"), None, {})
    yield rule("unigram_bits_per_second", partial(_bits, "unigram_nats"), None, {})


def _loss(model: str, books: slice, answer: Answer) -> Mark:
    """Losses are pooled over tokens before they are exponentiated."""
    details = answer.details
    return Mark("scored", fmean(details[model][books]), details["tokens"]) if details else _NOTHING


def _bits(model: str, answer: Answer) -> Mark:
    if not (details := answer.details):
        return _NOTHING
    return Mark("scored", sum(details[model]) / math.log(2), details["tokens"] / details["frame_rate_hz"])
