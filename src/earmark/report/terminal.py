"""One run as tables in the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from earmark.report.text import figure, inert, interval, p_value, remarks_on
from earmark.runs.result import Run
from earmark.scoring.gaps import Gap
from earmark.types import Score

_MOST_GROUPS_SHOWN = 30
_SCORES_SIDE_BY_SIDE = 2

_Column = tuple[str, str, str | None]
"""Metric, rule and judge."""


def open_console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 200)  # a file or a pipe has no edge to wrap at
    return console


def say(console: Console, text: str, style: str | None = None) -> None:
    console.print(inert(text), style=style, soft_wrap=True)


def plain_table(left: Sequence[str], right: Sequence[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header in left:
        table.add_column(inert(header), overflow="fold")
    for header in right:
        table.add_column(inert(header), justify="right", no_wrap=True)
    return table


def print_run(console: Console, run: Run) -> None:
    console.print()
    say(console, f"{run.system} on {run.benchmark}", "bold")
    for table in (*_score_tables(run.scores), *_gap_table(run._gaps)):
        console.print()
        console.print(table)
    console.print()
    counts = run.counts
    say(
        console,
        f"{counts.items:,} items: {counts.scored:,} scored, {counts.unparsed:,} unparsed, "
        f"{counts.refused:,} refused, {counts.failed:,} failed.",
    )
    for remark in remarks_on(run):
        say(console, remark, "yellow" if remark.startswith(("Warning", "Failed")) else None)
    say(console, f"Saved in {run.folder}")


def _score_tables(scores: Sequence[Score]) -> Iterator[Table]:
    """The leading scores by group, side by side; any others for the whole run only."""
    by_column: dict[_Column, list[Score]] = {}
    for score in scores:
        by_column.setdefault((score.metric, score.rule, score.judge), []).append(score)
    columns = list(by_column.values())
    if not columns:
        return
    several_rules = len({score.rule for score in scores}) > 1
    leading, others = columns[:_SCORES_SIDE_BY_SIDE], columns[_SCORES_SIDE_BY_SIDE:]
    guessable = leading[0][0].chance is not None
    headers = ["n", *(_header(column[0], several_rules) for column in leading)]
    table = plain_table([""], headers + ["\nchance", "always\nfirst"] * guessable)
    previous_tag = None
    for row in _rows_worth_showing(list(zip(*leading, strict=True))):
        first = row[0]
        tag, value = next(iter(first.group.items()), (None, "all"))
        if tag != previous_tag and tag is not None:
            table.add_row(Text(inert(tag), style="dim"))
        previous_tag = tag
        baselines = [figure("accuracy", first.chance), figure("accuracy", first.always_first)] * guessable
        name = Text(inert(value if tag is None else f"  {value}"))
        table.add_row(name, f"{first.n:,}", *map(_cell, row), *baselines, style=None if tag else "bold")
    yield table
    if others:
        table = plain_table(["also, for all items", "rule", "judge"], ["n", "value [95% interval]"])
        for score, *_ in others:
            table.add_row(
                score.metric, score.rule, Text(inert(score.judge or "")), f"{score.n:,}", _cell(score)
            )
        yield table


def _rows_worth_showing(rows: Sequence[tuple[Score, ...]]) -> Iterable[tuple[Score, ...]]:
    tags = [next(iter(row[0].group), None) for row in rows]
    items = rows[0][0].counts.items
    shown = set[tuple[object, ...]]()
    for tag, row in zip(tags, rows, strict=True):
        # Two tags can name the same group, as MMAU's domain and task do.
        look = (*row[0].group.values(), row[0].counts, row[0].value)
        informative = tags.count(tag) <= _MOST_GROUPS_SHOWN and row[0].counts.items < items
        if tag is None or (informative and look not in shown):
            shown.add(look)
            yield row


def _header(score: Score, with_rule: bool) -> str:
    title = f"{score.metric}, {score.rule}" if with_rule else score.metric
    return "\n".join(filter(None, (score.judge, title, "[95% interval]")))


def _cell(score: Score) -> Text:
    bounds = interval(score.metric, score.low, score.high)
    return Text.assemble(
        figure(score.metric, score.value),
        (f" {bounds:>{14 if score.metric in ('wer', 'cer') else 13}}", "dim"),
    )


def _gap_table(gaps: Sequence[Gap]) -> Iterator[Table]:
    if not gaps:
        return
    table = plain_table(
        ["gap", "score"], ["value [95% interval]", "p", "Welch\nt-test p", "paired\nt-test p"]
    )
    for gap in gaps:
        table.add_row(
            Text(inert(f"{gap.tag}: {gap.a} - {gap.b}")),
            f"{gap.metric}, {gap.rule}",
            f"{figure(gap.metric, gap.value, signed=True)} {interval(gap.metric, gap.low, gap.high)}",
            p_value(gap.p),
            p_value(gap.independent.p),
            p_value(gap.paired.p if gap.paired else None),
        )
    yield table
