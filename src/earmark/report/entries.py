"""A run as one line of a leaderboard."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from statistics import median
from typing import NamedTuple

from earmark.runs.costs import summarise_usage
from earmark.runs.formats import Manifest
from earmark.runs.jobs import TRANSCRIPT
from earmark.runs.result import Run
from earmark.scoring.rules import ANSWER
from earmark.scoring.tally import Grouping, Sheet, tally
from earmark.types import ORIGINAL, Item, Record, Score

Where = Mapping[str, Sequence[str]]


class Measure(NamedTuple):
    metric: str
    rule: str
    variant: str = ORIGINAL

    def under(self, variant: str) -> "Measure":
        return self._replace(variant=variant)


@dataclass(frozen=True, eq=False)
class Entry:
    label: str
    run: Run
    sheets: Mapping[Measure, Sheet]
    """One sheet for each measure and variant, so one judge where the run has several."""
    where: Where
    """The subset that the whole table is about."""

    @property
    def manifest(self) -> Manifest:
        return self.run._stored.manifest

    @property
    def items(self) -> Sequence[Item]:
        return self.run._stored.items

    @property
    def grouping(self) -> Grouping:
        return self.run._benchmark.grouping

    @property
    def size(self) -> str:
        return self.manifest.system.get("size") or ""

    @cached_property
    def shortfall(self) -> str | None:
        """How the run falls short of the items that the table is about, if it does."""
        settings, counts = self.manifest.settings, self.run.counts
        narrower = {
            tag: values
            for tag, values in settings.get("where", {}).items()
            if tag not in self.where or not set(self.where[tag]) <= set(values)
        }
        sampled = any(settings.get(limit) for limit in ("limit", "limit_per_task"))
        # A file of replies holds whichever items its maker chose.
        sampled = sampled or ("reply_key" in self.manifest.system and not narrower and not self.where)
        reasons = [
            f"only {describe_where(narrower)}" * bool(narrower),
            f"a sample of {counts.items:,} items"
            * (sampled and counts.items < self.manifest.data["available"]),
            f"{counts.failed:,} failed and left out" * bool(counts.failed),
        ]
        return ", ".join(filter(None, reasons)) or None

    def score(self, measure: Measure, where: Where | None = None) -> Score | None:
        """The score on the items with these tags. An item that lacks a tag is not among them."""
        sheet = self.sheets.get(measure)
        if sheet is None:
            return None
        if not where:  # the run has it already, and a bootstrap is slow
            whole = (score for score in self.run.scores if not score.group and score.judge == sheet.judge)
            return next((s for s in whole if (s.metric, s.rule, s.variant) == measure), None)
        marked = [pair for pair in sheet.marked if matches(pair[0].tags, where)]
        return next(tally(replace(sheet, marked=marked), replace(self.grouping, tags=()))) if marked else None

    @cached_property
    def records(self) -> Mapping[str, Sequence[Record]]:
        """By item, what happened to it as it now stands, in order. Verdicts are not among them."""
        current = {item.id: item.fingerprint for item in self.items}
        found = defaultdict(list)
        for record in self.run._stored.records.values():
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
            if record.reply and record.stage.partition("/")[0] in (ANSWER, TRANSCRIPT)
        ]
        spent: dict[str, Counter[str]] = defaultdict(Counter)
        seconds: dict[str, float] = defaultdict(float)
        for record, reply in own:
            for kind, tokens in reply.usage.items():
                spent[kind][record.item] += tokens
            if record.latency_s is not None:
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


def matches(tags: Mapping[str, str], where: Where) -> bool:
    return all(tags.get(tag) in values for tag, values in where.items())


def describe_where(where: Where) -> str:
    return ", ".join(f"{tag}={' or '.join(values)}" for tag, values in where.items())
