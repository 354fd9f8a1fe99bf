"""How a codec's run is scored: the rules of each of the four axes."""

import math
import re
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from earmark.benchmarks.audiocodecbench.corpus import corpus_benchmark
from earmark.benchmarks.audiocodecbench.layout import (
    HEARD_ORIGINAL,
    HEARD_OUTPUT,
    MEASURE,
    PERPLEXITY,
    PROBES,
    RECONSTRUCT,
    RECONSTRUCTION,
    SHIFT_MS,
    SPEAKER,
    STABILITY,
    CodecLayout,
    own_metric_stage,
    probe_stage,
    scored_on,
)
from earmark.benchmarks.base import Benchmark, Dataset
from earmark.scoring.own_metrics import reported_name
from earmark.scoring.probe_metrics import average_precision, macro_f1, r_squared, roc_auc
from earmark.scoring.rules import COST, ERROR_RATE, Answer, ItemScore, Rule, Scale
from earmark.scoring.signals import SIGNAL_METRICS, codebook_use
from earmark.scoring.transcripts import CER, WER, edit_distance
from earmark.types import Item

MODEL_METRICS = ("wer", "cer", "speaker_similarity")
OTHER_METRICS = (
    *("wer_original", "cer_original", "id_match", "codebook_use", "codebook_entropy_bits"),
    *("perplexity", "raw_perplexity", "unigram_perplexity", "bits_per_second", "unigram_bits_per_second"),
    *("accuracy", "macro_f1", "roc_auc", "average_precision", "r2", "probe_wer", "probe_cer"),
)
"""Those that `--metrics` does not name. A user's metric may not take their names."""

_UPSTREAM_PUNCTUATION = re.compile(r"""[,.!?;:"'()\[\]{}\-、，。！？；：【】《》]""")
_SILENT, _TOO_FAINT = "the output is silent", "the output is too faint for PESQ"
_in_reconstruction = scored_on(RECONSTRUCTION)

_FRACTION = Scale(0, 1)
_LOSS = Scale(0, math.inf, higher_is_better=False)
_REFERENCE_CODEBOOK_SIZE = 1024
_NOTHING = ItemScore("unparsed")
_EXPLAINED = Scale(-math.inf, 1)


def codec_benchmark(name: str, layout: CodecLayout, own_metrics: Mapping[str, Scale]) -> Benchmark:
    """The benchmark of a stored run, which holds its own items: the rules of each axis that it reached.

    `own_metrics` are the user's functions, whose stored values the rules read.
    """
    rules_by_axis = {STABILITY: stability_rules, PERPLEXITY: perplexity_rules, PROBES: probe_rules}
    rules = [
        *reconstruction_rules(layout, own_metrics),
        *(rule for axis in layout.token_axes for rule in rules_by_axis[axis](layout)),
    ]
    return replace(corpus_benchmark(name, lambda _: Dataset(()), layout.group_by), metrics=tuple(rules))


# Reconstruction: how much of a clip survives the codec, and at what price in bits and time.


def reconstruction_rules(layout: CodecLayout, own_metrics: Mapping[str, Scale]) -> Iterator[Rule]:
    for metric in layout.metrics:
        for rule in _rules_of_metric(metric, layout, own_metrics):
            yield replace(rule, applies=rule.applies or _in_reconstruction)


def _rules_of_metric(metric: str, layout: CodecLayout, own_metrics: Mapping[str, Scale]) -> Iterator[Rule]:
    if metric in own_metrics:
        scale, score_item = own_metrics[metric], partial(_score_measured, "careful", metric)
        yield Rule(reported_name(metric, scale), "careful", score_item, scale, stage=own_metric_stage(metric))
    elif metric in SIGNAL_METRICS:
        signal = SIGNAL_METRICS[metric]
        floor = -math.inf if signal.floor is None else signal.floor
        scale = Scale(floor, math.inf if signal.ceiling is None else signal.ceiling, signal.higher_is_better)
        yield Rule(metric, "careful", partial(_score_signal, metric), scale, stage=MEASURE)
        yield Rule(metric, "official", partial(_score_measured, "official", metric), scale, stage=MEASURE)
    elif metric == "delay_ms":
        scale = Scale(-math.inf, math.inf, higher_is_better=False)
        yield Rule(metric, "careful", _score_delay, scale, stage=MEASURE)
    elif metric == "speaker_similarity":
        yield Rule(
            metric, "careful", partial(_score_measured, "careful", metric), Scale(-1, 1), stage=SPEAKER
        )
    elif metric == "bit_rate_kbps":
        yield Rule(
            metric, "careful", partial(_score_bit_rate, layout.stated_bit_rate), COST, stage=RECONSTRUCT
        )
    elif metric == "real_time_factor":
        yield Rule(metric, "careful", partial(_score_per_second, "coding_s", 1), COST, stage=RECONSTRUCT)
    else:
        careful = WER if metric == "wer" else CER
        official = Rule(metric, "official", partial(_score_upstream_errors, metric), ERROR_RATE)
        for name, stage in ((metric, HEARD_OUTPUT), (f"{metric}_original", HEARD_ORIGINAL)):
            yield from (
                replace(rule, metric=name, stage=stage, applies=has_transcript)
                for rule in (careful, official)
            )


def has_transcript(item: Item) -> bool:
    return _in_reconstruction(item) and bool(item.references)


def _score_measured(rule: str, metric: str, answer: Answer) -> ItemScore:
    value = answer.details.get(rule, {}).get(metric, "not measured")
    if isinstance(value, str):
        return ItemScore.failed(f"{metric} is undefined: {value}")
    is_silent = answer.details.get("conditions", {}).get("silent")
    return ItemScore("scored", value, read=_SILENT if is_silent else None)


def _score_signal(metric: str, answer: Answer) -> ItemScore:
    worst = SIGNAL_METRICS[metric].worst
    if worst is not None and (fault := _uncharged_fault(metric, answer.details)):
        return ItemScore("scored", worst, read=fault)
    return _score_measured("careful", metric, answer)


def _uncharged_fault(metric: str, details: Mapping[str, Any]) -> str | None:
    """A record that names no versions holds a reason where the codec's fault left a metric undefined."""
    values = {} if "versions" in details else details.get("careful", {})
    value = values.get(metric)
    if value in (_SILENT, _TOO_FAINT):
        return str(value)
    return _SILENT if _SILENT in values.values() and not isinstance(value, str) else None


def _score_delay(answer: Answer) -> ItemScore:
    conditions = answer.details.get("conditions", {})
    if answer.details.get("careful", {}).get("delay_ms", 0) is None or not conditions.get("matched", True):
        # Not a failure: the clip's other metrics stand, and the run's notes name it.
        return ItemScore("scored", weight=0, read="no delay makes the output match")
    item_score = _score_measured("careful", "delay_ms", answer)
    return (
        replace(item_score, read="the delay of the other clips") if "shared_ms" in conditions else item_score
    )


def _score_bit_rate(stated: int | None, answer: Answer) -> ItemScore:
    if stated is None:
        return _score_per_second("bits", 1e-3, answer)
    duration_s = answer.details["duration_s"]
    return ItemScore("scored", stated / 1000 * duration_s, duration_s)


def _score_per_second(quantity: str, unit: float, answer: Answer) -> ItemScore:
    amount = answer.details.get(quantity)
    if amount is None:
        return ItemScore.failed(f"the codec reported no {quantity}")
    return ItemScore("scored", amount * unit, answer.details["duration_s"])


def _score_upstream_errors(metric: str, answer: Answer) -> ItemScore:
    said, heard = (_upstream_text(text) for text in (answer.item.references[0], answer.text))
    reference, hypothesis = (said, heard) if metric == "wer" else (list("".join(said)), list("".join(heard)))
    if not reference:
        return ItemScore.failed("the reference has no words", stake=0)
    return ItemScore("scored", edit_distance(reference, hypothesis), len(reference), " ".join(heard))


def _upstream_text(text: str) -> list[str]:
    """Upstream's normaliser, kept for comparison: "don't" becomes two words, and numbers stay as written."""
    return _UPSTREAM_PUNCTUATION.sub(" ", text.lower()).split()


# Stability and perplexity: how steady the token ids are, and how predictable.


def stability_rules(layout: CodecLayout) -> Iterator[Rule]:
    rule = partial(Rule, name="careful", stage=STABILITY, applies=scored_on(STABILITY))
    trials = [{"round": str(number)} for number in range(1, layout.rounds + 1)]
    trials.append({"shift_ms": str(SHIFT_MS)})
    # With no group, the figure is the last round's or, for a codec with no decoder, the shift's.
    yield rule(
        "id_match", score_item=partial(_score_match, max(0, layout.rounds - 1), slice(None)), scale=_FRACTION
    )
    for position, trial in enumerate(trials):
        for facet, books in _codebooks(layout):
            yield rule(
                "id_match",
                score_item=partial(_score_match, position, books),
                scale=_FRACTION,
                facet=trial | facet,
            )
    entropy = Scale(0, math.log2(layout.codebook_size or 1))
    for metric, which, scale in (("codebook_use", 0, _FRACTION), ("codebook_entropy_bits", 1, entropy)):
        for facet, books in _codebooks(layout):
            summary = partial(_summarise_use, layout.codebook_size, which)
            yield rule(
                metric,
                score_item=partial(_score_ids, books, layout.codebook_size),
                scale=scale,
                summary=summary,
                facet=facet,
            )


def _codebooks(layout: CodecLayout) -> Iterator[tuple[dict[str, str], slice]]:
    """All codebooks together, and then each alone."""
    yield {}, slice(None)
    for index in range(layout.codebooks):
        yield {"codebook": str(index + 1)}, slice(index, index + 1)


def _score_match(trial: int, books: slice, answer: Answer) -> ItemScore:
    return ItemScore("scored", fmean(answer.details["matches"][trial][books])) if answer.details else _NOTHING


def _score_ids(books: slice, size: int, answer: Answer) -> ItemScore:
    """The ids of these codebooks, each codebook's moved into a range of its own."""
    if not answer.details:
        return _NOTHING
    chosen = answer.details["ids"][books]
    if len(chosen) == 1:
        return ItemScore("scored", counts=chosen[0])
    moved = np.array(chosen, np.int32) + size * np.arange(len(chosen), dtype=np.int32)[:, None]
    return ItemScore("scored", counts=array("i", moved.tobytes()))  # a list would take nine times the memory


def _summarise_use(size: int, which: int, clips: Sequence[Sequence[float]]) -> float:
    counts = np.bincount(np.concatenate([np.asarray(ids, np.int32) for ids in clips]))
    by_codebook = np.pad(counts, (0, -len(counts) % size)).reshape(-1, size)
    return fmean(codebook_use(row, size)[which] for row in by_codebook)


def perplexity_rules(layout: CodecLayout) -> Iterator[Rule]:
    def rule(
        metric: str,
        score_item: Callable[[Answer], ItemScore],
        link: Callable[[float], float] | None,
        facet: Mapping[str, str],
    ) -> Rule:
        return Rule(
            metric,
            "careful",
            score_item,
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
            yield rule(metric, partial(_score_loss, model, books), link, facet)
    yield rule("bits_per_second", partial(_score_bits, "nats"), None, {})
    yield rule("unigram_bits_per_second", partial(_score_bits, "unigram_nats"), None, {})


def _score_loss(model: str, books: slice, answer: Answer) -> ItemScore:
    """Losses are pooled over tokens before they are exponentiated."""
    details = answer.details
    return ItemScore("scored", fmean(details[model][books]), details["tokens"]) if details else _NOTHING


def _score_bits(model: str, answer: Answer) -> ItemScore:
    if not (details := answer.details):
        return _NOTHING
    return ItemScore(
        "scored", sum(details[model]) / math.log(2), details["tokens"] / details["frame_rate_hz"]
    )


# Probes: what a small head can read. The linear head is `careful`; the paper's, `official`.


def probe_rules(layout: CodecLayout) -> Iterator[Rule]:
    for head in layout.probe_heads:
        for rule in _rules_of_probe(layout):
            rule = rule if head == "linear" else replace(rule, name="official")
            yield replace(rule, stage=probe_stage(head), applies=scored_on(PROBES))


def _rules_of_probe(layout: CodecLayout) -> Iterator[Rule]:
    names = layout.target_names
    if layout.probe_kind == "classification":
        score_item = partial(_score_class, {name: index for index, name in enumerate(names)})
        yield Rule("accuracy", "careful", score_item)
        yield Rule("macro_f1", "careful", score_item, _FRACTION, from_rows=macro_f1)
    elif layout.probe_kind == "tagging":
        yield Rule("roc_auc", "careful", partial(_score_tags, names), _FRACTION, from_rows=roc_auc)
        yield Rule(
            "average_precision",
            "careful",
            partial(_score_tags, names),
            _FRACTION,
            from_rows=average_precision,
        )
    elif layout.probe_kind == "regression":
        yield Rule(
            "r2", "careful", _score_numbers, _EXPLAINED, from_rows=partial(_mean_r2, range(len(names)))
        )
        for index, name in enumerate(names if len(names) > 1 else ()):
            yield Rule(
                "r2",
                "careful",
                _score_numbers,
                _EXPLAINED,
                from_rows=partial(_mean_r2, [index]),
                facet={"target": name},
            )
    else:
        # Where reconstruction has error rates too, the probe's need a name of their own.
        prefix = "probe_" if {"wer", "cer"} & {*layout.metrics} else ""
        for rule in (WER, CER):
            yield replace(rule, metric=prefix + rule.metric, score_item=partial(_score_text, rule))


def _score_class(indexes: Mapping[str, int], answer: Answer) -> ItemScore:
    gold = answer.item.source["target"]
    return ItemScore(
        "scored",
        float(answer.text == gold),
        read=answer.text,
        counts=(indexes[gold], indexes.get(answer.text, -1)),
    )


def _score_tags(names: Sequence[str], answer: Answer) -> ItemScore:
    """A tag that no training clip has gets the score 0."""
    gold, scores = set(answer.item.source["target"]), answer.details.get("scores", {})
    return ItemScore(
        "scored",
        counts=[*(float(name in gold) for name in names), *(scores.get(name, 0.0) for name in names)],
    )


def _score_numbers(answer: Answer) -> ItemScore:
    predicted = answer.details.get("values", ())
    read = ", ".join(f"{value:.3g}" for value in predicted)
    return ItemScore("scored", read=read, counts=[*answer.item.source["target"], *predicted])


def _mean_r2(targets: Sequence[int], rows: Any, drawn: Any) -> float | None:
    width = rows.shape[1] // 2
    found = [r_squared(rows[:, [target, width + target]], drawn) for target in targets]
    defined = [value for value in found if value is not None]
    return sum(defined) / len(defined) if len(defined) == len(found) else None


def _score_text(rule: Rule, answer: Answer) -> ItemScore:
    """Scored as it was taught to spell: the English normaliser would turn "seven" into one character."""
    item = replace(answer.item, references=(answer.item.source["target"],))
    item_score = rule.score_item(replace(answer, item=item, normaliser=answer.normaliser or "unicode"))
    # A probe may well read nothing.
    return replace(item_score, state="scored") if item_score.state == "unparsed" else item_score
