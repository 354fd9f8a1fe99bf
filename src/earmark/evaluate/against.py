"""`--against` and `--until`: a run is set against an earlier one, and may stop once its answer is known."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from earmark.benchmarks.base import Benchmark
from earmark.errors import InputError, WorseError
from earmark.evaluate.hearing import describe_recogniser
from earmark.evaluate.looks import Look, easy_items, plan_looks
from earmark.evaluate.options import DECIDED, RunOptions
from earmark.evaluate.plan import Plan, items_fingerprint, run_folder
from earmark.models.system import System
from earmark.results import against
from earmark.results.formatting import format_count, format_value
from earmark.results.run import Run, ScoredRun, unwrap
from earmark.results.scores import benchmark_of, score_items
from earmark.results.usage import summarise_usage
from earmark.runner.runner import Runner
from earmark.scoring.against import Decision, decide
from earmark.scoring.aggregation import Grouping, ItemScoreSet, ScoredItem, aggregate
from earmark.scoring.rules import Rule
from earmark.stats.intervals import LEVEL
from earmark.store.folder import (
    MANIFEST,
    StoredRun,
    find_runs,
    read_items,
    read_manifest,
    read_records,
    read_run,
)
from earmark.store.hashes import folder_hash
from earmark.store.manifest import Manifest, MetricEntry, UntilEntry
from earmark.store.stages import NOT_DONE
from earmark.types import Item, Progress, Skipped


def plan_decision(plan: Plan, benchmark: Benchmark, asr: System | None, options: RunOptions) -> Plan:
    """The plan with all that the two options add to it, checked before any request."""
    option = "--until" if options.against is None else "--against"
    if all(item.choices and not item.references for item in plan.items):
        raise InputError(f"{option} needs a score, and {benchmark.name} withholds its answers.")
    headline = next(score_items(StoredRun(plan.folder, plan.manifest, plan.items, {}), benchmark))
    against.require_direction(headline, option)
    earlier = None if options.against is None else _open_earlier(plan, headline.rule, asr, options)
    if options.until is None:
        looks, half_width, fewest = [Look(plan.items, LEVEL)], None, 0
    else:
        easy = set() if earlier is None else easy_items(earlier.headline, benchmark.grouping)
        looks = plan_looks(plan.items, benchmark.grouping, benchmark.task_tag, options.seed, easy)
        half_width = None if options.until == DECIDED else _half_width(str(options.until), headline.rule)
        folder, fewest = _place(plan, looks, earlier, options)
        plan = replace(plan, folder=folder)
    goal = None if options.until is None else str(options.until)
    return replace(
        plan, schedule=_Deciding(headline.rule, benchmark.grouping, looks, earlier, goal, half_width, fewest)
    )


def gated(results: Iterator[Run | Skipped]) -> Iterator[Run | Skipped]:
    """`--fail-if-worse`. Every run is made and yielded first."""
    worse = []
    for result in results:
        if isinstance(result, Run) and result.against and result.against.verdict == "worse":
            worse.append(result)
        yield result
    if worse:
        names = "; ".join(f"{unwrap(run).system} on {run.benchmark}" for run in worse)
        raise WorseError(f"Worse than the earlier run: {names}.", worse[0])


# Before the first request


@dataclass(frozen=True, slots=True)
class _Earlier:
    run: ScoredRun
    """Cut down to the new run's items, and scored as that will be."""
    headline: ItemScoreSet


def _open_earlier(plan: Plan, rule: Rule, asr: System | None, options: RunOptions) -> _Earlier:
    given, ours = options.against, plan.manifest
    stored = (
        unwrap(given).stored if isinstance(given, Run) else read_run(_find_earlier(Path(str(given)), plan))
    )
    theirs, folder = stored.manifest, stored.folder
    if theirs.benchmark != ours.benchmark or theirs.codec is not None:
        other = theirs.benchmark if theirs.codec is None else "a codec"
        raise InputError(
            f"--against: {folder} is a run of {other}, and this is a model's on {ours.benchmark}."
        )
    if _is_itself(folder, theirs, plan):
        raise InputError(
            f"--against: {folder} is this very run. If the model has changed, give it a name of its own, as "
            "with name=NAME in its SPEC."
        )
    whole = ScoredRun(stored)
    against.require_finished(whole)
    against.require_items(whole, plan.items)

    judges = {key: theirs.judges[key] for key in ours.judges if key in theirs.judges}
    if rule.needs and not any(judge.stage == rule.needs for judge in judges.values()):
        raise InputError(
            f"--against: {folder} was not graded by this run's judge, with its prompt. "
            f"{against.LIVE_OBJECTS} "
            f"First run: earmark score {folder} --judge SPEC"
        )
    cut = replace(stored, manifest=replace(theirs, judges=judges), items=_among(stored.items, plan.items))
    run = against.scored_like(ours, cut)
    # The run itself notes these two only once it has started.
    heard = replace(ours, spoken=True, recogniser=describe_recogniser(asr)) if asr else ours
    heard = replace(heard, metrics={each.name: MetricEntry.of(each) for each in plan.metrics})
    to_be = ScoredRun(StoredRun(plan.folder, heard, plan.items, {}))
    against.require_same_scoring(*against.as_entries(to_be, run), rule)
    if (headline := against.of_rule(run.all_score_sets, rule)) is None:
        raise InputError(f"--against: {folder} has no {rule.metric}, which is this run's headline.")
    if options.fail_if_worse:
        against.require_gate(run, headline, plan.items, options.allow_failed)
    return _Earlier(run, headline)


def _find_earlier(path: Path, plan: Plan) -> Path:
    """A folder of runs stands for its one other run of this benchmark, so that a suite can have one each."""
    if (path / MANIFEST).is_file():
        return path
    found = []
    for folder in sorted(find_runs(path)):
        with suppress(InputError):
            manifest = read_manifest(folder)
            if manifest.benchmark == plan.manifest.benchmark and not _is_itself(folder, manifest, plan):
                found.append(folder)
    if len(found) == 1:
        return found[0]
    holds = f"{len(found)} runs" if found else "no other run"
    fix = f"Name one, such as {found[0]}." if found else "Give the folder that a run printed."
    raise InputError(f"--against: {path} holds {holds} of {plan.manifest.benchmark}. {fix}")


def _is_itself(folder: Path, manifest: Manifest, plan: Plan) -> bool:
    """Or a sample of itself, in a folder beside it."""
    ours, theirs = (folder_hash(each.system, each.settings) for each in (plan.manifest, manifest))
    return ours == theirs and folder.resolve().parent == plan.folder.resolve().parent


def _half_width(written: str, rule: Rule) -> float:
    """In the metric's units. A percentage is of its scale: 2% of a rating from 1 to 5 is 0.08."""
    width = min(rule.scale.ceiling - rule.scale.floor, rule.scale.total_loss)
    if written.endswith("%"):
        if math.isinf(width):
            raise InputError(
                f"--until {written}: {rule.metric} has no range to take a percentage of. Give the half-width "
                "in its own units, as in --until 0.1."
            )
        return float(written[:-1]) / 100 * width
    if float(written) >= width / 2:
        raise InputError(
            f"--until {written}: any interval of {rule.metric} is that narrow. Did you mean {written}%?"
        )
    return float(written)


def _place(
    plan: Plan, looks: Sequence[Look], earlier: _Earlier | None, options: RunOptions
) -> tuple[Path, int]:
    """The run's folder, and the fewest looks to take there. Stopping must not cost a run any of its items.

    So beside a sample or a run of all the items, this one gets a folder of its own, and borrows the replies.
    """
    beside = (
        run_folder(plan.manifest, plan.items, options.out_folder, "until", *map(str, range(more)))
        for more in count()
    )
    found = (
        (folder, _looks_held(folder, plan, looks, earlier, options))
        for folder in chain([plan.folder], beside)
    )
    return next((folder, held) for folder, held in found if held is not None)


def _looks_held(
    folder: Path, plan: Plan, looks: Sequence[Look], earlier: _Earlier | None, options: RunOptions
) -> int | None:
    """How many looks it takes to keep what the folder has scored. None if that was asked in another order."""
    try:
        manifest = read_manifest(folder)
        held = {item.id for item in read_items(folder)} & {item.id for item in plan.items}
        if not manifest.finished:
            held &= {record.item for record in read_records(folder, []) if record.error != NOT_DONE}
    except (InputError, OSError):
        return 0
    until, rival = manifest.until, manifest.against and Path(manifest.against.result.run)
    this_command = options.until, len(plan.items), earlier and earlier.run.folder
    if until and (until.goal, until.planned_items, rival) == this_command:
        return until.looks
    if manifest.finished and len(held) == len(plan.items) and len(looks) > 1:
        return None
    for taken, look in enumerate(looks, 1):
        ids = {item.id for item in look.items}
        if held <= ids:
            return taken
        if not ids <= held:
            return None
        held -= ids
    return None


# The run


@dataclass(frozen=True, slots=True)
class _Deciding:
    rule: Rule
    grouping: Grouping
    looks: Sequence[Look]
    earlier: _Earlier | None
    goal: str | None
    """`--until`, as it was written."""
    half_width: float | None
    fewest_looks: int

    def __call__(self, runner: Runner, work: Callable[[], None]) -> None:
        """Do the run's whole work, judges included, on one look's items at a time, until the goal is met.

        A run that resumes takes the same looks again, from its stored replies.
        """
        run, planned = runner.run, runner.run.items
        progress = runner.progress = _WholeProgress(runner.progress, len(planned))
        scored, taken = list[ScoredItem](), list[Look]()
        with runner.keeping_models_loaded() if len(self.looks) > 1 else nullcontext():
            for look in self.looks:
                taken.append(look)
                run.items = _among(planned, look.items)
                progress.begin(len(look.items))
                work()
                newest = self._headline(run)
                scored += newest.scored_items
                so_far = replace(newest, scored_items=scored, level=look.level)
                decision = self._decide(run, so_far)
                # With nothing reused, the model has changed, and what the folder scored no longer counts.
                holds_more = len(taken) < self.fewest_looks and runner.reuse.summary().count
                if (is_met := self._is_met(so_far, decision)) and not holds_more:
                    break
        run.items = _among(planned, [item for look in taken for item in look.items])
        run.manifest.notes = list(dict.fromkeys(run.manifest.notes))  # a step may note the same at each look
        if self.earlier and decision:
            theirs = against.among(self.earlier.headline, run.items)
            entry = run.manifest.against = against.describe_decision(decision, self.earlier.run, theirs)
            entry.notes += against.warnings_on_settings(ScoredRun(run), self.earlier.run)
        if self.goal is not None:
            self._record_stop(runner, self.goal, len(planned), len(taken), is_met=is_met)

    def _headline(self, run: StoredRun) -> ItemScoreSet:
        found = against.of_rule(score_items(run, benchmark_of(run)), self.rule)
        return found or ItemScoreSet(self.rule, [])  # it may be about none of these items

    def _decide(self, newest: StoredRun, so_far: ItemScoreSet) -> Decision | None:
        if self.earlier is None:
            return None
        theirs = self.earlier.run.stored
        against.require_same_media(
            ScoredRun(newest), ScoredRun(replace(theirs, items=_among(theirs.items, newest.items)))
        )
        against.require_new_replies(newest, theirs)
        return decide(so_far, self.earlier.headline, self.grouping)

    def _is_met(self, so_far: ItemScoreSet, decision: Decision | None) -> bool:
        if self.half_width is None:
            # A verdict with no interval is a count of failures, which later items may well reverse.
            return bool(decision and decision.verdict != "undecided" and decision.difference.low is not None)
        found = decision.difference if decision else next(aggregate(so_far, self.grouping))
        if found.low is None or found.high is None:
            return False
        return (found.high - found.low) / 2 <= self.half_width

    def _record_stop(self, runner: Runner, goal: str, planned: int, taken: int, *, is_met: bool) -> None:
        run, manifest = runner.run, runner.manifest
        asked, ids = len(run.items), {item.id for item in run.items}
        cost = summarise_usage((r for r in run.records.values() if r.item in ids), manifest.stages).cost
        until = manifest.until = UntilEntry(
            goal=goal,
            met=is_met,
            looks=taken,
            level=self.looks[taken - 1].level,
            planned_items=planned,
            saved_items=planned - asked,
            saved_cost=None if cost is None else cost * (planned - asked) / asked,
        )
        manifest.notes.insert(0, self._in_words(until, manifest))
        if until.stopped_early:
            # With the note, the limit tells a release that knows nothing of `until` that this is a sample.
            manifest.settings = replace(manifest.settings, limit=asked)
            manifest.data.fingerprint = items_fingerprint(run.items)
            runner.writer.save_items()

    def _in_words(self, until: UntilEntry, manifest: Manifest) -> str:
        goal = "the verdict was clear"
        if self.half_width is not None:
            goal = f"the interval was within ±{format_value(self.rule.metric, self.half_width)}"
        if len(self.looks) == 1:
            return (
                f"--until {until.goal}: the items or clusters are too few to stop early, so all were asked."
            )
        if not until.stopped_early:
            when = "only at the last of" if until.met else "at none of"
            return f"--until {until.goal}: all the items were asked, since {goal} {when} {until.looks} looks."
        cost = f" and a cost of about {until.saved_cost:.3g}" if until.saved_cost else ""
        growth = "goes on to the full run"
        if any(stage.serves_one_command for stage in manifest.stages.values()):
            growth += ", though code with no fingerprint computes its part again"
        return (
            f"Stopped early, after {until.planned_items - until.saved_items:,} of {until.planned_items:,} "
            f"items: {goal}. That saved {format_count(until.saved_items, 'item')} "
            f"({until.saved_items / until.planned_items:.0%}){cost}. Without --until, the command {growth}."
        )


def _among(items: Sequence[Item], wanted: Sequence[Item]) -> list[Item]:
    """In their own order."""
    ids = {item.id for item in wanted}
    return [item for item in items if item.id in ids]


class _WholeProgress:
    """Shows the stages of all the looks as one, out of what the full run would take."""

    def __init__(self, progress: Progress, planned: int) -> None:
        self._progress, self._planned, self._asked = progress, planned, 0
        self._before, self._now = Counter[str](), dict[str, int]()

    def begin(self, items: int) -> None:
        self._before.update(self._now)
        self._now.clear()
        self._asked += items

    def __call__(self, activity: str, done: int, total: int) -> None:
        before, self._now[activity] = self._before[activity], total
        self._progress(activity, before + done, round((before + total) * self._planned / self._asked))
