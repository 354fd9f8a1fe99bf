"""From a stored run to a score for every item under every rule. No data, model or cache is needed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from earmark.benchmarks.base import Benchmark
from earmark.benchmarks.judge_prompts import ALIGNMENT
from earmark.benchmarks.prompts import rotations
from earmark.benchmarks.registry import find_benchmark
from earmark.benchmarks.table.benchmark import table_benchmark
from earmark.errors import InputError
from earmark.results.speech import as_heard, own_text, spoken_records
from earmark.results.synthesis import as_measured, was_made_elsewhere
from earmark.scoring.accuracy import CHOICE_ACCURACY
from earmark.scoring.aggregation import ItemScoreSet, ScoredItem
from earmark.scoring.own_metrics import stored_rule
from earmark.scoring.rules import Answer, ItemScore, Rule, Timing
from earmark.scoring.speech import FIRST_AUDIO, SPEECH_TEXT_WER, spell_letters
from earmark.scoring.synthesis import SYNTHESIS_TIME, sound_rule
from earmark.scoring.transcripts.rules import (
    HALLUCINATION_RATE,
    PARTS,
    REAL_TIME_FACTOR,
    hallucination_rule,
    keyword_rule,
)
from earmark.scoring.verdicts import ALIGNED_ACCURACY
from earmark.store.folder import MANIFEST, StoredRun
from earmark.store.stages import (
    ALIGN,
    NOT_DONE,
    OWN_TEXT,
    ROTATED,
    SOUND,
    metric_basis,
    metric_stage,
    rotation_variant,
    sound_stage,
    stage_kind,
    transcript_stages,
    verdict_basis,
    verdict_stage,
)
from earmark.types import ANSWER, ORIGINAL, Item, Record

_NOT_JUDGED = "has not seen this reply; name it again with --judge or --align"
_NOT_MEASURED = "has not seen this reply; name it again with --metrics"


def benchmark_of(run: StoredRun) -> Benchmark:
    """A built-in benchmark by its name; any other from what the manifest holds of it."""
    manifest = run.manifest
    try:
        if manifest.codec is not None:
            from earmark.benchmarks.audiocodecbench.rules import codec_benchmark

            own_metrics = {name: entry.to_scale() for name, entry in manifest.metrics.items()}
            return codec_benchmark(manifest.benchmark, manifest.codec.to_layout(), own_metrics)
        if manifest.table is not None:
            return table_benchmark(manifest.benchmark, manifest.table.to_layout(manifest.metrics))
    except KeyError as error:
        raise InputError(
            f"{run.folder / MANIFEST} describes its data in an unknown way ({error}). "
            "Upgrade Earmark, or run the same command again."
        ) from error
    benchmark = find_benchmark(manifest.benchmark)
    if benchmark is None:
        raise InputError(
            f"{run.folder} is a run of {manifest.benchmark}, which this Earmark lacks. Upgrade it."
        )
    return benchmark.for_model(manifest.system.spec)


def score_items(run: StoredRun, benchmark: Benchmark) -> Iterator[ItemScoreSet]:
    """A set for each variant, rule and judge.

    The headline's comes first; under several judges, that of the one named last.
    """
    rules = _transcription_rules(run, benchmark) if benchmark.word_for_word else benchmark.rules
    rules, of_speech = [*rules, *_added_rules(run)], _speech_rules(run)
    for variant in (ORIGINAL, *run.manifest.variants):
        if variant == ROTATED:
            headline = benchmark.rules[0]  # no judge, and no function of a user's, sees the other orders
            rule = CHOICE_ACCURACY if headline.needs or headline.own_metric else headline
            scored_items = [(item, _score_rotated(run, benchmark, rule, item)) for item in run.items]
            yield ItemScoreSet(rule, scored_items, variant=variant)
        else:
            own = rules if variant == OWN_TEXT else [*rules, *of_speech]
            yield from _score_variant(run, benchmark, (*own, ALIGNED_ACCURACY), variant)


def _speech_rules(run: StoredRun) -> list[Rule]:
    """Those that a spoken run has something to measure for."""
    if not run.manifest.spoken:
        return []
    records = [record for _, record in spoken_records(run)]
    applies = {
        **{sound_rule(name, sound_stage(by.id)): True for name, by in run.manifest.sound_metrics.items()},
        SPEECH_TEXT_WER: OWN_TEXT in run.manifest.variants,
        SYNTHESIS_TIME: any(map(_speech_timing, records)),
        FIRST_AUDIO: any(record.reply and record.reply.first_audio_s is not None for record in records),
    }
    return [rule for rule, has_values in applies.items() if has_values]


def _added_rules(run: StoredRun) -> list[Rule]:
    """Those of `--metrics`. One that `--fresh` retired has no stage until it is named again."""
    return [
        stored_rule(name, entry.to_scale())
        for name, entry in run.manifest.added_metrics.items()
        if metric_stage(name) in run.manifest.stages
    ]


def _transcription_rules(run: StoredRun, benchmark: Benchmark) -> list[Rule]:
    """The benchmark's error rates, and each further metric that this run has something to measure for."""
    manifest, rules = run.manifest, list(benchmark.rules)
    if after_wer := max((at for at, rule in enumerate(rules, 1) if rule.metric == "wer"), default=0):
        rules[after_wer:after_wer] = PARTS
    hallucination = hallucination_rule(manifest.normaliser)
    if all(map(hallucination.is_about, run.items)):  # there is no WER to be the headline
        rules.insert(0, hallucination)
    else:  # whether any item is silent shows as each is scored, which saves reading every reference twice
        rules.append(hallucination)
    recall = keyword_rule(manifest.keywords, manifest.normaliser)
    if manifest.keywords and any(map(recall.is_about, run.items)):
        rules.append(recall)
    timed = ((record := answer_record(run, item)) and _timing(run, item, record) for item in run.items)
    has_times = any(record.latency_s is not None for record in run.records.values())
    if not manifest.spoken and has_times and any(timed):
        rules.append(REAL_TIME_FACTOR)
    return rules


def _score_variant(
    run: StoredRun, benchmark: Benchmark, rules: Sequence[Rule], variant: str
) -> Iterator[ItemScoreSet]:
    stages = {rule.stage for rule in rules if rule.needs is None}
    by_rule: list[list[ScoredItem]] = [[] for _ in rules]
    # Item by item, so that rules can share costly work, such as an alignment, without keeping it.
    for item in run.items:
        records = {stage: answer_record(run, item, variant, stage) for stage in stages}
        answers = {stage: answer_from(run, benchmark, item, record) for stage, record in records.items()}
        for rule, scored_items in zip(rules, by_rule, strict=True):
            if rule.needs is not None or not rule.is_about(item):
                continue
            if (answer := answers[rule.stage]) is None:
                scored_items.append((item, _score_unanswered(run, rule, item, records[rule.stage])))
            elif rule.own_metric:
                scored_items.append((item, _score_measured(run, rule, rule.own_metric, answer, variant)))
            else:
                scored_items.append((item, _score_answer(rule, answer)))
    for rule, scored_items in zip(rules, by_rule, strict=True):
        if rule.needs is not None:
            yield from _score_by_each_judge(run, benchmark, rule, variant)
        elif scored_items or rule.metric != HALLUCINATION_RATE:
            yield ItemScoreSet(rule, scored_items, variant=variant)


def _score_answer(rule: Rule, answer: Answer) -> ItemScore:
    item_score = rule.score_item(answer)
    if answer.refused and item_score.state != "failed":
        return replace(item_score, state="refused")
    return item_score


def _score_measured(run: StoredRun, rule: Rule, name: str, answer: Answer, variant: str) -> ItemScore:
    """By what the user's function made of this very reply."""
    record = run.records.get((answer.item.id, variant, metric_stage(name)))
    if record is None or record.basis != metric_basis(answer):
        if name not in run.manifest.added_metrics:
            return ItemScore.failed(NOT_DONE)
        return replace(ItemScore.failed(f"{name}: {_NOT_MEASURED}"), unasked=True)
    if record.reply is None:
        return ItemScore.failed(_why_unanswered(record))
    return _score_answer(rule, replace(answer, details=record.reply.details))


def _score_unanswered(run: StoredRun, rule: Rule, item: Item, record: Record | None) -> ItemScore:
    """A failure, at the stake that any reply to the item would have had."""
    empty = rule.score_item(Answer(item, "", normaliser=run.manifest.normaliser))
    if empty.no_speech:
        return replace(ItemScore.failed(_why_unanswered(record), stake=0), no_speech=True)
    return ItemScore.failed(_why_unanswered(record), stake=empty.weight or 1.0)


def _why_unanswered(record: Record | None) -> str:
    return record.error if record and record.error else NOT_DONE


def _score_rotated(run: StoredRun, benchmark: Benchmark, rule: Rule, item: Item) -> ItemScore:
    """The mean over every order, the original included. Its counts are the positions picked, -1 for none."""
    orders, positions = [], []
    for shift, turned in enumerate([item, *rotations(item)]):
        record = answer_record(run, item, rotation_variant(shift))
        answer = answer_from(run, benchmark, turned, record)
        order = _score_answer(rule, answer) if answer else _score_unanswered(run, rule, turned, record)
        if order.state == "failed":
            return order
        orders.append(order)
        positions.append(turned.choices.index(order.read) if order.read in turned.choices else -1)
    state = "scored" if any(order.state == "scored" for order in orders) else orders[0].state
    read = " | ".join(order.read or "?" for order in orders)
    return ItemScore(state, fmean(order.value for order in orders), read=read, counts=tuple(positions))


def _score_by_each_judge(
    run: StoredRun, benchmark: Benchmark, rule: Rule, variant: str
) -> Iterator[ItemScoreSet]:
    for judge_id, name in reversed(judge_names(run).items()):
        if run.manifest.judges[judge_id].stage == rule.needs:
            scored_items = [
                (item, _score_judged(run, benchmark, rule, item, variant, judge_id))
                for item in filter(rule.is_about, run.items)
            ]
            yield ItemScoreSet(rule, scored_items, name, variant)


def _score_judged(
    run: StoredRun, benchmark: Benchmark, rule: Rule, item: Item, variant: str, judge_id: str
) -> ItemScore:
    answered = answer_record(run, item, variant, rule.stage)
    answer = answer_from(run, benchmark, item, answered)
    if answer is None:
        return ItemScore.failed(_why_unanswered(answered))
    records = _verdict_records(run, benchmark, answer, variant, judge_id)
    verdicts = {
        question: record.reply.text if record and record.reply else "" for question, record in records.items()
    }
    item_score = _score_answer(rule, replace(answer, verdicts=verdicts))
    if item_score.state != "failed":
        return item_score
    name = run.manifest.judges[judge_id].name
    for record in records.values():
        if record is None:
            return replace(item_score, read=f"{name}: {_NOT_JUDGED}", unasked=True)
        if record.error:
            return replace(item_score, read=f"{name}: {record.error}")
    return item_score


# What the records say


def answer_record(run: StoredRun, item: Item, variant: str = ORIGINAL, stage: str = ANSWER) -> Record | None:
    """The item's outcome, unless the item has changed since. A spoken answer's text is what was heard."""
    if stage_kind(stage) == SOUND:
        answer = answer_record(run, item, variant) and run.records[item.id, variant, ANSWER]
        return answer and as_measured(run, answer, stage)
    is_own_text = run.manifest.spoken and variant == OWN_TEXT
    record = run.records.get((item.id, ORIGINAL if is_own_text else variant, stage))
    if record is None or record.basis != item.fingerprint:
        return None
    if is_own_text:
        return replace(record, variant=variant, speech=None)
    return as_heard(run, record) if run.manifest.spoken and stage == ANSWER else record


def transcript_records(run: StoredRun, item: Item, variant: str) -> list[Record]:
    """What a cascade's recogniser made of the item's clips."""
    records = (answer_record(run, item, variant, stage) for stage in transcript_stages(len(item.clips)))
    return [record for record in records if record]


def answer_from(run: StoredRun, benchmark: Benchmark, item: Item, record: Record | None) -> Answer | None:
    """The record as rules see it; None if it holds no reply."""
    if record is None or record.reply is None:
        return None
    refused = record.reply.finish == "refused"
    answer = Answer(
        item,
        "" if refused else record.reply.text,
        refused,
        asks_for=benchmark.asks_for,
        normaliser=run.manifest.normaliser,
        details=record.reply.details,
        timing=_timing(run, item, record) if benchmark.transcription else None,
    )
    if not run.manifest.spoken:
        return answer
    if record.speech and benchmark.asks_for == "letter":
        answer = replace(answer, text=spell_letters(answer.text, item.choices))
    timing, first_audio_s = _speech_timing(record), record.reply.first_audio_s
    return replace(answer, own_text=own_text(run, record), timing=timing, first_audio_s=first_audio_s)


def answers_of(run: StoredRun, variant: str = ORIGINAL) -> list[Answer]:
    """Of the items that have a reply."""
    benchmark = benchmark_of(run)
    answers = (answer_from(run, benchmark, item, answer_record(run, item, variant)) for item in run.items)
    return [answer for answer in answers if answer]


def _timing(run: StoredRun, item: Item, answered: Record) -> Timing | None:
    """Over both halves of a cascade. A batch's time is already shared among its items."""
    if answered.latency_s is None:
        return None
    records = [answered, *transcript_records(run, item, answered.variant)]
    own = slice(len(item.clips) if run.manifest.settings.shots else None)  # the examples' clips follow
    audio_s = sum(clip.get("duration_s") or 0 for record in records for clip in record.media[own])
    return Timing(sum(record.latency_s or 0 for record in records), audio_s) if audio_s else None


def _speech_timing(record: Record) -> Timing | None:
    """Against the length of what was said. Audio that says nothing is quick to make, so has no length."""
    if record.latency_s is None or was_made_elsewhere(record):
        return None
    if record.speech is None or record.speech.fault:
        return Timing(record.latency_s, 0)
    return Timing(record.latency_s, record.speech.duration_s)


def judge_names(run: StoredRun) -> dict[str, str]:
    """Each judge's and aligner's name by its id; two that share a name are told apart."""
    judges = run.manifest.judges
    uses = Counter((judge.stage, judge.name) for judge in judges.values())
    return {
        judge_id: judge.name if uses[judge.stage, judge.name] == 1 else f"{judge.name} ({judge_id})"
        for judge_id, judge in judges.items()
    }


def verdicts_by_judge(run: StoredRun, answer: Answer, variant: str = ORIGINAL) -> dict[str, dict[str, str]]:
    """The raw text of every verdict on a reply, by judge and question."""
    found: dict[str, dict[str, str]] = {}
    for judge_id, name in judge_names(run).items():
        for question, record in _verdict_records(run, benchmark_of(run), answer, variant, judge_id).items():
            if record and record.reply:
                found.setdefault(name, {})[question] = record.reply.text
    return found


def _verdict_records(
    run: StoredRun, benchmark: Benchmark, answer: Answer, variant: str, judge_id: str
) -> dict[str, Record | None]:
    """By question, what a judge said of this very reply. A saved file may hold fewer questions."""
    judge = run.manifest.judges[judge_id]
    task = ALIGNMENT if judge.stage == ALIGN else benchmark.judge
    if task is None:
        return {}
    found = {}
    for question in task.questions(answer):
        if judge.questions is None or question in judge.questions:
            record = run.records.get((answer.item.id, variant, verdict_stage(task, judge_id, question)))
            found[question] = record if record is not None and record.basis == verdict_basis(answer) else None
    return found
