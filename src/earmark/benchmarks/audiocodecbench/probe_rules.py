"""What a small head can read from a codec's output. The linear head is `careful`; the paper's, `official`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from earmark.benchmarks.audiocodecbench.layout import PROBES, CodecLayout, probe_stage, scored_on
from earmark.scoring.probe_metrics import average_precision, macro_f1, r_squared, roc_auc
from earmark.scoring.rules import Answer, Mark, Rule, Scale
from earmark.scoring.transcripts import CER, WER

_FRACTION = Scale(0, 1)
_EXPLAINED = Scale(-math.inf, 1)


def probe_rules(layout: CodecLayout) -> Iterator[Rule]:
    for head in layout.probe_heads:
        for rule in _rules_of(layout):
            rule = rule if head == "linear" else replace(rule, name="official")
            yield replace(rule, stage=probe_stage(head), applies=scored_on(PROBES))


def _rules_of(layout: CodecLayout) -> Iterator[Rule]:
    names = layout.target_names
    if layout.probe_kind == "classification":
        mark = partial(_mark_class, {name: index for index, name in enumerate(names)})
        yield Rule("accuracy", "careful", mark)
        yield Rule("macro_f1", "careful", mark, _FRACTION, from_rows=macro_f1)
    elif layout.probe_kind == "tagging":
        yield Rule("roc_auc", "careful", partial(_mark_tags, names), _FRACTION, from_rows=roc_auc)
        yield Rule(
            "average_precision", "careful", partial(_mark_tags, names), _FRACTION, from_rows=average_precision
        )
    elif layout.probe_kind == "regression":
        yield Rule("r2", "careful", _mark_numbers, _EXPLAINED, from_rows=partial(_mean_r2, range(len(names))))
        for index, name in enumerate(names if len(names) > 1 else ()):
            yield Rule(
                "r2",
                "careful",
                _mark_numbers,
                _EXPLAINED,
                from_rows=partial(_mean_r2, [index]),
                facet={"target": name},
            )
    else:
        # Where reconstruction has error rates too, the probe's need a name of their own.
        prefix = "probe_" if {"wer", "cer"} & {*layout.metrics} else ""
        for rule in (WER, CER):
            yield replace(rule, metric=prefix + rule.metric, mark=partial(_mark_text, rule))


def _mark_class(indexes: Mapping[str, int], answer: Answer) -> Mark:
    gold = answer.item.source["target"]
    return Mark(
        "scored",
        float(answer.text == gold),
        read=answer.text,
        counts=(indexes[gold], indexes.get(answer.text, -1)),
    )


def _mark_tags(names: Sequence[str], answer: Answer) -> Mark:
    """A tag that no training clip has gets the score 0."""
    gold, scores = set(answer.item.source["target"]), answer.details.get("scores", {})
    return Mark(
        "scored",
        counts=[*(float(name in gold) for name in names), *(scores.get(name, 0.0) for name in names)],
    )


def _mark_numbers(answer: Answer) -> Mark:
    predicted = answer.details.get("values", ())
    read = ", ".join(f"{value:.3g}" for value in predicted)
    return Mark("scored", read=read, counts=[*answer.item.source["target"], *predicted])


def _mean_r2(targets: Sequence[int], rows: Any, drawn: Any) -> float | None:
    width = rows.shape[1] // 2
    found = [r_squared(rows[:, [target, width + target]], drawn) for target in targets]
    defined = [value for value in found if value is not None]
    return sum(defined) / len(defined) if len(defined) == len(found) else None


def _mark_text(rule: Rule, answer: Answer) -> Mark:
    """Scored as it was taught to spell: the English normaliser would turn "seven" into one character."""
    item = replace(answer.item, references=(answer.item.source["target"],))
    mark = rule.mark(replace(answer, item=item, normaliser=answer.normaliser or "unicode"))
    # A probe may well read nothing.
    return replace(mark, state="scored") if mark.state == "unparsed" else mark
