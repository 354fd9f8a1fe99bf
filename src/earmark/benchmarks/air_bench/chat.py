"""Chat: a judge marks the reply and the reference side by side, once in each order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean

from earmark.benchmarks.benchmark import Review
from earmark.benchmarks.reviews import DATA_ONLY, JUDGE_DECODING, as_data
from earmark.scoring.accuracy import without_reasoning
from earmark.scoring.rules import Answer, Mark, Rule, Scale
from earmark.scoring.verdicts import NO_VERDICT, read_mark_pair

REFERENCE_FIRST, MODEL_FIRST = "reference_first", "model_first"

CAVEAT = (
    "AIR-Bench's summariser reads only two whole numbers with one space between them, lets marks below 1 "
    "pass, and counts an item that has a verdict in just one order."
)

_MARKS = Scale(1, 10)


def _both_orders(answer: Answer) -> Mapping[str, Mapping[str, str]]:
    item = answer.item
    shared = {"description": as_data(item.source["meta_info"]), "question": as_data(item.question)}
    reference, reply = as_data(item.references[0]), as_data(answer.text)
    return {
        REFERENCE_FIRST: {**shared, "first": reference, "second": reply},
        MODEL_FIRST: {**shared, "first": reply, "second": reference},
    }


REVIEW = Review(
    stage="judge",
    prompt=(
        "Two assistants answered the same question about a recording. You cannot hear it, so rely on its "
        f"description. {DATA_ONLY}\n\n"
        "Description of the recording:\n{description}\n\nQuestion:\n{question}\n\n"
        "Answer 1:\n{first}\n\nAnswer 2:\n{second}\n\n"
        "Weigh how useful, pertinent, correct and complete each answer is, and give it one whole mark from "
        "1 (worst) to 10 (best). Write the mark of answer 1, a space, the mark of answer 2, and nothing else."
    ),
    questions=_both_orders,
    placeholders=("first", "second"),
    readable=lambda _, verdict: read_mark_pair(verdict) is not None,
    reminder="Write only two whole numbers from 1 to 10, with one space between them.",
    decoding=JUDGE_DECODING,
)


@dataclass(frozen=True, slots=True)
class _Verdict:
    order: str
    first: float
    second: float

    @property
    def model(self) -> float:
        return self.first if self.order == MODEL_FIRST else self.second

    @property
    def reference(self) -> float:
        return self.second if self.order == MODEL_FIRST else self.first


def _read_verdicts(answer: Answer, read: Callable[[str], tuple[float, float] | None]) -> list[_Verdict]:
    return [_Verdict(order, *pair) for order, text in answer.verdicts.items() if (pair := read(text))]


def _over_orders(answer: Answer, measure: Callable[[_Verdict], float]) -> Mark:
    """Every order that was asked is needed: one alone would carry the judge's bias for a position."""
    verdicts = _read_verdicts(answer, read_mark_pair)
    if not verdicts or len(verdicts) < len(answer.verdicts):
        return Mark.failed(NO_VERDICT)
    values = [measure(verdict) for verdict in verdicts]
    return Mark("scored", fmean(values), read=", ".join(f"{value:g}" for value in values))


def _said_nothing(answer: Answer) -> bool:
    return not without_reasoning(answer.text) and not answer.item.source.get("marks_only")


def _mark_model(answer: Answer) -> Mark:
    if _said_nothing(answer):
        return Mark("unparsed", _MARKS.floor)
    return _over_orders(answer, lambda verdict: verdict.model)


def _mark_reference(answer: Answer) -> Mark:
    return _over_orders(answer, lambda verdict: verdict.reference)


def _mark_win(answer: Answer) -> Mark:
    if _said_nothing(answer):
        return Mark("unparsed")
    return _over_orders(answer, lambda verdict: float(verdict.model > verdict.reference))


def _mark_order_effect(answer: Answer) -> Mark:
    """What an answer gains by standing first. Over both orders, the answers' own merits cancel."""
    if len(answer.verdicts) < 2:
        return Mark("unparsed", weight=0)
    return _over_orders(answer, lambda verdict: verdict.first - verdict.second)


def two_bare_integers(verdict: str) -> tuple[float, float] | None:
    """Upstream's reading, which has no lower bound. Kept, since published scores go below 1."""
    try:
        first, second = map(int, verdict.strip().replace("\n", "").split(" "))
        return (float(first), float(second)) if max(first, second) <= _MARKS.ceiling else None
    except (ValueError, OverflowError):
        return None


def _mark_official(answer: Answer) -> Mark:
    """Each verdict counts by itself, and one that cannot be read is left out, as is a null reply."""
    if answer.item.source.get("null_reply"):
        return Mark("unparsed", weight=0)
    if not any(answer.verdicts.values()):
        return Mark.failed(NO_VERDICT, stake=len(answer.verdicts))
    marks = [verdict.model for verdict in _read_verdicts(answer, two_bare_integers)]
    return Mark("scored" if marks else "unparsed", sum(marks), weight=len(marks))


RULES = (
    Rule("judge_score", "careful", _mark_model, _MARKS, needs="judge"),
    Rule("judge_score", "official", _mark_official, Scale(0, 10), needs="judge"),
    Rule("reference_score", "careful", _mark_reference, _MARKS, needs="judge"),
    Rule("win_rate", "careful", _mark_win, Scale(0, 1), needs="judge"),
    Rule("order_effect", "careful", _mark_order_effect, Scale(-9, 9), needs="judge"),
)
