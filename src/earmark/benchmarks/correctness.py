"""A judge that calls each reply correct or incorrect, and the accuracy that follows from its verdicts."""

import re
from collections.abc import Mapping

from earmark.benchmarks.base import JudgeTask
from earmark.benchmarks.judge_prompts import DATA_ONLY, JUDGE_DECODING, UNHEARD, as_data, question_in_words
from earmark.benchmarks.prompts import lettered
from earmark.scoring.accuracy import without_reasoning
from earmark.scoring.rules import Answer, ItemScore, Rule
from earmark.scoring.verdicts import NO_VERDICT

# A verdict ends its clause, which "the correct answer", "correct or incorrect" and "correct?" do not.
_VERDICT = r"(correct|incorrect|not correct|wrong)(?= *(?:$|[.!}]|[-–—:,] (?!or\b|but\b|incorrect\b)))"
_LABELLED = re.compile(
    rf"\b(?:verdict|judge?ment|grade|assessment|result)(?: is)? ?[:=：]?\s*{_VERDICT}", re.M
)
_STATED = re.compile(
    rf"(?:^ *|\. )(?:(?:the )?(?:candidate(?:'s)? )?(?:answer|reply|response) is )?{_VERDICT}", re.M
)


def read_correctness(verdict: str) -> bool | None:
    """The last labelled verdict, or else the only one that a sentence states."""
    text = re.sub(r"[*_`#\"\[\]\r]", "", without_reasoning(verdict)).lower()
    found = {word == "correct" for word in _LABELLED.findall(text)[-1:] or _STATED.findall(text)}
    return found.pop() if len(found) == 1 else None


def _question(answer: Answer) -> Mapping[str, Mapping[str, str]]:
    if not without_reasoning(answer.text):
        return {}
    item = answer.item
    asked = "\n".join(filter(None, (question_in_words(item), lettered(item.choices))))
    values = {
        "question": asked or UNHEARD,
        "reference": as_data("\n".join(item.references)),
        "reply": as_data(answer.text),
    }
    return {"correct": values}


def _score(answer: Answer) -> ItemScore:
    if not without_reasoning(answer.text):
        return ItemScore("unparsed")
    is_correct = read_correctness(answer.verdicts["correct"])
    if is_correct is None:
        return ItemScore.failed(NO_VERDICT)
    return ItemScore("scored", float(is_correct), read="correct" if is_correct else "incorrect")


CORRECTNESS = JudgeTask(
    stage="judge",
    prompt=(
        "A system listened to a recording and replied. Decide whether the answer that it settles on means "
        "the same as the reference, or as one of its lines. Its reasoning and wording do not count, and a "
        f"reply that settles on no answer is incorrect. {DATA_ONLY}\n\n"
        "Question:\n{question}\n\nReference:\n{reference}\n\nReply:\n{reply}\n\n"
        'Give your reason in one sentence. Then write a last line: "Verdict: correct" or '
        '"Verdict: incorrect".'
    ),
    questions=_question,
    placeholders=("reference", "reply"),
    readable=lambda _, verdict: read_correctness(verdict) is not None,
    reminder='Write only one line: "Verdict: correct" or "Verdict: incorrect".',
    decoding=JUDGE_DECODING,
)
JUDGE_ACCURACY = Rule("judge_accuracy", "careful", _score, needs="judge")
