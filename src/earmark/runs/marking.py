"""From a stored run to a mark for every item under every rule. No data, model or cache is needed."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from earmark.benchmarks.benchmark import Benchmark, Review
from earmark.benchmarks.catalog import find_benchmark
from earmark.benchmarks.reviews import ALIGNMENT
from earmark.benchmarks.table_tasks import TableLayout, table_benchmark
from earmark.errors import InputError
from earmark.runs.jobs import review_basis, review_stage
from earmark.runs.memory import ANSWER
from earmark.runs.store import StoredRun
from earmark.scoring.rules import Answer, Mark, Rule
from earmark.scoring.tally import Sheet
from earmark.scoring.verdicts import ALIGNED_ACCURACY
from earmark.types import ORIGINAL, Item, Record

NOT_DONE = "not done yet; run the same command again"


def benchmark_of(run: StoredRun) -> Benchmark:
    manifest = run.manifest
    if manifest.table is not None:
        return table_benchmark(manifest.benchmark, TableLayout(**manifest.table))
    benchmark = find_benchmark(manifest.benchmark)
    if benchmark is None:
        raise InputError(
            f"{run.folder} is a run of {manifest.benchmark}, which this Earmark lacks. Upgrade it."
        )
    return benchmark.for_model(manifest.system["spec"])


def answer_record(run: StoredRun, item: Item) -> Record | None:
    """The item's outcome, unless the item has changed since."""
    record = run.records.get((item.id, ORIGINAL, ANSWER))
    return record if record is not None and record.basis == item.fingerprint else None


def answers_of(run: StoredRun) -> list[Answer | str]:
    """For each item, its answer or why there is none."""
    asks_for, answers = benchmark_of(run).asks_for, list[Answer | str]()
    for item in run.items:
        record = answer_record(run, item)
        if record is None or record.reply is None:
            answers.append(record.error if record and record.error else NOT_DONE)
            continue
        refused = record.reply.finish == "refused"
        text = "" if refused else record.reply.text
        answers.append(Answer(item, text, refused, asks_for=asks_for, normaliser=run.manifest.normaliser))
    return answers


def reviewer_names(run: StoredRun) -> dict[str, str]:
    """Each reviewer's name by its id; two that share a name are told apart."""
    reviewers = run.manifest.reviewers
    uses = Counter((entry["stage"], entry["name"]) for entry in reviewers.values())
    return {
        key: entry["name"] if uses[entry["stage"], entry["name"]] == 1 else f"{entry['name']} ({key})"
        for key, entry in reviewers.items()
    }


def mark_run(run: StoredRun) -> Iterator[Sheet]:
    """The headline's sheet comes first; under several judges, that of the one named last."""
    benchmark, answers, names = benchmark_of(run), answers_of(run), reviewer_names(run)
    for rule in (*benchmark.rules, ALIGNED_ACCURACY):
        review = ALIGNMENT if rule.needs == "align" else benchmark.judge
        pairs = list(zip(run.items, answers, strict=True))
        if rule.needs is None or review is None:
            yield Sheet(rule, [(item, _mark(rule, item, answer, run)) for item, answer in pairs])
            continue
        for key, entry in reversed(run.manifest.reviewers.items()):
            if entry["stage"] == rule.needs:
                marked = [
                    (item, _mark_reviewed(rule, item, answer, run, review, key, entry))
                    for item, answer in pairs
                ]
                yield Sheet(rule, marked, names[key])


def verdict_records(
    run: StoredRun, answer: Answer, review: Review, reviewer_id: str, entry: Mapping[str, Any]
) -> dict[str, Record | None]:
    """By question, what a reviewer said of this very reply. A saved file may hold fewer questions."""
    found: dict[str, Record | None] = {}
    for question in review.questions(answer):
        if question in entry.get("questions", (question,)):
            record = run.records.get((answer.item.id, ORIGINAL, review_stage(review, reviewer_id, question)))
            found[question] = record if record is not None and record.basis == review_basis(answer) else None
    return found


def _mark(rule: Rule, item: Item, answer: Answer | str, run: StoredRun) -> Mark:
    if isinstance(answer, str):
        return Mark.failed(
            answer, rule.mark(Answer(item, "", normaliser=run.manifest.normaliser)).weight or 1.0
        )
    mark = rule.mark(answer)
    return replace(mark, state="refused") if answer.refused and mark.state != "failed" else mark


def _mark_reviewed(
    rule: Rule,
    item: Item,
    answer: Answer | str,
    run: StoredRun,
    review: Review,
    reviewer_id: str,
    entry: Mapping[str, Any],
) -> Mark:
    if isinstance(answer, str):
        return Mark.failed(answer)
    records = verdict_records(run, answer, review, reviewer_id, entry)
    verdicts = {
        question: record.reply.text if record and record.reply else "" for question, record in records.items()
    }
    mark = _mark(rule, item, replace(answer, verdicts=verdicts), run)
    if mark.state != "failed":
        return mark
    causes = [record.error if record else NOT_DONE for record in records.values()]
    cause = next(filter(None, causes), None)
    return mark if cause is None else replace(mark, read=f"{entry['name']}: {cause}")


def verdicts_by_judge(run: StoredRun, answer: Answer) -> dict[str, dict[str, str]]:
    """The raw text of every verdict on a reply, by reviewer and question."""
    found: dict[str, dict[str, str]] = {}
    for key, name in reviewer_names(run).items():
        entry = run.manifest.reviewers[key]
        review = ALIGNMENT if entry["stage"] == "align" else benchmark_of(run).judge
        records = verdict_records(run, answer, review, key, entry) if review else {}
        for question, record in records.items():
            if record and record.reply:
                found.setdefault(name, {})[question] = record.reply.text
    return found
