"""The figures behind the plots."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from earmark.benchmarks.ahelm import ASPECTS
from earmark.report.comparison.flags import Flag
from earmark.report.comparison.standings import find_standings
from earmark.report.entries import Entry
from earmark.report.text import remarks_on
from earmark.scoring.figures import figure
from earmark.scoring.rules import Rule
from earmark.web.viewer.board import Board

_ASPECT_OF = {scenario: aspect for aspect, scenarios in ASPECTS.items() for scenario in scenarios}


def describe_boards(boards: Sequence[Board], flags: Sequence[Flag]) -> dict[str, Any]:
    standings = find_standings([board.contest for board in boards if board.contest.given[0].run.scores])
    return {
        "boards": [_describe(board) for board in boards],
        "win_rates": [asdict(rate) for rate in standings.win_rates],
        "win_rate_warnings": [flag.message for flag in standings.flags],
        "warnings": [flag.message for flag in flags],
    }


def _describe(board: Board) -> dict[str, Any]:
    contest = board.contest
    rules = [sheet.rule for entry in contest.given for sheet in entry.run._all_sheets]
    return {
        "title": contest.title,
        "aspect": _ASPECT_OF.get(contest.benchmark),
        "metric": contest.headline.metric,
        "rule": contest.headline.rule,
        "metrics": {rule.metric: _notation(rule) for rule in reversed(rules)},
        "metric_order": list(dict.fromkeys(rule.metric for rule in rules)),
        "tags": list(dict.fromkeys(tag for entry in contest.given for tag in entry.grouping.tags)),
        "columns": [column.label for column in board.columns],
        "runs": [_describe_run(entry) for entry in contest.ranked],
        "warnings": [flag.message for flag in contest.flags],
    }


def _notation(rule: Rule) -> dict[str, Any]:
    """How the terminal writes the metric, so that the page writes it alike."""
    zero = figure(rule.metric, 0.0)
    return {
        "percent": zero.endswith("%"),
        "places": len(zero.rstrip("%").partition(".")[2]),
        "higher_is_better": rule.scale.higher_is_better,
        "binary": rule.scale.binary,
    }


def _describe_run(entry: Entry) -> dict[str, Any]:
    run = entry.run
    judges = {(sheet.rule.metric, sheet.rule.name, sheet.judge) for sheet in entry.sheets.values()}
    return {
        "label": entry.label,
        "counts": asdict(run.counts),
        "shortfall": entry.shortfall,
        "variants": entry.manifest.variants,
        "scores": [asdict(s) for s in run.scores if s.judge is None or (s.metric, s.rule, s.judge) in judges],
        "differences": [asdict(found) for found in run._differences if not found.group],
        "notes": list(remarks_on(run)),
    }
