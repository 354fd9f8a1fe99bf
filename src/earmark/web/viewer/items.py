"""The list of items: one benchmark's runs as a grid, with a row for each item."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.entries import Entry, Measure
from earmark.results.export import item_score_json
from earmark.results.scores import answer_record
from earmark.scoring.aggregation import ItemScoreSet, rules_disagree
from earmark.scoring.rules import ItemScore
from earmark.store.folder import StoredRun
from earmark.types import ORIGINAL, Item

_PREVIEW_CHARACTERS = 160

Row = Mapping[Entry, Item]
"""An item as each run holds it. A run that lacks it, or has other content under its id, is absent."""

Outcome = tuple[str, float | None, bool, bool]
"""An item's state and value under one measure, whether the rules disagree, and whether it is counted."""


@dataclass(frozen=True, eq=False)
class Column:
    """One run in one variant."""

    label: str
    entry: Entry
    variant: str
    headline: ItemScoreSet | None
    """The item scores that the runs are ranked by, in the original variant."""

    @property
    def run(self) -> StoredRun:
        return self.entry.run.stored

    def item_scores(self, item: Item) -> list[tuple[ItemScoreSet, ItemScore]]:
        return [(score_set, by_id[item.id]) for score_set, by_id in self._item_scores if item.id in by_id]

    def scores_under(self, measure: Measure) -> Mapping[str, ItemScore]:
        """By item, the very scores that this column's figure for the measure adds up."""
        wanted = self.entry.score_sets.get(measure.under(self.variant))
        return next((by_id for score_set, by_id in self._item_scores if score_set is wanted), {})

    def outcomes(self, rows: Sequence[Row], measure: Measure) -> Iterator[Outcome | None]:
        rival = measure._replace(rule="careful" if measure.rule == "official" else "official")
        ours, theirs = self.scores_under(measure), self.scores_under(rival)
        score_set = self.entry.score_sets.get(measure.under(self.variant))
        for row in rows:
            item = row.get(self.entry)
            if score_set is None or item is None or (found := ours.get(item.id)) is None:
                yield None
                continue
            other = theirs.get(item.id, found)
            disagree = rules_disagree(found, other) or found.is_counted != other.is_counted
            value = item_score_json(score_set.rule, item, found)["value"]
            yield found.state, value, disagree, found.is_counted

    @cached_property
    def _item_scores(self) -> list[tuple[ItemScoreSet, dict[str, ItemScore]]]:
        return [
            (score_set, {item.id: item_score for item, item_score in score_set.scored_items})
            for score_set in self.entry.run.all_score_sets
            if score_set.variant == self.variant and not score_set.rule.facet and not score_set.rule.summary
        ]


class Board:
    """One benchmark's runs: a row for each item, a column for each run and variant."""

    def __init__(self, comparison: BenchmarkComparison) -> None:
        self.comparison = comparison
        self.columns = [
            Column(
                _label(entry, variant, alone=len(comparison.given) == 1),
                entry,
                variant,
                entry.score_sets.get(comparison.headline),
            )
            for entry in comparison.ranked
            for variant in (ORIGINAL, *entry.manifest.variants)
        ]

    @cached_property
    def rows(self) -> Sequence[Row]:
        changed = {
            frozenset(pair): overlap.changed
            for pair, overlap in self.comparison.overlaps.items()
            if overlap.changed
        }
        versions: dict[str, list[dict[Entry, Item]]] = {}
        for column in (column for column in self.columns if column.variant == ORIGINAL):
            entry = column.entry
            differs = {
                other: ids for pair, ids in changed.items() if entry in pair for other in pair - {entry}
            }
            scored = filter(column.item_scores, entry.items)  # a clip that only trains a probe has no score
            for item in scored:
                rows = versions.setdefault(item.id, [])
                unlike = [other for other, ids in differs.items() if item.id in ids]
                same = next((row for row in rows if not any(other in row for other in unlike)), None)
                if same is None:
                    same = {}
                    rows.append(same)
                same[entry] = item
        return [row for rows in versions.values() for row in rows]

    @cached_property
    def measures(self) -> Sequence[Measure]:
        """Those under which items have scores of their own, with the headline first."""
        offered = dict.fromkeys([self.comparison.headline, *self.comparison.measures])
        return [
            measure
            for measure in offered
            if measure == self.comparison.headline or any(c.scores_under(measure) for c in self.columns)
        ]

    def index(self) -> dict[str, Any]:
        """All that the list needs, but for the outcomes, to filter and draw its rows."""
        versions = Counter(first_of(row).id for row in self.rows)
        return {
            "columns": [
                {"label": column.label, "run": column.entry.label, "variant": column.variant}
                for column in self.columns
            ],
            "measures": [{"metric": measure.metric, "rule": measure.rule} for measure in self.measures],
            "items": [_list_row(row, has_namesake=versions[first_of(row).id] > 1) for row in self.rows],
        }

    def outcomes(self, measure: Measure) -> list[tuple[Outcome | None, ...]]:
        """For each row, and in it for each column."""
        return list(zip(*(column.outcomes(self.rows, measure) for column in self.columns), strict=True))

    @cached_property
    def searchable(self) -> list[str]:
        """For each row, the text that a search looks in."""
        return ["\n".join(dict.fromkeys(self._texts(row))).lower() for row in self.rows]

    def _texts(self, row: Row) -> Iterator[str]:
        item = first_of(row)
        yield from (item.id, item.question, *item.choices, *item.references)
        yield from (turn.text for turn in item.history)
        for column in self.columns:
            record = answer_record(column.run, item, column.variant) if column.entry in row else None
            if record and record.reply:
                yield record.reply.text


def _label(entry: Entry, variant: str, *, alone: bool) -> str:
    if alone and entry.manifest.variants:
        return variant
    return entry.label if variant == ORIGINAL else f"{variant} · {entry.label}"


def first_of(row: Row) -> Item:
    return next(iter(row.values()))


def _list_row(row: Row, *, has_namesake: bool) -> dict[str, Any]:
    item = first_of(row)
    text = item.question or next(iter(item.references), "")
    listed: dict[str, Any] = {"id": item.id, "text": text[:_PREVIEW_CHARACTERS], "tags": item.tags}
    if has_namesake:
        listed["held_by"] = [entry.label for entry in row]
    # Two revisions of a data set may file one item under different groups.
    if retagged := {entry.label: held.tags for entry, held in row.items() if held.tags != item.tags}:
        listed["tags_by_run"] = retagged
    return listed
