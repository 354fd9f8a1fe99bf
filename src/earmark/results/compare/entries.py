"""One run's scores as a table shows them: on any subset, with what each leaves out and its worst case."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from statistics import median
from typing import NamedTuple

from earmark.results.formatting import format_count, format_value, is_ranked
from earmark.results.run import ScoredRun
from earmark.results.speech import fault_of, spoken_records
from earmark.results.synthesis import speech_departures, was_made_elsewhere
from earmark.results.usage import summarise_usage
from earmark.scoring.aggregation import Grouping, ItemScoreSet, ScoredItem, aggregate, split_by
from earmark.scoring.rules import ItemScore
from earmark.scoring.worst_case import WorstCase, charge, find_worst_case
from earmark.store.folder import StoredRun
from earmark.store.manifest import Manifest
from earmark.store.stages import TRANSCRIPT, stage_kind
from earmark.types import ANSWER, ORIGINAL, Item, Record, Score

Where = Mapping[str, Sequence[str]]
"""By tag, the values to keep."""

Omitted = Mapping[str, int]
"""How many items there are of each kind below. A kind with none is absent."""

KINDS = {
    "failed": "failed",
    "missing": "missing",
    "unparsed": "unparsed",
    "silent": "with no speech",
    "refused": "refused",
    "unmeasured": "not measurable",
    "audio_cut": "with audio cut",
    "truncated": "cut at the token limit",
}

PARTIAL_KINDS = ("missing", "audio_cut", "truncated")
"""Besides failures, the omissions that make a run partial."""


class Measure(NamedTuple):
    """What a column of scores is of."""

    metric: str
    rule: str
    variant: str = ORIGINAL

    def under(self, variant: str) -> "Measure":
        return self._replace(variant=variant)


@dataclass(frozen=True, slots=True)
class FullScore:
    """A score, with what it leaves out and what it is ranked by."""

    score: Score
    omitted: Omitted
    worst: WorstCase
    items: int
    """How many there are, with those left out."""

    @property
    def note(self) -> str:
        return join_notes(describe_omitted(self.omitted), describe_worst_case(self.score.metric, self.worst))


class Subsets:
    """A score set's items by their tags. One pass over the set serves all the groups of a tag."""

    def __init__(self, score_set: ItemScoreSet) -> None:
        self.score_set = score_set
        self._groups = cache(lambda tag: split_by(tag, score_set.scored_items))

    def select(self, where: Where | None) -> Sequence[ScoredItem]:
        """An item that lacks a tag is not among them."""
        if not where:
            return self.score_set.scored_items
        tag, values = next(iter(where.items()))
        near = self._groups(tag).get(values[0], []) if len(values) == 1 else self.score_set.scored_items
        return [pair for pair in near if matches(pair[0].tags, where)]


@dataclass(frozen=True, eq=False)
class Entry:
    """A run as one row of a leaderboard."""

    label: str
    run: ScoredRun
    score_sets: Mapping[Measure, ItemScoreSet]
    """One for each measure and variant, so one judge where the run has several."""
    where: Where
    """The subset that the whole table is about."""
    absent: Sequence[Item] = ()
    """For a file of replies: the items that it lacks and a rival holds."""
    sampled_axes: Sequence[str] = ()
    """For a codec's joined runs: the axes that were measured on only some of the items."""

    @property
    def manifest(self) -> Manifest:
        return self.run.manifest

    @property
    def items(self) -> Sequence[Item]:
        return self.run.items

    @property
    def grouping(self) -> Grouping:
        return self.run.benchmark.grouping

    @property
    def size(self) -> str:
        return self.manifest.system.size or ""

    @cached_property
    def scope(self) -> str:
        """Which of the items that the table is about the run was given, unless it was all of them."""
        settings, counts = self.manifest.settings, self.run.counts
        narrower = {
            tag: values
            for tag, values in settings.where.items()
            if tag not in self.where or not set(self.where[tag]) <= set(values)
        }
        # A file of replies holds whichever items its maker chose.
        sampled = any(settings.limits) or (
            self.manifest.system.is_saved_replies and not narrower and not self.where
        )
        reasons = [f"only {describe_where(narrower)}"] if narrower else []
        if self.manifest.stopped_early:
            reasons.append(f"stopped early, at {format_count(counts.items, 'item')}")
        elif sampled and not self.absent and counts.items < self.manifest.data.available:
            reasons.append(f"a sample of {format_count(counts.items, 'item')}")
        elif self.sampled_axes:
            reasons.append(f"a sample for {', '.join(self.sampled_axes)}")
        return ", ".join(reasons)

    @cached_property
    def shortfall(self) -> str | None:
        """How the run falls short of the items that the table is about, if it does."""
        failed = self.run.counts.failed
        reasons = [self.scope, f"{failed:,} failed and left out" if failed else ""]
        omitted = self.omitted(self.run.score_sets[0]) if self.run.score_sets else {}
        reasons.append(describe_omitted({kind: omitted[kind] for kind in PARTIAL_KINDS if kind in omitted}))
        return ", ".join(filter(None, reasons)) or None

    @property
    def model(self) -> str | None:
        """Its fingerprint. A file of replies says nothing of its model, and nor does a user's object."""
        system = self.manifest.system
        return system.fingerprint if system.identity and not system.identity.get("once") else None

    @property
    def short_copy(self) -> str | None:
        """How the data that it ran on falls short of the published set, if it does."""
        held, size = self.manifest.data.available, self.run.benchmark.size
        return f"{held:,} of {size:,} items" if held < size and not self.manifest.settings.where else None

    @property
    def departures(self) -> list[str]:
        """All that sets its scores apart from those of the benchmark's usual protocol."""
        settings = self.manifest.settings
        departures = [*settings.departures, *speech_departures(self.run.stored, self.run.benchmark)]
        if settings.media not in (None, "both"):
            departures.append(f"{settings.media} only")
        if settings.pictures and settings.pictures.endswith("frames"):
            departures.append(settings.pictures)
        if self.manifest.normaliser:
            departures.append(f"the {self.manifest.normaliser} normaliser")
        return departures

    def score(self, measure: Measure, where: Where | None = None) -> Score | None:
        """The score on the items with these tags."""
        score_set = self.score_sets.get(measure)
        if score_set is None:
            return None
        if not where:  # the run has it already, and a bootstrap is slow
            whole = (score for score in self.run.scores if not score.group and score.judge == score_set.judge)
            return next((s for s in whole if (s.metric, s.rule, s.variant) == measure), None)
        scored_items = self._subsets_of(score_set).select(where)
        if not scored_items:
            return None
        return next(aggregate(replace(score_set, scored_items=scored_items), replace(self.grouping, tags=())))

    def omitted(self, score_set: ItemScoreSet, where: Where | None = None) -> Omitted:
        """What one of the run's score sets leaves out."""
        found = Counter(self._omissions.count(score_set, self._subsets_of(score_set).select(where)))
        if self.absent:
            found["missing"] += len(self._absent.select(where))
        return in_order(found)

    def in_full(
        self, score: Score, score_set: ItemScoreSet, charged: Subsets, where: Where | None = None
    ) -> FullScore:
        """`score` is that of `score_set` on these items, and `charged` is that set as its rivals see it."""
        scored_items = charged.select(where)
        if is_ranked(score.metric) and any(item_score.charged for _, item_score in scored_items):
            worst = find_worst_case(scored_items, score_set.rule, self.grouping)
        else:
            worst = WorstCase(score.value)
        return FullScore(score, self.omitted(score_set, where), worst, len(scored_items))

    def alone(self, score: Score, score_set: ItemScoreSet, where: Where | None = None) -> FullScore:
        """With no rival to show that a failure is nobody's fault."""
        if id(score_set) not in self._charged_alone:
            (charged,) = charge([self.with_absent(score_set)])
            self._charged_alone[id(score_set)] = Subsets(charged)
        return self.in_full(score, score_set, self._charged_alone[id(score_set)], where)

    def score_set_of(self, score: Score) -> ItemScoreSet:
        """For one of the run's own scores."""
        alike = self._score_sets_by_name[score.metric, score.rule, score.variant, score.judge]
        return next((score_set for score_set in alike if score_set.rule.facet == score.group), alike[0])

    def where_of(self, score: Score) -> Where:
        """The items of one of the run's own scores."""
        if self.score_set_of(score).rule.facet:
            return {}
        return {tag: [value] for tag, value in score.group.items()}

    def with_absent(self, score_set: ItemScoreSet) -> ItemScoreSet:
        if not self.absent:
            return score_set
        absent = (pair for pair in self._absent.score_set.scored_items if score_set.rule.is_about(pair[0]))
        return replace(score_set, scored_items=[*score_set.scored_items, *absent])

    @cached_property
    def records(self) -> Mapping[str, Sequence[Record]]:
        """By item, what happened to it as it now stands, in order. Verdicts are not among them."""
        current = {item.id: item.fingerprint for item in self.items}
        found = defaultdict(list)
        for record in self.run.records.values():
            if record.variant == ORIGINAL and current.get(record.item) == record.basis:
                found[record.item].append(record)
        return found

    @cached_property
    def usage(self) -> Mapping[str, float | None]:
        """Cost, mean tokens and median seconds, over both halves of a cascade."""
        # A codec's transcripts are a metric's work, not its own.
        own = [
            (record, record.reply)
            for record in chain.from_iterable(self.records.values() if self.manifest.codec is None else ())
            if record.reply and stage_kind(record.stage) in (ANSWER, TRANSCRIPT)
        ]
        spent: dict[str, Counter[str]] = defaultdict(Counter)
        seconds: dict[str, float] = defaultdict(float)
        for record, reply in own:
            for kind, tokens in reply.usage.items():
                spent[kind][record.item] += tokens
            if record.latency_s is not None and not was_made_elsewhere(record):
                seconds[record.item] += record.latency_s
        means = {kind: by_item.total() / len(by_item) for kind, by_item in spent.items()}
        cost = summarise_usage((record for record, _ in own), self.manifest.stages).cost
        answered = {record.item for record, _ in own}
        return {
            "cost_per_1000": None if cost is None else 1000 * cost / len(answered),
            "input_tokens": means.get("input_tokens"),
            "output_tokens": means.get("output_tokens"),
            "latency_s": median(seconds.values()) if seconds else None,
        }

    @cached_property
    def _charged_alone(self) -> dict[int, Subsets]:
        return {}

    @cached_property
    def _score_sets_by_name(self) -> Mapping[tuple[str, str, str, str | None], Sequence[ItemScoreSet]]:
        """The set of the whole metric comes before those of its details."""
        found: dict[tuple[str, str, str, str | None], list[ItemScoreSet]] = defaultdict(list)
        for each in sorted(self.run.all_score_sets, key=lambda each: bool(each.rule.facet)):
            found[each.rule.metric, each.rule.name, each.variant, each.judge].append(each)
        return found

    @cached_property
    def _absent(self) -> Subsets:
        scored_items = [(item, ItemScore.failed("it is missing from the file")) for item in self.absent]
        return Subsets(replace(self.run.score_sets[0], scored_items=scored_items))

    @cached_property
    def _omissions(self) -> "_Omissions":
        return _Omissions(self.run.stored)

    def _subsets_of(self, score_set: ItemScoreSet) -> Subsets:
        return self._subsets[id(score_set)]

    @cached_property
    def _subsets(self) -> Mapping[int, Subsets]:
        """By identity, since a score set holds a list and cannot be hashed."""
        return {id(score_set): Subsets(score_set) for score_set in self.run.all_score_sets}


class _Omissions:
    """Counts what a run's scores leave out, or rest on only in part."""

    def __init__(self, run: StoredRun) -> None:
        self._partial: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        """By item, variant and stage: the `PARTIAL_KINDS` that apply to its reply."""
        spoken = spoken_records(run) if run.manifest.spoken else ()
        self._silent = {(item.id, record.variant) for item, record in spoken if fault_of(record)}
        items = {item.id: item for item in run.items}
        for record in run.records.values():
            if record.reply is None or record.item not in items:
                continue
            applies = {
                "missing": run.manifest.system.is_saved_replies and record.reply.details.get("missing"),
                "audio_cut": any(clip.get("cut_from_s") for clip in record.media),
                "truncated": record.reply.finish == "length",
            }
            kinds = {kind for kind in PARTIAL_KINDS if applies[kind]}
            if kinds and record.basis == items[record.item].fingerprint:
                stage = ANSWER if stage_kind(record.stage) == TRANSCRIPT else record.stage
                self._partial[record.item, record.variant, stage] |= kinds

    def count(self, score_set: ItemScoreSet, scored_items: Iterable[ScoredItem]) -> Omitted:
        """Among these of the set's items."""
        found = Counter[str]()
        for item, item_score in scored_items:
            kinds = self._partial.get((item.id, score_set.variant, score_set.rule.stage), ())
            if item_score.state == "unparsed" and (item.id, score_set.variant) in self._silent:
                found.update(["silent", *kinds])
            elif kinds or item_score.state != "scored" or not item_score.is_counted:
                found.update(_kinds_of(item_score, set(kinds)))
        return in_order(found)


def _kinds_of(item_score: ItemScore, of_reply: set[str]) -> set[str]:
    if item_score.state == "failed":
        return {"failed"}
    if item_score.state == "unparsed" and "missing" in of_reply:
        return {"missing"}
    cut = of_reply - {"missing"}
    if item_score.state != "scored":
        return {item_score.state, *cut}
    return cut if item_score.is_counted else {"unmeasured", *cut}


def in_order(counts: Mapping[str, int]) -> Omitted:
    return {kind: counts[kind] for kind in KINDS if counts.get(kind)}


def matches(tags: Mapping[str, str], where: Where) -> bool:
    return all(tags.get(tag) in values for tag, values in where.items())


def describe_where(where: Where) -> str:
    return ", ".join(f"{tag}={' or '.join(values)}" for tag, values in where.items())


def describe_omitted(omitted: Omitted) -> str:
    return ", ".join(f"{count:,} {KINDS[kind]}" for kind, count in omitted.items())


def describe_worst_case(metric: str, worst: WorstCase) -> str:
    return f"at worst {format_value(metric, worst.value, unit=False)}" if worst.charged else ""


def join_notes(*parts: str) -> str:
    return "; ".join(filter(None, parts))
