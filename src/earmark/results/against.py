"""One run against an earlier one: what makes the two a fair pair, and the verdict in words."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from earmark.errors import InputError
from earmark.models.system import SERVICES
from earmark.results.compare.compared import ComparedRuns
from earmark.results.compare.entries import Entry
from earmark.results.compare.flags import flag_settings
from earmark.results.compare.load import RunSource
from earmark.results.compare.overlap import Contents, find_overlap
from earmark.results.formatting import format_count, format_interval, format_value, is_ranked
from earmark.results.run import ScoredRun
from earmark.results.scores import answer_record
from earmark.scoring.against import Decision, decide
from earmark.scoring.aggregation import ItemScoreSet
from earmark.scoring.rules import Rule
from earmark.scoring.synthesis import SIMILARITY
from earmark.store.folder import MANIFEST, StoredRun, find_runs
from earmark.store.manifest import AgainstEntry, Manifest
from earmark.store.stages import ALIGN, JUDGE
from earmark.types import ANSWER, ORIGINAL, Against, Item

_FEWEST_FOR_A_VERDICT = 6
"""With fewer, even a loss on every item may be chance."""

LIVE_OBJECTS = "A live object is known again only by its `fingerprint` attribute."


def require_finished(run: ScoredRun) -> None:
    if not run.manifest.finished:
        raise InputError(f"{run.folder} is unfinished, so it can give no verdict. Run its command again.")


def require_items(earlier: ScoredRun, items: Sequence[Item]) -> None:
    """It may hold further ones."""
    held = {item.id: item.fingerprint for item in earlier.items}
    if lacking := [item.id for item in items if item.id not in held]:
        fix = (
            "It stopped early; run its command again without --until."
            if earlier.manifest.stopped_early
            else "Give both runs the same data, --limit, --where and --seed."
        )
        raise InputError(
            f"{earlier.folder} lacks {len(lacking):,} of the other run's {len(items):,} items, such as "
            f'"{lacking[0]}". {fix}'
        )
    if changed := [item.id for item in items if item.fingerprint != held[item.id]]:
        raise InputError(
            f"{earlier.folder} has another question or answer for {format_count(len(changed), 'item')}, "
            f'such as "{changed[0]}". Run its model again on this data.'
        )


def require_same_media(run: ScoredRun, earlier: ScoredRun) -> None:
    """It shows only once they have been read."""
    ours, theirs = map(Contents, as_entries(run, earlier))
    if changed := sorted(find_overlap(ours, theirs).changed):
        raise InputError(
            f'{earlier.folder} had other audio or video for the item "{changed[0]}", so there can be no '
            "verdict. Run its model again on this data. The replies so far are kept."
        )


def require_new_replies(run: StoredRun, earlier: StoredRun) -> None:
    """A service's weights can change unseen, so its stored replies say nothing of what it holds now."""
    ours, theirs = (each.manifest.system for each in (run, earlier))
    halves = filter(None, (ours, ours.transcriber))
    if ours.spec != theirs.spec or not any(half.spec.partition(":")[0] in SERVICES for half in halves):
        return
    for item in run.items:
        new, old = (each.records.get((item.id, ORIGINAL, ANSWER)) for each in (run, earlier))
        if (
            new
            and old
            and new.reply
            and new.time_s
            and (new.request, new.time_s) == (old.request, old.time_s)
        ):
            raise InputError(
                f"{run.folder} reuses the replies of {earlier.folder}, so there can be no verdict. To ask "
                "the server again, add --fresh, or give the model a name of its own with --name."
            )


def require_same_scoring(run: Entry, earlier: Entry, rule: Rule) -> None:
    """A kinder judge, recogniser or metric would pass for a better model."""
    again = f"earmark score {earlier.run.folder}"
    fixes = {
        "judge": rule.needs == JUDGE and f"{again} --judge SPEC",
        "aligner": rule.needs == ALIGN and f"{again} --align SPEC",
        "recogniser": (rule.stage == ANSWER or rule.metric in ("wer", "cer")) and f"{again} --asr SPEC",
        "speaker_model": rule.metric == SIMILARITY and f"{again} --speaker-model SPEC",
    }
    for flag in flag_settings(run.manifest.benchmark, [run, earlier]):
        if fix := fixes.get(flag.kind):
            fix = "." if run.manifest.codec else f": {fix}"
            raise InputError(f"{flag.message} {LIVE_OBJECTS} Give both runs the same one{fix}")
    ours, theirs = (each.manifest.metrics.get(rule.own_metric or rule.metric) for each in (run, earlier))
    if ours and theirs and ours.code != theirs.code:
        raise InputError(
            f"{earlier.run.folder} was measured by another version of {rule.metric}, so there can be no "
            "verdict. Run its command again."
        )


def scored_like(ours: Manifest, earlier: StoredRun) -> ScoredRun:
    """These two settings are applied as a run is read, so they need no new request."""
    manifest = replace(earlier.manifest, normaliser=ours.normaliser, keywords=ours.keywords)
    return ScoredRun(replace(earlier, manifest=manifest))


def require_gate(
    earlier: ScoredRun, score_set: ItemScoreSet, items: Sequence[Item], allow_failed: int
) -> None:
    """Refuse a `--fail-if-worse` that a worse run could pass.

    `score_set` is the earlier run's. `items` are the new run's, whose clusters the test rests on.
    """
    require_few_failures(earlier, score_set, allow_failed)
    if (count := sum(score.is_counted for score in score_set.item_scores)) < _FEWEST_FOR_A_VERDICT:
        raise InputError(
            f"--fail-if-worse needs at least {_FEWEST_FOR_A_VERDICT} scored items to tell a worse run from "
            f"chance, and these runs share {count}."
        )
    if len({item.cluster or (item.id,) for item in items}) == 2:  # the margin is 12.7 standard errors
        raise InputError(
            "--fail-if-worse: the items come from only 2 speakers or recordings, so even a large loss may be "
            "chance. Add more or, to ask about just these two in your own table, give --column cluster=id."
        )


def require_few_failures(run: ScoredRun, score_set: ItemScoreSet, allow_failed: int) -> None:
    failed = [
        (item.id, score.read)
        for item, score in score_set.scored_items
        if score.state == "failed" and item.id not in run.known_flaws
    ]
    failed += [(item.id, "its file has no reply") for item in _missing(run, score_set)]
    if len(failed) > allow_failed:
        raise InputError(
            f"--fail-if-worse: {run.folder} failed on {format_count(len(failed), 'item')} "
            f"({failed[0][0]}: {failed[0][1]}), so a pass would prove nothing. Run its command again, or "
            f"accept them with --allow-failed {len(failed)}."
        )


def _missing(run: ScoredRun, score_set: ItemScoreSet) -> list[Item]:
    """A file of replies is scored as wrong on those that it lacks."""
    if not run.manifest.system.is_saved_replies:
        return []
    records = ((item, answer_record(run.stored, item)) for item, _ in score_set.scored_items)
    return [
        item for item, record in records if record and record.reply and record.reply.details.get("missing")
    ]


def require_direction(score_set: ItemScoreSet, option: str) -> None:
    rule = score_set.rule
    if not is_ranked(rule.metric) or rule.summary is not None:
        raise InputError(f"{option}: no value of {rule.metric} is better than another, so it has no verdict.")


def of_rule(score_sets: Iterable[ItemScoreSet], rule: Rule) -> ItemScoreSet | None:
    """Of several judges' sets, the first is that of the judge named last."""
    wanted = rule.metric, rule.name, ORIGINAL
    return next((s for s in score_sets if (s.rule.metric, s.rule.name, s.variant) == wanted), None)


def among(score_set: ItemScoreSet, items: Sequence[Item]) -> ItemScoreSet:
    ids = {item.id for item in items}
    return replace(score_set, scored_items=[pair for pair in score_set.scored_items if pair[0].id in ids])


def describe_decision(decision: Decision, earlier: ScoredRun, score_set: ItemScoreSet) -> AgainstEntry:
    """`score_set` is the earlier run's, on the items that were compared."""
    found = decision.difference
    result = Against(
        str(earlier.folder), found.metric, decision.verdict, found.value, found.low, found.high, found.n
    )
    notes = list(_in_words(decision, earlier))
    if count := len(_missing(earlier, score_set)):
        notes.append(
            f"Warning: the earlier run is scored as wrong on {count:,} of them, which its file lacks."
        )
    return AgainstEntry(result=result, notes=notes)


def _in_words(decision: Decision, earlier: ScoredRun) -> Iterator[str]:
    found = decision.difference
    change = format_value(found.metric, found.value, signed=True)
    change = f"{change} {format_interval(found.metric, found.low, found.high)}".rstrip()
    clusters = f" in {format_count(found.clusters, 'cluster')}" if found.clusters else ""
    yield (
        f"Against {earlier.system} ({earlier.folder}): {decision.verdict}. The change in {found.metric} is "
        f"{change}, on {format_count(found.n, 'item')}{clusters}."
    )
    for count, side in zip(decision.charged, ("the new run", "the earlier run"), strict=True):
        if count:
            yield f"Warning: {side} is given the worst score for {format_count(count, 'failed item')}."


def as_entries(run: ScoredRun, earlier: ScoredRun) -> tuple[Entry, Entry]:
    return Entry("this run", run, {}, {}), Entry("the earlier run", earlier, {}, {})


def warnings_on_settings(run: ScoredRun, earlier: ScoredRun) -> list[str]:
    """Such as another prompt, which may be just what is being tested."""
    return [flag.message for flag in flag_settings(run.manifest.benchmark, as_entries(run, earlier))]


def gate_second_run(compared: ComparedRuns, named: Sequence[RunSource], allow_failed: int) -> AgainstEntry:
    """`compare EARLIER NEW --fail-if-worse`. The new run may hold fewer items only if it stopped early."""
    given = [entry for each in compared.benchmarks for entry in each.given]
    if (len(named), len(compared.benchmarks), len(given)) != (2, 1, 2) or not _is_first(named[0], given):
        raise InputError(
            "--fail-if-worse takes two runs of one benchmark: the earlier one, then the new one."
        )
    (comparison,) = compared.benchmarks
    earlier, run = (entry.run for entry in comparison.given)
    for entry in comparison.given:
        require_finished(entry.run)
        if comparison.headline not in entry.score_sets:
            raise InputError(
                f"{entry.run.folder} has no {comparison.headline.metric}. Name a --metric of both."
            )
    require_items(earlier, run.items)
    if not run.manifest.stopped_early:
        require_items(run, earlier.items)
    require_same_media(run, earlier)
    require_new_replies(run.stored, earlier.stored)
    theirs, ours = (entry.score_sets[comparison.headline] for entry in given)
    require_direction(ours, "--fail-if-worse")
    require_same_scoring(given[1], given[0], ours.rule)
    earlier = scored_like(run.manifest, earlier.stored)
    alike = (each for each in earlier.score_sets if each.judge == theirs.judge)
    whole = of_rule(alike, ours.rule) or theirs
    theirs = among(whole, run.items)
    require_gate(earlier, theirs, run.items, allow_failed)
    decision = decide(ours, whole, run.benchmark.grouping)
    if decision.verdict != "worse":
        require_few_failures(run, ours, allow_failed)
    return describe_decision(decision, earlier, theirs)


def _is_first(source: RunSource, given: Sequence[Entry]) -> bool:
    """Whether the source stands for the first run alone. One that holds both says nothing of their order."""
    if not isinstance(source, str | os.PathLike):
        return True
    path = Path(source)
    held = {folder.resolve() for folder in ([path] if (path / MANIFEST).is_file() else find_runs(path))}
    return [entry.run.folder.resolve() in held for entry in given] == [True, False]
