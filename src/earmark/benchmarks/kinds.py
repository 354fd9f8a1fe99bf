"""What a benchmark leaves unsaid follows from its kind: the prompt, the rules, the judge and the decoding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType

from earmark.benchmarks.base import USUAL_PROMPT, Benchmark, JudgeTask, Metric, Verdict
from earmark.benchmarks.correctness import CORRECTNESS, JUDGE_ACCURACY
from earmark.benchmarks.judge_prompts import QUALITY_RATING, REFUSAL, rating_task
from earmark.benchmarks.prompts import TRANSCRIBE
from earmark.scoring import matching
from earmark.scoring.accuracy import CHOICE_ACCURACY, EXACT_ACCURACY
from earmark.scoring.bleu import BLEU
from earmark.scoring.own_metrics import OFFICIAL, score_value, stored_rule
from earmark.scoring.rules import Answer, ItemScore, Rule, Scale
from earmark.scoring.synthesis import SENTENCE_WER
from earmark.scoring.transcripts import CER, WER, official
from earmark.scoring.verdicts import JUDGE_RATING, REFUSAL_RATE
from earmark.types import Item


@dataclass(frozen=True, slots=True)
class _Usual:
    prompt: str
    metrics: tuple[str, ...]
    accuracy: Rule = EXACT_ACCURACY
    max_tokens: int | None = 1024


KINDS = {
    "multiple choice": _Usual(
        "{question}\n{choices}\nAnswer with the letter of the right choice.", ("accuracy",), CHOICE_ACCURACY
    ),
    "classification": _Usual(
        "{question}\nWhich label fits the recording?\n{choice_texts}\nAnswer with one label.",
        ("accuracy",),
        CHOICE_ACCURACY,
    ),
    "open": _Usual(
        "{question}\nGive the answer alone, in as few words as it takes.", ("accuracy", "judge_score")
    ),
    # The recording asks the question and says how to answer, so nothing is added to it.
    "spoken choice": _Usual("{question}", ("accuracy", "judge_score")),
    "rated": _Usual("{question}", ("judge_score",)),
    # Any token limit would cut a long recording's transcript.
    "transcription": _Usual(TRANSCRIBE, ("wer", "cer"), max_tokens=None),
    "synthesis": _Usual("{question}", ("wer", "cer"), max_tokens=None),
}

VERDICTS: Mapping[Verdict, Rule] = {
    "correct": JUDGE_ACCURACY,
    "rating": JUDGE_RATING,
    "refusal": REFUSAL_RATE,
}

_MATCHES = (matching.EXACT_MATCH, matching.QUASI_EXACT_MATCH, matching.PREFIX_MATCH)
_RULES = (WER, official.WER, CER, official.CER, BLEU, *_MATCHES, *VERDICTS.values())
METRICS = ("accuracy", *dict.fromkeys(rule.metric for rule in _RULES))
"""Those that a benchmark can list by name."""


def complete(benchmark: Benchmark, own_metrics: Mapping[str, Scale] = MappingProxyType({})) -> Benchmark:
    """Fill in what it leaves out, and make a rule of each metric. One with no kind leaves nothing out.

    `own_metrics` are the user's functions among its metrics, whose stored values the rules will read.
    """
    if benchmark.kind is None:
        return benchmark
    usual = KINDS[benchmark.kind]
    rules = [rule for metric in _metrics(benchmark, usual) for rule in _rules(metric, usual, own_metrics)]
    if OFFICIAL in own_metrics:
        rules = _with_official(rules, stored_rule(OFFICIAL, rules[0].scale))
    elif callable(benchmark.official):
        scorer = Rule(OFFICIAL, "official", partial(_score_by, benchmark.official), rules[0].scale)
        rules = _with_official(rules, scorer)
    prompt = usual.prompt if benchmark.prompt == USUAL_PROMPT else benchmark.prompt
    decoding = benchmark.decoding
    return replace(
        benchmark,
        prompt=prompt,
        asks_for="text" if "{choice_texts}" in prompt else benchmark.asks_for,
        decoding=replace(decoding, max_tokens=decoding.max_tokens or usual.max_tokens),
        metrics=tuple(rules),
        official=None,
        judge=benchmark.judge or _judge(benchmark, rules),
    )


def usual_prompt(kind: str, items: Sequence[Item]) -> str:
    """It keeps clips where the questions place them."""
    is_interleaved = any(_opens_with_text(item.parts) for item in items)
    return KINDS[kind].prompt.replace("{question}", "{parts}" if is_interleaved else "{question}")


def _opens_with_text(parts: Sequence[object]) -> bool:
    return not all(isinstance(part, str) for part in parts) and isinstance(parts[0], str)


def _metrics(benchmark: Benchmark, usual: _Usual) -> Sequence[object]:
    """A verdict's metric is the headline, unless the metrics are listed."""
    if benchmark.verdict is None:
        return benchmark.metrics or usual.metrics
    judged = VERDICTS[benchmark.verdict].metric
    if benchmark.metrics:
        return list(dict.fromkeys([*benchmark.metrics, judged]))
    return [judged, *(name for name in usual.metrics if name != JUDGE_RATING.metric)]


def _rules(metric: object, usual: _Usual, own_metrics: Mapping[str, Scale]) -> list[Rule]:
    if isinstance(metric, Rule):
        return [metric]
    if isinstance(metric, str) and metric in own_metrics:
        return [stored_rule(metric, own_metrics[metric])]
    if usual is KINDS["synthesis"] and metric in ("wer", "cer"):
        return [WER, SENTENCE_WER] if metric == "wer" else [CER]
    if found := [rule for rule in (usual.accuracy, *_RULES) if rule.metric == metric]:
        return found
    raise KeyError(metric)


def _with_official(rules: Sequence[Rule], scorer: Rule) -> list[Rule]:
    """It takes the place of any official rule that the headline has."""
    headline = rules[0]
    others = [rule for rule in rules[1:] if (rule.metric, rule.name) != (headline.metric, "official")]
    return [headline, replace(scorer, metric=headline.metric, name="official"), *others]


def _score_by(scorer: Metric, answer: Answer) -> ItemScore:
    return score_value(answer, scorer(answer.item, answer.text))


def _judge(benchmark: Benchmark, rules: Sequence[Rule]) -> JudgeTask | None:
    if JUDGE_ACCURACY in rules:
        task = CORRECTNESS
    elif REFUSAL_RATE in rules:
        task = REFUSAL
    elif JUDGE_RATING in rules:
        task = QUALITY_RATING if benchmark.kind == "rated" else rating_task(with_question=True)
    else:
        return None
    if benchmark.judge_prompt is None:
        return task
    return replace(task, prompt=benchmark.judge_prompt, usual_prompt=task.prompt)
