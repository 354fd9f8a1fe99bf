"""Numbers, remarks and foreign text, as they are shown."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.runs.result import Run

_MOST_FAILURES_SHOWN = 10
# Metrics that are not fractions, with their decimal places.
_PLACES = {
    "judge_score": 2,
    "reference_score": 2,
    "order_effect": 2,
    "bleu": 1,
    "mean_win_rate": 3,
    "pesq": 2,
    "stoi": 3,
    "mel_distance": 2,
    "speaker_similarity": 3,
    "perplexity": 1,
    "roc_auc": 3,
}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def figure(metric: str, value: float | None, *, unit: bool = True, signed: bool = False) -> str:
    if value is None:
        return "n/a"
    sign = "+" if signed else ""
    if metric in _PLACES:
        return f"{value:{sign}.{_PLACES[metric]}f}"
    return f"{100 * value:{sign}.{2 if metric in ('wer', 'cer') else 1}f}" + "%" * unit


def interval(metric: str, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    return f"[{figure(metric, low, unit=False)}, {figure(metric, high, unit=False)}]"


def p_value(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def remarks_on(run: "Run") -> Iterator[str]:
    yield from run.notes
    failures = list(run.failures.items())
    for item, reason in failures[:_MOST_FAILURES_SHOWN]:
        yield f"Failed, {item}: {reason}"
    if len(failures) > _MOST_FAILURES_SHOWN:
        yield f"Failed: {len(failures) - _MOST_FAILURES_SHOWN:,} more, which --json and the exports name."
    if run.scores and (top := run.scores[0]).counts.failed:
        cases = [
            (name, value) for name, value in (("worst", top.worst), ("best", top.best)) if value is not None
        ]
        bounds = " and ".join(f"{figure(top.metric, value)} at {name}" for name, value in cases)
        yield "Failed items are left out of the score" + (f"; with them it is {bounds}." if bounds else ".")


def inert(text: str) -> str:
    """Replies and tags come from outside, and must not drive the terminal."""
    return _CONTROL.sub(" ", text)
