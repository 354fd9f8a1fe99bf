"""The runs that the user named, and all that the pages of scores show of them.

Every figure is worked out and written here, by the code that `compare` uses. The page only lays it out.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from earmark.errors import InputError
from earmark.redaction import may_hold_secret, redact_label, redact_within
from earmark.report.charts import stability_charts
from earmark.report.run import notes_on
from earmark.results.compare.benchmark import BenchmarkComparison
from earmark.results.compare.compared import ComparedRuns
from earmark.results.compare.load import RunSource
from earmark.results.formatting import format_value, is_percentage, is_ranked, name_before_value
from earmark.scoring.rules import Rule
from earmark.store.schema import to_json
from earmark.types import Skipped
from earmark.web.viewer.items import Board
from earmark.web.viewer.playback import MediaLibrary
from earmark.web.viewer.scores import describe_chart, describe_ranking, describe_suite

PAGE = Path(__file__).with_name("page")


class ViewedRuns:
    """Ready to be served, or written into one file."""

    def __init__(self, sources: Sequence[RunSource]) -> None:
        if all(isinstance(source, Skipped) for source in sources):
            raise InputError("Name some runs, or the folder that holds them.")
        compared = ComparedRuns(sources, where={}, keep_unscored=True)
        self.boards = [Board(comparison) for comparison in compared.benchmarks]
        self.overview = {
            "boards": [_describe_board(board) for board in self.boards],
            "suite": describe_suite(compared) if self.boards[1:] else None,
            "warnings": [flag.message for flag in compared.load_flags],
        }
        self.library = MediaLibrary()


def page_json(value: object) -> bytes:
    """A run from an earlier release may hold a signed URL, even as an item's id."""
    data = to_json(value)
    return to_json(redact_within(value, redact_label)) if may_hold_secret(data) else data


def _describe_board(board: Board) -> dict[str, Any]:
    comparison = board.comparison
    rules = [score_set.rule for entry in comparison.given for score_set in entry.run.all_score_sets]
    scored = any(entry.run.scores for entry in comparison.given)
    measures = dict.fromkeys([comparison.headline, *(comparison.measures if scored else ())])
    return {
        "title": comparison.title,
        "metric": comparison.headline.metric,
        "rule": comparison.headline.rule,
        "metrics": {rule.metric: _notation(rule) for rule in reversed(rules)},
        "metric_order": list(dict.fromkeys(rule.metric for rule in rules)),
        "columns": [column.label for column in board.columns],
        "scored": scored,
        "rankings": [describe_ranking(comparison.under(measure), board.columns) for measure in measures],
        "stability": [describe_chart(chart) for chart in stability_charts(comparison)],
        "notes": _notes(comparison),
        "warnings": [flag.message for flag in comparison.flags],
    }


def _notation(rule: Rule) -> dict[str, Any]:
    """How the terminal writes the metric, so that the page writes an item's value alike."""
    return {
        "name": name_before_value(rule.metric),
        "percent": is_percentage(rule.metric),
        "places": len(format_value(rule.metric, 0.0, unit=False).partition(".")[2]),
        "higher_is_better": rule.scale.higher_is_better,
        "ranked": is_ranked(rule.metric),
        "binary": rule.scale.binary,
    }


def _notes(comparison: BenchmarkComparison) -> Sequence[dict[str, Any]]:
    """Each once, with the runs that it holds for, unless that is all of them."""
    labels: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in comparison.ranked:
        for note in notes_on(entry.run):
            labels[note][entry.label] = None
    return [
        {"text": note, "runs": list(runs) if len(runs) < len(comparison.given) else []}
        for note, runs in labels.items()
    ]
