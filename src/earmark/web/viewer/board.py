"""One benchmark's runs as a grid: a row for each item, a column for each run and variant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from earmark.report.comparison.contest import Contest
from earmark.report.entries import Entry
from earmark.runs.exports import mark_fields
from earmark.runs.marking import answer_record
from earmark.runs.store import StoredRun
from earmark.scoring.rules import Mark
from earmark.scoring.tally import Sheet
from earmark.types import ORIGINAL, Item

_PREVIEW_CHARACTERS = 160
_ROUNDING = 1e-9

Row = Mapping[Entry, Item]
"""An item as each run holds it. A run that lacks it, or has other content under its id, is absent."""


@dataclass(frozen=True, eq=False)
class Column:
    label: str
    entry: Entry
    variant: str
    headline: Sheet | None
    """The sheet that the runs are ranked by, in the original variant."""

    @property
    def run(self) -> StoredRun:
        return self.entry.run._stored

    def marks(self, item: Item) -> list[tuple[Sheet, Mark]]:
        return [(sheet, by_id[item.id]) for sheet, by_id in self._marks if item.id in by_id]

    def outcome(self, item: Item) -> tuple[str, float | None, bool] | None:
        """The item's state and value under the headline's rule, and whether the official rule disagrees."""
        if (top := self.headline) is None:
            return None
        by_rule = {
            sheet.rule.name: mark_fields(sheet.rule, item, mark)
            for sheet, mark in self.marks(item)
            if (sheet.rule.metric, sheet.judge) == (top.rule.metric, top.judge)
        }
        if (ours := by_rule.get(top.rule.name)) is None:
            return None
        value, other = ours["value"], by_rule.get("official", ours)["value"]
        disagree = value != other if None in (value, other) else abs(value - other) > _ROUNDING
        return ours["state"], value, disagree

    @cached_property
    def _marks(self) -> list[tuple[Sheet, dict[str, Mark]]]:
        return [
            (sheet, {item.id: mark for item, mark in sheet.marked})
            for sheet in self.entry.run._all_sheets
            if sheet.variant == self.variant and not sheet.rule.facet and not sheet.rule.summary
        ]


class Board:
    def __init__(self, contest: Contest) -> None:
        self.contest = contest
        self.columns = [
            Column(
                _label(entry, variant, alone=len(contest.given) == 1),
                entry,
                variant,
                entry.sheets.get(contest.headline),
            )
            for entry in contest.ranked
            for variant in (ORIGINAL, *entry.manifest.variants)
        ]

    @cached_property
    def rows(self) -> Sequence[Row]:
        changed = {frozenset(pair): overlap.changed for pair, overlap in self.contest.overlaps.items()}
        versions: dict[str, list[dict[Entry, Item]]] = {}
        for column in (column for column in self.columns if column.variant == ORIGINAL):
            entry = column.entry
            differs = {
                other: ids for pair, ids in changed.items() if entry in pair for other in pair - {entry}
            }
            for item in filter(column.marks, entry.items):  # a clip that only trains a probe has no mark
                rows = versions.setdefault(item.id, [])
                same = next((row for row in rows if not any(item.id in differs[e] for e in row)), None)
                if same is None:
                    rows.append(same := {})
                same[entry] = item
        return [row for rows in versions.values() for row in rows]

    def index(self) -> list[dict[str, Any]]:
        """All that the list needs to filter and draw its rows, and no more."""
        return [
            {
                "id": (item := first_of(row)).id,
                "text": (item.question or next(iter(item.references), ""))[:_PREVIEW_CHARACTERS],
                "tags": item.tags,
                "outcomes": [c.outcome(row[c.entry]) if c.entry in row else None for c in self.columns],
            }
            for row in self.rows
        ]

    @cached_property
    def searchable(self) -> list[str]:
        """For each row, the text that a search looks in."""
        return ["\n".join(dict.fromkeys(self._texts(row))).lower() for row in self.rows]

    def _texts(self, row: Row) -> Iterator[str]:
        item = first_of(row)
        yield from (item.id, item.question, *item.choices, *item.references)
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
